//! The box that opens over the foot of the inbox.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Clear, Paragraph};
use sayso_common::one_line;
use sayso_gate::SessionInfo;

use super::{BORDER_ROWS, pane};
use crate::inboxes::terminal::app::App;
use crate::inboxes::terminal::dialog::{Dialog, Field, Topic};
use crate::inboxes::terminal::history::Choice;
use crate::inboxes::terminal::rows::Rows;
use crate::inboxes::terminal::sheet::badge;
use crate::inboxes::terminal::wrap::{Cursor, Page, plain, prose_rows};

const CHOICE_WIDTH: usize = 400;
const AWAY: &str = "Every session goes on under its rules and the sandbox. What would ask is refused at once, and so is \
    what waits now. With no span, it lasts until you press b.";

/// What a dialog shows.
pub struct Contents {
    title: String,
    /// In words. The box may hide the request that says so.
    machines: Option<String>,
    keys: &'static str,
    page: Page,
    /// These rows stay in sight, however long the page is.
    foot: Vec<Line<'static>>,
}

impl Contents {
    pub fn of(dialog: &Dialog, body: Rect) -> Self {
        let width = usize::from(pane().inner(body).width);
        let text = |lines: &[Line<'_>]| Page { rows: prose_rows(lines, width), cursor: None };
        let new =
            |title: &str, keys, page| Self { title: title.to_owned(), machines: None, keys, page, foot: Vec::new() };
        match dialog {
            Dialog::Note { title, lines } => new(title, "any key closes", text(lines)),
            Dialog::Undo { question, .. } => new("Undo", "Enter does it, Esc goes back", text(&plain(question))),
            Dialog::Pick { title, choices } => new(title, "j k move, Enter picks, Esc goes back", choice_page(choices)),
            Dialog::Field(field) => Self::of_field(field, width),
            Dialog::Answer(form) => {
                let foot = prose_rows(form.outlook().as_slice(), width);
                Self { title: form.title(), machines: form.machines(), keys: form.keys(), page: form.page(width), foot }
            }
        }
    }

    fn of_field(field: &Field, width: usize) -> Self {
        let mut page = Page::default();
        let (title, label, keys) = match &field.topic {
            Topic::Search => ("Which calls?".to_owned(), "With the text: ", "Enter looks, Esc goes back"),
            Topic::Away => {
                page.push_text(&plain(AWAY), width);
                ("Go away".to_owned(), "For, such as 2h: ", "Enter goes away, Esc stays")
            }
            Topic::Mode { mode, .. } => {
                let title = format!("Set this session to {} for a time", SessionInfo::mode_name(*mode));
                (title, "For: ", "Tab changes the mode, Enter sets it, Esc goes back")
            }
        };
        page.cursor = Some(page.push_editor(label, &field.editor, width));
        let error = field.error.as_ref().map(|error| Line::from(format!("✗ {error}")).red().bold());
        Self { title, machines: None, keys, page, foot: prose_rows(error.as_slice(), width) }
    }

    /// The areas of the rest of the inbox, and of the box.
    pub fn split(&self, body: Rect) -> [Rect; 2] {
        let rows = (self.page.rows.len() + self.foot.len()).min(body.height.into());
        Layout::vertical([Fill(1), Length((rows as u16).saturating_add(BORDER_ROWS))]).areas(body)
    }

    pub fn draw(mut self, frame: &mut Frame<'_>, app: &mut App, area: Rect) {
        let inside = pane().inner(area);
        let height = usize::from(inside.height).saturating_sub(self.foot.len()).max(1);
        let hidden = self.page.rows.len().saturating_sub(height);
        app.dialog_scroll = self.page.crop(app.dialog_scroll, height);
        app.dialog_page = height;
        let title = format!(" {} ", self.title).bold();
        let mut block = pane()
            .border_style(Style::new().yellow())
            .title(Line::from_iter(self.machines.as_deref().map(badge).into_iter().chain([title])))
            .title_bottom(Line::from(format!(" {} ", self.keys)).right_aligned());
        if hidden > 0 {
            // With a cursor, the page follows that.
            let how = if self.page.cursor.is_some() { "" } else { ": PgDn" };
            block = block.title(Line::from(format!(" {hidden} more{how} ")).bold().right_aligned());
        }
        if let Some(Cursor { row, column }) = self.page.cursor {
            frame.set_cursor_position(Position { x: inside.x + column as u16, y: inside.y + row as u16 });
        }
        self.page.rows.extend(self.foot);
        frame.render_widget(Clear, area);
        frame.render_widget(Paragraph::new(self.page.rows).block(block), area);
    }
}

fn choice_page(choices: &Rows<Choice>) -> Page {
    let row = |choice: &Choice| Line::from(one_line(&choice.label, CHOICE_WIDTH));
    let mut rows: Vec<_> = choices.items().iter().map(row).collect();
    if let Some(selected) = rows.get_mut(choices.at()) {
        selected.style = Style::new().reversed();
    }
    Page { rows, cursor: Some(Cursor { row: choices.at(), column: 0 }) }
}
