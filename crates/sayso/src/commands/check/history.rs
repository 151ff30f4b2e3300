//! `sayso check --history`: the past calls that today's policy would judge otherwise.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use sayso_gate::{Filter, Record, Store};
use sayso_policy::{Basis, Decision, Verdict};
use serde::Serialize;

use crate::commands::shared::replayer::Replayer;
use crate::commands::shared::{Listing, each_record};
use crate::inboxes::view::stored::what;
use crate::output::{print_json, print_table, say};

#[derive(Default)]
struct Replay {
    /// How many calls were judged again.
    calls: u64,
    /// In the order of their first call.
    changes: Vec<Change>,
    /// Where each is in `changes`.
    positions: HashMap<Likeness, usize>,
}

/// What calls have in common that count as one change.
#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    description: String,
    was: Verdict,
    now: Verdict,
}

struct Change {
    /// The first of its calls.
    record: Record,
    was: Verdict,
    decision: Decision,
    count: u64,
}

/// A change, as `--json` prints it.
#[derive(Serialize)]
struct Changed<'a> {
    request_id: &'a str,
    description: &'a str,
    was: Verdict,
    verdict: Verdict,
    reason: &'a str,
    count: u64,
}

pub(super) fn list_changes(
    store: &Store,
    filter: &Filter,
    mut replayer: Replayer<'_>,
    listing: &Listing,
) -> Result<()> {
    let mut replay = Replay::default();
    each_record(store, filter, |record| {
        // A call in a folder that has since gone would ask, whatever the rules.
        if record.cwd.is_dir()
            && let Some(decision) = replayer.decide(&record, None)?
        {
            replay.compare(record, decision);
        }
        Ok(())
    })?;
    if listing.json {
        for change in &replay.changes {
            print_json(&change.as_json())?;
        }
        return Ok(());
    }
    if !replay.changes.is_empty() {
        print_table(["TIMES", "WAS", "NOW", "CALL"], replay.changes.iter().map(Change::row))?;
    }
    let changed: u64 = replay.changes.iter().map(|change| change.count).sum();
    say!("{changed} of {} past calls would get another verdict.", replay.calls);
    Ok(())
}

impl Replay {
    fn compare(&mut self, record: Record, decision: Decision) {
        let Some(was) = verdict_then(&record) else { return };
        self.calls += 1;
        // A grant or a mode that let it run then would do so again, unless a rule now comes first.
        let had_leave = was == Verdict::Allow && matches!(record.basis, Some(Basis::Grant | Basis::Yolo | Basis::Afk));
        let still_has_leave = had_leave && decision.basis == Basis::Default;
        if decision.verdict == was || still_has_leave {
            return;
        }
        let likeness = Likeness { description: record.description.clone(), was, now: decision.verdict };
        match self.positions.entry(likeness) {
            Entry::Occupied(position) => self.changes[*position.get()].count += 1,
            Entry::Vacant(position) => {
                position.insert(self.changes.len());
                self.changes.push(Change { record, was, decision, count: 1 });
            }
        }
    }
}

/// What the policy said of the call, if the record tells.
fn verdict_then(record: &Record) -> Option<Verdict> {
    let verdict = record.verdict?;
    match record.basis {
        Some(Basis::Plan) => None,
        // This mode denies what would ask even in yolo.
        Some(Basis::Afk) if verdict == Verdict::Deny => Some(Verdict::Ask),
        _ => Some(verdict),
    }
}

impl Change {
    fn as_json(&self) -> Changed<'_> {
        Changed {
            request_id: &self.record.request_id,
            description: &self.record.description,
            was: self.was,
            verdict: self.decision.verdict,
            reason: &self.decision.reason,
            count: self.count,
        }
    }

    fn row(&self) -> [String; 4] {
        [self.count.to_string(), self.was.to_string(), self.decision.verdict.to_string(), what(&self.record)]
    }
}
