//! The pane that shows in full what is selected.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Paragraph};
use sayso_gate::{Grant, Record, SessionInfo};

use super::{pane, request};
use crate::inboxes::terminal::app::{App, Gone, LaidOut, Pane, Tab};
use crate::inboxes::terminal::rows::Rows;
use crate::inboxes::terminal::sheet::{badge, badged, countdown, parting_words};
use crate::inboxes::terminal::wrap::{Wrapped, plain, prose_rows};
use crate::inboxes::view::{self, far, stored};
use crate::output::{local_time, span};

/// How many rows of a long request are laid out to begin with.
const FIRST_ROWS: usize = 20_000;
/// The rows from the one in focus on that must be in sight, or else the pane scrolls to it.
const FOCUS_ROWS: usize = 3;

const NOTHING_WAITING: &str = "\
Nothing is waiting.

No agent has called yet. To connect one:
  sayso install claude     (--help lists the other agents)

Or try it from another terminal:
  sayso exec -- touch hello.txt";

pub fn draw(frame: &mut Frame<'_>, app: &mut App, area: Rect, now_ms: i64) {
    let inner = pane().inner(area);
    let width = usize::from(inner.width);
    let height = usize::from(inner.height);
    let shows_requests = app.tab == Tab::Inbox && app.gone.is_none() && !app.queue.is_empty();
    // A long diff is laid out once. The other contents change under it.
    let mut laid_out = match app.pane.laid_out.take() {
        _ if !shows_requests => LaidOut { width, rows: other_rows(app, width, now_ms), ..LaidOut::default() },
        Some(kept) if kept.width == width => kept,
        _ => request::lay_out(&app.queue.targets(), app.pane.mark, width, FIRST_ROWS),
    };
    while scroll(&mut app.pane, &laid_out, height) {
        laid_out = request::lay_out(&app.queue.targets(), app.pane.mark, width, laid_out.rows.len() * 2);
    }

    let top = app.pane.scroll;
    let mut in_sight: Vec<Line<'_>> = laid_out.rows.iter().skip(top).take(height).cloned().collect();
    let is_reason_below = laid_out.worst_reason_row.is_none_or(|row| row >= top + height);
    if let Some(reason) = laid_out.worst_reason.clone().filter(|_| is_reason_below) {
        // However long the call is, why it asks is in sight.
        let reason = prose_rows(&[reason], width);
        let pinned = reason.len().min(height / 3);
        in_sight.truncate(height - pinned);
        app.pane.page = in_sight.len();
        in_sight.extend(reason.into_iter().take(pinned));
    } else {
        app.pane.page = height;
    }
    let rows_below = laid_out.rows.len().saturating_sub(top + app.pane.page);
    // One row stays in sight from page to page.
    app.pane.page = app.pane.page.saturating_sub(1).max(1);
    app.pane.shows_all = top == 0 && rows_below == 0;

    let mut block = pane();
    if shows_requests {
        block = with_machine(block, app);
    }
    block = with_warnings(block, &laid_out, top, rows_below);
    if shows_requests {
        block = with_request_titles(block, app, &laid_out, now_ms);
    }
    frame.render_widget(Paragraph::new(in_sight).block(block), area);
    app.pane.laid_out = shows_requests.then_some(laid_out);
}

/// Brings the pane to its focus, and within its rows. Returns whether it needs more of them first.
fn scroll(pane: &mut Pane, laid_out: &LaidOut, height: usize) -> bool {
    if !pane.has_jumped {
        match laid_out.focus {
            None if laid_out.has_more => return true,
            Some(row) if row + FOCUS_ROWS > height => pane.scroll = row.saturating_sub(height / 3),
            _ if pane.mark > 0 => pane.scroll = 0,
            _ => {}
        }
        pane.has_jumped = true;
    }
    let furthest = laid_out.rows.len().saturating_sub(height);
    pane.scroll = pane.scroll.min(furthest);
    laid_out.has_more && pane.scroll == furthest
}

/// On the border it stays in sight, and no text of a request can stand there.
fn with_machine(block: Block<'static>, app: &App) -> Block<'static> {
    match far::machines(app.queue.targets().iter().map(AsRef::as_ref)) {
        Some(words) => block.title(badge(&words)),
        None => block,
    }
}

/// It warns of what is out of sight.
fn with_warnings(
    mut block: Block<'static>,
    laid_out: &LaidOut,
    rows_above: usize,
    rows_below: usize,
) -> Block<'static> {
    if rows_above > 0 {
        block = block.title(warning(format!(" {rows_above} more above: u scrolls ")));
    }
    if rows_below > 0 {
        let over = if laid_out.has_more { "over " } else { "" };
        block = block.title_bottom(warning(format!(" {over}{rows_below} more below: d scrolls ")).right_aligned());
    }
    block
}

