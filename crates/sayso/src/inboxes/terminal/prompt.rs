//! Asks about one request at a time on the controlling terminal.

use std::fs::File;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use crossterm::event::{Event, EventStream, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use futures_util::StreamExt;
use ratatui::style::Stylize;
use ratatui::text::Line;
use sayso_common::visible;
use sayso_gate::{Answer, Request, Scope};

use super::paint::{ansi, styled};

/// Keys that come this soon after a request appears were meant for something else.
pub const SETTLING_TIME: Duration = Duration::from_millis(500);

/// The whole request, as lines.
pub fn describe(request: &Request) -> Vec<Line<'static>> {
    let view = crate::inboxes::view::of(request);
    let heading = format!("{} wants to {}", view.asker, view.wish);
    let mut lines = vec![Line::from(heading).bold().yellow()];
    lines.extend(view.lines.iter().map(styled));
    lines.extend(view.reasons.into_iter().map(|reason| Line::from(reason).dim()));
    lines
}

/// The terminal, in raw mode for as long as this lives.
pub struct Keyboard {
    screen: File,
    events: EventStream,
    opened: Instant,
}

impl Keyboard {
    /// Whether there is a terminal, with this process in its foreground.
    pub fn is_there() -> bool {
        File::open("/dev/tty")
            .is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(rustix::process::getpgrp()))
    }

    pub fn open() -> io::Result<Self> {
        let screen = File::options().write(true).open("/dev/tty")?;
        crossterm::terminal::enable_raw_mode()?;
        Ok(Self { screen, events: EventStream::new(), opened: Instant::now() })
    }

    pub fn show(&mut self, line: &Line<'_>) -> io::Result<()> {
        write!(self.screen, "{}\r\n", ansi(line, true))
    }

    async fn key(&mut self) -> io::Result<KeyCode> {
        loop {
            match self.events.next().await.ok_or(io::ErrorKind::UnexpectedEof)?? {
                Event::Key(KeyEvent { code: KeyCode::Char('c' | 'd'), modifiers: KeyModifiers::CONTROL, .. }) => {
                    return Err(io::ErrorKind::Interrupted.into());
                }
                // Somebody who is still typing has not seen the question, so each early key puts it off again.
                Event::Key(_) if self.opened.elapsed() < SETTLING_TIME => self.opened = Instant::now(),
                Event::Key(key)
                    if key.kind == KeyEventKind::Press && (key.modifiers - KeyModifiers::SHIFT).is_empty() =>
                {
                    return Ok(key.code);
                }
                _ => {}
            }
        }
    }

    pub async fn read_line(&mut self, label: &str) -> io::Result<String> {
        let mut text = String::new();
        write!(self.screen, "{label}")?;
        loop {
            match self.key().await? {
                KeyCode::Enter => return write!(self.screen, "\r\n").map(|()| text),
                KeyCode::Backspace if text.pop().is_some() => write!(self.screen, "\x08 \x08")?,
                KeyCode::Char(c) => {
                    text.push(c);
                    write!(self.screen, "{c}")?;
                }
                _ => {}
            }
        }
    }

    /// Ctrl-C gives an `Interrupted` error. Enter alone does nothing.
    pub async fn ask(&mut self, request: &Request) -> io::Result<Answer> {
        self.show(&Line::default())?;
        describe(request).iter().try_for_each(|line| self.show(line))?;
        let can_grant = !request.decision.suggested.is_empty();
        self.show(&Line::from_iter([
            "y".bold(),
            " approve once   ".into(),
            "n".bold(),
            " reject   ".into(),
            "f".bold(),
            " reject with feedback".into(),
        ]))?;
        if can_grant {
            let rules = visible(&request.decision.suggested.join(", ")).into_owned();
            let scopes = [
                "s".bold(),
                " this session, ".into(),
                "p".bold(),
                " this project, ".into(),
                "a".bold(),
                " always: allow ".into(),
            ];
            self.show(&Line::from_iter(scopes.into_iter().chain([rules.cyan()])))?;
        }
        self.opened = Instant::now();
        loop {
            return Ok(match self.key().await? {
                KeyCode::Char('y') => Answer::approve(&request.id),
                KeyCode::Char('s') if can_grant => Answer::grant(&request.id, Scope::Session),
                KeyCode::Char('p') if can_grant => Answer::grant(&request.id, Scope::Project),
                KeyCode::Char('a') if can_grant => Answer::grant(&request.id, Scope::Always),
                KeyCode::Char('n') | KeyCode::Esc => Answer::reject(&request.id, None),
                KeyCode::Char('f') => {
                    Answer::reject(&request.id, Some(self.read_line("What should it do instead? ").await?))
                }
                _ => continue,
            });
        }
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let _ = crossterm::terminal::disable_raw_mode();
    }
}
