//! What each key does.

use std::ops::Bound::{Excluded, Unbounded};
use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use sayso_gate::{Answer, Mode, Revocation, Scope};

use super::app::{App, Dialog, Tab};
use super::editor::Editor;
use super::errand::Errand;
use crate::inboxes::terminal::prompt::SETTLING_TIME;

pub const TABS: [Tab; 4] = [Tab::Inbox, Tab::History, Tab::Grants, Tab::Sessions];

impl App {
    pub fn paste(&mut self, text: &str) {
        if let Some(Dialog::Feedback(_, editor) | Dialog::Grant { editor, is_editable: true, .. }) = &mut self.dialog {
            editor.insert(text);
        }
    }

    pub fn press(&mut self, key: KeyEvent, now: Instant) {
        if (key.code, key.modifiers) == (KeyCode::Char('c'), KeyModifiers::CONTROL) {
            self.wants_to_quit = true;
        } else if let Some(dialog) = self.dialog.take() {
            self.dialog = self.press_in_dialog(dialog, key, now);
        } else if (key.modifiers - KeyModifiers::SHIFT).is_empty() {
            self.press_in_tab(key.code, now);
        }
    }

    fn press_in_tab(&mut self, code: KeyCode, now: Instant) {
        let tab = self.tab as usize;
        match code {
            KeyCode::Char('q') => self.wants_to_quit = true,
            KeyCode::Char('?') => self.dialog = Some(Dialog::Help),
            KeyCode::Char(digit @ '1'..='4') => self.open(digit as usize - '1' as usize, now),
            KeyCode::Tab => self.open(tab + 1, now),
            KeyCode::BackTab => self.open(tab + TABS.len() - 1, now),
            KeyCode::Char('j') | KeyCode::Down => self.step(true, now),
            KeyCode::Char('k') | KeyCode::Up => self.step(false, now),
            KeyCode::Char('d') | KeyCode::PageDown => self.scroll += self.page,
            KeyCode::Char('u') | KeyCode::PageUp => self.scroll = self.scroll.saturating_sub(self.page),
            KeyCode::Char('g') | KeyCode::Home => self.scroll = 0,
            KeyCode::Char('G') | KeyCode::End => self.scroll = usize::MAX / 2,
            KeyCode::Char(' ' | '*') | KeyCode::Esc if self.tab == Tab::Inbox => self.mark(code, now),
            // Somebody who is still typing has not seen what is on show, so each early key puts it off again.
            _ if self.shown_at.is_some_and(|then| now - then < SETTLING_TIME) => self.shown_at = Some(now),
            KeyCode::Char(letter) => self.act(letter, now),
            _ => {}
        }
    }

    fn open(&mut self, tab: usize, now: Instant) {
        (self.tab, self.row) = (TABS[tab % TABS.len()], 0);
        self.history.clear();
        self.show_anew(now);
        self.refresh();
    }

    fn step(&mut self, down: bool, now: Instant) {
        let rows = [0, self.history.len(), self.grants.len(), self.sessions.len()][self.tab as usize];
        if let (Tab::Inbox, Some(place)) = (self.tab, &self.selected) {
            let next = if down {
                self.requests.range((Excluded(place), Unbounded)).next()
            } else {
                self.requests.range(..place).next_back()
            };
            self.selected = Some(next.map_or(place, |(next, _)| next).clone());
        }
        self.row = if down { (self.row + 1).min(rows.saturating_sub(1)) } else { self.row.saturating_sub(1) };
        self.show_anew(now);
    }

    fn mark(&mut self, code: KeyCode, now: Instant) {
        let Some((place, request)) = self.selected.as_ref().and_then(|place| self.requests.get_key_value(place)) else {
            return;
        };
        match code {
            KeyCode::Esc => self.marked.clear(),
            KeyCode::Char('*') => {
                let group = self.requests.iter().filter(|(other, _)| (&other.0, &other.1) == (&place.0, &place.1));
                self.marked.extend(group.map(|(_, request)| request.id.clone()));
            }
            _ if self.marked.remove(&request.id) => {}
            _ => _ = self.marked.insert(request.id.clone()),
        }
        self.show_anew(now);
    }

    fn act(&mut self, letter: char, now: Instant) {
        let targets = self.targets();
        let ids: Vec<String> = targets.iter().map(|request| request.id.clone()).collect();
        match (self.tab, letter) {
            (Tab::Inbox, _) if ids.is_empty() => {}
            (Tab::Inbox, 'y') => self.send(&ids, Answer::approve, now),
            (Tab::Inbox, 'n') => self.send(&ids, |id| Answer::reject(id, None), now),
            (Tab::Inbox, 'f') => self.dialog = Some(Dialog::Feedback(ids, Editor::new(Vec::new()))),
            (Tab::Inbox, 's' | 'p' | 'a') if targets.iter().any(|request| request.decision.once_only()) => {
                self.notice("No grant can cover that: it must be answered each time.".to_owned());
            }
            (Tab::Inbox, 's' | 'p' | 'a') => {
                let mut rules: Vec<String> = Vec::new();
                for rule in targets.iter().flat_map(|request| &request.decision.suggested) {
                    rules.extend((!rules.contains(rule)).then(|| rule.clone()));
                }
                let scope = match letter {
                    's' => Scope::Session,
                    'p' => Scope::Project,
                    _ => Scope::Always,
                };
                self.dialog =
                    Some(Dialog::Grant { is_editable: ids.len() == 1, ids, scope, editor: Editor::new(rules) });
            }
            (Tab::Grants, 'x') => {
                self.outgoing.extend(self.grants.get(self.row).map(|grant| Errand::Revoke(Revocation::of(&grant.id))))
            }
            (Tab::Sessions, 'Y' | 'A' | 'P' | 'M') => self.outgoing.extend(self.sessions.get(self.row).map(|info| {
                Errand::SetMode(info.pick(Mode {
                    yolo: letter == 'Y',
                    afk: letter == 'A',
                    plan: letter == 'P',
                    ..Mode::default()
                }))
            })),
            _ => {}
        }
    }

    fn send(&mut self, ids: &[String], answer: impl Fn(&str) -> Answer, now: Instant) {
        self.outgoing.extend(ids.iter().map(|id| Errand::Answer(answer(id))));
        self.shown_at = Some(now);
    }

    /// Returns the dialog if it stays open.
    fn press_in_dialog(&mut self, mut dialog: Dialog, key: KeyEvent, now: Instant) -> Option<Dialog> {
        match (&mut dialog, key.code) {
            (Dialog::Help, _) | (_, KeyCode::Esc) => self.shown_at = Some(now),
            (Dialog::Feedback(ids, editor), KeyCode::Enter) => {
                self.send(ids, |id| Answer::reject(id, editor.lines.first().cloned()), now)
            }
            (Dialog::Grant { ids, scope, editor, is_editable }, KeyCode::Enter) => {
                // Each of several gets its own suggestion, since they may belong to different sessions.
                let rules = editor.lines.iter().filter(|rule| !rule.trim().is_empty()).cloned().collect();
                let rules = Some(rules).filter(|_| *is_editable);
                self.send(ids, |id| Answer { rules: rules.clone(), ..Answer::grant(id, *scope) }, now);
            }
            (Dialog::Grant { is_editable: false, .. }, _) => return Some(dialog),
            (Dialog::Feedback(_, editor) | Dialog::Grant { editor, is_editable: true, .. }, _) => {
                editor.press(key);
                return Some(dialog);
            }
        }
        None
    }
}
