//! Decides which paths a look stores.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Stat};
use sayso_policy::is_build_output;

use super::budget::{Budget, Candidate};
use super::ignoring::Rules;
use super::secrets::Secrets;
use super::tree::{Node, Standing};

pub(super) struct Scales<'a> {
    pub secrets: &'a Secrets,
    pub budget: &'a Budget,
    /// Whole paths to cover although they are ignored.
    pub pinned: &'a HashSet<PathBuf>,
    /// What was covered then stays so, whatever the call does to the ignore files or to a folder's size.
    pub is_call_running: bool,
}

/// What a folder means for the ignored paths in it.
#[derive(Clone, Copy, Default)]
pub(super) struct Parent {
    pub standing: Standing,
    /// It is build output, or lies in some.
    pub is_made: bool,
    /// It has so many names that they would use up the budget.
    pub is_crowded: bool,
}

impl Parent {
    /// A folder such as `.venv` may not be ignored itself, but ignore all that is in it.
    pub fn is_build_folder(self, rules: &Rules<'_>) -> bool {
        let is_folder = false;
        is_build_output(rules.folder)
            && (self.standing != Standing::Covered || rules.ignore(&rules.folder.join("any"), is_folder))
    }
}

impl Scales<'_> {
    pub fn is_pinned(&self, folder: &Path, node: &Node) -> bool {
        !self.pinned.is_empty() && self.pinned.contains(&folder.join(&node.name))
    }

    pub fn weigh(&self, node: &Node, found: &Stat, parent: Parent, rules: &Rules<'_>) -> Standing {
        let path = &rules.folder.join(&node.name);
        let is_folder = FileType::from_raw_mode(found.st_mode).is_dir();
        if node.name == ".git" {
            return Standing::History;
        }
        if self.secrets.hold(path, is_folder) {
            return Standing::Secret;
        }
        if parent.standing == Standing::Covered && !rules.ignore(path, is_folder) {
            return Standing::Covered;
        }
        let is_made = parent.is_made || is_build_output(path);
        if parent.standing == Standing::Held && !is_made {
            return Standing::Held;
        }
        if rules.track(path) {
            return Standing::Tracked;
        }
        let may_be_held = !is_made && !parent.is_crowded && parent.standing != Standing::Excepted;
        let was_held = node.standing == Standing::Held;
        if may_be_held && self.budget.admit(&Candidate { path, is_folder, bytes: found.st_size as u64, was_held }) {
            return Standing::Held;
        }
        if (node.is_covered() && self.is_call_running) || self.pinned.contains(path) {
            return Standing::Excepted;
        }
        if is_made { Standing::Made } else { Standing::LeftOut }
    }
}
