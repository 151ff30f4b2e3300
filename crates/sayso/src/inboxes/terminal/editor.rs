//! Text that the person can change. `tui-input` edits each of its lines.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};

use super::input::is_control;

pub struct Editor {
    /// Never empty.
    lines: Vec<Input>,
    /// The line that the cursor is in.
    current: usize,
    takes_new_lines: bool,
}

impl Editor {
    pub fn of_one_line(text: &str) -> Self {
        Self { lines: vec![text.into()], current: 0, takes_new_lines: false }
    }

    pub fn of_lines(text: &str) -> Self {
        Self { lines: text.split('\n').map(Input::from).collect(), current: 0, takes_new_lines: true }
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(Input::value)
    }

    pub fn text(&self) -> String {
        self.lines().collect::<Vec<_>>().join("\n")
    }

    /// Which line the cursor is in.
    pub fn current(&self) -> usize {
        self.current
    }

    /// The part of the current line that is before the cursor.
    pub fn before_cursor(&self) -> String {
        let line = &self.lines[self.current];
        line.value().chars().take(line.cursor()).collect()
    }

    /// Leaves out the line break that a copied line ends in.
    pub fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.insert(text.trim_end_matches('\n'));
    }

    /// Inserts text in one step, since a character at a time is slow for a long paste.
    fn insert(&mut self, text: &str) {
        let is_kept = |character| self.takes_new_lines && matches!(character, '\n' | '\t');
        let text = text.replace(|character: char| character.is_control() && !is_kept(character), " ");
        let before = self.before_cursor();
        let after = self.lines[self.current].value()[before.len()..].to_owned();
        let mut lines: Vec<Input> = (before + &text).split('\n').map(Input::from).collect();
        if let Some(last) = lines.last_mut() {
            *last = Input::new(format!("{}{after}", last.value())).with_cursor(last.cursor());
        }
        let added = lines.len() - 1;
        self.lines.splice(self.current..=self.current, lines);
        self.current += added;
    }

    pub fn press(&mut self, key: KeyEvent) {
        let line = &self.lines[self.current];
        let is_at_start = line.cursor() == 0;
        let is_at_end = line.cursor() == line.value().chars().count();
        let is_alt_enter = key.code == KeyCode::Enter && key.modifiers == KeyModifiers::ALT;
        match key.code {
            _ if is_alt_enter || is_control(key, 'j') => self.insert("\n"),
            KeyCode::Up => self.go_to_line(self.current.saturating_sub(1)),
            KeyCode::Down => self.go_to_line(self.current + 1),
            KeyCode::Backspace if is_at_start && self.current > 0 => self.join_next_to(self.current - 1),
            KeyCode::Delete if is_at_end && self.current + 1 < self.lines.len() => self.join_next_to(self.current),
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

    fn join_next_to(&mut self, index: usize) {
        let next = self.lines.remove(index + 1);
        let start = self.lines[index].value();
        let seam = start.chars().count();
        self.lines[index] = Input::new(format!("{start}{}", next.value())).with_cursor(seam);
        self.current = index;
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
