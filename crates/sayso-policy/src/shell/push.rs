//! Where a `git push` goes, for deny and ask rules that name a branch.

use super::Analysis;
use super::state::State;
use crate::effect::Kind;
use crate::programs::{Arg, Invocation};
use crate::repository::current_branch;

/// After one of these, `HEAD` on the disk no longer tells the branch.
const CHANGE_BRANCH: &[&str] = &["checkout", "switch", "branch", "rebase", "bisect", "symbolic-ref", "init", "clone"];
const USUAL_REMOTE: &str = "origin";

impl Analysis<'_, '_> {
    /// The remote and the branches that a push reaches without naming them plainly.
    pub(super) fn pushed_to(&self, call: &Invocation, state: &State) -> Vec<Arg> {
        let operands: Vec<&Arg> = call.operands().map(|word| &word.arg).collect();
        let refspecs = operands.get(1..).unwrap_or_default();
        let mut implied = Vec::new();
        if operands.is_empty() {
            implied.push(Arg::known(USUAL_REMOTE));
        }
        if call.has_any("--all --mirror") {
            implied.push(Arg::unknown_word("every branch"));
        } else if refspecs.is_empty() && !call.has_any("--tags") {
            implied.push(self.branch(state));
        }
        for refspec in refspecs.iter().filter_map(|refspec| refspec.literal()) {
            let destination = refspec.rsplit([':', '+']).next().unwrap_or_default();
            let destination = destination.trim_start_matches("refs/").trim_start_matches("heads/");
            if matches!(destination, "HEAD" | "@") {
                implied.push(self.branch(state));
            } else if destination.is_empty() || destination.contains('*') {
                implied.push(Arg::unknown_word(refspec));
            } else {
                implied.push(Arg::known(destination));
            }
        }
        implied
    }

    fn branch(&self, state: &State) -> Arg {
        let may_have_changed = self.effects.iter().any(|effect| may_change_branch(&effect.kind));
        let folder = state.only_folder().filter(|_| !may_have_changed);
        match folder.and_then(|folder| current_branch(&folder.real)) {
            Some(branch) => Arg::known(branch),
            None => Arg::unknown_word("the current branch"),
        }
    }
}

fn may_change_branch(kind: &Kind<'_>) -> bool {
    let Kind::Run(run) = kind else { return false };
    let names_it = |word: &String| CHANGE_BRANCH.contains(&word.as_str());
    run.acts() && matches!(run.invocation.program.as_str(), "git" | "gh") && run.words.iter().any(names_it)
}
