//! Keeps a policy file's rules with `by` in force while the file is broken, so that only the calls under them are stuck.

use std::collections::HashSet;
use std::sync::Arc;

use sayso_policy::{Glossary, Policy, lines_on_approvers};

use crate::policy_tree::PolicyTree;

/// What a file and its includes held when they were last sound.
pub(crate) struct LastSound {
    telling_lines: HashSet<String>,
    /// `None` if it had no rule with `by`. Its groups do not count: the broken edit may have been to remove somebody.
    pub refusals: Option<Arc<Policy>>,
}

impl LastSound {
    pub fn of(tree: &PolicyTree, policy: &Policy, glossary: &Glossary) -> Self {
        let refusals = if policy.needs_others() { tree.refusals(glossary).map(Arc::new) } else { None };
        Self { telling_lines: telling_lines(tree).map(str::to_owned).collect(), refusals }
    }

    /// Whether a broken tree shows no sign of a rule with `by` that this one lacked.
    pub fn accounts_for(&self, broken: &PolicyTree) -> bool {
        telling_lines(broken).all(|line| self.telling_lines.contains(line))
    }
}

/// Those that may hold such a rule, or bring one in.
fn telling_lines(tree: &PolicyTree) -> impl Iterator<Item = &str> {
    tree.texts().flat_map(|text| lines_on_approvers(text).chain(text.lines().filter(|line| line.contains("include"))))
}
