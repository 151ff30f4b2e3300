//! What the inbox knows. It does no I/O, and is told the time.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::text::Line;
use sayso_common::one_line;
use sayso_gate::{Away, Ending, Grant, Outcome, Pick, Request, SessionInfo, Update};
use strum::{Display, EnumCount, VariantArray};

use super::changes::Changes;
use super::dialog::Dialog;
use super::errand::Errand;
use super::form::Form;
use super::guard::{Guard, SETTLING_TIME};
use super::history::Log;
use super::queue::Queue;
use super::rows::Rows;
use crate::inboxes::view::{self, far};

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

/// The detail pane. Keys say where it is to be, and each drawing fits that to what there is.
#[derive(Default)]
pub struct Pane {
    /// How many rows are above its top.
    pub scroll: usize,
    /// How many rows a key scrolls by.
    pub page: usize,
    /// Counts the jumps from mark to mark, which start at the worst.
    pub mark: usize,
    /// It has been scrolled to that mark.
    pub has_jumped: bool,
    pub shows_all: bool,
    pub laid_out: Option<LaidOut>,
}

/// The wrapped lines of what is on show.
#[derive(Default)]
pub struct LaidOut {
    /// The width that they were made for.
    pub width: usize,
    pub rows: Vec<Line<'static>>,
    /// More follow, which are laid out when the person scrolls that far.
    pub has_more: bool,
    pub marks: usize,
    /// The row of the chosen mark, or else the first of the call itself.
    pub focus: Option<usize>,
    pub worst_reason: Option<Line<'static>>,
    pub worst_reason_row: Option<usize>,
}

/// A request that ended while it was on show. No other takes its place until the person moves on.
pub struct Gone {
    pub request: Arc<Request>,
    pub outcome: Arc<Outcome>,
}

pub struct Notice {
    pub text: String,
    /// That of its request, in words.
    pub machine: Option<String>,
    /// The request whose ending it tells of.
    about: Option<String>,
}

#[derive(Default)]
pub struct App {
    pub tab: Tab,
    pub queue: Queue,
    pub gone: Option<Gone>,
    /// The requests that were answered here, and have yet to end.
    pub answered: HashSet<String>,
    /// When the last of those ended.
    answered_at: Option<Instant>,
    pub guard: Guard,
    /// The last key would have decided something, but the guard held it back.
    pub was_too_soon: bool,
    /// The window cannot show what a key would decide.
    pub is_too_small: bool,
    pub pane: Pane,
    pub dialog: Option<Dialog>,
    pub dialog_scroll: usize,
    pub dialog_page: usize,
    /// What opens once the dialog has closed.
    pub notes: VecDeque<Dialog>,
    /// The latest endings and errors, the newest first.
    pub notices: VecDeque<Notice>,
    pub history: Log,
    pub grants: Rows<Grant>,
    pub sessions: Rows<SessionInfo>,
    /// The gate's, when the open tab's rows were last asked for.
    pub revision: Option<i64>,
    pub awaits_status: bool,
    pub away: Option<Away>,
    /// Why the gate did not give its status.
    pub trouble: Option<String>,
    /// What the selected call or session has changed.
    pub changes: Option<Changes>,
    /// Whose changes were last asked for.
    pub fetched_pick: Option<Pick>,
    /// What is still to be asked of the gate.
    pub outgoing: Vec<Errand>,
    /// Some agent has made a call, so nobody need be told how to connect one.
    pub knows_an_agent: bool,
    /// The time that the screen goes by, in milliseconds since 1970.
    pub drawn_at_ms: i64,
    pub has_colour: bool,
    pub wants_bell: bool,
    rang_at: Option<Instant>,
    pub wants_to_quit: bool,
}

impl App {
    /// Something else is on show now.
    pub fn show_anew(&mut self, now: Instant) {
        self.guard.restart(now);
        self.pane = Pane { page: self.pane.page, ..Pane::default() };
    }

    /// The same, for a change among the requests, which the other tabs do not show.
    fn show_requests_anew(&mut self, now: Instant) {
        if self.tab == Tab::Inbox {
            self.show_anew(now);
        }
    }

