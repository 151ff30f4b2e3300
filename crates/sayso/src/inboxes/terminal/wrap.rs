//! Breaks text into the rows of a screen.

use ratatui::text::{Line, Span};
use sayso_common::visible;
use unicode_width::UnicodeWidthChar;

/// A row must have room for a wide character.
const NARROWEST: usize = 2;

/// A place in wrapped text, counted from its first character.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub row: usize,
    pub column: usize,
}

/// Text as lines that are safe to show.
pub fn plain(text: &str) -> Vec<Line<'static>> {
    visible(text).replace('\t', "    ").lines().map(|line| Line::from(line.to_owned())).collect()
}

/// Breaks at the edge and drops nothing, not even a space, since every character of a command counts.
pub fn wrapped(line: &Line<'_>, width: usize) -> Vec<Line<'static>> {
    let width = width.max(NARROWEST);
    let mut rows = Vec::new();
    let mut row = Line::default().style(line.style);
    let mut used = 0;
    for span in &line.spans {
        let mut piece = String::new();
        for character in span.content.chars() {
            let needed = character.width().unwrap_or(0);
            if used + needed > width {
                row.push_span(Span::styled(piece, span.style));
                rows.push(row);
                row = Line::default().style(line.style);
                piece = String::new();
                used = 0;
            }
            piece.push(character);
            used += needed;
        }
        row.push_span(Span::styled(piece, span.style));
    }
    rows.push(row);
    rows
}

/// The rows of text that is being edited. They end in a space, so that the cursor has a place after the text.
pub fn editable_rows(text: &str, width: usize) -> Vec<Line<'static>> {
    plain(&format!("{text} ")).iter().flat_map(|line| wrapped(line, width)).collect()
}

/// Where the cursor is among the `editable_rows`, given the text before it.
pub fn cursor_after(text: &str, width: usize) -> Cursor {
    let rows = editable_rows(text, width);
    let Some((last, above)) = rows.split_last() else { return Cursor::default() };
    Cursor { row: above.len(), column: last.width().saturating_sub(1) }
}
