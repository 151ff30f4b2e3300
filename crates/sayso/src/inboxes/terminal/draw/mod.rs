//! Draws the inbox: the tabs, a list, the detail of what is selected, the notices and the keys.

mod bars;
mod detail;
mod dialog;
mod list;
mod request;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect, Size};
use ratatui::style::{Color, Style};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph};

use super::app::{App, Tab};
use super::wrap::{plain, prose_rows};
use dialog::Contents;
use list::List;

/// A smaller window cannot show what a key would decide.
const SMALLEST: Size = Size::new(30, 10);
const TOO_SMALL: &str = "This window is too small. No key decides anything until it is larger.";
/// With fewer rows for both panes, a request is shown without the list.
const LIST_HEIGHT: u16 = 13;
/// From this width on, a request is shown beside the list.
const SIDE_BY_SIDE_WIDTH: u16 = 110;
const LIST_PERCENT_OF_WIDTH: u16 = 36;
/// The rows that a pane's border takes.
const BORDER_ROWS: u16 = 2;

pub fn draw(frame: &mut Frame<'_>, app: &mut App, now_ms: i64) {
    let screen = frame.area();
    app.drawn_at_ms = now_ms;
    app.is_too_small = screen.width < SMALLEST.width || screen.height < SMALLEST.height;
    if app.is_too_small {
        return frame.render_widget(Paragraph::new(prose_rows(&plain(TOO_SMALL), screen.width.into())), screen);
    }
    let top = bars::top(app, now_ms, screen.as_size());
    let bottom = bars::bottom(app, screen.as_size());
    let heights = [Length(top.len() as u16), Fill(1), Length(bottom.len() as u16)];
    let [top_area, mut body, bottom_area] = Layout::vertical(heights).areas(screen);
    frame.render_widget(Paragraph::new(top), top_area);
    frame.render_widget(Paragraph::new(bottom), bottom_area);
    if let Some(contents) = app.dialog.as_ref().map(|dialog| Contents::of(dialog, body)) {
        let [rest, dialog_area] = contents.split(body);
        contents.draw(frame, app, dialog_area);
        body = rest;
    }
    if body.height > BORDER_ROWS {
        let list = List::of(app, now_ms, body);
        let [list_area, detail_area] = split_body(body, app.tab, list.row_count());
        list.draw(frame, list_area);
        detail::draw(frame, app, detail_area, now_ms);
    }
    if !app.has_colour {
        remove_colour(frame);
    }
}

/// The areas of the list and of the detail.
fn split_body(body: Rect, tab: Tab, list_rows: usize) -> [Rect; 2] {
    if tab != Tab::Inbox && (list_rows > 0 || tab == Tab::History) {
        return Layout::vertical([Fill(3), Fill(2)]).areas(body);
    }
    if list_rows == 0 || body.height < LIST_HEIGHT {
        return [Rect::ZERO, body];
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

fn remove_colour(frame: &mut Frame<'_>) {
    for cell in &mut frame.buffer_mut().content {
        cell.set_fg(Color::Reset);
        cell.set_bg(Color::Reset);
    }
}
