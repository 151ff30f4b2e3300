//! Lays one hunk out. No clock has a say in it, so parts that are made at different times fit together.

use std::collections::HashMap;
use std::iter::repeat;
use std::ops::Range;

use sayso_gate::UNKNOWN_LINE;
use sayso_wire::view::{Line, LineKind};
use similar::{DiffTag, TextDiff};

use super::blocks::{LineStream, plain_line};
use super::whitespace::{bare, spans};

/// Comparing can take the square of this. A longer hunk is still shown right, only less tightly.
const MAX_COMPARED_LINES: usize = 10_000;
/// All the hunks of a request may take as much as two of the longest.
const MAX_EFFORT: usize = 2 * MAX_COMPARED_LINES.pow(2);

/// What comparing has taken so far, at worst.
#[derive(Default)]
pub(super) struct Effort {
    spent: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Hunk<'a> {
    pub old_text: &'a str,
    pub new_text: &'a str,
    pub old_start: usize,
    pub new_start: usize,
}

impl<'a> Hunk<'a> {
    pub fn lines(self, effort: &mut Effort) -> LineStream<'a> {
        let count = lines_of(self.old_text).chain(lines_of(self.new_text)).take(MAX_COMPARED_LINES + 1).count();
        let spent = effort.spent + count.pow(2);
        if count > MAX_COMPARED_LINES || spent > MAX_EFFORT {
            return Box::new(self.replaced());
        }
        effort.spent = spent;
        Box::new(self.compared().into_iter())
    }

    fn compared(self) -> Vec<Line> {
        let old: Vec<&str> = lines_of(self.old_text).collect();
        let new: Vec<&str> = lines_of(self.new_text).collect();
        let diff = TextDiff::configure().diff_slices(&old, &new);
        let mut lines = Vec::new();
        for op in diff.ops() {
            if op.tag() == DiffTag::Equal {
                lines.extend(op.new_range().map(|index| self.context(index, new[index])));
                continue;
            }
            let removed = &old[op.old_range()];
            let added = &new[op.new_range()];
            for (index, partner) in op.old_range().zip(partners(removed, added)) {
                lines.push(self.changed(LineKind::Removed, index, old[index], partner));
            }
            for (index, partner) in op.new_range().zip(partners(added, removed)) {
                lines.push(self.changed(LineKind::Added, index, new[index], partner));
            }
        }
        lines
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
        let context = move |range| numbered(self.new_text, range).map(move |(index, line)| self.context(index, line));
        let removed = || numbered(self.old_text, head..old_end);
        let added = || numbered(self.new_text, head..new_end);
        context(0..head)
            .chain(self.changed_run(LineKind::Removed, removed(), added()))
            .chain(self.changed_run(LineKind::Added, added(), removed()))
            .chain(context(new_end..usize::MAX))
    }

    /// Each line is compared with the one of `others` in its place.
    fn changed_run(
        self,
        kind: LineKind,
        lines: impl Iterator<Item = (usize, &'a str)>,
        others: impl Iterator<Item = (usize, &'a str)>,
    ) -> impl Iterator<Item = Line> {
        let partners = others.map(|(_, other)| Some(other)).chain(repeat(None));
        lines.zip(partners).map(move |((index, line), partner)| self.changed(kind, index, line, partner))
    }

    fn context(self, index: usize, text: &str) -> Line {
        plain_line(LineKind::Context, self.number(LineKind::Context, index), text)
    }

    fn changed(self, kind: LineKind, index: usize, text: &str, partner: Option<&str>) -> Line {
        Line { kind, number: self.number(kind, index), spans: spans(text, partner), continues: false }
    }

    fn number(self, kind: LineKind, index: usize) -> Option<usize> {
        let start = if kind == LineKind::Removed { self.old_start } else { self.new_start };
        (start != UNKNOWN_LINE).then(|| index.saturating_add(start))
    }
}

/// For each of `lines`, the one of `others` that has the same letters, or else the one in its place.
fn partners<'a>(lines: &[&str], others: &[&'a str]) -> Vec<Option<&'a str>> {
    let by_letters: HashMap<String, &str> = others.iter().rev().map(|other| (bare(other), *other)).collect();
    let mut partners = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let letters = bare(line);
        let in_place = others.get(index).copied();
        let alike = in_place.filter(|other| bare(other) == letters).or_else(|| by_letters.get(&letters).copied());
        partners.push(alike.or(in_place));
    }
    partners
}

fn numbered(text: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    lines_of(text).enumerate().take(range.end).skip(range.start)
}

/// An empty text has none.
fn lines_of(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split('\n').filter(move |_| !text.is_empty())
}
