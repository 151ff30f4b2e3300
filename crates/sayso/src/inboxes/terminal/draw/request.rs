//! Lays waiting requests out in rows, and notes where their marks and reasons come to lie.

use std::ops::ControlFlow;
use std::sync::Arc;

use ratatui::style::Modifier;
use ratatui::text::Line;
use sayso_gate::Request;
use sayso_wire::view::{self as shape, Mark};

use crate::inboxes::terminal::app::LaidOut;
use crate::inboxes::terminal::paint::styled;
use crate::inboxes::terminal::sheet;
use crate::inboxes::terminal::wrap::{Wrapped, prose_rows};
use crate::inboxes::view;

/// It stops soon after `most_rows`. `jumps` picks the mark of the first request that is to be in focus.
pub fn lay_out(requests: &[Arc<Request>], jumps: usize, width: usize, most_rows: usize) -> LaidOut {
    let mut laid_out = LaidOut { width, ..LaidOut::default() };
    for request in requests {
        let jumps = Some(jumps).filter(|_| requests.len() == 1);
        if push_request(&mut laid_out, request, jumps, most_rows).is_break() {
            laid_out.has_more = true;
            break;
        }
    }
    laid_out
}

/// Without `jumps`, it is one of several, which are shown from their top.
fn push_request(laid_out: &mut LaidOut, request: &Request, jumps: Option<usize>, most_rows: usize) -> ControlFlow<()> {
    let width = laid_out.width;
    let view = view::without_lines(request);
    if !laid_out.rows.is_empty() {
        laid_out.rows.push(Line::default());
    }
    laid_out.rows.extend(prose_rows(&sheet::opening(request, &view), width));
    laid_out.rows.extend(prose_rows(sheet::needs(&view).as_slice(), width));
    let mut chosen = None;
    if let Some(jumps) = jumps {
        laid_out.marks = view.marks.len();
        laid_out.worst_reason = view.reasons.first().map(|text| sheet::reason(text));
        chosen = jumps.checked_rem(view.marks.len()).and_then(|index| view.marks.get(index));
    }
    if chosen.is_none() {
        laid_out.focus.get_or_insert(laid_out.rows.len());
    }
    for (index, line) in view::lines(request).enumerate() {
        if laid_out.rows.len() >= most_rows {
            return ControlFlow::Break(());
        }
        match chosen {
            Some(mark) if mark.line == index => push_chosen(laid_out, &line, mark),
            _ => laid_out.rows.extend(Wrapped::code(&styled(&line), width).rows),
        }
    }
    laid_out.worst_reason_row = Some(laid_out.rows.len());
    let reasons = view.reasons.iter().map(|text| sheet::reason(text));
    laid_out.rows.extend(prose_rows(&Vec::from_iter(reasons.chain(sheet::grant_offer(&view))), width));
    for line in &view.behind {
        laid_out.rows.extend(Wrapped::code(&styled(line), width).rows);
    }
    laid_out.rows.extend(prose_rows(&sheet::long_quotes(&view), width));
    ControlFlow::Continue(())
}

/// Adds the line that the mark in focus starts in. If there are other marks, this one stands out.
fn push_chosen(laid_out: &mut LaidOut, line: &shape::Line, mark: &Mark) {
    let mut painted = styled(line);
    let marked = line.spans.iter().enumerate().filter(|(_, span)| span.marked);
    let first = marked.map(|(index, _)| index).nth(mark.nth).unwrap_or(0);
    let length = line.spans[first..].iter().take_while(|span| span.marked).count();
    // The painted line also has spans of its own, at its start.
    let start = painted.spans.len() - line.spans.len() + first;
    if laid_out.marks > 1 {
        for span in &mut painted.spans[start..start + length] {
            span.style = span.style.add_modifier(Modifier::REVERSED);
        }
    }
    let characters_before = painted.spans[..start].iter().map(|span| span.content.chars().count()).sum();
    let wrapped = Wrapped::code(&painted, laid_out.width);
    laid_out.focus = Some(laid_out.rows.len() + wrapped.row_of(characters_before));
    laid_out.rows.extend(wrapped.rows);
}
