//! What each key does while no dialog is open.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent};
use sayso_gate::{Answer, Filter, Mode, ModeSwitch, Revocation};

use super::app::{App, Gone, Tab};
use super::dialog::{AFK, Dialog, PLAN, Topic, YOLO};
use super::errand::Errand;
use super::form::{Form, Purpose, USUAL_SPAN};
use super::history::Choice;
use super::input::{Input, is_control, is_plain};
use super::queue::Queue;
use super::rows::Rows;
use super::wrap::plain;
use crate::inboxes::view::far;

/// Past any last line, with room to add a page. Drawing brings it back to the end.
const SCROLLED_TO_END: usize = usize::MAX / 2;
/// How many rows `J` and `K` move by.
const LEAP: isize = 20;

const HELP: &str = "\
j k ↓ ↑  move; J K by 20       d u PgDn PgUp  scroll; g G to top, end
1-4 Tab  change the view       z b            go away, come back
Inbox
  y      approve once          n f    reject, or reject with feedback
  s p a  approve, and allow for the session, the project, always
  S P A  reject, and deny for the session, the project, always
  t      allow for a time      e      edit the command, then approve
  Space  mark a request        * Esc  mark its group, clear the marks
  m      jump to the next part that needs approval
History
  a r p  filter by agent, result, project    / by text    Esc shows all
  U      undo, or bring back
Grants
  x      revoke
Sessions
  Y A P M  yolo, afk, plan, manual    t a mode for a time    U undo

A key decides nothing if it is held, pasted, part of a word, or comes within
half a second of a change on the screen. q quits.";

/// What a key does with no Enter after it.
enum Deed {
    Answer(Purpose),
    ComeBack,
    Revoke,
    SetMode(Mode),
}

impl App {
    pub fn take_input(&mut self, input: Input, now: Instant) {
        match input {
            Input::Key(key) => self.press(key, now),
            Input::Paste(text) => match &mut self.dialog {
                Some(dialog) => {
                    dialog.paste(&text);
                    self.guard.take_paste(now);
                }
                None => self.guard.restart(now),
            },
            Input::Resize => self.guard.restart(now),
            Input::Closed => self.wants_to_quit = true,
        }
    }

    fn press(&mut self, key: KeyEvent, now: Instant) {
        self.was_too_soon = self.guard.due_at().is_some();
        let is_meant = self.guard.admits(key, now) && !self.is_too_small;
        if is_control(key, 'c') {
            self.wants_to_quit = true;
        } else if self.dialog.is_some() {
            self.press_in_dialog(key, is_meant, now);
        } else if !is_plain(key) || !self.press_to_look(key.code, now) {
            self.press_to_act(key, is_meant, now);
        }
    }

