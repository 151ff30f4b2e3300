//! The colours of a request's view, for the inbox and for prompts.

use std::io::IsTerminal;
use std::path::Path;

use ratatui::backend::IntoCrossterm;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use sayso_policy::mask_secrets;
use sayso_wire::view::{self, LineKind, TokenKind};

/// Added and removed lines also have a sign, and marked parts an underline, so that colour is never the only cue.
pub fn styled(line: &view::Line) -> Line<'static> {
    let (sign, style) = match line.kind {
        LineKind::Text | LineKind::Command => ("", Style::new()),
        LineKind::Heading => ("", Style::new().bold()),
        LineKind::Context => ("  ", Style::new()),
        LineKind::Added => ("+ ", Style::new().green()),
        LineKind::Removed => ("- ", Style::new().red()),
    };
    let number = line.number.map(|number| Span::styled(format!("{number:>4} "), Style::new().dim()));
    let span = |span: &view::Span| {
        let style = match span.kind {
            TokenKind::Plain => style,
            TokenKind::Program => style.bold(),
            TokenKind::Flag => style.fg(Color::Cyan),
            TokenKind::Quoted => style.fg(Color::Green),
            TokenKind::Expansion => style.fg(Color::Magenta),
            TokenKind::Operator => style.fg(Color::Blue),
        };
        Span::styled(span.text.clone(), if span.marked { style.underlined() } else { style })
    };
    number.into_iter().chain([Span::styled(sign, style)]).chain(line.spans.iter().map(span)).collect()
}

/// A line with escape codes for its styles, or as plain text.
pub fn ansi(line: &Line<'_>, with_styles: bool) -> String {
    let paint = |span: &Span<'_>| {
        let style = line.style.patch(span.style);
        let style = if crate::output::wants_colour() { style } else { Style { fg: None, bg: None, ..style } };
        if with_styles { style.into_crossterm().apply(&span.content).to_string() } else { span.content.to_string() }
    };
    line.spans.iter().map(paint).collect()
}

/// Prints how a file of the person's changes, with its secrets masked.
pub fn print_change(path: &Path, old: &str, new: &str) -> std::io::Result<()> {
    let blocks = sayso_gate::diff_blocks(&path.to_string_lossy(), &mask_secrets(old), &mask_secrets(new));
    for line in crate::inboxes::view::block_lines(&blocks, None) {
        crate::output::print_line(&ansi(&styled(&line), std::io::stdout().is_terminal()))?;
    }
    Ok(())
}
