//! Lays display blocks out as lines.

use std::time::Duration;

use sayso_common::visible;
use sayso_gate::{Block, DisplayBlock, TodoItem, TodoStatus, UNKNOWN_LINE};
use sayso_policy::Decision;
use sayso_wire::view::{Line, LineKind, Span, TokenKind};
use similar::{ChangeTag, TextDiff};

use super::command::command_lines;

/// Past this the diff is still right, only less tight.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// Text that is safe to show on one line.
pub(super) fn shown(text: &str) -> String {
    visible(text).replace('\t', "    ").replace('\n', "<LF>")
}

pub(super) fn plain_line(kind: LineKind, number: Option<usize>, text: &str) -> Line {
    let span = Span { text: shown(text), kind: TokenKind::Plain, marked: false };
    Line { kind, number, spans: vec![span] }
}

pub(super) fn text_lines(text: &str) -> impl Iterator<Item = Line> {
    text.split('\n').map(|line| plain_line(LineKind::Text, None, line))
}

/// With a decision, the parts of a command that need approval are marked.
pub fn block_lines(blocks: &[DisplayBlock], decision: Option<&Decision>) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut last_path = None;
    for block in blocks {
        match block {
            DisplayBlock::Known(Block::Shell { command, .. }) => lines.extend(command_lines(command, decision)),
            DisplayBlock::Known(Block::Diff { path, old_text, new_text, old_start, new_start, .. }) => {
                let heading = if last_path == Some(path) { "⋯" } else { path };
                last_path = Some(path);
                lines.push(plain_line(LineKind::Heading, None, heading));
                lines.extend(diff_lines(old_text, new_text, *old_start, *new_start));
            }
            DisplayBlock::Known(Block::Todo { items }) => lines.extend(items.iter().map(todo_line)),
            DisplayBlock::Known(Block::Brief { text }) => lines.extend(text_lines(text)),
            DisplayBlock::Known(Block::BackgroundTask { task_id, kind, status, description }) => {
                lines.extend(text_lines(&format!("{kind} {task_id} ({status}): {description}")));
            }
            DisplayBlock::Other(other) => lines.extend(text_lines(&format!("{other:#}"))),
        }
    }
    lines
}

fn todo_line(item: &TodoItem) -> Line {
    let mark = match item.status {
        TodoStatus::Pending => "[ ]",
        TodoStatus::InProgress => "[>]",
        TodoStatus::Done => "[x]",
    };
    plain_line(LineKind::Text, None, &format!("{mark} {}", item.title))
}

fn lines_of(text: &str) -> Vec<&str> {
    if text.is_empty() { Vec::new() } else { text.split('\n').collect() }
}

fn diff_lines(old: &str, new: &str, old_start: usize, new_start: usize) -> Vec<Line> {
    let old = lines_of(old);
    let new = lines_of(new);
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
    let line = |change: similar::Change<&str>| {
        let (kind, index, start) = match change.tag() {
            ChangeTag::Equal => (LineKind::Context, change.new_index(), new_start),
            ChangeTag::Insert => (LineKind::Added, change.new_index(), new_start),
            ChangeTag::Delete => (LineKind::Removed, change.old_index(), old_start),
        };
        let index = index.filter(|_| start != UNKNOWN_LINE);
        plain_line(kind, index.map(|index| index.saturating_add(start)), change.value())
    };
    diff.iter_all_changes().map(line).collect()
}
