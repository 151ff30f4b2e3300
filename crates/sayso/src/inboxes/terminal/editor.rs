//! A few lines of text that the person can change.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

pub struct Editor {
    pub lines: Vec<String>,
    pub line: usize,
    /// A byte offset in that line.
    pub cursor: usize,
}

impl Editor {
    pub fn new(mut lines: Vec<String>) -> Self {
        lines.resize(lines.len().max(1), String::new());
        Self { cursor: lines[0].len(), lines, line: 0 }
    }

    pub fn insert(&mut self, text: &str) {
        let text = text.replace(char::is_control, " ");
        self.lines[self.line].insert_str(self.cursor, &text);
        self.cursor += text.len();
    }

    pub fn press(&mut self, key: KeyEvent) {
        let (last, text) = (self.lines.len() - 1, &mut self.lines[self.line]);
        let (before, after) =
            (text.floor_char_boundary(self.cursor.saturating_sub(1)), text.ceil_char_boundary(self.cursor + 1));
        match key.code {
            KeyCode::Char('u') if key.modifiers == KeyModifiers::CONTROL => {
                _ = text.drain(..std::mem::take(&mut self.cursor))
            }
            KeyCode::Char(c) if !key.modifiers.contains(KeyModifiers::CONTROL) => self.insert(&c.to_string()),
            KeyCode::Backspace => _ = text.drain(before..std::mem::replace(&mut self.cursor, before)),
            KeyCode::Delete => _ = text.drain(self.cursor..after),
            KeyCode::Left => self.cursor = before,
            KeyCode::Right => self.cursor = after,
            KeyCode::Home => self.cursor = 0,
            KeyCode::End => self.cursor = text.len(),
            KeyCode::Up | KeyCode::Down => {
                self.line = if key.code == KeyCode::Up { self.line.saturating_sub(1) } else { last.min(self.line + 1) };
                self.cursor = self.lines[self.line].len();
            }
            _ => {}
        }
    }
}
