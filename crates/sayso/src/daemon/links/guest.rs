//! The daemon's side of `sayso link serve`: a person on another machine who answers this gate's requests.

use std::sync::Arc;

use futures_util::stream::BoxStream;
use parking_lot::Mutex;
use sayso_gate::{ApprovalRuntime, Gate, Update, Watch};
use sayso_wire::rpc::Incoming;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::messages::{AWAY, About, Echo, Hello, INITIALIZE, OPEN, PRESENCE, Presence, THIS_DAEMON, TOLD};
use crate::daemon::far::{Board, Gathered};

/// Each connection has one, since only its first message tells whether it is a link's.
pub struct Guest {
    /// What the connection is served.
    pub gate: Arc<Gathered>,
    runtime: ApprovalRuntime,
    /// Never read. It stands for the inboxes that are open on the other machine.
    inbox: Mutex<Option<BoxStream<'static, Update>>>,
}

impl Guest {
    pub fn new(runtime: ApprovalRuntime, board: Board) -> Self {
        Self { gate: Arc::new(Gathered::new(runtime.clone(), board)), runtime, inbox: Mutex::default() }
    }

    /// `None` for a message that is not one of a link's.
    pub fn own_method(&self, message: &Incoming<'_>) -> Option<Value> {
        match message.method.as_deref()? {
            INITIALIZE => {
                let hello: Hello<IgnoredAny> = message.params().ok()?;
                return (hello.linked_from == *THIS_DAEMON).then(|| json!(Echo { is_own_gate: true }));
            }
            OPEN => self.gate.hide_board(),
            PRESENCE => self.note(&message.params().ok()?),
            TOLD => self.runtime.person_was_told(&message.params::<About>().ok()?.id),
            AWAY => {
                let About { id, by } = message.params().ok()?;
                self.runtime.refuse_for_absence(&id, by);
            }
            _ => return None,
        }
        Some(json!({}))
    }

    fn note(&self, presence: &Presence) {
        let mut inbox = self.inbox.lock();
        if !presence.has_open_inbox {
            *inbox = None;
        } else if inbox.is_none() {
            *inbox = Some(self.runtime.watch(Watch::Everything));
        }
    }
}
