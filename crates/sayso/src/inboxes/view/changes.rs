//! Lays out what calls have changed, and what came of an undo.

use sayso_gate::{Diff, Undone};
use sayso_wire::view::{Line, LineKind};

use super::block_lines;
use super::blocks::plain_line;
use crate::output::{counted, short_id};

/// An inbox draws all the lines of a diff at once.
const MOST_INBOX_LINES: usize = 3000;
const MOST_NAMED: usize = 20;
const GETTING_DATA_BACK: &str =
    "To get their earlier versions, stop what uses them, move them away, and give `sayso undo` the call's id again.";

pub fn diff_lines(diff: &Diff) -> Vec<Line> {
    let mut all = block_lines(&diff.display, None);
    let mut lines: Vec<Line> = all.by_ref().take(MOST_INBOX_LINES).collect();
    if all.next().is_some() {
        lines.push(plain_line(LineKind::Heading, None, "`sayso changes` shows the rest."));
    }
    lines
}

/// The first line says the main thing.
pub fn undone_lines(undone: &Undone) -> Vec<Line> {
    let mut lines = Vec::new();
    match undone {
        Undone::Done { id, what, restored, unseen, uncovered, kept, in_use, earlier_head } => {
            lines.push(if in_use.is_empty() { format!("Undone: {what}") } else { format!("Partly undone: {what}") });
            lines.extend(named(&format!("Took back the changes to {}:", counted(restored.len(), "path")), restored));
            if !unseen.is_empty() {
                let paths = counted(unseen.len(), "path");
                lines.push(format!("It was not seen who wrote {paths}. If you edited there meanwhile, that went too."));
            }
            lines.extend(named("No checkpoint covers these, so what happened to them stands:", uncovered));
            lines.extend(named("These new paths stay, since they may hold the only copy of those:", kept));
            lines.extend(named("These data files stay, since they are in use or were changed later:", in_use));
            if !in_use.is_empty() {
                lines.push(GETTING_DATA_BACK.to_owned());
            }
            if let Some(commit) = earlier_head {
                lines.push(format!("HEAD has moved, and undo leaves it there. The earlier commit is {commit}."));
            }
            if !restored.is_empty() {
                lines.push(format!("`sayso undo {}` takes this undo back.", step_id(id)));
            }
        }
        Undone::Refused { changed_later, shared, too_large } => {
            lines.push("Nothing was undone.".to_owned());
            lines.extend(named(
                "These were changed later, by you or by a step that `sayso changes` lists:",
                changed_later,
            ));
            lines.extend(named(
                "Another call may have changed these. With `--shared`, `sayso undo` takes them too:",
                shared,
            ));
            lines.extend(named("These have grown too large to keep. Move them away first:", too_large));
        }
    }
    lines.iter().map(|line| plain_line(LineKind::Text, None, line)).collect()
}

/// Nothing if there are no paths.
fn named(heading: &str, paths: &[String]) -> Vec<String> {
    if paths.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![heading.to_owned()];
    lines.extend(paths.iter().take(MOST_NAMED).map(|path| format!("  {path}")));
    if paths.len() > MOST_NAMED {
        lines.push(format!("  and {} more", paths.len() - MOST_NAMED));
    }
    lines
}

/// Only a request's id is too long to type.
pub fn step_id(id: &str) -> &str {
    if uuid::Uuid::try_parse(id).is_ok() { short_id(id) } else { id }
}
