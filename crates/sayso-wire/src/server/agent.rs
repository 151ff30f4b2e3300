//! What the server needs of an agent.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Client;
use crate::events::Content;
use crate::handshake::SlashCommand;
use crate::rpc;

pub trait Agent: Send + Sync + 'static {
    /// Runs one turn. The server sends `TurnBegin` and `TurnEnd`, and cancels a turn by dropping this future.
    fn turn(self: Arc<Self>, input: Content, turn: Turn) -> BoxFuture<'static, Result<TurnEnding, rpc::Error>>;

    fn slash_commands(&self) -> &[SlashCommand] {
        &[]
    }

    /// Whether a client's external tool may not take this name.
    fn has_tool(&self, _name: &str) -> bool {
        false
    }

    /// Keeps a message for `replay`.
    fn record(&self, _message: RecordedMessage) {}

    /// A page of what was recorded, starting after the position `after`. Empty at the end.
    fn recorded(&self, _after: i64) -> Result<Vec<ReplayEntry>, rpc::Error> {
        Ok(Vec::new())
    }

    /// Called after each turn, however it ended.
    fn save(&self) -> Result<(), rpc::Error> {
        Ok(())
    }
}

/// An event or a request that the server sent.
#[derive(Debug, Clone, PartialEq)]
pub struct RecordedMessage {
    /// `None` for an event.
    pub request_id: Option<String>,
    /// The JSON of its `params`.
    pub params: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ReplayEntry {
    /// Above zero, and above that of each earlier message.
    pub position: i64,
    pub message: RecordedMessage,
}

/// The result of `prompt`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum TurnEnding {
    Finished,
    Cancelled,
    MaxStepsReached { steps: u32 },
}

/// What the person has added to a turn, and the agent has not yet taken.
pub(super) type Steers = Arc<Mutex<Vec<Content>>>;

/// One turn of an agent.
#[derive(Clone)]
pub struct Turn {
    pub id: String,
    pub client: Client,
    pub(super) steers: Steers,
}

impl Turn {
    pub(super) fn new(client: Client) -> Self {
        Self { id: uuid::Uuid::new_v4().to_string(), client, steers: Steers::default() }
    }

    /// What the person has added since the last call.
    pub fn take_steers(&self) -> Vec<Content> {
        std::mem::take(&mut self.steers.lock())
    }
}
