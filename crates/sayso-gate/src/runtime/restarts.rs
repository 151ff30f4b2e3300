//! Keeps pending requests in the store, for a gate that may be killed while its askers live on.

use std::time::Duration;

use futures_util::StreamExt;

use super::{ApprovalRuntime, State};
use crate::gate::{Gate, GateError, Watch};
use crate::outcome::{Ending, Outcome};
use crate::record::{ApprovalMode, Record};
use crate::request::Wait;

/// A request that is answered within this time costs no second write.
const NOTING_DELAY: Duration = Duration::from_millis(10);
const ROLL_CALL_EVERY: Duration = Duration::from_millis(10);

impl ApprovalRuntime {
    /// Notes each request that waits. Those that an earlier gate left, and that nobody asks again within `grace`, end
    /// as cancelled. Never returns.
    pub async fn outlive_crashes(&self, grace: Duration) {
        self.state.lock().notes_pending = true;
        let mut arrivals = self.watch(Watch::Quietly);
        let noting = async {
            while arrivals.next().await.is_some() {
                if !self.state.lock().unnoted.is_empty() {
                    tokio::time::sleep(NOTING_DELAY).await;
                    self.state.lock().note_pending();
                }
            }
        };
        let reaping = async {
            tokio::time::sleep(grace).await;
            self.cancel_abandoned();
        };
        tokio::join!(noting, reaping);
    }

    /// Notes what waits without the usual delay. A request that is not noted comes back from a crash as a new one.
    pub fn note_at_once(&self) {
        self.state.lock().note_pending();
    }

    /// Resolves once each request that an earlier gate left has been asked again. Some may never be.
    pub async fn askers_are_back(&self) {
        let mut absent = self.state.lock().store.noted().unwrap_or_default();
        loop {
            absent.retain(|record| !self.state.lock().pending.contains_key(record.request_id.as_str()));
            if absent.is_empty() {
                return;
            }
            tokio::time::sleep(ROLL_CALL_EVERY).await;
        }
    }

    /// Ends the requests that an earlier gate left and that nobody has asked again.
    pub fn cancel_abandoned(&self) {
        let mut state = self.state.lock();
        state.commit();
        for record in state.store.noted().unwrap_or_default() {
            if !state.pending.contains_key(record.request_id.as_str()) {
                let reason = "its asker did not come back after the gate restarted";
                let outcome = Outcome::new(&record.request_id, Ending::Cancelled, ApprovalMode::Cancelled, reason);
                state.settle(record.into(), outcome, Wait::Hold);
            }
        }
        state.commit();
    }

    /// Stores all that is still only in memory, and leaves the store whole in its one file. Call it before the process ends.
    pub fn save(&self) {
        let mut state = self.state.lock();
        state.commit();
        state.note_pending();
        if !state.store.checkpoint().unwrap_or(false) {
            tracing::warn!("the latest records are still in the store's write-ahead log");
        }
    }

    pub fn cursor(&self, name: &str) -> Result<i64, GateError> {
        self.state.lock().store.cursor(name)
    }

    /// Moves several of the store's cursors together. A write through another connection would make the next decision
    /// wait for its lock, and read the grants anew.
    pub fn set_cursors(&self, cursors: &[(&str, i64)]) -> Result<(), GateError> {
        let state = self.state.lock();
        state.store.write(|_| cursors.iter().try_for_each(|(name, seq)| state.store.set_cursor(name, *seq)))
    }
}

impl State {
    /// A failure loses only the trace of a request whose asker dies together with the gate.
    fn note_pending(&mut self) {
        let ids = std::mem::take(&mut self.unnoted);
        let waiting = ids.iter().filter_map(|id| self.pending.get(id));
        let records: Vec<Record> = waiting.map(|pending| Record::asked(&pending.request).record).collect();
        if !records.is_empty() {
            let _ = self.store.write(|writer| records.iter().try_for_each(|record| writer.note_pending(record)));
        }
    }
}
