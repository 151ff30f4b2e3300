//! Lays display blocks out as lines.

use std::iter::once;

use sayso_common::visible;
use sayso_gate::{Block, DisplayBlock, Request, TodoItem, TodoStatus};
use sayso_wire::view::{Line, LineKind, Span, TokenKind};

use super::command::command_lines;
use super::diff::{Effort, Hunk};
use super::marks::Marking;
use super::paths::Whereabouts;

/// Lines that are made as they are taken, since a request can have millions.
pub(super) type LineStream<'a> = Box<dyn Iterator<Item = Line> + 'a>;

/// Text that is safe to show on one line.
pub(super) fn shown(text: &str) -> String {
    visible(text).replace('\t', "    ").replace('\n', "<LF>")
}

pub(super) fn plain_line(kind: LineKind, number: Option<usize>, text: &str) -> Line {
    let span = Span { text: shown(text), kind: TokenKind::Plain, marked: false };
    Line { kind, number, spans: vec![span], continues: false }
}

pub(super) fn text_lines(text: &str) -> impl Iterator<Item = Line> {
    text.split('\n').map(|line| plain_line(LineKind::Text, None, line))
}

/// The same for a text that was made for the purpose.
pub(super) fn owned_lines(text: String) -> LineStream<'static> {
    let mut start = 0;
    Box::new(std::iter::from_fn(move || {
        let line = text.get(start..)?.split('\n').next()?;
        start += line.len() + 1;
        Some(plain_line(LineKind::Text, None, line))
    }))
}

/// With their request, paths start from its checkout, and the parts of its command that need approval are marked.
pub fn block_lines<'a>(blocks: &'a [DisplayBlock], request: Option<&'a Request>) -> impl Iterator<Item = Line> {
    let marking = request.map(Marking::of).unwrap_or_default();
    let whereabouts = request.map(Whereabouts::of_request);
    let mut last_path = None;
    let mut effort = Effort::default();
    blocks.iter().flat_map(move |block| -> LineStream<'a> {
        match block {
            DisplayBlock::Known(Block::Shell { command, .. }) => {
                command_lines(command, if command == marking.command { &marking.ranges } else { &[] })
            }
            DisplayBlock::Known(Block::Diff { path, old_text, new_text, old_start, new_start, .. }) => {
                let heading = match &whereabouts {
                    _ if last_path == Some(path) => "⋯",
                    Some(whereabouts) => &whereabouts.spell(path.as_ref()),
                    None => path,
                };
                last_path = Some(path);
                let hunk = Hunk { old_text, new_text, old_start: *old_start, new_start: *new_start };
                Box::new(once(plain_line(LineKind::Heading, None, heading)).chain(hunk.lines(&mut effort)))
            }
            DisplayBlock::Known(Block::Todo { items }) => Box::new(items.iter().map(todo_line)),
            DisplayBlock::Known(Block::Brief { text }) => Box::new(text_lines(text)),
            DisplayBlock::Known(Block::BackgroundTask { task_id, kind, status, description }) => {
                owned_lines(format!("{kind} {task_id} ({status}): {description}"))
            }
            DisplayBlock::Other(other) => owned_lines(format!("{other:#}")),
        }
    })
}

fn todo_line(item: &TodoItem) -> Line {
    let mark = match item.status {
        TodoStatus::Pending => "[ ]",
        TodoStatus::InProgress => "[>]",
        TodoStatus::Done => "[x]",
    };
    plain_line(LineKind::Text, None, &format!("{mark} {}", item.title))
}
