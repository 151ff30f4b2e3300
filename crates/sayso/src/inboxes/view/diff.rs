//! Lays one hunk out. No clock has a say in it, so parts that are made at different times fit together.

use sayso_gate::UNKNOWN_LINE;
use sayso_wire::view::{Line, LineKind};
use similar::{ChangeTag, TextDiff};

use super::blocks::{LineStream, plain_line};

/// Comparing can take the square of this. A longer hunk is still shown right, only less tightly.
const MAX_COMPARED_LINES: usize = 10_000;

#[derive(Clone, Copy)]
pub(super) struct Hunk<'a> {
    pub old_text: &'a str,
    pub new_text: &'a str,
    pub old_start: usize,
    pub new_start: usize,
}

impl<'a> Hunk<'a> {
    pub fn lines(self) -> LineStream<'a> {
        let is_long = lines_of(self.old_text).chain(lines_of(self.new_text)).nth(MAX_COMPARED_LINES).is_some();
        if is_long { Box::new(self.replaced()) } else { Box::new(self.compared().into_iter()) }
    }

    fn compared(self) -> Vec<Line> {
        let old: Vec<&str> = lines_of(self.old_text).collect();
        let new: Vec<&str> = lines_of(self.new_text).collect();
        let diff = TextDiff::configure().diff_slices(&old, &new);
        let line = |change: similar::Change<&str>| {
            let (kind, index) = match change.tag() {
                ChangeTag::Equal => (LineKind::Context, change.new_index()),
                ChangeTag::Insert => (LineKind::Added, change.new_index()),
                ChangeTag::Delete => (LineKind::Removed, change.old_index()),
            };
            self.line(kind, index.unwrap_or_default(), change.value())
        };
        diff.iter_all_changes().map(line).collect()
    }

    /// All between the first line that differs and the last is removed, and then added.
    fn replaced(self) -> impl Iterator<Item = Line> {
        let old = || lines_of(self.old_text);
        let new = || lines_of(self.new_text);
        let head = old().zip(new()).take_while(|(old, new)| old == new).count();
        let most = old().zip(new()).count() - head;
        let tail = old().rev().zip(new().rev()).take(most).take_while(|(old, new)| old == new).count();
        let old_end = old().count() - tail;
        let new_end = new().count() - tail;
        let run = move |kind, text: &'a str, start, end| {
            let lines = lines_of(text).enumerate().take(end).skip(start);
            lines.map(move |(index, line)| self.line(kind, index, line))
        };
        run(LineKind::Context, self.new_text, 0, head)
            .chain(run(LineKind::Removed, self.old_text, head, old_end))
            .chain(run(LineKind::Added, self.new_text, head, new_end))
            .chain(run(LineKind::Context, self.new_text, new_end, usize::MAX))
    }

    fn line(self, kind: LineKind, index: usize, text: &str) -> Line {
        let start = if kind == LineKind::Removed { self.old_start } else { self.new_start };
        let number = if start == UNKNOWN_LINE { None } else { Some(index.saturating_add(start)) };
        plain_line(kind, number, text)
    }
}

/// An empty text has none.
fn lines_of(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split('\n').filter(move |_| !text.is_empty())
}
