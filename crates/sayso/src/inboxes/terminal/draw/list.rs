//! The list of the open tab.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;
use sayso_common::one_line;
use sayso_gate::{Ending, Grant, Record, RecordKind, SessionInfo};

use super::{BORDER_ROWS, pane};
use crate::inboxes::terminal::app::{App, Tab};
use crate::inboxes::terminal::queue::{Entry, Group, Queue};
use crate::inboxes::view::{self, stored};
use crate::output::{folder_name, span};

const HEADING_FOLDER_WIDTH: usize = 40;
const RECORD_AGENT_WIDTH: usize = 8;
const RESULT_WIDTH: usize = 9;
const DECIDER_WIDTH: usize = 18;
const CALL_WIDTH: usize = 200;
const SCOPE_WIDTH: usize = 8;
const RULE_WIDTH: usize = 200;
const SESSION_AGENT_WIDTH: usize = 9;
const SESSION_WIDTH: usize = 10;
const MODE_WIDTH: usize = 10;
const SESSION_FOLDER_WIDTH: usize = 60;

#[derive(Default)]
pub struct List {
    rows: Vec<Line<'static>>,
    selected: usize,
}

impl List {
    pub fn of(app: &App, now_ms: i64, height: usize) -> Self {
        let rows = match app.tab {
            Tab::Inbox => return Self::of_requests(&app.queue, now_ms, height),
            Tab::History => app.history.iter().map(|record| record_row(record, now_ms)).collect(),
            Tab::Grants => app.grants.iter().map(|grant| grant_row(grant, now_ms)).collect(),
            Tab::Sessions => app.sessions.iter().map(|session| session_row(session, now_ms)).collect(),
        };
        Self { rows, selected: app.row }
    }

    /// Only the rows around the selection are made, however many requests wait.
    fn of_requests(queue: &Queue, now_ms: i64, height: usize) -> Self {
        let mut list = Self::default();
        let mut last_group = None;
        for entry in queue.around_selection(height) {
            if last_group != Some(entry.group) {
                list.rows.push(heading(entry.group));
                last_group = Some(entry.group);
            }
            if entry.is_selected {
                list.selected = list.rows.len();
            }
            list.rows.push(request_row(&entry, now_ms));
        }
        list
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn draw(mut self, frame: &mut Frame<'_>, area: Rect) {
        if let Some(row) = self.rows.get_mut(self.selected) {
            row.style = Style::new().reversed();
        }
        let first = self.first_in_sight(area.height.saturating_sub(BORDER_ROWS).into());
        let in_sight = self.rows.split_off(first);
        frame.render_widget(Paragraph::new(in_sight).block(pane()), area);
    }

    /// Keeps the selection two thirds of the way down, until the list's end comes into sight.
    fn first_in_sight(&self, height: usize) -> usize {
        let following_selection = self.selected.saturating_sub(height * 2 / 3);
        let showing_end = self.rows.len().saturating_sub(height);
        following_selection.min(showing_end)
    }
}

fn age(milliseconds: i64) -> Span<'static> {
    format!("{:>4} ", span(milliseconds)).dim()
}

/// Text that is cut or padded to a width.
fn column(text: &str, width: usize) -> Span<'static> {
    Span::from(format!("{:width$} ", one_line(text, width)))
}

fn heading(group: &Group) -> Line<'static> {
    let folder = one_line(&folder_name(&group.project), HEADING_FOLDER_WIDTH);
    Line::from_iter([folder.bold(), format!(" · {}", group.asker).cyan()])
}

fn request_row(entry: &Entry<'_>, now_ms: i64) -> Line<'static> {
    let mark = if entry.is_marked { "●".yellow() } else { " ".into() };
    Line::from_iter([mark, age(now_ms - entry.request.asked_at), view::summary(entry.request).into()])
}

fn record_row(record: &Record, now_ms: i64) -> Line<'static> {
    let colour = if record.result.is_some_and(Ending::may_run) { Color::Green } else { Color::Red };
    let is_granted = record.kind == RecordKind::Decision && record.result == Some(Ending::ApprovedForSession);
    let result = if is_granted { "granted" } else { stored::result_of(record) };
    Line::from_iter([
        age(now_ms - record.time.as_millisecond()),
        column(&record.agent, RECORD_AGENT_WIDTH),
        column(result, RESULT_WIDTH).fg(colour),
        column(&stored::decider(record), DECIDER_WIDTH).dim(),
        one_line(&stored::what(record), CALL_WIDTH).into(),
    ])
}

fn grant_row(grant: &Grant, now_ms: i64) -> Line<'static> {
    Line::from_iter([
        age(now_ms - grant.granted_at),
        column(grant.holder.scope().name(), SCOPE_WIDTH),
        one_line(&grant.rule, RULE_WIDTH).into(),
    ])
}

fn session_row(session: &SessionInfo, now_ms: i64) -> Line<'static> {
    Line::from_iter([
        age(now_ms - session.started_at),
        column(&session.key.agent, SESSION_AGENT_WIDTH),
        column(&session.key.session, SESSION_WIDTH),
        column(&SessionInfo::mode_name(session.mode), MODE_WIDTH).bold(),
        one_line(&folder_name(&session.cwd), SESSION_FOLDER_WIDTH).into(),
    ])
}
