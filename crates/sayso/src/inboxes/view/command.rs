//! Colours a command, and marks the parts of it that need approval. Nothing is decided by it.

use std::ops::Range;

use sayso_policy::{Piece, pieces};
use sayso_wire::view::{Line, LineKind, Span, TokenKind};

use super::blocks::{LineStream, plain_line, shown};

const KEYWORDS: [&str; 10] = ["if", "then", "else", "elif", "while", "until", "do", "time", "!", "{"];
/// After `<<` come its tag, its text and the tag again.
const HEREDOC_WORDS: u8 = 3;
/// Colouring reads the whole command at once, so a longer one is shown plain.
const MAX_COLOURED_BYTES: usize = 1 << 20;

pub(super) fn command_lines<'a>(command: &'a str, marked: &[Range<usize>]) -> LineStream<'a> {
    if command.len() > MAX_COLOURED_BYTES {
        return Box::new(command.split('\n').map(|line| plain_line(LineKind::Command, None, line)));
    }
    Box::new(coloured_lines(command, marked).into_iter())
}

fn coloured_lines(command: &str, marked: &[Range<usize>]) -> Vec<Line> {
    let kinds = kinds_by_character(command);
    let marks = marks_by_byte(command, marked);
    let empty = || Line { kind: LineKind::Command, number: None, spans: Vec::new(), continues: false };
    let mut lines = Vec::new();
    let mut line = empty();
    for ((at, c), kind) in command.char_indices().zip(kinds) {
        if c == '\n' {
            lines.push(line);
            line = empty();
            continue;
        }
        let marked = marks[at] != Marked::No;
        let starts_mark = marks[at] == Marked::FromHere;
        match line.spans.last_mut() {
            Some(span) if span.kind == kind && span.marked == marked && !starts_mark => span.text.push(c),
            _ => line.spans.push(Span { text: c.into(), kind, marked }),
        }
    }
    lines.push(line);
    for span in lines.iter_mut().flat_map(|line| &mut line.spans) {
        span.text = shown(&span.text);
    }
    lines
}

fn kinds_by_character(command: &str) -> Vec<TokenKind> {
    let mut kinds = vec![TokenKind::Plain; command.chars().count()];
    let mut position = Position { is_at_command: true, heredoc_words_left: 0 };
    for piece in pieces(command) {
        let kind = position.kind_of(&piece);
        position.pass(&piece);
        kinds.get_mut(piece.characters).unwrap_or_default().fill(kind);
    }
    kinds
}

/// What the words so far say of the next one.
struct Position {
    is_at_command: bool,
    heredoc_words_left: u8,
}

impl Position {
    fn kind_of(&self, Piece { text, is_operator, .. }: &Piece) -> TokenKind {
        let is_assignment = self.is_at_command && text.contains('=');
        if *is_operator {
            TokenKind::Operator
        } else if self.heredoc_words_left > 0 || text.starts_with(['\'', '"']) {
            TokenKind::Quoted
        } else if is_assignment || text.contains(['$', '`']) {
            TokenKind::Expansion
        } else if self.is_at_command {
            TokenKind::Program
        } else if text.starts_with('-') {
            TokenKind::Flag
        } else {
            TokenKind::Plain
        }
    }

    fn pass(&mut self, Piece { text, is_operator, .. }: &Piece) {
        self.heredoc_words_left = match text.as_str() {
            "<<" | "<<-" => HEREDOC_WORDS,
            _ => self.heredoc_words_left.saturating_sub(1),
        };
        if *is_operator {
            self.is_at_command = !text.contains(['<', '>']);
        } else {
            self.is_at_command &= KEYWORDS.contains(&text.as_str()) || text.contains('=');
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Marked {
    No,
    /// A span starts here, even inside another mark, so that it can be jumped to.
    FromHere,
    Still,
}

fn marks_by_byte(command: &str, marked: &[Range<usize>]) -> Vec<Marked> {
    let mut marks = vec![Marked::No; command.len()];
    let mut in_order = marked.to_vec();
    in_order.sort_by_key(|range| range.start);
    // Each byte is filled once, however many ranges overlap there.
    let mut filled = 0;
    for range in in_order {
        let start = range.start.max(filled);
        filled = range.end.max(filled);
        marks[start..filled].fill(Marked::Still);
    }
    for range in marked {
        marks[range.start] = Marked::FromHere;
    }
    marks
}
