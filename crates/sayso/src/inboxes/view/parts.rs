//! Cuts a request's lines to what one message is to hold.

use sayso_wire::view::{Extent, Line, LineKind, Span};

use super::blocks::plain_line;

const PART_BYTES: usize = 1 << 20;
/// As much as a line of Wire may have.
const WHOLE_BYTES: usize = sayso_wire::MAX_LINE_BYTES;
/// About what a span takes as JSON, besides its text.
const SPAN_BYTES: usize = 80;
/// In parts, a longer span is cut into pieces.
const PIECE_BYTES: usize = 16 << 10;
const CUT_SHORT: &str = "ONLY A PART IS SHOWN: this request is too long. `sayso inbox` and `sayso web` show all of it.";

pub(super) struct Shown {
    pub lines: Vec<Line>,
    /// Where the next part starts, if there is more.
    pub next: Option<usize>,
    /// How many lines were put before the request's own.
    pub notices_before: usize,
}

pub(super) fn cut(lines: impl Iterator<Item = Line>, extent: Extent) -> Shown {
    match extent {
        Extent::Part { from } => {
            let mut rest = lines.flat_map(pieces).skip(from);
            let lines = take_bytes(&mut rest, PART_BYTES);
            let next = rest.next().map(|_| from + lines.len());
            Shown { lines, next, notices_before: 0 }
        }
        Extent::Whole => {
            let mut rest = lines;
            let mut lines = take_bytes(&mut rest, WHOLE_BYTES);
            let is_cut_short = rest.next().is_some();
            if is_cut_short {
                // It comes first too, since nobody may scroll so far.
                let notice = plain_line(LineKind::Heading, None, CUT_SHORT);
                lines.insert(0, notice.clone());
                lines.push(notice);
            }
            Shown { lines, next: None, notices_before: usize::from(is_cut_short) }
        }
    }
}

/// Ends with the line that goes past the limit.
fn take_bytes(lines: &mut impl Iterator<Item = Line>, limit: usize) -> Vec<Line> {
    let mut taken = Vec::new();
    let mut bytes = 0;
    while bytes < limit
        && let Some(line) = lines.next()
    {
        bytes += line.spans.iter().map(|span| SPAN_BYTES + span.text.len()).sum::<usize>().max(SPAN_BYTES);
        taken.push(line);
    }
    taken
}

pub(super) fn pieces(line: Line) -> Vec<Line> {
    if line.spans.iter().all(|span| span.text.len() <= PIECE_BYTES) {
        return vec![line];
    }
    let mut pieces = Vec::new();
    let mut piece = Line { spans: Vec::new(), ..line };
    for span in &line.spans {
        let mut rest = span.text.as_str();
        while rest.len() > PIECE_BYTES {
            let (text, after) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
            piece.spans.push(Span { text: text.to_owned(), ..*span });
            pieces.push(piece);
            piece = Line { kind: line.kind, number: None, spans: Vec::new(), continues: true };
            rest = after;
        }
        piece.spans.push(Span { text: rest.to_owned(), ..*span });
    }
    pieces.push(piece);
    pieces
}
