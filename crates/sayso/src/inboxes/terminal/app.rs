//! What the inbox knows. It does no I/O, and is told the time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::text::Line;
use sayso_common::one_line;
use sayso_gate::{GateError, Grant, Outcome, Pick, Record, Request, SessionInfo, Update};
use strum::{Display, EnumCount, VariantArray};

use super::changes::Changes;
use super::dialog::Dialog;
use super::errand::{Errand, Report};
use super::queue::Queue;
use crate::inboxes::view;

const RECENT_NOTICES: usize = 3;
const NOTICE_WIDTH: usize = 300;
/// How much of a request is named in the notice of its ending.
const SUMMARY_WIDTH: usize = 40;
const QUIET_AFTER_BELL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Default, PartialEq, Display, EnumCount, VariantArray)]
pub enum Tab {
    #[default]
    Inbox,
    History,
    Grants,
    Sessions,
}

impl Tab {
    /// Counts from 0, and goes round past the last tab.
    pub fn at(index: usize) -> Self {
        Self::VARIANTS[index % Self::COUNT]
    }

    pub fn next(self) -> Self {
        Self::at(self as usize + 1)
    }

    pub fn previous(self) -> Self {
        Self::at(self as usize + Self::COUNT - 1)
    }
}

/// The wrapped lines of what is on show.
pub struct LaidOut {
    /// The width that they were made for.
    pub width: u16,
    pub lines: Vec<Line<'static>>,
    /// More follow, which are laid out when the person scrolls that far.
    pub has_more: bool,
}

#[derive(Default)]
pub struct App {
    pub tab: Tab,
    pub queue: Queue,
    /// When what is on show last changed.
    pub shown_at: Option<Instant>,
    /// How many lines of the detail pane are above its top.
    pub scroll: usize,
    /// How many lines a key scrolls by. Each drawing fits it to the detail pane.
    pub page: usize,
    pub laid_out: Option<LaidOut>,
    pub dialog: Option<Dialog>,
    /// The latest endings and errors, the newest first.
    pub notices: VecDeque<String>,
    pub history: Vec<Record>,
    pub grants: Vec<Grant>,
    pub sessions: Vec<SessionInfo>,
    /// The selected row of any tab but the inbox.
    pub row: usize,
    /// What the selected call or session has changed.
    pub changes: Option<Changes>,
    /// Whose changes were last asked for.
    pub fetched_pick: Option<Pick>,
    /// What is still to be asked of the gate.
    pub outgoing: Vec<Errand>,
    pub has_colour: bool,
    pub wants_bell: bool,
    rang_at: Option<Instant>,
    pub wants_to_quit: bool,
}

impl App {
    /// Something else is on show now.
    pub fn show_anew(&mut self, now: Instant) {
        self.shown_at = Some(now);
        self.scroll = 0;
        self.laid_out = None;
    }

    pub fn notice(&mut self, text: &str) {
        self.notices.push_front(one_line(text, NOTICE_WIDTH));
        self.notices.truncate(RECENT_NOTICES);
    }

    pub fn take_update(&mut self, update: Update, now: Instant) {
        match update {
            Update::Requested(request) => self.take_request(request, now),
            Update::Settled(outcome) => self.take_outcome(&outcome, now),
        }
    }

    fn take_request(&mut self, request: Arc<Request>, now: Instant) {
        if self.queue.is_empty() {
            self.show_anew(now);
        }
        self.queue.add(request);
        if self.rang_at.is_none_or(|then| now - then > QUIET_AFTER_BELL) {
            self.wants_bell = true;
            self.rang_at = Some(now);
        }
    }

    fn take_outcome(&mut self, outcome: &Outcome, now: Instant) {
        let id = &outcome.request_id;
        if self.queue.is_selected_or_marked(id) {
            self.show_anew(now);
        }
        let Some(request) = self.queue.remove(id) else { return };
        let summary = one_line(&view::summary(&request), SUMMARY_WIDTH);
        self.notice(&format!("{summary}: {}", view::ending(outcome)));
        if let Some(Dialog::Answer(form)) = &mut self.dialog {
            form.forget(id);
        }
    }

    /// Fetches the open tab's rows again. The inbox's come by themselves.
    pub fn refresh(&mut self) {
        match self.tab {
            Tab::Inbox => {}
            Tab::History => self.outgoing.push(Errand::FetchHistory),
            Tab::Grants => self.outgoing.push(Errand::FetchGrants),
            Tab::Sessions => self.outgoing.push(Errand::FetchSessions),
        }
    }

    pub fn take_report(&mut self, report: Result<Report, GateError>) {
        match report {
            Ok(Report::History(history)) if self.tab == Tab::History => {
                self.row = follow_row(self.row, &self.history, &history, |old, new| old.seq == new.seq);
                self.history = history;
            }
            Ok(Report::Grants(grants)) if self.tab == Tab::Grants => {
                self.row = follow_row(self.row, &self.grants, &grants, |old, new| old.id == new.id);
                self.grants = grants;
            }
            Ok(Report::Sessions(sessions)) if self.tab == Tab::Sessions => {
                self.row = follow_row(self.row, &self.sessions, &sessions, |old, new| old.key == new.key);
                self.sessions = sessions;
            }
            // The tab that asked for them has been left.
            Ok(Report::History(_) | Report::Grants(_) | Report::Sessions(_)) => {}
            Ok(Report::Answered(answered)) => {
                if !answered.first {
                    self.notice(&format!("That was already {}", view::ending(&answered.outcome)));
                }
            }
            Ok(Report::Diff(pick, diff)) => self.take_diff(pick, diff),
            Ok(Report::Undone(undone)) => self.take_undone(&undone),
            Ok(Report::Changed) => self.refresh(),
            Err(error) => self.notice(&format!("Error: {error}")),
        }
    }
}

/// Where the item in a row of `old` is in `new`. If it has gone, the nearest row.
fn follow_row<T>(row: usize, old: &[T], new: &[T], is_same: impl Fn(&T, &T) -> bool) -> usize {
    let nearest = row.min(new.len().saturating_sub(1));
    let Some(selected) = old.get(row) else { return nearest };
    new.iter().position(|item| is_same(selected, item)).unwrap_or(nearest)
}
