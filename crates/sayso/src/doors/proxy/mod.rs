//! Stands between a client on standard input and output and a server that speaks JSON-RPC.
//!
//! A message that is not gated is forwarded byte for byte. One that cannot be read is not forwarded at all, since the
//! other side might read a call in it.

pub mod child;

use std::cell::RefCell;
use std::collections::HashMap;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::{AbortHandle, Abortable, LocalBoxFuture};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use sayso_common::one_line;
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{Line, Lines, Outbox};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::output::warn;
use crate::process::{Input, Output, stdio, termination};

/// After the client's input ends, calls that the policy decides by itself get this long to go through.
const LAST_CALLS: Duration = Duration::from_millis(200);
const GOODBYE: Duration = Duration::from_secs(2);

/// The far side.
pub struct Server {
    pub input: Input,
    pub output: Output,
    pub child: Option<child::Child>,
}

/// Looks at each message on its way. It returns `true` to have it forwarded as it is.
pub trait Door {
    fn on_client(&'static self, message: &Incoming<'_>, line: &[u8]) -> bool;
    fn on_server(&'static self, message: &Incoming<'_>, line: &[u8]) -> bool;
}

/// What a door can do besides forwarding.
pub struct Relay {
    pub client: Outbox,
    pub server: Outbox,
    /// Work that waits for the gate, by the JSON text of the request's id.
    held: RefCell<HashMap<String, AbortHandle>>,
    starting: mpsc::UnboundedSender<LocalBoxFuture<'static, ()>>,
    /// The client's requests that have no response yet.
    pub unanswered: RefCell<HashMap<String, Value>>,
}

pub fn key(id: Option<&Value>) -> String {
    id.map(Value::to_string).unwrap_or_default()
}

impl Relay {
    /// Runs `work` without holding up any other message.
    pub fn hold(&'static self, id: Option<&Value>, work: impl Future<Output = ()> + 'static) {
        let ((handle, registration), key) = (AbortHandle::new_pair(), key(id));
        self.held.borrow_mut().insert(key.clone(), handle);
        let work =
            Abortable::new(work, registration).map(move |done| _ = done.map(|()| self.held.borrow_mut().remove(&key)));
        let _ = self.starting.send(work.boxed_local());
    }

    /// Returns whether that request was being held.
    pub fn withdraw(&self, id: Option<&Value>) -> bool {
        self.held.borrow_mut().remove(&key(id)).inspect(AbortHandle::abort).is_some()
    }

    pub fn answer_client(&self, id: Option<&Value>, outcome: Result<Value, rpc::Error>) {
        self.unanswered.borrow_mut().remove(&key(id));
        id.inspect(|id| self.client.push(&rpc::response(id, outcome)));
    }

    async fn read_client(&self, input: Input, door: &'static impl Door) {
        let mut lines = Lines::new(input);
        while let Some(line) = lines.next().await {
            match parsed(&line) {
                Ok((message, bytes)) => {
                    if let (Some(id), Some(_)) = (&message.id, &message.method) {
                        self.unanswered.borrow_mut().insert(key(Some(id)), id.clone());
                    }
                    door.on_client(&message, bytes).then(|| self.server.push_line(bytes));
                }
                Err(error) => self.client.push(&rpc::failure((), error)),
            }
            tokio::join!(self.server.room(), self.client.below(16 << 20));
        }
    }

    /// Returns whether the server sent more than a line can hold, after which its responses cannot be matched up.
    async fn read_server(&self, input: Input, door: &'static impl Door) -> bool {
        let mut lines = Lines::new(input);
        while let Some(line) = lines.next().await {
            match (parsed(&line), &line) {
                (Ok((message, bytes)), _) => {
                    if message.method.is_none() {
                        self.unanswered.borrow_mut().remove(&key(message.id.as_ref()));
                    }
                    door.on_server(&message, bytes).then(|| self.client.push_line(bytes));
                }
                (Err(_), Line::Whole(noise)) => {
                    let start = String::from_utf8_lossy(&noise[..noise.len().min(1000)]);
                    warn(format_args!(
                        "the server printed a line that is not JSON-RPC, which was dropped: {}",
                        one_line(&start, 200)
                    ));
                }
                (Err(_), Line::TooLong) => return true,
            }
            self.client.room().await;
        }
        false
    }
}

fn parsed(line: &Line) -> Result<(Incoming<'_>, &[u8]), rpc::Error> {
    let Line::Whole(bytes) = line else { return Err(rpc::Error::too_long()) };
    Ok((Incoming::parse(bytes)?, bytes))
}

/// The relay and the door last as long as the process, so they are leaked and need no counting.
pub async fn run<D: Door + 'static>(server: Server, door: impl FnOnce(&'static Relay) -> D) -> Result<ExitCode> {
    let Server { input: from_server, output: to_server, mut child } = server;
    let ((from_client, to_client, _flags), (starting, mut started)) = (stdio()?, mpsc::unbounded_channel());
    let relay = Relay {
        client: Outbox::default(),
        server: Outbox::default(),
        held: RefCell::default(),
        starting,
        unanswered: RefCell::default(),
    };
    let relay: &'static Relay = Box::leak(relay.into());
    let door: &'static D = Box::leak(door(relay).into());
    let held_work = async {
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                Some(work) = started.recv() => running.push(work),
                Some(()) = running.next() => {}
            }
        }
    };
    let client_side = async {
        let reading = async {
            relay.read_client(from_client, door).await;
            tokio::time::sleep(if relay.held.borrow().is_empty() { Duration::ZERO } else { LAST_CALLS }).await;
        };
        // Ending this drops the held work, which withdraws it.
        tokio::select! { biased; () = reading => {}, () = held_work => {} }
        relay.server.close();
        tokio::time::sleep(GOODBYE).await;
    };
    let mut writing = std::pin::pin!(relay.client.write_to(to_client).fuse());
    let exited = async {
        child::exited(child.as_mut()).await;
        // Something that it started may keep its output open.
        tokio::time::sleep(LAST_CALLS).await;
    };
    let (mut signal, mut is_oversized) = (None, false);
    tokio::select! {
        biased;
        () = client_side => {}
        too_long = relay.read_server(from_server, door) => is_oversized = too_long,
        () = relay.server.write_to(to_server).then(|()| std::future::pending()) => {}
        () = &mut writing => {}
        () = exited => {}
        caught = termination(true) => signal = Some(128 + caught),
    }
    let status = match child {
        Some(child) => child.end().await,
        None => 0,
    };
    let why = if is_oversized {
        "sent a message over the limit of 64 MiB, and was stopped".to_owned()
    } else {
        format!("ended with status {status}")
    };
    if is_oversized || status != 0 && signal.is_none() {
        warn(format_args!("the server {why}"));
    }
    for id in relay.unanswered.take().values() {
        relay
            .client
            .push(&rpc::failure(id, rpc::Error::new(rpc::Error::INTERNAL, format!("The server behind Sayso {why}"))));
    }
    relay.client.close();
    if !futures_util::future::FusedFuture::is_terminated(&*writing) {
        let _ = tokio::time::timeout(GOODBYE, writing).await;
    }
    Ok(ExitCode::from(signal.unwrap_or(if is_oversized { 1 } else { status })))
}
