//! The far requests that are waiting, and the way back to each one's gate.

use std::sync::Arc;

use sayso_gate::{Answer, Answered, GateFuture, Outcome, Preview, Request};

/// Takes the answers to the requests that it has put on the board, under the ids that they have there.
pub trait FarGate: Send + Sync + 'static {
    fn answer(&self, answer: Answer) -> GateFuture<'_, Answered>;

    fn preview(&self, answer: Answer) -> GateFuture<'_, Preview>;
}

/// Clones share it.
#[derive(Clone, Default)]
pub struct Board {}

impl Board {
    /// Its id starts with `far:` and ends with the id that its own gate gave it, and its `machine` is set.
    pub fn show(&self, _request: Arc<Request>, _gate: Arc<dyn FarGate>) {}

    /// Does nothing if the request is not shown.
    pub fn take_down(&self, _outcome: Outcome) {}
}
