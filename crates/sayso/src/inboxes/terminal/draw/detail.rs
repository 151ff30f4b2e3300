//! The pane that shows in full what is selected.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Paragraph};
use sayso_common::one_line;
use sayso_gate::{Grant, Record, Request, SessionInfo};

use super::pane;
use crate::inboxes::terminal::app::{App, LaidOut, Tab};
use crate::inboxes::terminal::prompt::describe;
use crate::inboxes::terminal::wrap::{plain, wrapped};
use crate::inboxes::view::stored;

const FOLDER_WIDTH: usize = 400;
/// How many rows of a long request are laid out to begin with.
const FIRST_ROWS: usize = 20_000;

const NOTHING_WAITING: &str = "\
Nothing is waiting.

Connect an agent:
  sayso install claude     (--help lists the other agents)

Or try it from another terminal:
  sayso exec -- touch hello.txt";

pub fn draw(frame: &mut Frame<'_>, app: &mut App, area: Rect) {
    let inner = pane().inner(area);
    let height = usize::from(inner.height);
    // A long diff is laid out once. The other tabs' contents change under it.
    let laid_out = match app.laid_out.take() {
        Some(kept) if kept.width == inner.width && app.tab == Tab::Inbox => kept,
        _ => lay_out(app, inner.width, FIRST_ROWS),
    };
    let furthest_scroll = laid_out.lines.len().saturating_sub(height);
    app.scroll = app.scroll.min(furthest_scroll);
    let needs_more = laid_out.has_more && app.scroll == furthest_scroll;
    if needs_more {
        app.laid_out = Some(lay_out(app, inner.width, laid_out.lines.len() * 2));
        return draw(frame, app, area);
    }
    // One line stays in sight from page to page.
    app.page = height.saturating_sub(1).max(1);

    let in_sight: Vec<Line<'_>> = laid_out.lines.iter().skip(app.scroll).take(height).cloned().collect();
    let lines_below = furthest_scroll - app.scroll;
    frame.render_widget(Paragraph::new(in_sight).block(border(app, &laid_out, lines_below)), area);
    app.laid_out = Some(laid_out);
}

/// It warns of what is out of sight.
fn border(app: &App, laid_out: &LaidOut, lines_below: usize) -> Block<'static> {
    let mut block = pane();
    if lines_below > 0 {
        let over = if laid_out.has_more { "over " } else { "" };
        let words = format!(" {over}{lines_below} more lines below: d scrolls ");
        block = block.title_bottom(warning(words).right_aligned());
    }
    let marked = app.queue.marked_count();
    if app.tab == Tab::Inbox && marked > 0 {
        block = block.title(warning(format!(" {marked} marked: an answer goes to all ")));
    }
    block
}

fn warning(text: String) -> Line<'static> {
    Line::from(text).yellow().bold().not_dim()
}

fn lay_out(app: &App, width: u16, most_rows: usize) -> LaidOut {
    let mut rows = contents(app).flat_map(|line| wrapped(&line, width.into()));
    // Only the inbox keeps its layout from one drawing to the next.
    let most_rows = if app.tab == Tab::Inbox { most_rows } else { usize::MAX };
    let lines = rows.by_ref().take(most_rows).collect();
    LaidOut { width, lines, has_more: rows.next().is_some() }
}

fn contents(app: &App) -> Box<dyn Iterator<Item = Line<'static>> + '_> {
    let lines = match app.tab {
        Tab::Inbox if app.queue.is_empty() => plain(NOTHING_WAITING),
        Tab::Inbox => return Box::new(app.queue.targets().into_iter().flat_map(request_lines)),
        Tab::History => app.history.get(app.row).map_or_else(|| plain("No decision yet."), record_lines),
        Tab::Grants => app.grants.get(app.row).map_or_else(|| plain("There are no grants."), grant_lines),
        Tab::Sessions => app.sessions.get(app.row).map_or_else(|| plain("No session yet."), session_lines),
    };
    Box::new(lines.into_iter().chain(app.change_lines()))
}

/// They end in an empty line, which parts one request from the next.
fn request_lines(request: &Request) -> impl Iterator<Item = Line<'static>> {
    let mut described = describe(request);
    let heading = described.next();
    let folder = Line::from(one_line(&format!("in {}", request.session.cwd.display()), FOLDER_WIDTH)).dim();
    let offer = plain(&grant_offer(request).unwrap_or_default()).into_iter().map(Line::cyan);
    heading.into_iter().chain([folder]).chain(described).chain(offer).chain([Line::default()])
}

fn grant_offer(request: &Request) -> Option<String> {
    let decision = &request.decision;
    if !decision.suggested.is_empty() {
        Some(format!("A grant would allow: {}", decision.suggested.join(", ")))
    } else if decision.once_only() {
        Some("It must be answered each time.".to_owned())
    } else {
        None
    }
}

fn record_lines(record: &Record) -> Vec<Line<'static>> {
    let fields = [
        ("Why", record.reason.as_str()),
        ("Rule", record.policy_name.as_deref().unwrap_or_default()),
        ("By", record.answered_by.as_deref().unwrap_or_default()),
        ("Feedback", record.feedback.as_str()),
    ];
    let mut text = format!("{}\nin {}", stored::what(record), record.cwd.display());
    for (name, value) in fields {
        if !value.is_empty() {
            text += &format!("\n{name}: {value}");
        }
    }
    plain(&text)
}

fn grant_lines(grant: &Grant) -> Vec<Line<'static>> {
    plain(&format!("{}\nfor {}", grant.rule, stored::reach(grant)))
}

fn session_lines(session: &SessionInfo) -> Vec<Line<'static>> {
    plain(&format!("{} {}\nin {}", session.key.agent, session.key.session, session.cwd.display()))
}
