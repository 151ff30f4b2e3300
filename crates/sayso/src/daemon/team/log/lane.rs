//! How far the export has come. It is kept among the store's cursors, so a new store starts a new lane.

use anyhow::Result;
use sayso_gate::{ApprovalRuntime, Store};

/// The last record that the broker is known to have.
pub const TEAM_CURSOR: &str = "team";
const NUMBER: &str = "team.lane";
const LAST_MESSAGE: &str = "team.message";
const SENT: &str = "team.sent";

#[derive(Clone, Copy)]
pub(super) struct Lane {
    /// Random, so that gates which share a key do not share a lane.
    pub number: i64,
    /// The stream's number for the last batch in the lane, or 0.
    pub last_message: i64,
    /// The last record in that batch.
    pub exported: i64,
    /// The last record that may have been sent.
    pub sent: i64,
}

impl Lane {
    pub fn read(store: &Store) -> Result<Self> {
        let lane = Self {
            number: store.cursor(NUMBER)?,
            last_message: store.cursor(LAST_MESSAGE)?,
            exported: store.cursor(TEAM_CURSOR)?,
            sent: store.cursor(SENT)?,
        };
        if lane.number == 0 { lane.anew() } else { Ok(lane) }
    }

    /// An empty lane, which goes on after the same record.
    pub fn anew(self) -> Result<Self> {
        let number = getrandom::u64()?.cast_signed();
        Ok(Self { number, last_message: 0, exported: self.exported, sent: self.exported })
    }

    /// Whether a batch was sent that the broker may have, or not.
    pub fn is_in_doubt(self) -> bool {
        self.sent > self.exported
    }

    pub fn save(self, runtime: &ApprovalRuntime) -> Result<()> {
        Ok(runtime.set_cursors(&[
            (NUMBER, self.number),
            (LAST_MESSAGE, self.last_message),
            (TEAM_CURSOR, self.exported),
            (SENT, self.sent),
        ])?)
    }
}
