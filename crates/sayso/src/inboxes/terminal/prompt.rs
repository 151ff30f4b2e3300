//! Asks about one request at a time on the controlling terminal.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::Instant;

use crossterm::event::{Event, EventStream, KeyCode, KeyEvent, KeyEventKind};
use futures_util::StreamExt;
use ratatui::style::Stylize;
use ratatui::text::Line;
use sayso_common::visible;
use sayso_gate::{Answer, Request, Scope};

use super::SETTLING_TIME;
use super::echo::Echo;
use super::editor::Editor;
use super::keys::{is_control, is_plain};
use super::paint::{styled, with_escape_codes};
use crate::inboxes::view;

const TERMINAL: &str = "/dev/tty";
/// For a terminal that does not say how wide it is.
const USUAL_WIDTH: usize = 80;

/// The whole request, as lines.
pub fn describe(request: &Request) -> impl Iterator<Item = Line<'static>> {
    let view = view::without_lines(request);
    let heading = Line::from(format!("{} wants to {}", view.asker, view.wish)).bold().yellow();
    let lines = view::lines(request).map(|line| styled(&line));
    let reasons = view.reasons.into_iter().map(|reason| Line::from(reason).dim());
    std::iter::once(heading).chain(lines).chain(reasons)
}

fn answer_keys() -> Line<'static> {
    Line::from_iter([
        "y".bold(),
        " approve once   ".into(),
        "n".bold(),
        " reject   ".into(),
        "f".bold(),
        " reject with feedback".into(),
    ])
}

fn grant_keys(rules: &[String]) -> Line<'static> {
    Line::from_iter([
        "s".bold(),
        " this session, ".into(),
        "p".bold(),
        " this project, ".into(),
        "a".bold(),
        " always: allow ".into(),
        visible(&rules.join(", ")).into_owned().cyan(),
    ])
}

/// The terminal, in raw mode for as long as this lives.
pub struct Keyboard {
    screen: BufWriter<File>,
    events: EventStream,
    /// When the question appeared, or the last key that came too soon after it.
    shown_at: Instant,
}

impl Keyboard {
    /// Whether there is a terminal, with this process in its foreground.
    pub fn is_there() -> bool {
        let Ok(terminal) = File::open(TERMINAL) else { return false };
        rustix::termios::tcgetpgrp(terminal) == Ok(rustix::process::getpgrp())
    }

    pub fn open() -> io::Result<Self> {
        let screen = BufWriter::new(File::options().write(true).open(TERMINAL)?);
        crossterm::terminal::enable_raw_mode()?;
        Ok(Self { screen, events: EventStream::new(), shown_at: Instant::now() })
    }

    pub fn show(&mut self, line: &Line<'_>) -> io::Result<()> {
        write!(self.screen, "{}\r\n", with_escape_codes(line))?;
        self.screen.flush()
    }

    fn width(&self) -> usize {
        match rustix::termios::tcgetwinsize(self.screen.get_ref()) {
            Ok(size) if size.ws_col > 0 => size.ws_col.into(),
            _ => USUAL_WIDTH,
        }
    }

    async fn key(&mut self) -> io::Result<KeyEvent> {
        loop {
            let Some(event) = self.events.next().await else {
                return Err(io::ErrorKind::UnexpectedEof.into());
            };
            let Event::Key(key) = event? else { continue };
            if is_control(key, 'c') || is_control(key, 'd') {
                return Err(io::ErrorKind::Interrupted.into());
            }
            if self.shown_at.elapsed() < SETTLING_TIME {
                // Somebody who is still typing has not seen the question, so each early key puts it off again.
                self.shown_at = Instant::now();
            } else if key.kind == KeyEventKind::Press {
                return Ok(key);
            }
        }
    }

    pub async fn read_line(&mut self, label: &str) -> io::Result<String> {
        let mut editor = Editor::default();
        let mut echo = Echo::new(label, self.width());
        loop {
            echo.show(&mut self.screen, &editor)?;
            let key = self.key().await?;
            if key.code == KeyCode::Enter && is_plain(key) {
                echo.finish(&mut self.screen)?;
                return Ok(editor.current_line().to_owned());
            }
            editor.press(key);
        }
    }

    /// Ctrl-C gives an `Interrupted` error. Enter alone does nothing.
    pub async fn ask(&mut self, request: &Request) -> io::Result<Answer> {
        let rules = &request.decision.suggested;
        let can_grant = !rules.is_empty();
        self.show(&Line::default())?;
        for line in describe(request) {
            self.show(&line)?;
        }
        self.show(&answer_keys())?;
        if can_grant {
            self.show(&grant_keys(rules))?;
        }
        self.shown_at = Instant::now();

        let id = &request.id;
        loop {
            let key = self.key().await?;
            if !is_plain(key) {
                continue;
            }
            match key.code {
                KeyCode::Char('y') => return Ok(Answer::approve(id)),
                KeyCode::Char('s') if can_grant => return Ok(Answer::grant(id, Scope::Session)),
                KeyCode::Char('p') if can_grant => return Ok(Answer::grant(id, Scope::Project)),
                KeyCode::Char('a') if can_grant => return Ok(Answer::grant(id, Scope::Always)),
                KeyCode::Char('n') | KeyCode::Esc => return Ok(Answer::reject(id, None)),
                KeyCode::Char('f') => {
                    let feedback = self.read_line("What should it do instead? ").await?;
                    return Ok(Answer::reject(id, Some(feedback)));
                }
                _ => {}
            }
        }
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let _ = crossterm::terminal::disable_raw_mode();
    }
}
