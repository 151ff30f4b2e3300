//! Asks about one request at a time on the controlling terminal.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Instant;

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, KeyCode, KeyEvent};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream, FuturesUnordered};
use ratatui::style::Stylize;
use ratatui::text::Line;
use sayso_common::visible;
use sayso_gate::{Answer, Gate, Request};
use sayso_wire::view::{Answers, View};

use super::echo::Echo;
use super::editor::Editor;
use super::form::{Form, Purpose};
use super::guard::{Guard, wait_until};
use super::input::{Input, inputs, is_control, is_plain};
use super::paint::with_escape_codes;
use super::sheet::describe;
use super::wrap::{Page, Wrapped, prose_rows};
use crate::inboxes::view;
use crate::output::local_time;

const TERMINAL: &str = "/dev/tty";
/// For a terminal that does not say how large it is.
const USUAL_SIZE: Size = Size { width: 80, height: 24 };

struct Size {
    width: usize,
    height: usize,
}

/// What the person has done.
enum Typed {
    /// `is_meant` says whether it may decide something.
    Key {
        key: KeyEvent,
        is_meant: bool,
    },
    Paste(String),
}

fn key_line(keys: &[(&'static str, &'static str)]) -> Line<'static> {
    keys.iter().flat_map(|&(key, label)| [key.bold(), label.into()]).collect()
}

fn key_lines(view: &View) -> Vec<Line<'static>> {
    let mut first = vec![("n", " reject   "), ("f", " reject with feedback   ")];
    if view.answers != Answers::OnlyNo {
        first.insert(0, ("y", " approve once   "));
    }
    if view.amendable.is_some() {
        first.push(("e", " edit, then approve"));
    }
    let mut lines = vec![key_line(&first)];
    if !view.grants.is_empty() {
        let scopes =
            [("t", " for a time, "), ("s", " this session, "), ("p", " this project, "), ("a", " always: allow ")];
        let mut allowing = key_line(&scopes);
        allowing.push_span(view.grants.join(", ").cyan());
        lines.push(allowing);
    }
    if view.answers == Answers::Any {
        lines.push(key_line(&[("S", " this session, "), ("P", " this project, "), ("A", " always: deny")]));
    }
    lines
}

