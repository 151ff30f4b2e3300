//! Puts changes into display blocks.

use sayso_policy::mask_secrets;
use sayso_sandbox::checkpoints::{Certainty, Change, Error, Kind, Step, Version, Workspace};

use super::path_text;
use crate::cover::why_uncovered;
use crate::display::{Block, DisplayBlock, diff_blocks};

const MOST_LISTED: usize = 1000;
/// Once the hunks hold this much, the other files are only listed.
const MOST_HUNK_BYTES: usize = 1 << 20;
/// So are they once this much has been compared.
const MOST_COMPARED_BYTES: usize = 64 << 20;

/// A list of the paths, and then the hunks of those that are text. `steps` are the latest first.
pub(crate) fn blocks(workspace: &Workspace, steps: &[Step]) -> Result<Vec<DisplayBlock>, Error> {
    let changes = Change::summed(steps.iter().rev().flat_map(|step| step.changes.iter().cloned()));
    let mut list: Vec<String> = changes.iter().take(MOST_LISTED).map(listed).collect();
    if changes.len() > MOST_LISTED {
        list.push(format!("and {} more", changes.len() - MOST_LISTED));
    }
    if let Some(commit) = steps.iter().rev().find_map(|step| step.earlier_head.as_ref()) {
        list.push(format!("HEAD moved from {commit}"));
    }
    let mut blocks: Vec<_> = list.into_iter().map(DisplayBlock::brief).collect();
    let mut shown = 0;
    let mut compared = 0;
    for change in changes.iter().take(MOST_LISTED) {
        let old = contents(workspace, change, change.old)?;
        let new = contents(workspace, change, change.new)?;
        compared += old.len() + new.len();
        let hunks = hunks(change, &old, &new);
        shown += hunks.iter().map(size).sum::<usize>();
        if shown > MOST_HUNK_BYTES || compared > MOST_COMPARED_BYTES {
            blocks.push(DisplayBlock::brief(format!("From {} on, it is too long to show.", name(change))));
            break;
        }
        blocks.extend(hunks);
    }
    Ok(blocks)
}

fn contents(workspace: &Workspace, change: &Change, version: Option<Version>) -> Result<Vec<u8>, Error> {
    let is_comparable = [change.old, change.new].iter().flatten().all(|version| version.kind.is_covered());
    match version.filter(|_| is_comparable) {
        Some(version) => workspace.contents(&version, &change.path),
        None => Ok(Vec::new()),
    }
}

fn hunks(change: &Change, old: &[u8], new: &[u8]) -> Vec<DisplayBlock> {
    if old.contains(&0) || new.contains(&0) {
        return Vec::new();
    }
    let old = String::from_utf8_lossy(old);
    let new = String::from_utf8_lossy(new);
    diff_blocks(&path_text(&change.path), &mask_secrets(&old), &mask_secrets(&new))
}

fn size(block: &DisplayBlock) -> usize {
    match block.known() {
        Some(Block::Diff { old_text, new_text, .. }) => old_text.len() + new_text.len(),
        _ => 0,
    }
}

/// A line break in a name must not start a line of the list.
fn name(change: &Change) -> String {
    let is_folder = change.new.or(change.old).is_some_and(|version| version.kind == Kind::Folder);
    path_text(&change.path).replace('\n', "<LF>") + if is_folder { "/" } else { "" }
}

fn listed(change: &Change) -> String {
    let verb = match (change.old, change.new) {
        (None, _) => "added  ",
        (_, None) => "deleted",
        _ => "changed",
    };
    let notes: Vec<String> =
        [mode_note(change), cover_note(change), doubt_note(change)].into_iter().flatten().collect();
    let line = format!("{verb} {}", name(change));
    if notes.is_empty() { line } else { format!("{line} ({})", notes.join("; ")) }
}

fn mode_note(change: &Change) -> Option<String> {
    let (old, new) = change.old.zip(change.new)?;
    (old.kind == new.kind && old.mode != new.mode).then(|| format!("mode {:o} to {:o}", old.mode, new.mode))
}

fn cover_note(change: &Change) -> Option<String> {
    let why = why_uncovered(change.old.or(change.new)?.kind)?;
    Some(format!("not covered: {why}"))
}

fn doubt_note(change: &Change) -> Option<String> {
    match change.certainty {
        Certainty::Own => None,
        Certainty::Likely => Some("writer not seen".to_owned()),
        Certainty::Shared => Some("may be another call's".to_owned()),
    }
}
