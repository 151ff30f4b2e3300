//! What a person is shown of a call or its result.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{DiffOp, TextDiff};

const CONTEXT_LINES: usize = 3;
/// Past this the diff is still right, only less tight.
const DIFF_TIME: Duration = Duration::from_millis(200);
/// Comparing costs tens of bytes a line, so a change to texts with more lines than this is one hunk.
const MAX_COMPARED_LINES: usize = 500_000;

/// Where a hunk starts whose place in its file is not known.
pub const UNKNOWN_LINE: usize = 0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum DisplayBlock {
    Known(Block),
    /// A kind that Sayso does not know. It passes through as it is.
    Other(Value),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Block {
    Shell {
        language: String,
        command: String,
    },
    /// One hunk with its context lines, without the last newline.
    Diff {
        path: String,
        old_text: String,
        new_text: String,
        old_start: usize,
        new_start: usize,
        is_summary: bool,
    },
    Todo {
        items: Vec<TodoItem>,
    },
    Brief {
        text: String,
    },
    BackgroundTask {
        task_id: String,
        kind: String,
        status: String,
        description: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TodoItem {
    pub title: String,
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Done,
}

impl DisplayBlock {
    pub fn shell(command: impl Into<String>) -> Self {
        Self::Known(Block::Shell { language: "bash".to_owned(), command: command.into() })
    }

    pub fn brief(text: impl Into<String>) -> Self {
        Self::Known(Block::Brief { text: text.into() })
    }

    pub fn known(&self) -> Option<&Block> {
        match self {
            Self::Known(block) => Some(block),
            Self::Other(_) => None,
        }
    }
}

/// One block for each hunk of the change. Hunks lack their last newline, so a brief follows them if that changes.
pub fn diff_blocks(path: &str, old: &str, new: &str) -> Vec<DisplayBlock> {
    let mut blocks = hunks(path, old, new);
    blocks.extend(change_of_last_newline(old, new).map(DisplayBlock::brief));
    blocks
}

fn change_of_last_newline(old: &str, new: &str) -> Option<&'static str> {
    // The hunk of a file that is filled or emptied says enough, unless a newline is all that there is.
    let is_filled_or_emptied = (old.is_empty() && new != "\n") || (new.is_empty() && old != "\n");
    if is_filled_or_emptied || old.ends_with('\n') == new.ends_with('\n') {
        return None;
    }
    Some(if new.ends_with('\n') { "Adds a newline at the end." } else { "Removes the newline at the end." })
}

fn hunks(path: &str, old: &str, new: &str) -> Vec<DisplayBlock> {
    // Line ends are shown only if the edit changes or mixes them.
    if is_plain_crlf(old) && is_plain_crlf(new) {
        return hunks(path, &old.replace("\r\n", "\n"), &new.replace("\r\n", "\n"));
    }
    if old.lines().chain(new.lines()).nth(MAX_COMPARED_LINES).is_some() {
        return sole_hunk(path, old, new).into_iter().collect();
    }
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.split_inclusive('\n').collect();
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old_lines, &new_lines);
    let hunks = diff.grouped_ops(CONTEXT_LINES);
    hunks.iter().filter_map(|hunk| hunk_block(path, hunk, &old_lines, &new_lines)).collect()
}

/// All from the first line that differs to the last, with its context.
fn sole_hunk(path: &str, old: &str, new: &str) -> Option<DisplayBlock> {
    if old == new {
        return None;
    }
    let lines_before = count_same(old.split_inclusive('\n'), new.split_inclusive('\n')).saturating_sub(CONTEXT_LINES);
    let start: usize = old.split_inclusive('\n').take(lines_before).map(str::len).sum();
    let old = &old[start..];
    let new = &new[start..];
    let same_after = count_same(old.split_inclusive('\n').rev(), new.split_inclusive('\n').rev());
    let lines_after = same_after.saturating_sub(CONTEXT_LINES);
    let tail: usize = old.split_inclusive('\n').rev().take(lines_after).map(str::len).sum();
    Some(DisplayBlock::Known(Block::Diff {
        path: path.to_owned(),
        old_text: without_last_newline(&[&old[..old.len() - tail]]),
        new_text: without_last_newline(&[&new[..new.len() - tail]]),
        old_start: lines_before + 1,
        new_start: lines_before + 1,
        is_summary: false,
    }))
}

fn count_same<'text>(old: impl Iterator<Item = &'text str>, new: impl Iterator<Item = &'text str>) -> usize {
    old.zip(new).take_while(|(old, new)| old == new).count()
}

/// Whether every line ends in CRLF, and would not still do so with one CR taken away.
fn is_plain_crlf(text: &str) -> bool {
    let crlf_ends = text.matches("\r\n").count();
    crlf_ends > 0 && crlf_ends == text.matches('\n').count() && !text.contains("\r\r")
}

fn hunk_block(path: &str, hunk: &[DiffOp], old_lines: &[&str], new_lines: &[&str]) -> Option<DisplayBlock> {
    let first = hunk.first()?;
    let last = hunk.last()?;
    let old_start = first.old_range().start;
    let new_start = first.new_range().start;
    let old_part = old_lines.get(old_start..last.old_range().end)?;
    let new_part = new_lines.get(new_start..last.new_range().end)?;
    Some(DisplayBlock::Known(Block::Diff {
        path: path.to_owned(),
        old_text: without_last_newline(old_part),
        new_text: without_last_newline(new_part),
        old_start: old_start + 1,
        new_start: new_start + 1,
        is_summary: false,
    }))
}

fn without_last_newline(lines: &[&str]) -> String {
    let mut text = lines.concat();
    if text.ends_with('\n') {
        text.pop();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sole_hunk_is_what_comparing_gives_for_one_change() {
        let old = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
        for new in ["", old, "1\n2\n3\n4\nfive\n6\n7\n8\n9\n", "1\n2\n3\n4\n5\n6\n7\n8\n9", "5\n6\n7\n8\n9\n"] {
            assert_eq!(Vec::from_iter(sole_hunk("a", old, new)), hunks("a", old, new), "{new:?}");
        }
    }
}
