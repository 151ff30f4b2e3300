//! Puts signs in place of the whitespace that an edit changes, which would not show otherwise.

use sayso_wire::view::{Span, TokenKind};

use super::blocks::shown;

/// In a longer line only the two ends are compared, since each gap could take a span of its own.
const MAX_RESPACED_BYTES: usize = 4096;

/// A line without any of its whitespace.
pub(super) fn bare(line: &str) -> String {
    line.split_whitespace().collect()
}

/// The spans of a line that is added or removed. `partner` is what it is on the other side of the edit.
pub(super) fn spans(line: &str, partner: Option<&str>) -> Vec<Span> {
    let mut spans = Spans::default();
    match partner {
        Some(partner) if line.len() <= MAX_RESPACED_BYTES && letters(line).eq(letters(partner)) => {
            spans.add_respaced(line, partner)
        }
        _ => spans.add_rewritten(line, partner.unwrap_or_default()),
    }
    spans.finish()
}

fn letters(line: &str) -> impl Iterator<Item = char> {
    line.chars().filter(|c| !c.is_whitespace())
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn trail_of(line: &str) -> &str {
    &line[line.trim_end().len()..]
}

#[derive(Default)]
struct Spans {
    all: Vec<Span>,
}

impl Spans {
    /// The two differ in whitespace alone, so each gap has its match.
    fn add_respaced(&mut self, line: &str, partner: &str) {
        let is_letter = |c: char| !c.is_whitespace();
        let mut letters = line.matches(is_letter);
        for (gap, other) in line.split(is_letter).zip(partner.split(is_letter)) {
            self.add_gap(gap, other);
            self.add(letters.next().unwrap_or_default(), TokenKind::Plain);
        }
    }

    /// A deeper or shallower indent shows by itself, but tabs against spaces do not.
    fn add_rewritten(&mut self, line: &str, partner: &str) {
        let indent = indent_of(line.trim_end());
        let other = indent_of(partner.trim_end());
        if indent.starts_with(other) || other.starts_with(indent) {
            self.add(indent, TokenKind::Plain);
        } else {
            self.add_gap(indent, other);
        }
        self.add(line.trim(), TokenKind::Plain);
        self.add_gap(trail_of(line), trail_of(partner));
    }

    fn add_gap(&mut self, gap: &str, other: &str) {
        let common = gap.chars().zip(other.chars()).take_while(|(ours, theirs)| ours == theirs);
        let (same, changed) = gap.split_at(common.map(|(c, _)| c.len_utf8()).sum());
        self.add(same, TokenKind::Plain);
        self.add(changed, TokenKind::Whitespace);
    }

    fn add(&mut self, text: &str, kind: TokenKind) {
        match self.all.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.kind == kind => last.text.push_str(text),
            _ => self.all.push(Span { text: text.to_owned(), kind, marked: false }),
        }
    }

    fn finish(mut self) -> Vec<Span> {
        for span in &mut self.all {
            span.text = if span.kind == TokenKind::Whitespace { signs(&span.text) } else { shown(&span.text) };
        }
        if self.all.is_empty() {
            self.all.push(Span { text: String::new(), kind: TokenKind::Plain, marked: false });
        }
        self.all
    }
}

fn signs(whitespace: &str) -> String {
    let mut signs = String::new();
    for c in whitespace.chars() {
        match c {
            ' ' => signs.push('·'),
            '\t' => signs.push_str("→   "),
            '\r' => signs.push_str(&shown("\r")),
            other => signs.push_str(&format!("<U+{:04X}>", u32::from(other))),
        }
    }
    signs
}
