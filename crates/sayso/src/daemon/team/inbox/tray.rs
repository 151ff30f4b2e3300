//! Keeps the board in step with what other gates say. All of that is untrusted.

use std::collections::HashSet;
use std::sync::Arc;

use sayso_common::one_line;
use sayso_gate::{Answered, Ending, GateError, Outcome};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::answering::{Errand, WayBack, Word};
use super::entry::{Entry, Lease, Listener};
use super::holdings::{Holdings, Name, Recent, Room};
use crate::daemon::far::{Board, Names, claims};
use crate::daemon::team::message::{Asked, Ballot, Ended, MAX_WORDS, News, NotCounted, Notice, Progress, Unverified};
use crate::daemon::team::subjects::{LEASE, MAX_REQUEST_BYTES, REQUESTS_KEPT};

const MAX_NEWS_BYTES: usize = 1 << 20;
/// For a request that is not held yet. So little can be kept of many.
const MAX_EARLY_BYTES: usize = 1024;
const OUT_OF_REACH: &str = "its gate is out of reach. If the request still waits, it comes back with that gate";

pub struct Tray {
    board: Board,
    own_key: String,
    errands: mpsc::UnboundedSender<Errand>,
    held: Holdings,
    ids: Names,
    /// News can overtake the request that it is about.
    early: Recent<Lease>,
    ended: Recent<()>,
    /// Until then, a request's end may be yet to read.
    is_caught_up: bool,
}

impl Tray {
    pub fn new(board: Board, own_key: &str, errands: mpsc::UnboundedSender<Errand>) -> Self {
        Self {
            board,
            own_key: own_key.to_owned(),
            errands,
            held: Holdings::default(),
            ids: Names::default(),
            early: Recent::new(),
            ended: Recent::new(),
            is_caught_up: false,
        }
    }

    pub fn fall_behind(&mut self) {
        self.is_caught_up = false;
    }

    pub fn catch_up(&mut self) {
        self.is_caught_up = true;
        for name in self.names_of(Entry::is_leased) {
            self.review(&name);
        }
    }

    /// Those who have a request stored, and have not lately said that it waits.
    pub fn unheard_askers(&self) -> HashSet<String> {
        self.held.iter().filter(|(_, entry)| !entry.is_leased()).map(|(name, _)| name.asker.clone()).collect()
    }

    pub fn has_heard_of_all(&self) -> bool {
        self.held.iter().all(|(_, entry)| entry.is_leased())
    }

    pub fn take_notice(&mut self, asker: &str, message: &[u8]) {
        if asker == self.own_key || message.len() > MAX_REQUEST_BYTES {
            return;
        }
        let Some(unverified) = Unverified::split(message) else { return };
        let name = Name { asker: asker.to_owned(), digest: unverified.digest.clone() };
        if let Some(entry) = self.held.get_mut(&name) {
            entry.came_at = Instant::now();
            return;
        }
        let is_wanted = |notice: &Notice| match notice {
            Notice::Asked(_) => self.ended.get(&name).is_none(),
            Notice::Ended(ended) => self.ended.get(&Name { digest: ended.digest.clone(), ..name.clone() }).is_none(),
        };
        match unverified.open(asker, is_wanted) {
            Some(Notice::Asked(asked)) => self.hold(name, *asked, message.len()),
            Some(Notice::Ended(ended)) => self.end(Name { digest: ended.digest.clone(), ..name }, &ended),
            None => {}
        }
    }

    fn hold(&mut self, name: Name, asked: Asked, bytes: usize) {
        let Some(mut entry) = Entry::new(asked, &name, bytes, &self.own_key, &mut self.ids) else { return };
        loop {
            match self.held.room_for(&name.asker, &entry) {
                Room::Free => break,
                Room::InPlaceOf(other) => self.let_go(&other, "this inbox is full. It comes back when there is room"),
                Room::None => return,
            }
        }
        entry.lease = self.early.take(&name);
        self.held.insert(name.clone(), entry);
        self.review(&name);
    }

    fn end(&mut self, name: Name, ended: &Ended) {
        let Some(entry) = self.held.remove(&name) else { return };
        self.ended.insert(name, ());
        let outcome = entry.outcome(ended);
        self.board.take_down(outcome.clone());
        let was_own_vote = ended.last_voter.as_ref() == Some(&self.own_key);
        for listener in entry.listeners {
            let as_wanted = if listener.approves { Ending::Approved } else { Ending::Rejected };
            let first = was_own_vote && outcome.result == as_wanted;
            let _ = listener.word.send(Ok(Answered { first, outcome: outcome.clone() }));
        }
    }

