//! The list of the open tab.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;
use sayso_common::one_line;
use sayso_gate::{Activity, Ending, Filter, Grant, Record, SessionInfo};

use super::{BORDER_ROWS, pane};
use crate::inboxes::terminal::app::{App, Tab};
use crate::inboxes::terminal::history::Log;
use crate::inboxes::terminal::queue::{Entry, Group};
use crate::inboxes::terminal::rows::Rows;
use crate::inboxes::terminal::sheet::{badged, countdown};
use crate::inboxes::view::{self, stored};
use crate::output::{call_line, counted, folder_name, span};

const AGENT_WIDTH: usize = 8;
const RESULT_WIDTH: usize = 9;
const DECIDER_WIDTH: usize = 18;
const CALL_WIDTH: usize = 200;
const LEAST_CALL_WIDTH: usize = 20;
const SCOPE_WIDTH: usize = 8;
const FOLDER_WIDTH: usize = 14;
const ACTIVITY_WIDTH: usize = 17;
const MODE_WIDTH: usize = 16;
const TITLE_WIDTH: usize = 80;
const FILTER_WIDTH: usize = 200;

/// Only the rows around the selection are made, however many there are.
#[derive(Default)]
pub struct List {
    rows: Vec<Line<'static>>,
    /// Where the selection is, or was.
    at: usize,
    has_selection: bool,
    /// The rows that head a group.
    headings: Vec<usize>,
    above: Option<String>,
    below: Option<String>,
}

impl List {
    pub fn of(app: &App, now_ms: i64, area: Rect) -> Self {
        let height = area.height.into();
        let width = pane().inner(area).width.into();
        match app.tab {
            Tab::Inbox => Self::of_requests(app, now_ms, height),
            Tab::History => Self {
                above: filter_words(&app.history.filter),
                below: extent_words(&app.history),
                ..Self::of_rows(&app.history.rows, height, |record| record_row(record, now_ms, width))
            },
            Tab::Grants => Self::of_rows(&app.grants, height, |grant| grant_row(grant, now_ms)),
            Tab::Sessions => Self::of_rows(&app.sessions, height, |session| session_row(session, now_ms)),
        }
    }

    fn of_rows<T>(rows: &Rows<T>, height: usize, row: impl Fn(&T) -> Line<'static>) -> Self {
        let first = rows.at().saturating_sub(height);
        Self {
            rows: rows.items().iter().skip(first).take(2 * height).map(row).collect(),
            at: rows.at() - first,
            has_selection: rows.selected().is_some(),
            ..Self::default()
        }
    }

