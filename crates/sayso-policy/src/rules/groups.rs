//! Finds the people whom a rule's `by` names, among all the files in force.

use std::collections::BTreeMap;

use super::Policy;
use crate::approvers::Demand;
use crate::file::Problem;
use crate::quorum::{Approver, Quorum, one_each};

/// What one file has to do with approvers.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Others {
    pub groups: BTreeMap<String, Vec<Approver>>,
    /// Those of its rules, each once.
    pub demands: Vec<Demand>,
    pub standing: Standing,
    pub unread: Unread,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Standing {
    #[default]
    InForce,
    /// Its groups do not count.
    Untrusted,
    /// It is what a file held earlier. Its groups do not count, and its faults are past.
    Former,
}

/// What of a broken file could not be read. The later, the likelier it is to hide a rule with `by`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unread {
    /// Nothing with any sign of such a rule.
    #[default]
    Nothing,
    /// The file itself or one that it includes, which may hold anything.
    Everything,
    /// There are signs of one.
    LikelyRules,
}

impl Policy {
    /// The groups under its `[approvers]`, whether or not they count.
    pub fn groups(&self) -> &BTreeMap<String, Vec<Approver>> {
        &self.others.groups
    }

    /// Whether it has a rule with `by`.
    pub fn needs_others(&self) -> bool {
        !self.others.demands.is_empty()
    }

    /// For a broken file whose rules with `by` are known from an earlier text, which is in force beside it.
    #[must_use]
    pub fn with_nothing_hidden(mut self) -> Self {
        self.others.unread = Unread::Nothing;
        self
    }

    /// Where there is a team, a file that could not be read may well have a rule with `by`.
    #[must_use]
    pub fn on_a_teams_machine(mut self) -> Self {
        if self.others.unread == Unread::Everything {
            self.others.unread = Unread::LikelyRules;
        }
        self
    }

    /// The group of this name. The first of the `policies` that has one gives all of it, the administrator's before any
    /// other. A broken file gives none, and no later file stands in for it.
    pub fn group<'a>(name: &str, policies: &[&'a Self]) -> Option<&'a [Approver]> {
        let (admins, rest): (Vec<&Self>, Vec<&Self>) = policies.iter().partition(|policy| policy.is_admins());
        let counting = admins.into_iter().chain(rest).filter(|policy| policy.others.standing == Standing::InForce);
        for policy in counting {
            if !policy.problems.is_empty() {
                return None;
            }
            if let Some(group) = policy.others.groups.get(name) {
                return Some(group);
            }
        }
        None
    }

    /// The entries for this key in every group. They tell whose it is.
    pub fn entries_for(key: &str, policies: &[&Self]) -> Vec<Approver> {
        let groups = policies.iter().flat_map(|policy| policy.others.groups.values());
        groups.flatten().filter(|approver| approver.key == key).cloned().collect()
    }

    /// The files that may define a group for one of its rules.
    fn sources<'a>(&self, policies: &[&'a Self]) -> Vec<&'a Self> {
        policies.iter().copied().filter(|policy| policy.is_admins() || !self.is_admins()).collect()
    }

    /// Adds what one of its rules demands. A group that is there already keeps the stricter terms.
    pub(crate) fn add_quorum(&self, demand: &Demand, policies: &[&Self], quorums: &mut Vec<Quorum>) {
        let approvers = Self::group(&demand.group, &self.sources(policies)).unwrap_or_default();
        let Some(known) = quorums.iter_mut().find(|quorum| quorum.group == demand.group) else {
            let Demand { group, approvals } = demand.clone();
            quorums.push(Quorum { group, approvals, approvers: approvers.to_vec() });
            return;
        };
        known.approvals = known.approvals.max(demand.approvals);
        known.approvers.retain(|approver| approvers.contains(approver));
    }

    /// All that the `policies` could demand of a call that cannot be judged.
    pub fn every_quorum(policies: &[&Self]) -> Vec<Quorum> {
        let mut quorums = Vec::new();
        for policy in policies {
            for demand in &policy.others.demands {
                policy.add_quorum(demand, policies, &mut quorums);
            }
        }
        quorums.extend(Self::hidden_quorum(policies));
        quorums
    }

    /// The one that stands for the rules with `by` that a broken file may hold.
    pub(crate) fn hidden_quorum(policies: &[&Self]) -> Option<Quorum> {
        let has_team = || policies.iter().any(|policy| policy.needs_others() || !policy.groups().is_empty());
        let may_hide_one = |policy: &&Self| match policy.others.unread {
            Unread::Nothing => false,
            Unread::Everything => has_team(),
            Unread::LikelyRules => true,
        };
        policies.iter().any(may_hide_one).then(Quorum::unknown)
    }

    /// The first of what keeps these policies from allowing anything unasked.
    pub fn first_problem(policies: &[&Self]) -> Option<Problem> {
        policies.iter().find_map(|policy| policy.problems_among(policies).into_iter().next())
    }

    /// Its own problems, and those of its rules' groups, which depend on all the `policies` in force.
    pub fn problems_among(&self, policies: &[&Self]) -> Vec<Problem> {
        let mut problems = self.problems.clone();
        if self.others.standing == Standing::Former {
            return problems;
        }
        for demand in &self.others.demands {
            let Some(message) = self.fault_of(demand, &self.sources(policies)) else { continue };
            for rule in self.rules.iter().filter(|rule| rule.demand.as_ref() == Some(demand)) {
                problems.push(Problem { origin: rule.origin.clone(), message: message.clone() });
            }
        }
        problems
    }

    fn fault_of(&self, Demand { group, approvals }: &Demand, sources: &[&Self]) -> Option<String> {
        if let Some(approvers) = Self::group(group, sources) {
            let people = one_each(approvers).len();
            return (people < *approvals).then(|| {
                format!("`approvals` is {approvals}, and {group} has only {people}. Keys with one name are one person")
            });
        }
        // It waits for trust, or for another file to be fixed.
        if sources.iter().any(|policy| policy.groups().contains_key(group) || !policy.problems.is_empty()) {
            return None;
        }
        let place = if self.is_admins() { " in the administrator's files" } else { "" };
        Some(format!(r#"there is no group {group}{place}. Add {group} = ["KEY", …] under [approvers]"#))
    }
}
