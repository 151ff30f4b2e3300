//! Carries messages both ways past a door, and keeps track of those that it holds back.

use std::cell::RefCell;
use std::collections::HashMap;

use futures_util::future::{AbortHandle, Abortable, LocalBoxFuture};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{Line, Lines, Outbox};
use serde_json::Value;
use tokio::sync::mpsc;

use super::one_reading::{JudgedKeys, on_one_line, vet};
use super::salvage::{Fault, is_response_without_id, messages_in, sound_message};
use super::unanswered::Unanswered;
use crate::output::warn;
use crate::process::{Input, stdin_hung_up};

/// A client that leaves this much unread is not read from, since what it sends may need answers too.
const MAX_UNREAD_BYTES: usize = 16 << 20;

pub(super) type Work = LocalBoxFuture<'static, ()>;

/// Looks at each message on its way. It returns `true` to have it forwarded as it is.
pub trait Door {
    /// `None` for a method whose parameters the gate does not judge.
    fn judged_keys(method: &str) -> Option<JudgedKeys>;

    fn on_client(&'static self, message: &Incoming<'_>, line: &[u8]) -> bool;
    fn on_server(&'static self, message: &Incoming<'_>, line: &[u8]) -> bool;

    /// What the client gets in place of a message of the server's that is forwarded. Later ones wait for it.
    async fn rewrite(&self, _message: &Incoming<'_>, _line: &[u8]) -> Option<Vec<u8>> {
        None
    }
}

/// What a door can do besides forwarding.
pub struct Relay {
    pub client: Outbox,
    pub server: Outbox,
    /// Work that waits for the gate, by the [`key`] of the request's id.
    held: RefCell<HashMap<String, AbortHandle>>,
    starting: mpsc::UnboundedSender<Work>,
    unanswered: RefCell<Unanswered>,
}

/// Why the proxy stops.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    /// The client or the server has gone.
    Closed,
    /// The server sent more than a line can hold, after which its responses cannot be matched up.
    Oversized,
    /// This process got the signal with that number.
    Signal(u8),
}

/// The JSON text of an id, which keeps `1` and `"1"` apart.
pub fn key(id: Option<&Value>) -> String {
    id.map(Value::to_string).unwrap_or_default()
}

impl Relay {
    /// Held work goes to `starting`, for [`run_held`].
    pub(super) fn new(starting: mpsc::UnboundedSender<Work>) -> Self {
        Self {
            client: Outbox::default(),
            server: Outbox::default(),
            held: RefCell::default(),
            starting,
            unanswered: RefCell::default(),
        }
    }

    /// Runs `work` without holding up any other message.
    pub fn hold(&'static self, id: Option<&Value>, work: impl Future<Output = ()> + 'static) {
        let key = key(id);
        let (handle, registration) = AbortHandle::new_pair();
        self.held.borrow_mut().insert(key.clone(), handle);
        let work = async move {
            let ended = Abortable::new(work, registration).await;
            if ended.is_ok() {
                self.held.borrow_mut().remove(&key);
            }
        };
        let _ = self.starting.send(work.boxed_local());
    }

    /// Returns whether that request was being held.
    pub fn withdraw(&self, id: Option<&Value>) -> bool {
        let Some(work) = self.held.borrow_mut().remove(&key(id)) else { return false };
        work.abort();
        true
    }

    pub(super) fn is_holding(&self) -> bool {
        !self.held.borrow().is_empty()
    }

    pub fn answer_client(&self, id: Option<&Value>, outcome: Result<Value, rpc::Error>) {
        self.unanswered.borrow_mut().note_response(id);
        if let Some(id) = id {
            self.client.push(&rpc::response(id, outcome));
        }
    }

    /// The client has cancelled that request.
    pub fn owe_no_response(&self, id: Option<&Value>) {
        self.unanswered.borrow_mut().note_cancellation(id);
    }

    pub(super) fn fail_unanswered(&self, message: &str) {
        for id in self.unanswered.take().into_ids() {
            self.client.push(&rpc::failure(id, rpc::Error::new(rpc::Error::INTERNAL, message)));
        }
    }

