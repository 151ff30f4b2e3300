//! A few lines of text that the person can change. `tui-input` edits each of them.

use crossterm::event::{Event, KeyCode, KeyEvent};
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};

use super::keys::is_control;

pub struct Editor {
    /// Never empty.
    lines: Vec<Input>,
    /// The line that the cursor is in.
    current: usize,
}

impl Default for Editor {
    /// One empty line.
    fn default() -> Self {
        Self { lines: vec![Input::default()], current: 0 }
    }
}

impl Editor {
    pub fn new(lines: Vec<String>) -> Self {
        if lines.is_empty() {
            return Self::default();
        }
        Self { lines: lines.into_iter().map(Input::new).collect(), current: 0 }
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(Input::value)
    }

    pub fn lines_above_cursor(&self) -> impl Iterator<Item = &str> {
        self.lines().take(self.current)
    }

    pub fn current_line(&self) -> &str {
        self.lines[self.current].value()
    }

    /// The part of the current line that is before the cursor.
    pub fn before_cursor(&self) -> String {
        let line = &self.lines[self.current];
        line.value().chars().take(line.cursor()).collect()
    }

    /// Inserts text in one step, since a character at a time is slow for a long paste.
    pub fn insert(&mut self, text: &str) {
        let before = self.before_cursor();
        let after = &self.current_line()[before.len()..];
        let start = before + &text.replace(char::is_control, " ");
        let cursor = start.chars().count();
        self.lines[self.current] = Input::new(start + after).with_cursor(cursor);
    }

    pub fn press(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Up => self.go_to_line(self.current.saturating_sub(1)),
            KeyCode::Down => self.go_to_line(self.current + 1),
            _ => {
                if let Some(edit) = edit_for(key) {
                    self.lines[self.current].handle(edit);
                }
            }
        }
    }

    fn go_to_line(&mut self, index: usize) {
        self.current = index.min(self.lines.len() - 1);
        self.lines[self.current].handle(InputRequest::GoToEnd);
    }
}

fn edit_for(key: KeyEvent) -> Option<InputRequest> {
    // As in a shell. `tui-input` would delete what is after the cursor too.
    if is_control(key, 'u') {
        return Some(InputRequest::DeleteFromStart);
    }
    match to_input_request(&Event::Key(key))? {
        InputRequest::InsertChar(typed) if typed.is_control() => Some(InputRequest::InsertChar(' ')),
        edit => Some(edit),
    }
}
