//! Counts over the log.

use std::collections::BTreeMap;

use rusqlite::Row;
use sayso_policy::Verdict;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::index::nanoseconds;
use crate::gate::GateError;
use crate::outcome::Ending;
use crate::record::{ApprovalMode, Record};

const MOST_ASKERS: usize = 20;
const MS_PER_HOUR: i64 = 3_600_000;
const MS_PER_QUARTER_HOUR: i64 = MS_PER_HOUR / 4;
const NANOSECONDS_PER_QUARTER_HOUR: i64 = MS_PER_QUARTER_HOUR * 1_000_000;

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
    /// The same by quarters of an hour. In every time zone, a day starts where one of them does.
    #[serde(default)]
    pub by_quarter_hour: BTreeMap<i64, Tally>,
    /// Prompts by the rule that would have avoided them, or by tool. Only the twenty that ask most.
    pub asks_most: BTreeMap<String, u64>,
    /// What to show a person for each of those rules that is a digest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub in_words: BTreeMap<String, String>,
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

/// All that the statistics need of a decision.
pub(super) struct Counted<'record> {
    /// In nanoseconds since 1970.
    pub time: i64,
    pub result: Ending,
    pub approval_mode: ApprovalMode,
    pub waited_ms: i64,
    /// If it was a prompt: the rule that would have avoided it, or its tool.
    pub asker: Option<&'record str>,
}

impl<'record> Counted<'record> {
    /// `None` if it is no decision.
    pub fn of(record: &'record Record) -> Option<Self> {
        let result = record.result?;
        let approval_mode = record.approval_mode?;
        let reached_person = result == Ending::Deferred || (was_held(approval_mode) && result != Ending::Error);
        // A deferred call that then waits in the inbox too is one prompt, not two.
        let is_prompt = reached_person && record.follows.is_none();
        let asker = record.suggested.first().unwrap_or(&record.tool_name);
        Some(Self {
            time: nanoseconds(record.time),
            result,
            approval_mode,
            waited_ms: if record.verdict == Some(Verdict::Ask) { record.duration_ms } else { 0 },
            asker: is_prompt.then_some(asker),
        })
    }

    /// From a row with its fields in order.
    pub fn read(row: &'record Row<'_>) -> Result<Self, GateError> {
        let damaged = |_| GateError::Unavailable("the store's index is damaged".to_owned());
        let text = |column| -> rusqlite::Result<Option<&str>> { Ok(row.get_ref(column)?.as_str_or_null()?) };
        Ok(Self {
            time: row.get(0)?,
            result: text(1)?.unwrap_or_default().parse().map_err(damaged)?,
            approval_mode: text(2)?.unwrap_or_default().parse().map_err(damaged)?,
            waited_ms: row.get(3)?,
            asker: text(4)?,
        })
    }
}

fn was_held(mode: ApprovalMode) -> bool {
    matches!(mode, ApprovalMode::Manual | ApprovalMode::Cancelled)
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.automatic += other.automatic;
        self.approved += other.approved;
        self.refused += other.refused;
        self.other += other.other;
    }
}

impl Tally {
    fn count(&mut self, decision: &Counted<'_>) {
        match decision.result {
            Ending::Approved | Ending::ApprovedForSession if was_held(decision.approval_mode) => self.approved += 1,
            Ending::Approved | Ending::ApprovedForSession => self.automatic += 1,
            Ending::Rejected | Ending::Denied => self.refused += 1,
            Ending::Deferred | Ending::Cancelled | Ending::TimedOut | Ending::Error | Ending::Counted => {
                self.other += 1
            }
        }
    }
}

impl Stats {
    pub(super) fn add(&mut self, decision: &Counted<'_>) {
        self.decisions += 1;
        self.waited_ms = self.waited_ms.saturating_add(decision.waited_ms.max(0));
        *self.by_result.entry(decision.result).or_default() += 1;
        let quarter = decision.time.div_euclid(NANOSECONDS_PER_QUARTER_HOUR) * MS_PER_QUARTER_HOUR;
        self.by_quarter_hour.entry(quarter).or_default().count(decision);
        if decision.result.may_run() && !was_held(decision.approval_mode) {
            self.prompts_avoided += 1;
            *self.avoided_by.entry(decision.approval_mode).or_default() += 1;
        }
        if let Some(asker) = decision.asker {
            self.prompts += 1;
            *self.asks_most.entry(asker.to_owned()).or_default() += 1;
        }
    }

    /// Adds up the hours, and keeps only those that ask most.
    pub(super) fn finished(mut self) -> Self {
        for (quarter, tally) in &self.by_quarter_hour {
            let hour = quarter.div_euclid(MS_PER_HOUR) * MS_PER_HOUR;
            *self.by_hour.entry(hour).or_default() += *tally;
        }
        let most = self.askers().into_iter().take(MOST_ASKERS);
        let asks_most = most.map(|(name, count)| (name.to_owned(), count)).collect();
        Self { asks_most, ..self }
    }

    /// What asks most, in that order.
    pub fn askers(&self) -> Vec<(&str, u64)> {
        let mut askers: Vec<_> = self.asks_most.iter().map(|(name, count)| (name.as_str(), *count)).collect();
        askers.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        askers
    }
}
