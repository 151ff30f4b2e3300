//! `sayso check --history`: the past calls that today's policy would judge otherwise.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Write;

use anyhow::Result;
use sayso_gate::{Filter, Record, Store};
use sayso_policy::{Basis, Verdict};
use serde::Serialize;

use crate::commands::shared::replayer::Replayer;
use crate::commands::shared::{Listing, each_converted};
use crate::inboxes::view::stored::what;
use crate::output::{buffered_stdout, json_line, print_table, say};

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

/// What came of judging one call again.
enum Replayed {
    /// Its record does not tell enough, or its folder has gone.
    Skipped,
    Same,
    Changed(Change),
}

/// Like calls that would get another verdict, by the first of them. `--json` prints it as it is.
#[derive(Serialize)]
struct Change {
    request_id: String,
    description: String,
    was: Verdict,
    verdict: Verdict,
    reason: String,
    count: u64,
    /// As the table shows it.
    #[serde(skip)]
    call: String,
}

pub(super) fn list_changes(store: &Store, filter: &Filter, replayer: &Replayer<'_>, listing: &Listing) -> Result<()> {
    let mut replay = Replay::default();
    let convert = |record| judge_again(record, replayer);
    each_converted(store, filter, convert, |replayed| {
        replay.add(replayed);
        Ok(())
    })?;
    if listing.json {
        let mut out = buffered_stdout();
        for change in &replay.changes {
            writeln!(out, "{}", json_line(change)?)?;
        }
        return Ok(out.flush()?);
    }
    if !replay.changes.is_empty() {
        print_table(["TIMES", "WAS", "NOW", "CALL"], replay.changes.iter().map(Change::row))?;
    }
    let changed: u64 = replay.changes.iter().map(|change| change.count).sum();
    say!("{changed} of {} past calls would get another verdict.", replay.calls);
    Ok(())
}

fn judge_again(record: Record, replayer: &Replayer<'_>) -> Result<Replayed> {
    let Some(was) = verdict_then(&record) else { return Ok(Replayed::Skipped) };
    // A call in a folder that has since gone would ask, whatever the rules.
    if !record.cwd.is_dir() {
        return Ok(Replayed::Skipped);
    }
    let Some(decision) = replayer.decide(&record, None)? else { return Ok(Replayed::Skipped) };
    // A grant or a mode that let it run then would do so again, unless a rule now comes first.
    let had_leave = was == Verdict::Allow && matches!(record.basis, Some(Basis::Grant | Basis::Yolo | Basis::Afk));
    let still_has_leave = had_leave && decision.basis == Basis::Default;
    if decision.verdict == was || still_has_leave {
        return Ok(Replayed::Same);
    }
    Ok(Replayed::Changed(Change {
        call: what(&record),
        request_id: record.request_id,
        description: record.description,
        was,
        verdict: decision.verdict,
        reason: decision.reason,
        count: 1,
    }))
}

impl Replay {
    fn add(&mut self, replayed: Replayed) {
        match replayed {
            Replayed::Skipped => return,
            Replayed::Same => {}
            Replayed::Changed(change) => self.add_change(change),
        }
        self.calls += 1;
    }

    fn add_change(&mut self, change: Change) {
        let likeness = Likeness { description: change.description.clone(), was: change.was, now: change.verdict };
        match self.positions.entry(likeness) {
            Entry::Occupied(position) => self.changes[*position.get()].count += 1,
            Entry::Vacant(position) => {
                position.insert(self.changes.len());
                self.changes.push(change);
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
    fn row(&self) -> [String; 4] {
        [self.count.to_string(), self.was.to_string(), self.verdict.to_string(), self.call.clone()]
    }
}
