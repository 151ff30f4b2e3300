//! Erases the oldest records, and gives their space back.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::chain::Head;
use super::file::SHRINKINGS;
use super::{Store, bytes_in, database};
use crate::gate::GateError;
use crate::record::{Record, RecordKind};

/// On a full disk, the first step must fit into the reserve.
const FIRST_STEP: i64 = 500;
/// No decision waits long for a step of this many records.
const LONGEST_STEP: i64 = 16_000;
/// How many pages of the full-text index are merged in one step.
const PAGES_A_STEP: i64 = 1000;
/// A writer that waits for the store tries again at least this often.
const TURN_FOR_OTHERS: Duration = Duration::from_millis(100);
/// Others get their turn after the step that makes the pruning's own this long.
const OWN_TURN: Duration = Duration::from_millis(300);

/// Which records may go.
pub struct Pruning {
    pub before: Timestamp,
    /// Later records stay whatever their time, such as those that are not exported yet.
    pub at_most_through: Option<i64>,
}

/// Finds the records that go, as it is told of each in turn.
struct Going<'pruning> {
    pruning: &'pruning Pruning,
    now: Timestamp,
    first: Option<i64>,
    last: Option<i64>,
    /// A record must stay, and so must all after it.
    is_closed: bool,
}

impl<'pruning> Going<'pruning> {
    fn new(pruning: &'pruning Pruning) -> Self {
        Self { pruning, now: Timestamp::now(), first: None, last: None, is_closed: false }
    }

    fn note(&mut self, seq: i64, time: Timestamp) {
        self.first.get_or_insert(seq);
        if self.is_closed || self.pruning.at_most_through.is_some_and(|through| seq > through) {
            return;
        }
        if time < self.pruning.before {
            self.last = Some(seq);
        } else {
            // A date in the future comes from a wrong clock, so that record goes if a later one does.
            self.is_closed = time <= self.now;
        }
    }

    fn records(&self) -> Option<RangeInclusive<i64>> {
        Some(self.first?..=self.last?)
    }
}

/// The time since other writers last had the store.
struct Turn {
    began: Instant,
}

impl Turn {
    fn begin() -> Self {
        Self { began: Instant::now() }
    }

    fn pass_if_over(&mut self) {
        if self.began.elapsed() >= OWN_TURN {
            std::thread::sleep(TURN_FOR_OTHERS);
            *self = Self::begin();
        }
    }
}

/// The last record that went, if this is the record of a pruning.
pub(super) fn pruned_through(record: &Record) -> Option<Head> {
    if record.kind != RecordKind::Prune {
        return None;
    }
    Some(Head { seq: record.tool_call_id.parse().ok()?, hash: record.reason.clone() })
}

fn record_of_pruning(gone: Head, by: &str) -> Record {
    let record = Record::change(RecordKind::Prune, format!("Prune records up to {}", gone.seq), by);
    Record { tool_call_id: gone.seq.to_string(), reason: gone.hash, ..record }
}

impl Store {
    /// Erases the oldest records, up to the first that must stay. Returns how many.
    pub fn prune(&self, pruning: &Pruning, by: &str) -> Result<usize, GateError> {
        let mut going = Going::new(pruning);
        // Pruning must not be a way to make a damaged log look whole.
        if let Some(fault) = self.verify_noting(None, |seq, time| going.note(seq, time))?.fault {
            return Err(GateError::Invalid(format!(
                "nothing was pruned, because {fault}. Keep a copy of the store as evidence"
            )));
        }
        let mut erased = 0;
        let mut turn = Turn::begin();
        if let Some(going) = going.records() {
            self.put_off_merging()?;
            let mut through = going.start() - 1;
            let mut step = FIRST_STEP;
            while through < *going.end() {
                through = (through + step).min(*going.end());
                erased += self.erase_through(through, by)?;
                self.give_space_back(&mut turn)?;
                step = (step * 2).min(LONGEST_STEP);
            }
        }
        // Also finishes what an interrupted pruning left.
        self.erase_requests(&mut turn)?;
        self.erase_terms(&mut turn)?;
        let unerased = |why: &dyn Display| {
            GateError::Unavailable(format!("{erased} records were deleted, but traces may be left: {why}. Prune again"))
        };
        // The next step is the longest, so nobody is to be waiting already.
        std::thread::sleep(TURN_FOR_OTHERS);
        self.announce_shrinking()?;
        // Overwriting misses the copies that SQLite leaves when it moves a row.
        database::rewrite(&self.connection).map_err(|error| unerased(&error))?;
        if !self.checkpoint()? {
            return Err(unerased(&"another program is reading the store"));
        }
        Ok(erased)
    }

    /// By itself the full-text index would write itself anew after every few steps, and keep decisions waiting for
    /// seconds each time. `erase_terms` does that once, in steps.
    fn put_off_merging(&self) -> Result<(), GateError> {
        self.connection.execute("INSERT INTO terms (terms, rank) VALUES ('deletemerge', 0)", [])?;
        Ok(())
    }

    fn erase_through(&self, seq: i64, by: &str) -> Result<usize, GateError> {
        self.write(|writer| {
            let connection = writer.connection;
            let select = "SELECT hash FROM log WHERE seq = ?";
            let hash = connection.query_one(select, [seq], |row| Ok(hex::encode(bytes_in(row, 0))))?;
            writer.append(&mut record_of_pruning(Head { seq, hash }, by))?;
            connection.execute("DELETE FROM terms WHERE rowid <= ?", [seq])?;
            connection.execute("DELETE FROM decisions WHERE seq <= ?", [seq])?;
            connection.execute("DELETE FROM batches WHERE last <= ?", [seq])?;
            Ok(connection.execute("DELETE FROM log WHERE seq <= ?", [seq])?)
        })
    }

    fn erase_requests(&self, turn: &mut Turn) -> Result<(), GateError> {
        let sql = "DELETE FROM requests
                   WHERE id IN (SELECT id FROM requests WHERE seq < (SELECT min(seq) FROM log) LIMIT ?)";
        while self.connection.execute(sql, [LONGEST_STEP])? > 0 {
            self.give_space_back(turn)?;
        }
        Ok(())
    }

    /// The full-text index only marks a row as deleted, until its parts are merged.
    fn erase_terms(&self, turn: &mut Turn) -> Result<(), GateError> {
        loop {
            let before = self.connection.total_changes();
            self.connection.execute("INSERT INTO terms (terms, rank) VALUES ('merge', ?)", [-PAGES_A_STEP])?;
            // The command itself counts as one change.
            let is_merged = self.connection.total_changes() - before < 2;
            self.give_space_back(turn)?;
            if is_merged {
                return Ok(());
            }
        }
    }

    /// So that a gate does not take the shorter file for one that was cut.
    fn announce_shrinking(&self) -> Result<(), GateError> {
        self.set_cursor(SHRINKINGS, self.cursor(SHRINKINGS)? + 1)
    }

    fn give_space_back(&self, turn: &mut Turn) -> Result<(), GateError> {
        self.checkpoint()?;
        self.announce_shrinking()?;
        // It frees one page for each row that is asked for.
        self.connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
        self.checkpoint()?;
        turn.pass_if_over();
        Ok(())
    }
}