/// The terminal, in raw mode for as long as this lives.
pub struct Keyboard {
    screen: BufWriter<File>,
    inputs: BoxStream<'static, Input>,
    /// Lines to show while it waits for a key.
    news: BoxStream<'static, String>,
    guard: Guard,
    /// There while something is being typed.
    echo: Option<Echo>,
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
        let news = stream::pending().boxed();
        let mut keyboard = Self { screen, inputs: inputs(), news, guard: Guard::of_prompt(Instant::now()), echo: None };
        crossterm::execute!(keyboard.screen, EnableBracketedPaste)?;
        Ok(keyboard)
    }

    /// Shows each line as it comes, but not in the midst of what is being typed.
    pub fn pass_on(&mut self, news: BoxStream<'static, String>) {
        self.news = news.fuse().boxed();
    }

    pub fn show(&mut self, line: &Line<'_>) -> io::Result<()> {
        self.print(Wrapped::prose(line, self.size().width))
    }

    fn print(&mut self, wrapped: Wrapped) -> io::Result<()> {
        for row in wrapped.rows {
            write!(self.screen, "{}\r\n", with_escape_codes(&row))?;
        }
        self.screen.flush()
    }

    fn size(&self) -> Size {
        match rustix::termios::tcgetwinsize(self.screen.get_ref()) {
            Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
                Size { width: size.ws_col.into(), height: size.ws_row.into() }
            }
            _ => USUAL_SIZE,
        }
    }

    /// Ctrl-C and Ctrl-D give an `Interrupted` error.
    async fn typed(&mut self) -> io::Result<Typed> {
        loop {
            let input = tokio::select! {
                biased;
                input = self.inputs.next() => input,
                Some(words) = self.news.next(), if self.echo.is_none() => {
                    self.show(&Line::from(format!("sayso: {}", visible(&words))).yellow())?;
                    continue;
                }
            };
            match input {
                Some(Input::Key(key)) if is_control(key, 'c') || is_control(key, 'd') => {
                    return Err(io::ErrorKind::Interrupted.into());
                }
                Some(Input::Key(key)) => {
                    return Ok(Typed::Key { key, is_meant: self.guard.admits(key, Instant::now()) });
                }
                Some(Input::Paste(text)) => {
                    self.guard.take_paste(Instant::now());
                    return Ok(Typed::Paste(text));
                }
                Some(Input::Resize) => {}
                Some(Input::Closed) | None => return Err(io::ErrorKind::UnexpectedEof.into()),
            }
        }
    }

    /// Shows a page in place of the one before, with `foot` under it.
    fn echo(&mut self, mut page: Page, foot: &[Line<'_>]) -> io::Result<()> {
        let Size { width, height } = self.size();
        let foot = prose_rows(foot, width);
        page.crop(0, height.saturating_sub(foot.len()).max(1));
        page.rows.extend(foot);
        self.echo.get_or_insert_with(Echo::new).show(&mut self.screen, &page)
    }

    fn end_echo(&mut self) -> io::Result<()> {
        self.echo.take().map_or(Ok(()), |echo| echo.finish(&mut self.screen))
    }

    pub async fn read_line(&mut self, label: &str) -> io::Result<String> {
        let mut editor = Editor::of_one_line("");
        loop {
            let mut page = Page::default();
            page.cursor = Some(page.push_editor(label, &editor, self.size().width));
            self.echo(page, &[])?;
            match self.typed().await? {
                Typed::Key { key, is_meant: true } if is_enter(key) => break,
                Typed::Key { key, .. } => editor.press(key),
                Typed::Paste(text) => editor.paste(&text),
            }
        }
        self.end_echo()?;
        Ok(editor.text())
    }

    /// Ctrl-C gives an `Interrupted` error. Enter alone does nothing.
    pub async fn ask(&mut self, request: &Arc<Request>, gate: &dyn Gate) -> io::Result<Answer> {
        let view = view::without_lines(request);
        self.show(&Line::default())?;
        for line in describe(request) {
            self.print(Wrapped::code(&line, self.size().width))?;
        }
        if let Some(deadline) = view.deadline.and_then(|time| jiff::Timestamp::from_millisecond(time).ok()) {
            self.show(&Line::from(format!("It waits until {}.", local_time(deadline))).dim())?;
        }
        loop {
            for line in key_lines(&view) {
                self.show(&line)?;
            }
            self.guard.restart(Instant::now());
            match self.purpose().await? {
                purpose if let Some(why) = purpose.objection(request) => self.show(&Line::from(why).yellow())?,
                Purpose::Approve => return Ok(Answer::approve(&request.id)),
                Purpose::Reject => return Ok(Answer::reject(&request.id, None)),
                purpose => match Form::new(purpose, vec![request.clone()]) {
                    Ok(form) => {
                        if let Some(answer) = self.fill_in(form, gate).await? {
                            return Ok(answer);
                        }
                    }
                    Err(why) => self.show(&Line::from(why).yellow())?,
                },
            }
        }
    }

    /// Asks until the gate takes the answer.
    pub async fn answer(&mut self, request: &Arc<Request>, gate: &dyn Gate) -> io::Result<()> {
        loop {
            let answer = self.ask(request, gate).await?;
            let Err(error) = gate.answer(answer).await else { return Ok(()) };
            self.show(&Line::from(visible(&error.to_string())).red())?;
        }
    }

    async fn purpose(&mut self) -> io::Result<Purpose> {
        loop {
            let due = wait_until(self.guard.due_at());
            tokio::select! {
                biased;
                typed = self.typed() => {
                    if let Some(purpose) = self.form_opened_by(&typed?) {
                        return Ok(purpose);
                    }
                }
                () = due => {
                    if let Some(purpose) = self.guard.take_due(Instant::now()).and_then(purpose_of) {
                        return Ok(purpose);
                    }
                }
            }
        }
    }

    /// A key that is an answer by itself goes to the guard, which keeps it back.
    fn form_opened_by(&mut self, typed: &Typed) -> Option<Purpose> {
        let now = Instant::now();
        if let Typed::Key { key, is_meant } = *typed
            && let Some(purpose) = purpose_of(key.code).filter(|_| is_plain(key))
        {
            if !purpose.decides_at_once() {
                self.guard.watch_for_word(is_meant, now);
                return Some(purpose);
            }
            if is_meant {
                self.guard.hold(key.code, now);
                return None;
            }
        }
        // Words that were meant for something else.
        self.guard.restart(now);
        None
    }

    /// `None` if the person goes back.
    async fn fill_in(&mut self, mut form: Form, gate: &dyn Gate) -> io::Result<Option<Answer>> {
        self.show(&Line::from(form.title()).bold())?;
        let mut previews = FuturesUnordered::new();
        let answer = loop {
            if let Some(answer) = form.next_to_check() {
                previews.push(async move { (gate.preview(answer.clone()).await, answer) });
            }
            if let Some(answer) = form.take_due().pop() {
                break Some(answer);
            }
            let foot: Vec<_> = form.outlook().into_iter().chain([Line::from(form.keys()).dim()]).collect();
            self.echo(form.page(self.size().width), &foot)?;
            tokio::select! {
                Some((preview, answer)) = previews.next() => form.take_preview(&answer, preview),
                typed = self.typed() => match typed? {
                    Typed::Key { key, .. } if key.code == KeyCode::Esc => break None,
                    Typed::Key { key, is_meant: true } if is_enter(key) => form.enter(),
                    Typed::Key { key, .. } if is_enter(key) => {}
                    Typed::Key { key, .. } => form.press(key),
                    Typed::Paste(text) => form.paste(&text),
                },
            }
        };
        self.end_echo()?;
        Ok(answer)
    }

    /// For when the request has ended elsewhere. If the person was typing, it holds the terminal until they press
    /// Esc, so that the rest of their words reach no other request, command or shell.
    pub async fn see_out(&mut self, ending: &str) -> io::Result<()> {
        if self.echo.is_none() {
            return Ok(());
        }
        self.end_echo()?;
        self.show(&Line::from(format!("{ending} What you type decides nothing. Esc goes on.")).yellow().bold())?;
        loop {
            if matches!(self.typed().await?, Typed::Key { key, .. } if key.code == KeyCode::Esc) {
                return Ok(());
            }
        }
    }
}

fn purpose_of(code: KeyCode) -> Option<Purpose> {
    match code {
        KeyCode::Esc => Some(Purpose::Reject),
        code => Purpose::of_key(code.as_char()?),
    }
}

fn is_enter(key: KeyEvent) -> bool {
    key.code == KeyCode::Enter && is_plain(key)
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let _ = self.end_echo();
        let _ = crossterm::execute!(self.screen, DisableBracketedPaste);
        let _ = crossterm::terminal::disable_raw_mode();
    }
}
