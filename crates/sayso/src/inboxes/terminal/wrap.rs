//! Breaks text into the rows of a screen. It drops nothing, not even a space, since every character of a command
//! counts.

use std::iter::once;

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use sayso_common::visible;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::editor::Editor;

/// A row must have room for a wide character.
const NARROWEST: usize = 2;
/// Starts each further row of a line of code, where a real line break would mean something.
const GOES_ON: &str = "↪ ";

/// A place in wrapped text, counted from its first character.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub row: usize,
    pub column: usize,
}

/// The rows of one line.
pub struct Wrapped {
    pub rows: Vec<Line<'static>>,
    /// For each row but the first, how many of the line's characters come before it.
    breaks: Vec<usize>,
}

impl Wrapped {
    pub fn prose(line: &Line<'_>, width: usize) -> Self {
        Self::new(line, width, "")
    }

    pub fn code(line: &Line<'_>, width: usize) -> Self {
        Self::new(line, width, GOES_ON)
    }

    fn new(line: &Line<'_>, width: usize, lead: &'static str) -> Self {
        let breaks = breaks(&line.to_string(), width, lead.width());
        let mut ahead = breaks.iter().peekable();
        let mut rows = Vec::new();
        let mut row = Line::default().style(line.style);
        let mut passed = 0;
        for span in &line.spans {
            let mut piece = String::new();
            for character in span.content.chars() {
                if ahead.next_if_eq(&&passed).is_some() {
                    row.push_span(Span::styled(std::mem::take(&mut piece), span.style));
                    rows.push(row);
                    row = Line::from(lead.dim()).style(line.style);
                }
                piece.push(character);
                passed += 1;
            }
            row.push_span(Span::styled(piece, span.style));
        }
        rows.push(row);
        Self { rows, breaks }
    }

    /// The row of the character that has so many before it.
    pub fn row_of(&self, characters: usize) -> usize {
        self.breaks.partition_point(|&start| start <= characters)
    }
}

/// Rows break between words. Only a word that no row can hold is broken at the edge.
fn breaks(text: &str, width: usize, lead: usize) -> Vec<usize> {
    let width = width.max(lead + NARROWEST);
    let mut breaks = Vec::new();
    let mut used = 0;
    let mut passed = 0;
    for word in text.split_inclusive(' ') {
        // With its space, if a row can hold both, so that no row starts with one needlessly.
        let whole: usize = word.chars().map(columns).sum();
        let needed = if lead + whole > width { whole - usize::from(word.ends_with(' ')) } else { whole };
        if used + needed > width && lead + needed <= width {
            breaks.push(passed);
            used = lead;
        }
        for character in word.chars() {
            if used + columns(character) > width {
                breaks.push(passed);
                used = lead;
            }
            used += columns(character);
            passed += 1;
        }
    }
    breaks
}

fn columns(character: char) -> usize {
    character.width().unwrap_or(0)
}

fn shown(text: &str) -> String {
    visible(text).replace('\t', "    ")
}

/// Text as lines that are safe to show.
pub fn plain(text: &str) -> Vec<Line<'static>> {
    shown(text).lines().map(|line| Line::from(line.to_owned())).collect()
}

pub fn prose_rows(lines: &[Line<'_>], width: usize) -> Vec<Line<'static>> {
    lines.iter().flat_map(|line| Wrapped::prose(line, width).rows).collect()
}

/// Rows in which something is being typed.
#[derive(Default)]
pub struct Page {
    pub rows: Vec<Line<'static>>,
    pub cursor: Option<Cursor>,
}

impl Page {
    pub fn push_text(&mut self, lines: &[Line<'_>], width: usize) {
        self.rows.extend(prose_rows(lines, width));
    }

    /// Keeps so many rows from `first` on, or from as near to it as leaves the cursor in sight. Returns where they start.
    pub fn crop(&mut self, first: usize, height: usize) -> usize {
        let mut first = first.min(self.rows.len().saturating_sub(height));
        if let Some(cursor) = &mut self.cursor {
            first = first.max((cursor.row + 1).saturating_sub(height)).min(cursor.row);
            cursor.row -= first;
        }
        self.rows.drain(..first);
        self.rows.truncate(height);
        first
    }

    /// Returns where the editor's cursor is. The label goes before its first line.
    pub fn push_editor(&mut self, label: &str, editor: &Editor, width: usize) -> Cursor {
        let mut cursor = Cursor::default();
        let labels = once(label).chain(std::iter::repeat(""));
        for (index, (label, text)) in labels.zip(editor.lines()).enumerate() {
            // The space gives the cursor a place after the text.
            let line = Line::from_iter([label.bold(), shown(text).into(), " ".into()]);
            let wrapped = Wrapped::code(&line, width);
            if index == editor.current() {
                cursor = cursor_after(&format!("{label}{}", shown(&editor.before_cursor())), &wrapped);
                cursor.row += self.rows.len();
            }
            self.rows.extend(wrapped.rows);
        }
        cursor
    }
}

fn cursor_after(start: &str, wrapped: &Wrapped) -> Cursor {
    let row = wrapped.row_of(start.chars().count());
    let Some(above) = row.checked_sub(1) else { return Cursor { row, column: start.chars().map(columns).sum() } };
    let in_row: usize = start.chars().skip(wrapped.breaks[above]).map(columns).sum();
    Cursor { row, column: GOES_ON.width() + in_row }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn texts(wrapped: &Wrapped) -> Vec<String> {
        wrapped.rows.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn rows_break_between_words() {
        let line = Line::from_iter(["git push --fo", "rce origin"]);
        assert_eq!(texts(&Wrapped::prose(&line, 12)), ["git push ", "--force ", "origin"]);
        assert_eq!(texts(&Wrapped::code(&line, 12)), ["git push ", "↪ --force ", "↪ origin"]);
    }

    proptest! {
        #[test]
        fn nothing_is_lost_or_past_the_edge(text in "[ab日 ]{0,60}", width in 2..20usize) {
            let rows = texts(&Wrapped::prose(&Line::from(text.as_str()), width));
            prop_assert_eq!(rows.concat(), text);
            prop_assert!(rows.iter().all(|row| row.width() <= width));
        }
    }
}
