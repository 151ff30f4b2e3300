//! What each key does.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use sayso_gate::{Answer, Mode, Revocation, Scope};

use super::SETTLING_TIME;
use super::app::{App, Tab};
use super::dialog::{Dialog, Form};
use super::errand::Errand;
use super::queue::Queue;

/// Past any last line, with room to add a page. Drawing brings it back to the end.
const SCROLLED_TO_END: usize = usize::MAX / 2;

/// Whether a key was pressed alone, or with Shift only.
pub fn is_plain(key: KeyEvent) -> bool {
    key.modifiers.difference(KeyModifiers::SHIFT).is_empty()
}

pub fn is_control(key: KeyEvent, letter: char) -> bool {
    key.code == KeyCode::Char(letter) && key.modifiers == KeyModifiers::CONTROL
}

impl App {
    pub fn paste(&mut self, text: &str) {
        if let Some(Dialog::Answer(form)) = &mut self.dialog
            && form.is_editable()
        {
            form.editor.insert(text);
        }
    }

    pub fn press(&mut self, key: KeyEvent, now: Instant) {
        if is_control(key, 'c') {
            self.wants_to_quit = true;
        } else if self.dialog.is_some() {
            self.press_in_dialog(key, now);
        } else if is_plain(key) {
            self.press_in_tab(key.code, now);
        }
    }

    fn press_in_dialog(&mut self, key: KeyEvent, now: Instant) {
        let Some(Dialog::Answer(form)) = &mut self.dialog else {
            // Any key closes the others.
            return self.close_dialog(now);
        };
        match key.code {
            KeyCode::Esc => self.close_dialog(now),
            KeyCode::Enter => {
                self.outgoing.extend(form.answers().into_iter().map(Errand::Answer));
                self.close_dialog(now);
            }
            _ if form.is_editable() => form.editor.press(key),
            _ => {}
        }
    }

    fn close_dialog(&mut self, now: Instant) {
        self.dialog = None;
        self.shown_at = Some(now);
    }

    fn press_in_tab(&mut self, code: KeyCode, now: Instant) {
        let is_in_inbox = self.tab == Tab::Inbox;
        let is_settling = self.shown_at.is_some_and(|then| now - then < SETTLING_TIME);
        match code {
            KeyCode::Char('q') => self.wants_to_quit = true,
            KeyCode::Char('?') => self.dialog = Some(Dialog::Help),
            KeyCode::Char(digit @ '1'..='4') => self.open(Tab::at(digit as usize - '1' as usize), now),
            KeyCode::Tab => self.open(self.tab.next(), now),
            KeyCode::BackTab => self.open(self.tab.previous(), now),
            KeyCode::Char('j') | KeyCode::Down => self.step_down(now),
            KeyCode::Char('k') | KeyCode::Up => self.step_up(now),
            KeyCode::Char('d') | KeyCode::PageDown => self.scroll += self.page,
            KeyCode::Char('u') | KeyCode::PageUp => self.scroll = self.scroll.saturating_sub(self.page),
            KeyCode::Char('g') | KeyCode::Home => self.scroll = 0,
            KeyCode::Char('G') | KeyCode::End => self.scroll = SCROLLED_TO_END,
            KeyCode::Char(' ') if is_in_inbox => self.change_marks(Queue::toggle_mark, now),
            KeyCode::Char('*') if is_in_inbox => self.change_marks(Queue::mark_group, now),
            KeyCode::Esc if is_in_inbox => self.change_marks(Queue::clear_marks, now),
            // Somebody who is still typing has not seen what is on show, so each early key puts it off again.
            _ if is_settling => self.shown_at = Some(now),
            KeyCode::Char(letter) => self.act(letter, now),
            _ => {}
        }
    }

    fn open(&mut self, tab: Tab, now: Instant) {
        self.tab = tab;
        self.row = 0;
        self.history.clear();
        self.show_anew(now);
        self.refresh();
    }

    fn step_down(&mut self, now: Instant) {
        match self.tab {
            Tab::Inbox => self.queue.select_next(),
            Tab::History => self.row = row_below(self.row, &self.history),
            Tab::Grants => self.row = row_below(self.row, &self.grants),
            Tab::Sessions => self.row = row_below(self.row, &self.sessions),
        }
        self.show_anew(now);
    }

    fn step_up(&mut self, now: Instant) {
        match self.tab {
            Tab::Inbox => self.queue.select_previous(),
            Tab::History | Tab::Grants | Tab::Sessions => self.row = self.row.saturating_sub(1),
        }
        self.show_anew(now);
    }

    fn change_marks(&mut self, change: fn(&mut Queue), now: Instant) {
        if self.queue.is_empty() {
            return;
        }
        change(&mut self.queue);
        self.show_anew(now);
    }

    /// The keys that decide something.
    fn act(&mut self, letter: char, now: Instant) {
        match (self.tab, letter) {
            (Tab::Inbox, _) if self.queue.is_empty() => {}
            (Tab::Inbox, 'y') => self.answer_targets(Answer::approve, now),
            (Tab::Inbox, 'n') => self.answer_targets(|id| Answer::reject(id, None), now),
            (Tab::Inbox, 'f') => self.ask_for_feedback(),
            (Tab::Inbox, 's') => self.offer_grant(Scope::Session),
            (Tab::Inbox, 'p') => self.offer_grant(Scope::Project),
            (Tab::Inbox, 'a') => self.offer_grant(Scope::Always),
            (Tab::History | Tab::Sessions, 'U') => self.undo_selected(),
            (Tab::Grants, 'x') => self.revoke_selected(),
            (Tab::Sessions, 'Y') => self.set_mode(Mode { yolo: true, ..Mode::default() }),
            (Tab::Sessions, 'A') => self.set_mode(Mode { afk: true, ..Mode::default() }),
            (Tab::Sessions, 'P') => self.set_mode(Mode { plan: true, ..Mode::default() }),
            (Tab::Sessions, 'M') => self.set_mode(Mode::default()),
            _ => {}
        }
    }

    fn answer_targets(&mut self, answer: fn(&str) -> Answer, now: Instant) {
        for request in self.queue.targets() {
            self.outgoing.push(Errand::Answer(answer(&request.id)));
        }
        self.shown_at = Some(now);
    }

    fn ask_for_feedback(&mut self) {
        self.dialog = Some(Dialog::Answer(Form::feedback(&self.queue.targets())));
    }

    fn offer_grant(&mut self, scope: Scope) {
        let targets = self.queue.targets();
        if targets.iter().any(|request| request.decision.once_only()) {
            self.notice("No grant can cover that: it must be answered each time.");
        } else {
            self.dialog = Some(Dialog::Answer(Form::grant(&targets, scope)));
        }
    }

    fn revoke_selected(&mut self) {
        if let Some(grant) = self.grants.get(self.row) {
            self.outgoing.push(Errand::Revoke(Revocation::of(&grant.id)));
        }
    }

    fn set_mode(&mut self, mode: Mode) {
        if let Some(session) = self.sessions.get(self.row) {
            self.outgoing.push(Errand::SetMode(session.pick(mode)));
        }
    }
}

/// It stops at the last row.
fn row_below<T>(row: usize, rows: &[T]) -> usize {
    (row + 1).min(rows.len().saturating_sub(1))
}
