//! Draws the inbox: the tabs, a list, the detail of what is selected, the notices and the keys.

mod detail;
mod dialog;
mod list;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph};
use strum::VariantArray;

use super::app::{App, Tab};
use list::List;

/// From this width on, a request is shown beside the list.
const SIDE_BY_SIDE_WIDTH: u16 = 110;
const LIST_PERCENT_OF_WIDTH: u16 = 36;
/// A lower screen shows only the newest notice.
const ALL_NOTICES_HEIGHT: u16 = 30;
/// The rows that a pane's border takes.
const BORDER_ROWS: u16 = 2;

pub fn draw(frame: &mut Frame<'_>, app: &mut App, now_ms: i64) {
    let notices = notices(app, frame.area().height);
    let heights = [Length(1), Fill(1), Length(notices.len() as u16), Length(1)];
    let [tabs_area, body, notices_area, hints_area] = Layout::vertical(heights).areas(frame.area());
    let list = List::of(app, now_ms, body.height.into());
    let [list_area, detail_area] = split_body(body, app.tab, list.row_count());

    frame.render_widget(tabs(app), tabs_area);
    list.draw(frame, list_area);
    detail::draw(frame, app, detail_area);
    frame.render_widget(Paragraph::new(notices), notices_area);
    frame.render_widget(hints(app), hints_area);
    if let Some(dialog) = &app.dialog {
        dialog::draw(frame, dialog, body);
    }
    if !app.has_colour {
        remove_colour(frame);
    }
}

/// The areas of the list and of the detail.
fn split_body(body: Rect, tab: Tab, list_rows: usize) -> [Rect; 2] {
    if list_rows == 0 {
        return [Rect::ZERO, body];
    }
    if tab != Tab::Inbox {
        return Layout::vertical([Fill(3), Fill(2)]).areas(body);
    }
    if body.width >= SIDE_BY_SIDE_WIDTH {
        return Layout::horizontal([Percentage(LIST_PERCENT_OF_WIDTH), Fill(1)]).areas(body);
    }
    let needed = list_rows as u16 + BORDER_ROWS;
    let a_third = body.height / 3 + 1;
    Layout::vertical([Length(needed.min(a_third)), Fill(1)]).areas(body)
}

fn pane<'a>() -> Block<'a> {
    Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dim()).padding(Padding::horizontal(1))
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

fn notices(app: &App, screen_height: u16) -> Vec<Line<'static>> {
    let count = if screen_height >= ALL_NOTICES_HEIGHT { app.notices.len() } else { 1 };
    app.notices.iter().take(count).map(|notice| Line::from(format!(" {notice}")).italic()).collect()
}

fn hints(app: &App) -> Line<'static> {
    let of_tab: &[(&str, &str)] = match app.tab {
        Tab::Inbox if !app.queue.is_empty() => {
            &[("y", "once"), ("s", "session"), ("p", "project"), ("a", "always"), ("n", "reject"), ("f", "feedback")]
        }
        Tab::Inbox | Tab::History => &[("Tab", "next view")],
        Tab::Grants => &[("x", "revoke")],
        Tab::Sessions => &[("Y", "yolo"), ("A", "afk"), ("P", "plan"), ("M", "manual")],
    };
    let undo = app.undo_label().map(|label| ("U", label));
    let everywhere = [("?", "help"), ("q", "quit")];
    let mut line = Line::default();
    for (key, label) in of_tab.iter().chain(&undo).chain(&everywhere) {
        line.push_span(format!(" {key}").bold().cyan());
        line.push_span(format!(" {label} "));
    }
    line
}

fn remove_colour(frame: &mut Frame<'_>) {
    for cell in &mut frame.buffer_mut().content {
        cell.set_fg(Color::Reset);
        cell.set_bg(Color::Reset);
    }
}