    fn of_requests(app: &App, now_ms: i64, height: usize) -> Self {
        let mut list = Self { has_selection: app.gone.is_none(), ..Self::default() };
        let mut last_group = None;
        for entry in app.queue.around_selection(height) {
            if last_group != Some(entry.group) {
                list.headings.push(list.rows.len());
                list.rows.push(heading(entry.group));
                last_group = Some(entry.group);
            }
            if entry.is_selected {
                list.at = list.rows.len();
            }
            list.rows.push(request_row(&entry, now_ms));
        }
        list
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn draw(mut self, frame: &mut Frame<'_>, area: Rect) {
        if let Some(row) = self.rows.get_mut(self.at).filter(|_| self.has_selection) {
            row.style = Style::new().reversed();
        }
        let first = self.first_in_sight(area.height.saturating_sub(BORDER_ROWS).into());
        let in_sight = self.rows.split_off(first);
        let mut block = pane();
        let inside = block.inner(area);
        let cut: Vec<bool> = in_sight.iter().map(|row| row.width() > inside.width.into()).collect();
        // The top row's heading stays in sight, on the border.
        if let Some(heading) = self.headings.iter().rfind(|&&row| row <= first).and_then(|&row| self.rows.get(row)) {
            block = block.title(Line::from_iter([&[" ".into()], &heading.spans[..], &[" ".into()]].concat()).not_dim());
        }
        if let Some(words) = self.above {
            block = block.title(Line::from(format!(" {words} ")).yellow().not_dim());
        }
        if let Some(words) = self.below {
            block = block.title_bottom(Line::from(format!(" {words} ")).not_dim().right_aligned());
        }
        frame.render_widget(Paragraph::new(in_sight).block(block), area);
        for (row, is_cut) in inside.rows().zip(cut) {
            if is_cut {
                frame.buffer_mut()[(row.right() - 1, row.y)].set_symbol("…");
            }
        }
    }

    /// Keeps the selection two thirds of the way down, until the list's end comes into sight.
    fn first_in_sight(&self, height: usize) -> usize {
        let following_selection = self.at.saturating_sub(height * 2 / 3);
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

fn filter_words(filter: &Filter) -> Option<String> {
    let conditions = [
        filter.agent.clone(),
        filter.result.map(|result| stored::result_in_words(result).to_owned()),
        filter.project.as_ref().map(|project| format!("in {}", folder_name(project))),
        filter.text.as_ref().map(|text| format!("with \"{text}\"")),
    ];
    let conditions: Vec<String> = conditions.into_iter().flatten().collect();
    (!conditions.is_empty()).then(|| format!("Only {}. Esc shows all", one_line(&conditions.join(", "), FILTER_WIDTH)))
}

fn extent_words(log: &Log) -> Option<String> {
    log.rows.selected()?;
    let more = if log.has_more() { ", and older ones below" } else { "" };
    Some(format!("{} of {}{more}", log.rows.at() + 1, counted(log.rows.items().len(), "call")))
}

fn heading(group: &Group) -> Line<'static> {
    let mut line = Line::from_iter([group.place.clone().bold(), format!(" · {}", group.asker).cyan()]);
    if let Some(title) = &group.title {
        line.push_span(format!(" · {title}"));
    }
    badged(group.machine.as_deref(), line)
}

fn request_row(entry: &Entry<'_>, now_ms: i64) -> Line<'static> {
    let mark = if entry.is_marked { "●".yellow() } else { " ".into() };
    Line::from_iter([mark, age(now_ms.saturating_sub(entry.request.asked_at)), view::summary(entry.request).into()])
}

/// The call is cut before its place is, and that keeps its end, which names the worktree.
fn record_row(record: &Record, now_ms: i64, width: usize) -> Line<'static> {
    let colour = if record.result.is_some_and(Ending::may_run) { Color::Green } else { Color::Red };
    let mut row = Line::from_iter([
        age(now_ms - record.time.as_millisecond()),
        column(&record.agent, AGENT_WIDTH),
        column(stored::result_of(record), RESULT_WIDTH).fg(colour),
        column(&stored::decider(record), DECIDER_WIDTH.min(width / 6)).dim(),
    ]);
    let place = format!(" · {}", end_of(&one_line(&stored::place(record), CALL_WIDTH), width / 6)).dim();
    let room = width.saturating_sub(row.width() + place.width()).max(LEAST_CALL_WIDTH);
    row.push_span(call_line(&stored::what(record), room));
    row.push_span(place);
    row
}

fn end_of(text: &str, width: usize) -> String {
    let count = text.chars().count();
    if count <= width {
        return text.to_owned();
    }
    format!("…{}", String::from_iter(text.chars().skip(count + 1 - width)))
}

fn grant_row(grant: &Grant, now_ms: i64) -> Line<'static> {
    let words = stored::grant_view(grant);
    let rule = if grant.denies { words.rule.red() } else { words.rule.into() };
    let left = grant.lapses_at.map(|lapses_at| format!("({}) ", countdown(lapses_at, now_ms)));
    Line::from_iter([
        age(now_ms - grant.granted_at),
        column(grant.holder.scope().name(), SCOPE_WIDTH),
        left.unwrap_or_default().yellow(),
        rule,
        format!(" · {}", words.reach).dim(),
    ])
}

fn session_row(session: &SessionInfo, now_ms: i64) -> Line<'static> {
    let last_call = format!("last call {} ago", span(now_ms - session.active_at.max(session.started_at)));
    // Whether it still runs is not known.
    let activity = match session.activity {
        Activity::Waiting => column("waiting", ACTIVITY_WIDTH).yellow(),
        Activity::Active => column(&last_call, ACTIVITY_WIDTH),
        Activity::Idle => column(&last_call, ACTIVITY_WIDTH).dim(),
    };
    let left = session.mode_lapses_at.map(|lapses_at| countdown(lapses_at, now_ms)).unwrap_or_default();
    Line::from_iter([
        activity,
        column(&session.key.agent, AGENT_WIDTH),
        column(&format!("{} {left}", SessionInfo::mode_name(session.mode)), MODE_WIDTH).bold(),
        column(&folder_name(&session.cwd), FOLDER_WIDTH),
        one_line(session.title.as_ref().unwrap_or(&session.key.session), TITLE_WIDTH).into(),
    ])
}
