//! Joins the policies of a file and of those that it includes.

use super::groups::Others;
use super::{Index, Policy};
use crate::rule_files::RuleFile;

impl Policy {
    /// Takes in the policy of an included file. The exceptions of each hold only for its own rules.
    ///
    /// `default = "deny"` holds wherever it stands. Of `"ask"` and `"sandbox"`, the first that was given holds, and
    /// so does the first group of a name.
    pub fn include(&mut self, included: Self) {
        let offset = self.rules.len();
        self.allow.append(included.allow, offset);
        self.ask.append(included.ask, offset);
        self.deny.append(included.deny, offset);
        self.rules.extend(included.rules);
        self.denies_by_default |= included.denies_by_default;
        self.sandbox = self.sandbox.or(included.sandbox);
        self.trusted_servers.extend(included.trusted_servers);
        self.others.include(included.others);
        self.problems.extend(included.problems);
        self.files.extend(included.files);
    }

    /// While this policy is in force, changing the file counts as changing the gate.
    pub fn guard(&mut self, file: RuleFile) {
        self.files.push(file);
    }

    /// Keeps only where its first problem is, for a file whose contents must not be told.
    #[must_use]
    pub fn with_problems_told_as(mut self, message: &str) -> Self {
        self.problems.truncate(1);
        if let Some(problem) = self.problems.first_mut() {
            message.clone_into(&mut problem.message);
        }
        self
    }

    pub fn denies_by_default(&self) -> bool {
        self.denies_by_default
    }
}

impl Others {
    fn include(&mut self, included: Self) {
        for (name, approvers) in included.groups {
            self.groups.entry(name).or_insert(approvers);
        }
        for demand in included.demands {
            if !self.demands.contains(&demand) {
                self.demands.push(demand);
            }
        }
        self.unread = self.unread.max(included.unread);
    }
}

impl Index {
    /// `offset` is where the other's rules start among ours.
    fn append(&mut self, other: Self, offset: usize) {
        let moved = |places: Vec<usize>| places.into_iter().map(move |at| at + offset);
        for (program, places) in other.by_program {
            self.by_program.entry(program).or_default().extend(moved(places));
        }
        for (digest, places) in other.by_digest {
            self.by_digest.entry(digest).or_default().extend(moved(places));
        }
        self.any_program.extend(moved(other.any_program));
        self.wholes.extend(moved(other.wholes));
        self.paths.extend(moved(other.paths));
        self.others.extend(moved(other.others));
    }
}
