//! What opens over the inbox, and what keys do there.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::text::Line;
use sayso_gate::{Departure, Filter, Mode, ModeSwitch, SessionInfo, Undo};

use super::app::App;
use super::editor::Editor;
use super::errand::Errand;
use super::form::Form;
use super::history::Choice;
use super::input::is_plain;
use super::rows::Rows;
use crate::span::span_ms;

const MANUAL: Mode = Mode { yolo: false, afk: false, plan: false, strict: false };
pub const YOLO: Mode = Mode { yolo: true, ..MANUAL };
pub const AFK: Mode = Mode { afk: true, ..MANUAL };
pub const PLAN: Mode = Mode { plan: true, ..MANUAL };

pub enum Dialog {
    /// Something to read.
    Note {
        title: &'static str,
        lines: Vec<Line<'static>>,
    },
    Answer(Box<Form>),
    /// An undo that waits to be confirmed.
    Undo {
        question: String,
        undo: Undo,
    },
    Pick {
        title: &'static str,
        choices: Rows<Choice>,
    },
    Field(Box<Field>),
}

/// One line to fill in.
pub struct Field {
    pub topic: Topic,
    pub editor: Editor,
    /// What was wrong with it when Enter was pressed.
    pub error: Option<String>,
}

pub enum Topic {
    /// What to look for in the history.
    Search,
    /// How long the person is away for.
    Away,
    /// How long a session has a mode for.
    Mode { session: SessionInfo, mode: Mode },
}

impl Dialog {
    pub fn field(topic: Topic, text: &str) -> Self {
        Self::Field(Box::new(Field { topic, editor: Editor::of_one_line(text), error: None }))
    }

    pub fn paste(&mut self, text: &str) {
        match self {
            Self::Answer(form) => form.paste(text),
            Self::Field(field) => field.editor.paste(text),
            Self::Note { .. } | Self::Undo { .. } | Self::Pick { .. } => {}
        }
    }
}

impl Field {
    fn press(&mut self, key: KeyEvent) {
        self.error = None;
        match &mut self.topic {
            Topic::Mode { mode, .. } if key.code == KeyCode::Tab => *mode = mode_after(*mode),
            _ => self.editor.press(key),
        }
    }
}

/// Only these two can lapse.
fn mode_after(mode: Mode) -> Mode {
    if mode == YOLO { AFK } else { YOLO }
}

impl App {
    pub fn open_dialog(&mut self, dialog: Dialog) {
        self.dialog = Some(dialog);
        self.dialog_scroll = 0;
    }

    /// It must not take the place of something that is being typed, so it waits for that to close.
    pub fn show_note(&mut self, title: &'static str, lines: Vec<Line<'static>>) {
        self.notes.push_back(Dialog::Note { title, lines });
    }

    pub fn close_dialog(&mut self, now: Instant) {
        if matches!(self.dialog, Some(Dialog::Answer(_))) && self.gone.take().is_some() {
            self.show_anew(now);
        }
        self.dialog = None;
        self.guard.restart(now);
    }

    /// `is_meant` says whether the key may decide something.
    pub fn press_in_dialog(&mut self, key: KeyEvent, is_meant: bool, now: Instant) {
        let Some(dialog) = &mut self.dialog else { return };
        let is_enter = key.code == KeyCode::Enter && is_plain(key);
        match (dialog, key.code) {
            (_, KeyCode::Esc) => self.close_dialog(now),
            (_, KeyCode::PageDown) => self.dialog_scroll += self.dialog_page,
            (_, KeyCode::PageUp) => self.dialog_scroll = self.dialog_scroll.saturating_sub(self.dialog_page),
            (Dialog::Note { .. }, _) => self.close_dialog(now),
            (Dialog::Pick { choices, .. }, KeyCode::Char('j') | KeyCode::Down) => choices.step(1),
            (Dialog::Pick { choices, .. }, KeyCode::Char('k') | KeyCode::Up) => choices.step(-1),
            (Dialog::Pick { choices, .. }, KeyCode::Enter) => {
                if let Some(choice) = choices.selected() {
                    self.history.set_filter(choice.filter.clone());
                }
                self.close_dialog(now);
            }
            (Dialog::Field(field), _) if is_enter && matches!(field.topic, Topic::Search) => self.enter_field(now),
            // The form says why not.
            (Dialog::Answer(form), _) if is_enter && !is_meant && !form.may_send() => {}
            (_, _) if is_enter && !is_meant => self.was_too_soon = true,
            (Dialog::Answer(form), _) if is_enter => form.enter(),
            (Dialog::Answer(form), _) => form.press(key),
            (Dialog::Field(_), _) if is_enter => self.enter_field(now),
            (Dialog::Field(field), _) => field.press(key),
            (Dialog::Undo { undo, .. }, _) if is_enter => {
                self.outgoing.push(Errand::Undo(undo.clone()));
                self.changes = None;
                self.close_dialog(now);
            }
            (Dialog::Undo { .. } | Dialog::Pick { .. }, _) => self.guard.restart(now),
        }
    }

    fn enter_field(&mut self, now: Instant) {
        let Some(Dialog::Field(field)) = &mut self.dialog else { return };
        let text = field.editor.text();
        let text = Some(text.trim()).filter(|text| !text.is_empty());
        let errand = match &field.topic {
            Topic::Search => {
                self.history.set_filter(Filter { text: text.map(str::to_owned), ..self.history.filter.clone() });
                return self.close_dialog(now);
            }
            Topic::Away => {
                let lasts_ms = text.map(span_ms).transpose();
                lasts_ms.map(|lasts_ms| Errand::GoAway(Departure { lasts_ms, ..Departure::default() }))
            }
            Topic::Mode { session, mode } => {
                let lasts_ms = span_ms(text.unwrap_or_default());
                lasts_ms.map(|span| Errand::SetMode(ModeSwitch { lasts_ms: Some(span), ..session.pick(*mode) }))
            }
        };
        match errand {
            Ok(errand) => {
                self.outgoing.push(errand);
                self.close_dialog(now);
            }
            Err(error) => field.error = Some(error.to_string()),
        }
    }
}
