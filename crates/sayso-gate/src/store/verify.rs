//! Checks the chain, from the records and their hashes alone.

use jiff::Timestamp;
use rusqlite::Row;
use serde::Serialize;

use super::chain::{Head, link};
use super::packing::unpack_json;
use super::pages::Pages;
use super::prune::pruned_through;
use super::{Store, bytes_in};
use crate::gate::GateError;
use crate::parallel::map_in_parallel;
use crate::record::Record;

/// What `verify` found.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Verification {
    pub records: u64,
    /// The last record's hash, which vouches for all before it.
    pub head: String,
    /// Records up to this number were pruned.
    pub pruned: i64,
    /// The first fault, naming its record.
    pub fault: Option<String>,
}

/// A row of the log, as it is stored.
struct Stored {
    seq: i64,
    record: Vec<u8>,
    hash: Vec<u8>,
}

/// A row whose record can be read, and is in its place.
struct Link {
    seq: i64,
    time: Timestamp,
    json: String,
    hash: Vec<u8>,
    hash_in_hex: String,
    /// The last record that went, if this is the record of a pruning.
    gone: Option<Head>,
}

/// Follows the chain, one link at a time.
#[derive(Default)]
struct Follower<'head> {
    last: Head,
    records: u64,
    pruned: i64,
    /// The first record of a pruned log follows one that is gone. The record of the pruning vouches for it.
    unproven: Option<Link>,
    /// A head that the log must hold, until it is found.
    wanted_head: Option<&'head str>,
}

impl Store {
    /// Checks every record in constant memory. With `known_head`, also that the log still holds that record.
    pub fn verify(&self, known_head: Option<&str>) -> Result<Verification, GateError> {
        self.verify_noting(known_head, |_, _| {})
    }

    /// The same, and tells `note` the number and the time of each record.
    pub(super) fn verify_noting(
        &self,
        known_head: Option<&str>,
        mut note: impl FnMut(i64, Timestamp),
    ) -> Result<Verification, GateError> {
        let mut follower = Follower { wanted_head: known_head, ..Follower::default() };
        let mut select = self.connection.prepare("SELECT seq, record, hash FROM log ORDER BY seq")?;
        let mut rows = select.query([])?;
        let mut pages = Pages::new();
        loop {
            let page = pages.take(&mut rows, Stored::read)?;
            let links = map_in_parallel(&page.rows, Stored::open);
            for (stored, link) in page.rows.iter().zip(links) {
                match follower.follow(stored.seq, link) {
                    Ok(time) => note(stored.seq, time),
                    Err(fault) => return Ok(follower.verdict(Some(fault))),
                }
            }
            if page.is_last {
                let fault = follower.fault_at_end();
                return Ok(follower.verdict(fault));
            }
        }
    }
}

impl Stored {
    fn read(row: &Row<'_>) -> Result<Self, GateError> {
        Ok(Self { seq: row.get(0)?, record: bytes_in(row, 1).to_owned(), hash: bytes_in(row, 2).to_owned() })
    }

    /// An error names the fault.
    fn open(&self) -> Result<Link, String> {
        let seq = self.seq;
        let json = unpack_json(&self.record).ok_or_else(|| was_edited(seq))?;
        let record: Record = serde_json::from_str(&json).map_err(|_| was_edited(seq))?;
        if record.seq != seq {
            return Err(format!("record {} was moved to place {seq}", record.seq));
        }
        let hash = self.hash.clone();
        Ok(Link { seq, time: record.time, json, hash_in_hex: hex::encode(&hash), hash, gone: pruned_through(&record) })
    }
}

impl Link {
    fn check_follows(&self, previous_hash: &str) -> Result<(), String> {
        let is_sound = link(previous_hash, self.json.as_bytes()) == *self.hash;
        if is_sound { Ok(()) } else { Err(was_edited(self.seq)) }
    }
}

fn was_edited(seq: i64) -> String {
    format!("record {seq} was edited")
}

impl Follower<'_> {
    /// Returns the record's time. An error names the fault.
    fn follow(&mut self, seq: i64, link: Result<Link, String>) -> Result<Timestamp, String> {
        self.check_nothing_is_missing_before(seq)?;
        let mut link = link?;
        let time = link.time;
        let gone = link.gone.take();
        let head = Head { seq, hash: link.hash_in_hex.clone() };
        if self.records == 0 && seq > 1 {
            self.pruned = seq - 1;
            self.unproven = Some(link);
        } else {
            link.check_follows(&self.last.hash)?;
        }
        if let Some(gone) = gone
            && gone.seq == self.pruned
            && let Some(first) = self.unproven.take()
        {
            first.check_follows(&gone.hash)?;
            self.pass(&gone.hash);
        }
        self.pass(&head.hash);
        self.last = head;
        self.records += 1;
        Ok(time)
    }

    fn check_nothing_is_missing_before(&self, seq: i64) -> Result<(), String> {
        let next = self.last.seq + 1;
        if self.records == 0 || seq == next {
            Ok(())
        } else if seq == next + 1 {
            Err(format!("record {next} was removed"))
        } else {
            Err(format!("records {next} to {} were removed", seq - 1))
        }
    }

    fn pass(&mut self, hash: &str) {
        if self.wanted_head == Some(hash) {
            self.wanted_head = None;
        }
    }

    fn fault_at_end(&self) -> Option<String> {
        if self.unproven.is_some() {
            return Some(format!("records up to {} were removed, and no pruning says so", self.pruned));
        }
        let cut_short = "the given head is not in the log: records were removed from its end, rewritten or pruned";
        self.wanted_head.map(|_| cut_short.to_owned())
    }

    fn verdict(self, fault: Option<String>) -> Verification {
        Verification { records: self.records, head: self.last.hash, pruned: self.pruned, fault }
    }
}
