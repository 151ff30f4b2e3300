//! Who must approve a call, when that is not the asker's own person.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// No group can be called this.
const UNKNOWN_GROUP: &str = "(unknown)";

/// One entry of a group under `[approvers]`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Approver {
    /// The public key, as `sayso team key` prints it.
    pub key: String,
    /// What follows the key in the policy file. Keys with one name are one person's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// So many different people of one group.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Quorum {
    pub group: String,
    pub approvals: usize,
    pub approvers: Vec<Approver>,
}

impl Approver {
    pub fn is_same_person(&self, other: &Self) -> bool {
        match (&self.name, &other.name) {
            _ if self.key == other.key => true,
            (Some(own), Some(others)) => own.to_lowercase() == others.to_lowercase(),
            _ => false,
        }
    }
}

/// With the whole key, as the log names an approver.
impl fmt::Display for Approver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name} ({})", self.key),
            None => f.write_str(&self.key),
        }
    }
}

impl Quorum {
    /// Stands for the rules with `by` that a broken file may hold. Nobody can meet it.
    pub(crate) fn unknown() -> Self {
        Self { group: UNKNOWN_GROUP.to_owned(), approvals: 1, approvers: Vec::new() }
    }

    /// Whether it stands for rules that could not be read.
    pub fn is_unknown(&self) -> bool {
        self.group == UNKNOWN_GROUP
    }

    pub fn member(&self, key: &str) -> Option<&Approver> {
        self.approvers.iter().find(|approver| approver.key == key)
    }

    /// The first entry of each person.
    pub fn people(&self) -> Vec<&Approver> {
        one_each(&self.approvers)
    }

    pub fn can_be_met(&self) -> bool {
        self.people().len() >= self.approvals
    }

    /// Only the keys count, and who they belong to is as this group has it.
    pub fn is_met_by(&self, approved_by: &[Approver]) -> bool {
        self.missing(approved_by) == 0
    }

    /// How many more of its people must approve.
    pub fn missing(&self, approved_by: &[Approver]) -> usize {
        let members = approved_by.iter().filter_map(|approver| self.member(&approver.key));
        self.approvals.saturating_sub(one_each(members).len())
    }

    /// Such as "2 of ops and 1 of security".
    pub fn in_words(quorums: &[Self]) -> String {
        let each: Vec<String> = quorums.iter().map(|one| format!("{} of {}", one.approvals, one.group)).collect();
        each.join(" and ")
    }

    /// Why nobody can approve under these, if so.
    pub fn obstacle(quorums: &[Self]) -> Option<String> {
        if quorums.iter().any(Self::is_unknown) {
            let why = "a policy file that may hold a rule with `by` is broken, so nobody can approve until it is fixed";
            return Some(why.to_owned());
        }
        let Self { group, approvals, .. } = quorums.iter().find(|quorum| !quorum.can_be_met())?;
        Some(format!(
            "it needs the approval of {approvals} of {group}, and no sound and trusted policy file lists that many \
             under [approvers]"
        ))
    }
}

pub(crate) fn one_each<'a>(approvers: impl IntoIterator<Item = &'a Approver>) -> Vec<&'a Approver> {
    let mut people: Vec<&Approver> = Vec::new();
    for approver in approvers {
        if !people.iter().any(|known| known.is_same_person(approver)) {
            people.push(approver);
        }
    }
    people
}
