//! The box that opens over the foot of the inbox.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Clear, Paragraph};
use sayso_gate::Scope;

use super::{BORDER_ROWS, pane};
use crate::inboxes::terminal::dialog::{Dialog, Form, Purpose};
use crate::inboxes::terminal::editor::Editor;
use crate::inboxes::terminal::wrap::{cursor_after, editable_rows, wrapped};

/// More rows than a screen has, and few enough for a `u16`.
const MOST_ROWS: usize = 1000;

const HELP: &str = "\
j k ↓ ↑        move                 d u PgDn PgUp  scroll the request
y              approve once         g G            its top, its end
s p a          approve for the session, the project, always
n              reject               f              reject with feedback
Space  *  Esc  mark one, mark its group, clear the marks
1-4 Tab        inbox, history, grants, sessions
x              revoke a grant       Y A P M        yolo, afk, plan, manual
U              undo, or bring back  q              quit

For half a second after a request appears, keys decide nothing.";

pub fn draw(frame: &mut Frame<'_>, dialog: &Dialog, body: Rect) {
    let width = usize::from(pane().inner(body).width);
    match dialog {
        Dialog::Help => {
            draw_box(frame, body, "Keys", "any key closes", editable_rows(HELP, width));
        }
        Dialog::Undone(lines) => {
            let rows = lines.iter().flat_map(|line| wrapped(line, width)).collect();
            draw_box(frame, body, "Undo", "any key closes", rows);
        }
        Dialog::Answer(form) => {
            let rows = form.editor.lines().flat_map(|line| editable_rows(line, width)).collect();
            let inside = draw_box(frame, body, title(form), keys(form), rows);
            frame.set_cursor_position(cursor_position(&form.editor, inside, width));
        }
    }
}

fn title(form: &Form) -> &'static str {
    if form.has_nothing_to_answer() {
        return "It was answered elsewhere";
    }
    match form.purpose {
        Purpose::Feedback => "What should it do instead?",
        Purpose::Grant(scope) | Purpose::GrantEach(scope) => match scope {
            Scope::Session => "Approve, and allow for this session",
            Scope::Project => "Approve, and allow for this project",
            Scope::Always => "Approve, and allow in every project",
        },
    }
}

fn keys(form: &Form) -> &'static str {
    match form.purpose {
        Purpose::Feedback => "Enter rejects, Esc goes back",
        Purpose::Grant(_) => "type to edit, Enter saves, Esc goes back",
        Purpose::GrantEach(_) => "Enter saves, Esc goes back",
    }
}

/// Returns the area inside the box.
fn draw_box(frame: &mut Frame<'_>, body: Rect, title: &str, keys: &str, rows: Vec<Line<'_>>) -> Rect {
    let height = rows.len().min(MOST_ROWS) as u16 + BORDER_ROWS;
    let [_, area] = Layout::vertical([Fill(1), Length(height)]).areas(body);
    let block = pane()
        .border_style(Style::new().yellow())
        .title(format!(" {title} ").bold())
        .title_bottom(Line::from(format!(" {keys} ")).right_aligned());
    let inside = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(rows).block(block), area);
    inside
}

fn cursor_position(editor: &Editor, inside: Rect, width: usize) -> Position {
    let rows_above: usize = editor.lines_above_cursor().map(|line| editable_rows(line, width).len()).sum();
    let cursor = cursor_after(&editor.before_cursor(), width);
    let row = rows_above + cursor.row;
    Position { x: inside.x + cursor.column as u16, y: inside.y.saturating_add(row as u16) }
}
