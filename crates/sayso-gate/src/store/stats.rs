//! Counts over the log.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::outcome::Ending;
use crate::record::{ApprovalMode, Record};

const MOST_ASKERS: usize = 20;
const MS_PER_HOUR: i64 = 3_600_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stats {
    pub decisions: u64,
    /// Calls that ran without a prompt.
    pub prompts_avoided: u64,
    /// Calls that a person was asked about, here or at the agent's own prompt.
    pub prompts: u64,
    /// How long agents waited for a person, in all.
    pub waited_ms: i64,
    pub by_result: BTreeMap<Ending, u64>,
    /// What let the calls run that needed no prompt.
    pub avoided_by: BTreeMap<ApprovalMode, u64>,
    /// By the start of each hour, in milliseconds since 1970.
    pub by_hour: BTreeMap<i64, Tally>,
    /// Prompts by the rule that would have avoided them, or by tool. Only the twenty that ask most.
    pub asks_most: BTreeMap<String, u64>,
}

/// Decisions by outcome.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub automatic: u64,
    pub approved: u64,
    pub refused: u64,
    /// Deferred, cancelled, timed out or failed.
    pub other: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.automatic += other.automatic;
        self.approved += other.approved;
        self.refused += other.refused;
        self.other += other.other;
    }
}

fn add_all<K: Ord, V: Default + std::ops::AddAssign>(into: &mut BTreeMap<K, V>, from: BTreeMap<K, V>) {
    from.into_iter().for_each(|(key, count)| *into.entry(key).or_default() += count);
}

impl Stats {
    pub(super) fn add(&mut self, record: &Record) {
        let (Some(result), Some(mode)) = (record.result, record.approval_mode) else { return };
        self.decisions += 1;
        *self.by_result.entry(result).or_default() += 1;
        let hour = self.by_hour.entry(record.time.as_millisecond().div_euclid(MS_PER_HOUR) * MS_PER_HOUR).or_default();
        let was_held = matches!(mode, ApprovalMode::Manual | ApprovalMode::Cancelled);
        *match result {
            _ if result.may_run() && was_held => &mut hour.approved,
            _ if result.may_run() => &mut hour.automatic,
            Ending::Rejected | Ending::Denied => &mut hour.refused,
            _ => &mut hour.other,
        } += 1;
        if result.may_run() && !was_held {
            self.prompts_avoided += 1;
            *self.avoided_by.entry(mode).or_default() += 1;
        }
        if record.verdict == Some(sayso_policy::Verdict::Ask) {
            self.waited_ms += record.duration_ms;
        }
        // A deferred call that then waits in the inbox too is one prompt, not two.
        if (was_held && result != Ending::Error || result == Ending::Deferred) && record.follows.is_none() {
            self.prompts += 1;
            *self.asks_most.entry(record.suggested.first().unwrap_or(&record.tool_name).clone()).or_default() += 1;
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.decisions += other.decisions;
        self.prompts_avoided += other.prompts_avoided;
        self.prompts += other.prompts;
        self.waited_ms += other.waited_ms;
        add_all(&mut self.by_result, other.by_result);
        add_all(&mut self.avoided_by, other.avoided_by);
        add_all(&mut self.by_hour, other.by_hour);
        add_all(&mut self.asks_most, other.asks_most);
    }

    pub(super) fn trimmed(self) -> Self {
        let asks_most =
            self.askers().into_iter().take(MOST_ASKERS).map(|(name, count)| (name.to_owned(), count)).collect();
        Self { asks_most, ..self }
    }

    /// What asks most, in that order.
    pub fn askers(&self) -> Vec<(&str, u64)> {
        let mut askers: Vec<_> = self.asks_most.iter().map(|(name, count)| (name.as_str(), *count)).collect();
        askers.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        askers
    }
}
