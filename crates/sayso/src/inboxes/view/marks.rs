//! Which pieces of a command need approval, and where they are among a view's lines.

use std::collections::HashSet;
use std::ops::Range;

use sayso_gate::{Block, DisplayBlock, Request};
use sayso_wire::view::{Line, LineKind, Mark};

use super::blocks::shown;
use super::reasons::worst_first;
use crate::output::call_line;

/// All are marked, but nobody jumps through more.
const MOST_JUMPS: usize = 100;
const MARK_WIDTH: usize = 80;

/// A command, with the pieces of it that need approval.
#[derive(Default)]
pub(super) struct Marking<'a> {
    pub command: &'a str,
    /// In bytes, the worst first, and each with a start of its own.
    pub ranges: Vec<Range<usize>>,
}

/// A place in the text of a command as it is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    /// Counted from 1.
    line: usize,
    byte: usize,
}

impl<'a> Marking<'a> {
    /// Nothing is marked unless the first command on display is the one that was judged.
    pub fn of(request: &'a Request) -> Self {
        let on_display = request.ask.display.iter().find_map(command_in);
        let call = request.ask.call();
        let Some(command) = on_display.filter(|command| call.command() == Some(command)) else {
            return Self::default();
        };
        let mut starts = HashSet::new();
        let mut ranges = Vec::new();
        for range in worst_first(&request.decision).into_iter().filter_map(|part| part.range.clone()) {
            let is_in_command = command.get(range.clone()).is_some_and(|piece| !piece.is_empty());
            if is_in_command && starts.insert(range.start) {
                ranges.push(range);
            }
        }
        Self { command, ranges }
    }

    /// `lines` are all of the view's, as its client gets them.
    pub fn marks(&self, lines: impl Iterator<Item = Line>) -> Vec<Mark> {
        let ranges = &self.ranges[..self.ranges.len().min(MOST_JUMPS)];
        let starts: Vec<Point> = ranges.iter().map(|range| self.point_at(range.start)).collect();
        let Some(&last) = starts.iter().max() else { return Vec::new() };
        let mut marks = vec![None; ranges.len()];
        let mut here = Point { line: 0, byte: 0 };
        for (index, line) in lines.enumerate().filter(|(_, line)| line.kind == LineKind::Command) {
            if !line.continues {
                here = Point { line: here.line + 1, byte: 0 };
            }
            let mut nth = 0;
            for span in &line.spans {
                if span.marked {
                    if let Some(rank) = starts.iter().position(|start| *start == here) {
                        let text = call_line(&self.command[ranges[rank].clone()], MARK_WIDTH);
                        marks[rank] = Some(Mark { text, line: index, nth });
                    }
                    nth += 1;
                }
                here.byte += span.text.len();
            }
            if here > last {
                break;
            }
        }
        marks.into_iter().flatten().collect()
    }

    fn point_at(&self, byte: usize) -> Point {
        let before = &self.command[..byte];
        let in_its_line = before.rsplit('\n').next().unwrap_or_default();
        Point { line: before.matches('\n').count() + 1, byte: shown(in_its_line).len() }
    }
}

fn command_in(block: &DisplayBlock) -> Option<&str> {
    match block.known()? {
        Block::Shell { command, .. } => Some(command),
        _ => None,
    }
}