    pub fn take_news(&mut self, asker: &str, message: &[u8]) {
        if message.len() > MAX_NEWS_BYTES {
            return;
        }
        match Unverified::split(message).and_then(|unverified| unverified.open(asker, |_| true)) {
            Some(News::Waiting(all)) => {
                for progress in all {
                    self.renew(asker, progress, message.len());
                }
            }
            Some(News::NotCounted(refusal)) => self.pass_on(asker, refusal),
            None => {}
        }
    }

    fn renew(&mut self, asker: &str, progress: Progress, message_bytes: usize) {
        let name = Name { asker: asker.to_owned(), digest: progress.digest.clone() };
        let lease = Lease { progress, until: Instant::now() + LEASE };
        if let Some(entry) = self.held.get_mut(&name) {
            entry.lease = Some(lease);
            self.review(&name);
        } else if message_bytes <= MAX_EARLY_BYTES {
            self.early.insert(name, lease);
        }
    }

    fn pass_on(&mut self, asker: &str, refusal: NotCounted) {
        let Some(entry) = self.held.get_mut(&Name { asker: asker.to_owned(), digest: refusal.digest }) else { return };
        for listener in entry.listeners.extract_if(.., |listener| listener.given_at == refusal.given_at) {
            let why = format!("your answer was not counted: {}", one_line(&refusal.why, MAX_WORDS));
            let _ = listener.word.send(Err(GateError::Invalid(why)));
        }
    }

    /// Notes that somebody waits to hear of a ballot. Gives whether its request is still there.
    pub fn expect_word(&mut self, ballot: &Ballot, word: oneshot::Sender<Word>) -> bool {
        let name = Name { asker: ballot.asker.clone(), digest: ballot.digest.clone() };
        let Some(entry) = self.held.get_mut(&name) else {
            let _ = word.send(Err(GateError::Invalid("that request has just ended".to_owned())));
            return false;
        };
        entry.listeners.retain(|listener| !listener.word.is_closed());
        entry.listeners.push(Listener { approves: ballot.approves, given_at: ballot.given_at, word });
        true
    }

    /// Shows a request or takes it down, by what is known of it now.
    fn review(&mut self, name: &Name) {
        let Some(entry) = self.held.get_mut(name) else { return };
        if let Some(outcome) = entry.counted(&self.own_key) {
            if std::mem::take(&mut entry.is_shown) {
                self.board.take_down(outcome.clone());
            }
            for listener in entry.listeners.extract_if(.., |listener| listener.approves) {
                let _ = listener.word.send(Ok(Answered { first: true, outcome: outcome.clone() }));
            }
        } else if !entry.is_leased() {
            if std::mem::take(&mut entry.is_shown) {
                self.board.take_down(Outcome::unreachable(&entry.request.id, OUT_OF_REACH));
            }
        } else if !entry.is_shown && self.is_caught_up {
            self.show(name);
        }
    }

    fn show(&mut self, name: &Name) {
        let Some(entry) = self.held.get_mut(name) else { return };
        entry.is_shown = true;
        let deadline = entry.lease.as_ref().and_then(|lease| lease.progress.deadline);
        Arc::make_mut(&mut entry.request).context.deadline = claims::deadline(deadline);
        let way_back = WayBack { name: name.clone(), request_id: entry.own_id.clone(), errands: self.errands.clone() };
        self.board.show(entry.request.clone(), Arc::new(way_back));
    }

    pub fn sweep(&mut self) {
        for name in self.names_of(|entry| entry.is_shown && !entry.is_leased()) {
            self.review(&name);
        }
        for name in self.names_of(|entry| entry.came_at.elapsed() > REQUESTS_KEPT && !entry.is_leased()) {
            self.let_go(&name, OUT_OF_REACH);
        }
    }

    fn let_go(&mut self, name: &Name, why: &str) {
        if let Some(entry) = self.held.remove(name) {
            self.board.take_down(Outcome::unreachable(&entry.request.id, why));
        }
    }

    /// The oldest request first.
    fn names_of(&self, is_wanted: impl Fn(&Entry) -> bool) -> Vec<Name> {
        let mut wanted: Vec<_> = self.held.iter().filter(|(_, entry)| is_wanted(entry)).collect();
        wanted.sort_unstable_by_key(|(_, entry)| entry.request.asked_at);
        wanted.into_iter().map(|(name, _)| name.clone()).collect()
    }
}

impl Drop for Tray {
    fn drop(&mut self) {
        for name in self.names_of(|entry| entry.is_shown) {
            self.let_go(&name, "the team's settings have changed");
        }
    }
}
