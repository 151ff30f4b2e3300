//! The rows above and below the panes: the tabs, banners, notices and keys.

use ratatui::layout::Size;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use sayso_common::one_line;
use sayso_wire::view::Answers;
use strum::VariantArray;

use crate::inboxes::terminal::app::{App, Notice, Tab};
use crate::inboxes::terminal::sheet::{badged, countdown};
use crate::inboxes::terminal::wrap::Wrapped;
use crate::inboxes::view::far;

/// A lower screen shows only the newest notice.
const ALL_NOTICES_HEIGHT: u16 = 30;
/// A line may take one row for each so many of the screen's.
const HEIGHT_PER_ROW: u16 = 6;
const BANNER_WIDTH: usize = 300;

type Hint = (&'static str, &'static str);

pub fn top(app: &App, now_ms: i64, screen: Size) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    if let Some(away) = app.away {
        let left = away.until.map(|until| format!(" ({})", countdown(until, now_ms))).unwrap_or_default();
        let words = format!(" You are away{left}: what would ask is refused. b comes back. ");
        rows.push(Line::from(words).yellow().bold().reversed());
    }
    if let Some(trouble) = &app.trouble {
        rows.push(Line::from(format!(" Out of touch: {} ", one_line(trouble, BANNER_WIDTH))).red().bold().reversed());
    }
    [vec![tabs(app)], fitted(&rows, screen)].concat()
}

/// Wraps each line, and shows where one is cut for want of height.
fn fitted(lines: &[Line<'static>], screen: Size) -> Vec<Line<'static>> {
    let most_rows = usize::from(screen.height / HEIGHT_PER_ROW).max(1);
    let mut rows = Vec::new();
    for line in lines {
        // One column is kept for the sign.
        let mut wrapped = Wrapped::prose(line, usize::from(screen.width) - 1).rows;
        if wrapped.len() > most_rows {
            wrapped.truncate(most_rows);
            wrapped[most_rows - 1].push_span("…");
        }
        rows.extend(wrapped);
    }
    rows
}

fn tabs(app: &App) -> Line<'static> {
    let mut line = Line::from(" Sayso  ".bold().cyan());
    for (number, &tab) in (1..).zip(Tab::VARIANTS) {
        let mut label = format!(" {number} {tab} ");
        if tab == Tab::Inbox && !app.queue.is_empty() {
            label += &format!("({}) ", app.queue.len());
        }
        let style = if tab == app.tab { Style::new().bold().reversed() } else { Style::new() };
        line.push_span(Span::styled(label, style));
    }
    line
}

pub fn bottom(app: &App, screen: Size) -> Vec<Line<'static>> {
    let count = if screen.height >= ALL_NOTICES_HEIGHT { app.notices.len() } else { 1 };
    let notices = app.notices.iter().take(count);
    let mut rows: Vec<_> = notices.map(notice_line).collect();
    if app.was_too_soon {
        rows.pop();
        rows.push(Line::from(" That key came too soon, or among others, to count. Press it again, alone.").yellow());
    }
    // A dialog names its own keys.
    if app.dialog.is_none() {
        rows.extend(hints(app));
    }
    fitted(&rows, screen)
}

fn notice_line(notice: &Notice) -> Line<'static> {
    let mut line = badged(notice.machine.as_deref(), Line::from(notice.text.clone()).italic());
    line.spans.insert(0, " ".into());
    line
}

fn hints(app: &App) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    let mut last: Vec<Hint> = match app.tab {
        Tab::Inbox if app.gone.is_some() => vec![("Esc", "go on")],
        Tab::Inbox if app.queue.is_empty() => vec![("Tab", "next view")],
        Tab::Inbox => match app.queue.targets().iter().map(|request| far::answers(request)).max().unwrap_or_default() {
            Answers::Any => {
                rows.push(hint_line(&approving_hints(app)));
                vec![("n", "reject"), ("f", "with feedback"), ("S P A", "reject and deny")]
            }
            Answers::YesOrNo => vec![("y", "approve once"), ("n", "reject"), ("f", "with feedback")],
            Answers::OnlyNo => vec![("n", "reject"), ("f", "with feedback")],
        },
        Tab::History => vec![("a", "agent"), ("r", "result"), ("p", "project"), ("/", "text")],
        Tab::Grants => vec![("x", "revoke")],
        Tab::Sessions => {
            rows.push(hint_line(&[("Y", "yolo"), ("A", "afk"), ("P", "plan"), ("M", "manual"), ("t", "for a time")]));
            Vec::new()
        }
    };
    last.extend(app.undo_label().map(|label| ("U", label)));
    last.push(if app.away.is_some() { ("b", "back") } else { ("z", "away") });
    last.extend([("?", "help"), ("q", "quit")]);
    rows.push(hint_line(&last));
    rows
}

fn approving_hints(app: &App) -> Vec<Hint> {
    let mut hints = vec![("y", "approve once")];
    let once_only = app.queue.targets().iter().any(|request| request.decision.once_only());
    if !once_only {
        hints.extend([("s", "session"), ("p", "project"), ("a", "always"), ("t", "for a time")]);
    }
    hints.push(("e", "edit first"));
    hints
}

fn hint_line(hints: &[Hint]) -> Line<'static> {
    hints.iter().flat_map(|(key, label)| [format!(" {key}").bold().cyan(), format!(" {label} ").into()]).collect()
}