fn with_request_titles(mut block: Block<'static>, app: &App, laid_out: &LaidOut, now_ms: i64) -> Block<'static> {
    let marked = app.queue.marked_count();
    if marked > 0 {
        block = block.title(warning(format!(" {marked} marked: an answer goes to all ")));
    }
    if let Some(deadline) = app.queue.targets().iter().filter_map(|request| request.context.deadline).min() {
        block = block.title(Line::from(format!(" {} ", countdown(deadline, now_ms))).not_dim().right_aligned());
    }
    if laid_out.marks > 1 {
        let words = format!(" part {} of {} that ask: m jumps ", app.pane.mark % laid_out.marks + 1, laid_out.marks);
        block = block.title_bottom(Line::from(words).not_dim());
    }
    block
}

fn warning(text: String) -> Line<'static> {
    Line::from(text).yellow().bold().not_dim()
}

/// All that the pane shows but waiting requests.
fn other_rows(app: &App, width: usize, now_ms: i64) -> Vec<Line<'static>> {
    let no_record = if app.history.is_filtered() { "Nothing matches. Esc shows all." } else { "No decision yet." };
    let lines = match (app.tab, &app.gone) {
        (Tab::Inbox, Some(gone)) => gone_lines(gone, app),
        (Tab::Inbox, None) if app.knows_an_agent => plain("Nothing is waiting."),
        (Tab::Inbox, None) => plain(NOTHING_WAITING),
        (Tab::History, _) => row_lines(&app.history.rows, no_record, record_text),
        (Tab::Grants, _) => row_lines(&app.grants, "There are no grants.", |grant| grant_text(grant, now_ms)),
        (Tab::Sessions, _) => row_lines(&app.sessions, "No session yet.", |session| session_text(session, now_ms)),
    };
    let mut rows = prose_rows(&lines, width);
    rows.extend(app.change_lines().flat_map(|line| Wrapped::code(&line, width).rows));
    rows
}

fn gone_lines(gone: &Gone, app: &App) -> Vec<Line<'static>> {
    let Gone { request, outcome } = gone;
    let who = format!("{} in {} asked for:", view::asker(request), view::place(request));
    let who = badged(far::machine(request).as_deref(), Line::from(who).dim());
    let mut lines = vec![who, Line::from(view::summary(request))];
    // A dialog says so itself.
    if app.dialog.is_none() {
        lines.push(Line::from(parting_words(request, outcome)).yellow().bold());
        lines.push(Line::from(if app.queue.is_empty() { "Esc clears this." } else { "Esc or j shows the next." }));
    }
    lines
}

fn row_lines<T>(rows: &Rows<T>, if_empty: &str, text_of: impl Fn(&T) -> String) -> Vec<Line<'static>> {
    match rows.selected() {
        Some(item) => plain(&text_of(item)),
        None if rows.items().is_empty() => plain(if_empty),
        None => plain("That one has gone. j or k selects another."),
    }
}

fn record_text(record: &Record) -> String {
    let deciders = stored::decider(record);
    let each_rule: Vec<String> =
        record.rules.iter().map(|found| format!("{} ({})", found.rule, found.origin)).collect();
    let rules =
        if each_rule.is_empty() { record.policy_name.clone().unwrap_or_default() } else { each_rule.join(", ") };
    let fields = [
        ("Why", record.reason.as_str()),
        ("By", deciders.as_str()),
        ("Rule", rules.as_str()),
        ("Feedback", record.feedback.as_str()),
    ];
    let mut text = format!("{}\nin {} at {}", stored::what(record), record.cwd.display(), local_time(record.time));
    for (name, value) in fields {
        if !value.is_empty() {
            text += &format!("\n{name}: {value}");
        }
    }
    text
}

fn grant_text(grant: &Grant, now_ms: i64) -> String {
    let mut text = format!("{}\nfor {}", stored::rule_of(grant), stored::reach(grant));
    if let Some(lapses_at) = grant.lapses_at {
        text += &format!("\nIt lapses: {}.", countdown(lapses_at, now_ms));
    }
    text
}

fn session_text(session: &SessionInfo, now_ms: i64) -> String {
    let mut text = session.title.iter().map(|title| format!("{title}\n")).collect::<String>();
    text += &format!("{} {}\nin {}", session.key.agent, session.key.session, session.cwd.display());
    text += &format!("\nIt started {} ago.", span(now_ms - session.started_at));
    if let Some(lapses_at) = session.mode_lapses_at {
        let next_mode = if session.returns_to_plan { "plan" } else { "manual" };
        text += &format!("\nIts mode goes back to {next_mode}: {}.", countdown(lapses_at, now_ms));
    }
    text
}
