//! What a remote gate keeps from one connection to the next: its calls, and what its watcher has seen.

use std::collections::{BTreeMap, HashSet};

use sayso_gate::{ApprovalMode, Ending, Outcome, Request, Update, Watch};
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};

use crate::handshake::{Capabilities, Extensions, Initialize};
use crate::outbox::Outbox;
use crate::query::Withdraw;
use crate::rpc;

/// Calls are numbered from 1, so nobody waits for the reply to a greeting.
const GREETING_NUMBER: u64 = 0;

pub(super) type Reply = Result<Box<RawValue>, rpc::Error>;

#[derive(Default)]
pub(super) struct State {
    /// Recorded as who answered.
    name: String,
    needs_version: Option<String>,
    /// `None` between connections.
    outbox: Option<Outbox>,
    /// By their numbers, which is the order to repeat them in.
    calls: BTreeMap<u64, Waiting>,
    last_call: u64,
    watcher: Option<Watcher>,
    /// Given to the watcher, and not settled.
    shown: HashSet<String>,
}

/// A call that has no reply yet.
pub(super) struct Waiting {
    /// Sent again on each new connection.
    pub line: Vec<u8>,
    /// `None` for a query.
    pub question_id: Option<String>,
    pub caller: oneshot::Sender<Reply>,
}

pub(super) struct Watcher {
    pub what: Watch,
    pub updates: mpsc::UnboundedSender<Update>,
}

impl State {
    pub fn new(name: &str, needs_version: Option<&str>) -> Self {
        Self { name: name.to_owned(), needs_version: needs_version.map(str::to_owned), ..Self::default() }
    }

    pub fn needs_connection(&self) -> bool {
        !self.calls.is_empty() || self.watcher.is_some()
    }

    pub fn is_connected(&self) -> bool {
        self.outbox.is_some()
    }

    pub fn connected(&mut self, outbox: &Outbox) {
        self.outbox = Some(outbox.clone());
        self.greet();
        for waiting in self.calls.values() {
            outbox.push_line(&waiting.line);
        }
    }

    /// Our own questions are about to be asked again. Those of others reappear if their askers do the same.
    pub fn disconnected(&mut self) {
        self.outbox = None;
        let own: HashSet<&String> = self.calls.values().filter_map(|waiting| waiting.question_id.as_ref()).collect();
        let others: Vec<String> = self.shown.iter().filter(|id| !own.contains(id)).cloned().collect();
        for id in &others {
            self.settle(Outcome::error(id, "the gate restarted"));
        }
    }

    /// Only the first connection insists on a version, or two versions would replace each other's daemon for ever.
    fn greet(&mut self) {
        let Some(outbox) = &self.outbox else { return };
        let needs_version = self.needs_version.take();
        let watch = self.watcher.as_ref().map(|watcher| watcher.what.clone());
        let extensions = Extensions { watch, views: false, parts: false, needs_version };
        let capabilities = Capabilities { sayso: Some(extensions), ..Capabilities::default() };
        outbox.push(&rpc::request(GREETING_NUMBER, "initialize", Initialize::extended(&self.name, capabilities)));
    }

    pub fn next_number(&mut self) -> u64 {
        self.last_call += 1;
        self.last_call
    }

    /// The call goes out now, or with the next connection.
    pub fn send(&mut self, number: u64, waiting: Waiting) {
        if let Some(outbox) = &self.outbox {
            outbox.push_line(&waiting.line);
        }
        self.calls.insert(number, waiting);
    }

    pub fn finish(&mut self, number: u64, reply: Reply) {
        if let Some(waiting) = self.calls.remove(&number) {
            let _ = waiting.caller.send(reply);
        }
    }

    pub fn fail_all(&mut self, why: &str) {
        let calls = std::mem::take(&mut self.calls);
        for waiting in calls.into_values() {
            let _ = waiting.caller.send(Err(rpc::Error::new(rpc::Error::INTERNAL, why)));
        }
    }

    /// Does nothing to a call that has had its reply.
    pub fn withdraw(&mut self, number: u64) {
        let Some(waiting) = self.calls.remove(&number) else { return };
        let Some(id) = waiting.question_id else { return };
        if let Some(outbox) = &self.outbox {
            outbox.push(&rpc::notification("sayso/withdraw", Withdraw { id: id.clone() }));
        }
        self.settle(Outcome::new(&id, Ending::Cancelled, ApprovalMode::Cancelled, "its asker went away"));
    }

    pub fn replace_watcher(&mut self, watcher: Watcher) {
        self.watcher = Some(watcher);
        self.shown = HashSet::new();
        self.greet();
    }

    pub fn has_shown(&self, request_id: &str) -> bool {
        self.shown.contains(request_id)
    }

    pub fn show(&mut self, request: Request) {
        let is_new = self.shown.insert(request.id.clone());
        if is_new {
            self.tell(Update::Requested(request.into()));
        }
    }

    pub fn settle(&mut self, outcome: Outcome) {
        let was_shown = self.shown.remove(&outcome.request_id);
        if was_shown {
            self.tell(Update::Settled(outcome.into()));
        }
    }

    fn tell(&mut self, update: Update) {
        let Some(watcher) = &self.watcher else { return };
        let has_left = watcher.updates.send(update).is_err();
        if has_left {
            self.watcher = None;
        }
    }
}
