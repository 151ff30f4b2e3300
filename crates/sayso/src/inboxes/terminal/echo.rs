//! Shows text while it is edited at a prompt, where the rest of the screen is not ours to draw.

use std::cmp::Ordering;
use std::io::{self, Write};

use crossterm::QueueableCommand;
use crossterm::cursor::{MoveDown, MoveToColumn, MoveUp};
use crossterm::terminal::{Clear, ClearType};

use super::paint::with_escape_codes;
use super::wrap::Page;

pub struct Echo {
    /// What is on the screen. Never empty.
    rows: Vec<String>,
    cursor_row: usize,
}

impl Echo {
    pub fn new() -> Self {
        Self { rows: vec![String::new()], cursor_row: 0 }
    }

    /// Draws from the first row that has changed. The page must have a row, and fit on the screen.
    pub fn show(&mut self, screen: &mut impl Write, page: &Page) -> io::Result<()> {
        let rows: Vec<String> = page.rows.iter().map(with_escape_codes).collect();
        let unchanged = self.rows.iter().zip(&rows).take_while(|(old, new)| old == new).count();
        let last_shared_row = self.rows.len().min(rows.len()) - 1;
        let first = unchanged.min(last_shared_row);

        self.move_to_row(screen, first)?;
        screen.queue(MoveToColumn(0))?;
        screen.queue(Clear(ClearType::FromCursorDown))?;
        screen.write_all(rows[first..].join("\r\n").as_bytes())?;
        self.cursor_row = rows.len() - 1;
        self.rows = rows;

        let cursor = page.cursor.unwrap_or_default();
        self.move_to_row(screen, cursor.row)?;
        screen.queue(MoveToColumn(cursor.column as u16))?;
        screen.flush()
    }

    /// Leaves the cursor at the start of a new row below the text.
    pub fn finish(mut self, screen: &mut impl Write) -> io::Result<()> {
        self.move_to_row(screen, self.rows.len() - 1)?;
        screen.write_all(b"\r\n")?;
        screen.flush()
    }

    fn move_to_row(&mut self, screen: &mut impl Write, row: usize) -> io::Result<()> {
        let distance = row.abs_diff(self.cursor_row) as u16;
        match row.cmp(&self.cursor_row) {
            Ordering::Less => screen.queue(MoveUp(distance))?,
            Ordering::Greater => screen.queue(MoveDown(distance))?,
            // A terminal takes a move by no rows as a move by one.
            Ordering::Equal => return Ok(()),
        };
        self.cursor_row = row;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crossterm::event::KeyCode;

    use super::*;
    use crate::inboxes::terminal::editor::Editor;

    /// The rows of a terminal of ten columns, after these keys and Enter.
    fn rows_after(keys: impl IntoIterator<Item = KeyCode>) -> Vec<String> {
        let mut output = b"above\r\n".to_vec();
        let mut editor = Editor::of_one_line("");
        let mut echo = Echo::new();
        for key in keys {
            editor.press(key.into());
            let mut page = Page::default();
            page.cursor = Some(page.push_editor("Why? ", &editor, 10));
            echo.show(&mut output, &page).unwrap();
        }
        echo.finish(&mut output).unwrap();
        output.extend(b"below");
        let mut terminal = vt100::Parser::new(10, 10, 0);
        terminal.process(&output);
        terminal.screen().contents().lines().map(|row| row.trim_end().to_owned()).collect()
    }

    fn typing(text: &str) -> impl Iterator<Item = KeyCode> {
        text.chars().map(KeyCode::Char)
    }

    #[test]
    fn an_insertion_moves_the_rows_below_it() {
        let keys = typing("abcd日本語").chain([KeyCode::Home]).chain(typing("123"));
        assert_eq!(rows_after(keys), ["above", "Why? 123ab", "↪ cd日本語", "↪", "below"]);
    }

    #[test]
    fn backspace_goes_back_over_the_edge() {
        let keys = typing("abcd日本").chain([KeyCode::Backspace; 3]);
        assert_eq!(rows_after(keys), ["above", "Why? abc", "below"]);
    }
}
