//! The colours of a request's view, for the inbox and for prompts.

use std::io::IsTerminal;
use std::path::Path;

use ratatui::backend::IntoCrossterm;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use sayso_policy::mask_secrets;
use sayso_wire::view::{self, LineKind, TokenKind};

use crate::inboxes::view::block_lines;
use crate::output::{print_line, wants_colour};

/// Added and removed lines also have a sign, and marked parts an underline, so that colour is never the only cue.
pub fn styled(line: &view::Line) -> Line<'static> {
    let (sign, style) = match line.kind {
        LineKind::Text | LineKind::Command => ("", Style::new()),
        LineKind::Heading => ("", Style::new().bold()),
        LineKind::Context => ("  ", Style::new()),
        LineKind::Added => ("+ ", Style::new().green()),
        LineKind::Removed => ("- ", Style::new().red()),
    };
    let mut spans = Vec::new();
    if let Some(number) = line.number {
        spans.push(Span::styled(format!("{number:>4} "), Style::new().dim()));
    }
    spans.push(Span::styled(sign, style));
    spans.extend(line.spans.iter().map(|span| styled_span(span, style)));
    Line::from(spans)
}

fn styled_span(span: &view::Span, line_style: Style) -> Span<'static> {
    let mut style = match span.kind {
        TokenKind::Plain => line_style,
        TokenKind::Program => line_style.bold(),
        TokenKind::Flag => line_style.fg(Color::Cyan),
        TokenKind::Quoted => line_style.fg(Color::Green),
        TokenKind::Expansion => line_style.fg(Color::Magenta),
        TokenKind::Operator => line_style.fg(Color::Blue),
        TokenKind::Whitespace => line_style.reversed(),
    };
    if span.marked {
        style = style.underlined();
    }
    Span::styled(span.text.clone(), style)
}

/// A line with escape codes for its styles if it goes to a terminal, and as plain text if not.
pub fn ansi(line: &Line<'_>, is_terminal: bool) -> String {
    if is_terminal { with_escape_codes(line) } else { line.to_string() }
}

pub(super) fn with_escape_codes(line: &Line<'_>) -> String {
    let has_colour = wants_colour();
    let mut text = String::new();
    for span in &line.spans {
        let mut style = line.style.patch(span.style);
        if !has_colour {
            style.fg = None;
            style.bg = None;
        }
        text += &style.into_crossterm().apply(&span.content).to_string();
    }
    text
}

/// Prints how a file of the person's changes, with its secrets masked.
pub fn print_change(path: &Path, old: &str, new: &str) -> std::io::Result<()> {
    let blocks = sayso_gate::diff_blocks(&path.to_string_lossy(), &mask_secrets(old), &mask_secrets(new));
    print_lines(block_lines(&blocks, None))
}

pub fn print_lines(lines: impl IntoIterator<Item = view::Line>) -> std::io::Result<()> {
    let is_terminal = std::io::stdout().is_terminal();
    for line in lines {
        print_line(&ansi(&styled(&line), is_terminal))?;
    }
    Ok(())
}
