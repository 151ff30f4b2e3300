//! Puts past calls to the policy again.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use sayso_gate::{Filter, GateError, Home, Mode, PolicyFiles, PolicySet, Record, Store};
use sayso_policy::{Basis, Decision, Judge, Place, Policy, Verdict};
use serde_json::json;

use crate::inboxes::view::stored::what;
use crate::output::{print_json, print_table, say};

const MAX_CACHED: usize = 10_000;

pub struct Replayer<'a> {
    store: &'a Store,
    home: &'a Home,
    user_file: PathBuf,
    files: PolicyFiles,
    places: HashMap<PathBuf, (Place, PolicySet)>,
}

impl<'a> Replayer<'a> {
    pub fn new(store: &'a Store, home: &'a Home, user_file: PathBuf) -> Self {
        Self { store, home, user_file, files: PolicyFiles::default(), places: HashMap::new() }
    }

    /// What today's policy files and `extra` rules say of a recorded call, without grants or modes.
    pub fn decide(&mut self, record: &Record, extra: Option<&Policy>) -> Result<Option<Decision>, GateError> {
        let Some(call) = &record.call else { return Ok(None) };
        if self.places.len() > MAX_CACHED {
            self.places.clear();
        }
        let start = if record.cwd.starts_with(&record.project) { &record.project } else { &record.cwd };
        // A worktree is its own workspace. A folder outside the project, which the agent wandered to, is none.
        let start = if sayso_gate::project_of(sayso_policy::git_root(start).unwrap_or(start)) == record.project {
            start
        } else {
            &record.project
        };
        if !self.places.contains_key(start) {
            let place = self.home.place(start);
            let rules = self.files.gather(self.store, Some(&self.user_file), &place, &record.project, None)?;
            self.places.insert(start.clone(), (place, PolicySet { grants: Vec::new(), ..rules }));
        }
        Ok(self.places.get(start).map(|(place, rules)| {
            let policies: Vec<&Policy> = rules.all().into_iter().chain(extra).collect();
            Judge { place, policies: &policies, mode: Mode::default() }.decide(call, &record.cwd)
        }))
    }

    pub fn list_changes(&mut self, filter: &Filter, as_json: bool) -> Result<()> {
        let (mut changes, mut replayed, mut failure) = (Vec::<Change>::new(), 0, None);
        let mut index: HashMap<(String, Verdict, Verdict), usize> = HashMap::new();
        let store = self.store;
        store.each(filter, |record| {
            let decision = self.decide(&record, None).map_err(|error| failure = Some(error)).ok().flatten();
            if let Some((decision, was)) = decision.zip(record.verdict).filter(|_| record.basis != Some(Basis::Plan)) {
                replayed += 1;
                // A grant or a mode that let it run then would do so again, unless a rule now comes first.
                let was = if (was, record.basis) == (Verdict::Deny, Some(Basis::Afk)) { Verdict::Ask } else { was };
                let by_leave =
                    was == Verdict::Allow && matches!(record.basis, Some(Basis::Grant | Basis::Yolo | Basis::Afk));
                if decision.verdict != was && !(by_leave && decision.basis == Basis::Default) {
                    let at = *index.entry((record.description.clone(), was, decision.verdict)).or_insert(changes.len());
                    match changes.get_mut(at) {
                        Some(change) => change.count += 1,
                        None => changes.push(Change { record, was, decision, count: 1 }),
                    }
                }
            }
            failure.is_none()
        })?;
        failure.map_or(Ok(()), Err)?;
        if as_json {
            return changes.iter().try_for_each(|Change { record, was, decision, count }| {
                print_json(&json!({ "request_id": record.request_id, "description": record.description, "was": was, "verdict": decision.verdict, "reason": decision.reason, "count": count }))
            });
        }
        if !changes.is_empty() {
            print_table(
                ["TIMES", "WAS", "NOW", "CALL"],
                changes.iter().map(|change| {
                    [
                        change.count.to_string(),
                        change.was.to_string(),
                        change.decision.verdict.to_string(),
                        what(&change.record),
                    ]
                }),
            )?;
        }
        say!(
            "{} of {replayed} past calls would get another verdict.",
            changes.iter().map(|change| change.count).sum::<u64>()
        );
        Ok(())
    }
}

struct Change {
    record: Record,
    was: Verdict,
    decision: Decision,
    count: u64,
}
