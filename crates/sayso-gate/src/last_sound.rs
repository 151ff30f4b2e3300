//! Keeps a policy file's rules with `by` in force while the file is broken, so that only the calls under them are stuck.

use std::sync::Arc;

use sayso_policy::{Glossary, Policy, lines_on_approvers};

use crate::policy_tree::PolicyTree;

/// What a file and its includes held when they were last sound.
pub(crate) struct LastSound {
    telling_lines: Vec<String>,
    /// `None` if it had no rule with `by`. Its groups do not count: the broken edit may have been to remove somebody.
    pub refusals: Option<Arc<Policy>>,
}

impl LastSound {
    pub fn of(tree: &PolicyTree, policy: &Policy, glossary: &Glossary) -> Self {
        let refusals = if policy.needs_others() { tree.refusals(glossary).map(Arc::new) } else { None };
        Self { telling_lines: telling_lines(tree).map(str::to_owned).collect(), refusals }
    }

    /// Whether a broken tree shows no sign of a rule with `by` that this one lacked. Each known line stands for only
    /// one, in their order, since many rules can have the line `by = "ops"`.
    pub fn accounts_for(&self, broken: &PolicyTree) -> bool {
        let mut known = self.telling_lines.iter();
        telling_lines(broken).all(|line| known.any(|known| known == line))
    }
}

/// Those that may hold such a rule, or bring one in.
fn telling_lines(tree: &PolicyTree) -> impl Iterator<Item = &str> {
    tree.texts().flat_map(|text| lines_on_approvers(text).chain(text.lines().filter(|line| line.contains("include"))))
}