    /// The keys that change only what is on show. Returns whether this is one.
    fn press_to_look(&mut self, code: KeyCode, now: Instant) -> bool {
        let pane = &mut self.pane;
        match (self.tab, code) {
            (_, KeyCode::Char('q')) => self.wants_to_quit = true,
            (_, KeyCode::Char('?')) => self.show_note("Keys", plain(HELP)),
            (_, KeyCode::Char(digit @ '1'..='4')) => self.open(Tab::at(digit as usize - '1' as usize), now),
            (tab, KeyCode::Tab) => self.open(tab.next(), now),
            (tab, KeyCode::BackTab) => self.open(tab.previous(), now),
            (_, KeyCode::Char('j') | KeyCode::Down) => self.step(1, now),
            (_, KeyCode::Char('k') | KeyCode::Up) => self.step(-1, now),
            (_, KeyCode::Char('J')) => self.step(LEAP, now),
            (_, KeyCode::Char('K')) => self.step(-LEAP, now),
            (_, KeyCode::Char('d') | KeyCode::PageDown) => pane.scroll += pane.page,
            (_, KeyCode::Char('u') | KeyCode::PageUp) => pane.scroll = pane.scroll.saturating_sub(pane.page),
            (_, KeyCode::Char('g') | KeyCode::Home) => pane.scroll = 0,
            (_, KeyCode::Char('G') | KeyCode::End) => pane.scroll = SCROLLED_TO_END,
            (Tab::Inbox, KeyCode::Char('m')) => {
                pane.mark += 1;
                pane.has_jumped = false;
                pane.laid_out = None;
            }
            (Tab::Inbox, KeyCode::Esc) if self.gone.is_some() => self.step(0, now),
            (Tab::Inbox, KeyCode::Esc) => self.change_marks(Queue::clear_marks, now),
            (Tab::Inbox, KeyCode::Char(' ')) => self.change_marks(Queue::toggle_mark, now),
            (Tab::Inbox, KeyCode::Char('*')) => self.change_marks(Queue::mark_group, now),
            (Tab::History, KeyCode::Char('a')) => self.offer("Which agent?", self.history.agents()),
            (Tab::History, KeyCode::Char('r')) => self.offer("Which result?", self.history.results()),
            (Tab::History, KeyCode::Char('p')) => self.offer("Which project?", self.history.projects()),
            (Tab::History, KeyCode::Char('/')) => {
                self.open_dialog(Dialog::field(Topic::Search, self.history.filter.text.as_deref().unwrap_or_default()));
            }
            (Tab::History, KeyCode::Esc) => self.history.set_filter(Filter::default()),
            _ => return false,
        }
        true
    }

    fn open(&mut self, tab: Tab, now: Instant) {
        self.tab = tab;
        self.gone = None;
        self.history.set_filter(self.history.filter.clone());
        self.grants = Rows::default();
        self.sessions = Rows::default();
        self.show_anew(now);
        self.refresh();
    }

    fn step(&mut self, rows: isize, now: Instant) {
        match self.tab {
            // The selection is on the next request already.
            Tab::Inbox if self.gone.is_some() => self.gone = None,
            Tab::Inbox => self.queue.step(rows),
            Tab::History => self.history.rows.step(rows),
            Tab::Grants => self.grants.step(rows),
            Tab::Sessions => self.sessions.step(rows),
        }
        self.show_anew(now);
    }

    fn change_marks(&mut self, change: fn(&mut Queue), now: Instant) {
        if self.gone.is_none() {
            change(&mut self.queue);
        }
        self.show_anew(now);
    }

    fn offer(&mut self, title: &'static str, all: Vec<Choice>) {
        let chosen = all.iter().position(|choice| choice.filter == self.history.filter).unwrap_or(0);
        let mut choices = Rows::default();
        choices.append(all);
        choices.step(chosen.cast_signed());
        self.open_dialog(Dialog::Pick { title, choices });
    }

    fn press_to_act(&mut self, key: KeyEvent, is_meant: bool, now: Instant) {
        let Some(letter) = key.code.as_char().filter(|_| is_plain(key)) else { return self.guard.restart(now) };
        if self.press_to_open(letter, now) {
            self.was_too_soon = false;
            self.guard.watch_for_word(is_meant, now);
        } else if self.deed_of(letter).is_none() {
            // Words that were meant for another window.
            self.guard.restart(now);
        } else if is_meant {
            self.guard.hold(key.code, now);
        } else {
            self.was_too_soon = true;
        }
    }

    /// The keys that only open a dialog. Returns whether this is one.
    fn press_to_open(&mut self, letter: char, now: Instant) -> bool {
        let purpose = Purpose::of_key(letter).filter(|purpose| !purpose.decides_at_once());
        match (self.tab, letter) {
            (Tab::Inbox, _) if let Some(purpose) = purpose => self.answer(purpose, now),
            (_, 'z') => self.open_dialog(Dialog::field(Topic::Away, "")),
            (Tab::History | Tab::Sessions, 'U') => self.offer_undo(),
            (Tab::Sessions, 't') => self.offer_lapsing_mode(),
            _ => return false,
        }
        true
    }

