//! What `sayso import` prints.

use anyhow::Result;
use sayso_policy::Verdict;
use serde::Serialize;

use super::entry::{Change, How, Imported};
use super::sources::Batch;
use crate::output::{print_json, say};

/// An entry, as `--json` prints it.
#[derive(Serialize)]
struct Row<'a> {
    file: &'a str,
    original: &'a str,
    verdict: Option<Verdict>,
    rule: Option<&'a str>,
    change: Option<How>,
    why: Option<&'a str>,
    line: Option<usize>,
}

/// The entries that were changed for one reason.
struct Group<'a> {
    why: &'a str,
    /// Each with its file and line.
    entries: Vec<String>,
}

pub(super) fn show_json(batch: &Batch) -> Result<()> {
    let file = batch.settings.to_string_lossy();
    for Imported { original, line, rule, change } in &batch.entries {
        let row = Row {
            file: &file,
            original,
            verdict: rule.as_ref().map(|new| new.verdict),
            rule: rule.as_ref().map(|new| new.rule.as_str()),
            change: change.as_ref().map(|change| change.how),
            why: change.as_ref().map(|change| change.why.as_str()),
            line: *line,
        };
        print_json(&row)?;
    }
    Ok(())
}

/// Lists the rules that come over. The reasons for changes are left to the summary.
pub(super) fn show_rules(batch: &Batch) -> Result<()> {
    say!("From {} to {}:", batch.settings.display(), batch.policy_file.display());
    for Imported { original, line, rule, change } in &batch.entries {
        let Some(new) = rule else { continue };
        let mut remarks = Vec::new();
        match line {
            Some(line) => remarks.push(format!("line {line}")),
            None if new.rule != *original => remarks.push(format!("was {original}")),
            None => {}
        }
        remarks.extend(change.as_ref().map(|change| change.how.to_string()));
        let remarks = if remarks.is_empty() { String::new() } else { format!("  ({})", remarks.join(", ")) };
        say!("  {:5}  {}{remarks}", new.verdict, new.rule);
    }
    if batch.entries.iter().all(|entry| entry.rule.is_none()) {
        say!("  no rules");
    }
    Ok(())
}

pub(super) fn show_summary(batches: &[Batch]) -> Result<()> {
    say!("");
    let dropped = groups(batches, How::Dropped);
    if dropped.is_empty() {
        say!("Nothing was dropped.");
    }
    for Group { why, entries } in dropped {
        say!("Dropped {}: {why}", entries.len());
        for entry in entries {
            say!("  {entry}");
        }
    }
    for (heading, how) in [("Narrowed", How::Narrowed), ("Widened", How::Widened)] {
        for Group { why, entries } in groups(batches, how) {
            say!("{heading} {}: {why}", entries.len());
        }
    }
    Ok(())
}

/// In the order of their first entries.
fn groups(batches: &[Batch], wanted: How) -> Vec<Group<'_>> {
    let mut groups: Vec<Group<'_>> = Vec::new();
    for batch in batches {
        for entry in &batch.entries {
            let Some(Change { why, .. }) = entry.change.as_ref().filter(|change| change.how == wanted) else {
                continue;
            };
            let line = entry.line.map(|line| format!(":{line}")).unwrap_or_default();
            let placed = format!("{}{line}: {}", batch.settings.display(), entry.original);
            match groups.iter_mut().find(|group| group.why == why) {
                Some(group) => group.entries.push(placed),
                None => groups.push(Group { why, entries: vec![placed] }),
            }
        }
    }
    groups
}