    pub(super) async fn read_client(&self, input: Input, door: &'static impl Door) {
        let mut lines = Lines::new(input);
        while let Some(line) = lines.next().await {
            if let Err(error) = self.take_from_client(line, door) {
                self.client.push(&rpc::failure((), error));
            }
            // A server that reads nothing must not hide that the client has gone. What is left fits in a pipe.
            tokio::select! {
                biased;
                () = self.room() => {}
                () = stdin_hung_up() => {}
            }
        }
    }

    async fn room(&self) {
        tokio::join!(self.server.room(), self.client.below(MAX_UNREAD_BYTES));
    }

    fn take_from_client<D: Door>(&self, line: Line, door: &'static D) -> Result<(), rpc::Error> {
        let Line::Whole(line) = line else { return Err(rpc::Error::too_long()) };
        let line = &on_one_line(line);
        let mut message = Incoming::parse(line)?;
        let exact_params = match vet(&message, line, message.method.as_deref().and_then(D::judged_keys)) {
            Ok(params) => params,
            Err(error) => {
                let waiting = if is_response(&message) { &self.server } else { &self.client };
                refuse(&message, error, waiting);
                return Ok(());
            }
        };
        message.params = exact_params.as_deref().or(message.params);
        if message.method.is_some()
            && let Some(id) = &message.id
        {
            self.unanswered.borrow_mut().add(id);
        }
        if door.on_client(&message, line) {
            self.server.push_line(line);
        }
        Ok(())
    }

    pub(super) async fn read_server(&self, input: Input, door: &'static impl Door) -> Stop {
        let mut lines = Lines::new(input);
        while let Some(line) = lines.next().await {
            let Line::Whole(line) = line else { return Stop::Oversized };
            let line = on_one_line(line);
            if let Some(message) = sound_message(&line) {
                self.take_from_server(message, &line, door).await;
            } else {
                self.salvage(line, door).await;
            }
            self.fail_lost(door).await;
            self.client.room().await;
        }
        Stop::Closed
    }

    async fn salvage(&self, line: Vec<u8>, door: &'static impl Door) {
        if is_response_without_id(&line) {
            self.unanswered.borrow_mut().note_lost_response(|key| self.held.borrow().contains_key(key));
        }
        self.take_all_from_server(messages_in(line), door).await;
    }

    /// The door hears these failures too, as it would the server's own.
    async fn fail_lost(&self, door: &'static impl Door) {
        let ids = self.unanswered.borrow_mut().take_lost();
        let failures = ids.iter().filter_map(|id| Fault::NotJson.failure_for(id)).collect();
        self.take_all_from_server(failures, door).await;
    }

    async fn take_all_from_server(&self, lines: Vec<Vec<u8>>, door: &'static impl Door) {
        for line in lines {
            if let Some(message) = sound_message(&line) {
                self.take_from_server(message, &line, door).await;
            }
        }
    }

    async fn take_from_server<D: Door>(&self, message: Incoming<'_>, line: &[u8], door: &'static D) {
        let exact_params = match vet(&message, line, message.method.as_deref().and_then(D::judged_keys)) {
            Ok(params) => params,
            Err(error) if is_response(&message) => {
                self.unanswered.borrow_mut().note_response(message.id.as_ref());
                return refuse(&message, error, &self.client);
            }
            Err(error) => return refuse(&message, error, &self.server),
        };
        let mut message = message;
        message.params = exact_params.as_deref().or(message.params);
        if door.on_server(&message, line) {
            let rewritten = door.rewrite(&message, line).await;
            self.client.push_line(rewritten.as_deref().unwrap_or(line));
        }
        if message.method.is_none() {
            self.unanswered.borrow_mut().note_response(message.id.as_ref());
        }
    }
}

fn is_response(message: &Incoming<'_>) -> bool {
    message.method.is_none() && (message.result.is_some() || message.error.is_some())
}

/// Tells the side that is `waiting` for a response. Nobody waits after a notification, so the person is told.
fn refuse(message: &Incoming<'_>, error: rpc::Error, waiting: &Outbox) {
    match &message.id {
        Some(id) => waiting.push(&rpc::failure(id, error)),
        None => warn(error),
    }
}

/// Runs all held work side by side. It never ends, and dropping it drops the work.
pub(super) async fn run_held(started: &mut mpsc::UnboundedReceiver<Work>) {
    let mut running = FuturesUnordered::new();
    loop {
        tokio::select! {
            biased;
            Some(work) = started.recv() => running.push(work),
            Some(()) = running.next() => {}
        }
    }
}