    fn deed_of(&self, letter: char) -> Option<Deed> {
        Some(match (self.tab, letter) {
            (_, 'b') => Deed::ComeBack,
            (Tab::Inbox, _) => Deed::Answer(Purpose::of_key(letter)?),
            (Tab::Grants, 'x') => Deed::Revoke,
            (Tab::Sessions, 'Y') => Deed::SetMode(YOLO),
            (Tab::Sessions, 'A') => Deed::SetMode(AFK),
            (Tab::Sessions, 'P') => Deed::SetMode(PLAN),
            (Tab::Sessions, 'M') => Deed::SetMode(Mode::default()),
            _ => return None,
        })
    }

    /// Does what a deciding key stands for, once no other has followed it.
    pub fn take_time(&mut self, now: Instant) {
        let letter = self.guard.take_due(now).and_then(|code| code.as_char());
        match letter.and_then(|letter| self.deed_of(letter)) {
            _ if self.dialog.is_some() => {}
            Some(Deed::Answer(purpose)) => self.answer(purpose, now),
            Some(Deed::ComeBack) => self.outgoing.push(Errand::ComeBack),
            Some(Deed::Revoke) => self.revoke_selected(),
            Some(Deed::SetMode(mode)) => self.set_mode(mode),
            None => {}
        }
    }

    fn answer(&mut self, purpose: Purpose, now: Instant) {
        let targets = match &self.gone {
            Some(gone) => vec![gone.request.clone()],
            None => self.queue.targets(),
        };
        let at_once: Option<fn(&str) -> Answer> = match purpose {
            Purpose::Approve => Some(Answer::approve),
            Purpose::Reject => Some(|id| Answer::reject(id, None)),
            _ => None,
        };
        // Marked requests that the person may have lost sight of are listed first, as are those of several machines.
        let are_plain_to_see = self.queue.marked_count() == 0 || (self.pane.shows_all && self.queue.is_on_a_mark());
        let is_on_one_machine = far::share_a_machine(&targets);
        let is_offered = targets.iter().all(|request| purpose.objection(request).is_none());
        match at_once {
            _ if targets.is_empty() => {}
            Some(_) if self.gone.is_some() => {}
            Some(answer) if is_offered && are_plain_to_see && is_on_one_machine => {
                for request in targets {
                    self.answered.insert(request.id.clone());
                    self.outgoing.push(Errand::Answer(answer(&request.id)));
                }
                self.guard.restart(now);
            }
            _ => match Form::new(purpose, targets) {
                Ok(form) => self.open_form(form),
                Err(why) => {
                    self.notice(why);
                    self.guard.restart(now);
                }
            },
        }
    }

    /// For a request that has gone, it only catches what is typed.
    fn open_form(&mut self, mut form: Form) {
        if let Some(Gone { outcome, .. }) = &self.gone {
            form.take_outcome(outcome);
        }
        self.open_dialog(Dialog::Answer(Box::new(form)));
    }

    fn revoke_selected(&mut self) {
        if let Some(grant) = self.grants.selected() {
            self.outgoing.push(Errand::Revoke(Revocation::of(&grant.id)));
        }
    }

    /// A time limit stays, unless the new mode is a careful one.
    fn set_mode(&mut self, mode: Mode) {
        let Some(session) = self.sessions.selected() else { return };
        let lapses_at = session.mode_lapses_at.filter(|_| mode.yolo || mode.afk);
        let lasts_ms = lapses_at.map(|time| (time - self.drawn_at_ms).max(1).unsigned_abs());
        self.outgoing.push(Errand::SetMode(ModeSwitch { lasts_ms, ..session.pick(mode) }));
    }

    fn offer_lapsing_mode(&mut self) {
        if let Some(session) = self.sessions.selected() {
            self.open_dialog(Dialog::field(Topic::Mode { session: session.clone(), mode: YOLO }, USUAL_SPAN));
        }
    }
}
