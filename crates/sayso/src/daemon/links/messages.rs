//! What links add to Wire.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// From a command to its own daemon, with [`Listing`]. It gives a report of each link.
pub const LIST: &str = "sayso/links";
/// From `link serve` to its own daemon, first of all: this connection gets only the gate's own requests.
pub const OPEN: &str = "sayso/link_open";
/// To the far gate, with [`Presence`]. As a request, it is also the link's ping.
pub const PRESENCE: &str = "sayso/link_presence";
/// To the far gate, with [`About`]: a notification of the request has gone out.
pub const TOLD: &str = "sayso/link_told";
/// To the far gate, with [`About`]: the person is away, so the request is refused.
pub const AWAY: &str = "sayso/link_away";
/// From `link serve`: its gate is a new one, which knows nothing of what was said.
pub const RESTARTED: &str = "sayso/link_restarted";

pub const INITIALIZE: &str = "initialize";
pub const ANSWER: &str = "sayso/answer";
pub const PREVIEW: &str = "sayso/preview";

#[derive(Serialize, Deserialize)]
pub struct Listing {
    /// This link is to connect afresh.
    pub restart: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Presence {
    pub has_open_inbox: bool,
    /// If nothing more comes for so long, the link is dead.
    pub timeout_ms: u64,
}

#[derive(Serialize, Deserialize)]
pub struct About {
    /// The request's id at its own gate.
    pub id: String,
    /// Who says so, and from where.
    pub by: String,
}

/// Tells this daemon from any other.
pub static THIS_DAEMON: LazyLock<String> = LazyLock::new(|| uuid::Uuid::new_v4().to_string());

/// The `params` of a link's `initialize`.
#[derive(Serialize, Deserialize)]
pub struct Hello<T> {
    /// The near side's [`THIS_DAEMON`].
    pub linked_from: String,
    #[serde(flatten)]
    pub initialize: T,
}

/// A daemon's reply to its own [`Hello`].
#[derive(Serialize, Deserialize)]
pub struct Echo {
    pub is_own_gate: bool,
}