    pub fn notice(&mut self, text: &str) {
        self.notice_about(None, text);
    }

    fn notice_about(&mut self, request: Option<&Request>, text: &str) {
        let summary = request.map(|request| one_line(&view::summary(request), SUMMARY_WIDTH) + ": ");
        let text = one_line(&(summary.unwrap_or_default() + text), NOTICE_WIDTH);
        let about = request.map(|request| request.id.clone());
        let machine = request.and_then(far::machine);
        self.notices.retain(|earlier| {
            let says_the_same = earlier.text == text && earlier.machine == machine;
            let is_outdated = about.is_some() && earlier.about == about;
            !says_the_same && !is_outdated
        });
        self.notices.push_front(Notice { text, machine, about });
        self.notices.truncate(RECENT_NOTICES);
    }

    pub fn form(&mut self) -> Option<&mut Form> {
        match &mut self.dialog {
            Some(Dialog::Answer(form)) => Some(form),
            _ => None,
        }
    }

    pub fn take_update(&mut self, update: Update, now: Instant) {
        match update {
            Update::Requested(request) => self.take_request(&request, now),
            Update::Settled(outcome) => self.take_outcome(outcome, now),
        }
    }

    fn take_request(&mut self, request: &Arc<Request>, now: Instant) {
        let is_back = self.gone.take_if(|gone| gone.request.id == request.id).is_some();
        if is_back || self.queue.is_empty() {
            self.show_requests_anew(now);
        }
        self.queue.add(request.clone());
        if self.notices.iter().any(|notice| notice.about.as_ref() == Some(&request.id)) {
            self.notice_about(Some(request), "it is waiting again");
        }
        if is_back {
            self.queue.select(&request.id);
        }
        if let Some(form) = self.form().filter(|form| form.is_for(&request.id)) {
            form.take_request(request);
            // Enter would now answer more than it did a moment ago.
            self.guard.restart(now);
        }
        if self.rang_at.is_none_or(|then| now - then > QUIET_AFTER_BELL) {
            self.wants_bell = true;
            self.rang_at = Some(now);
        }
    }

    fn take_outcome(&mut self, outcome: Arc<Outcome>, now: Instant) {
        let id = &outcome.request_id;
        let was_on_show = self.gone.is_none() && self.queue.is_target(id);
        let was_answered_here = self.answered.remove(id);
        let Some(request) = self.queue.remove(id) else { return };
        let words = far::out_of_reach(&request, &outcome).unwrap_or_else(|| view::ending(&outcome));
        self.notice_about(Some(&request), &words);
        if let Some(form) = self.form() {
            form.take_outcome(&outcome);
        }
        if was_on_show {
            self.show_requests_anew(now);
            if was_answered_here && outcome.result != Ending::Error {
                self.answered_at = Some(now);
            } else if self.may_be_missed(now) {
                self.gone = Some(Gone { request, outcome });
            }
        }
        // With nothing to take its place, it need not stay, unless it may come back.
        if self.queue.is_empty() && self.form().is_none() {
            self.gone.take_if(|gone| gone.outcome.result != Ending::Error);
        }
    }

    /// Whether the person may have been about to answer the request that has just left the screen.
    fn may_be_missed(&self, now: Instant) -> bool {
        // A grant releases other requests, which nobody has had time to read.
        let is_released = self.dialog.is_none() && self.answered_at.is_some_and(|then| now - then < SETTLING_TIME);
        self.tab == Tab::Inbox && self.queue.marked_count() == 0 && !is_released
    }

    /// Does what follows from the latest key, update or report.
    pub fn follow_up(&mut self) {
        self.follow_selection();
        if self.tab == Tab::History {
            self.outgoing.extend(self.history.next_query().map(Errand::FetchHistory));
        }
        if let Some(Dialog::Answer(form)) = &mut self.dialog {
            self.outgoing.extend(form.next_to_check().map(Errand::Preview));
            for answer in form.take_due() {
                self.answered.insert(answer.request_id.clone());
                self.outgoing.push(Errand::Answer(answer));
            }
        }
        if self.dialog.is_none()
            && let Some(note) = self.notes.pop_front()
        {
            self.open_dialog(note);
        }
    }
}
