//! Checks the chain, from the records and their hashes alone.

use rusqlite::Row;
use serde::Serialize;

use super::chain::{Head, link};
use super::packing::unpack_json;
use super::prune::pruned_through;
use super::{Store, bytes_in};
use crate::gate::GateError;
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

/// A row of the log.
struct Link {
    seq: i64,
    /// Empty if it is damaged.
    json: Vec<u8>,
    hash: String,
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
        let mut follower = Follower { wanted_head: known_head, ..Follower::default() };
        let mut select = self.connection.prepare("SELECT seq, record, hash FROM log ORDER BY seq")?;
        for link in select.query_map([], Link::read)? {
            if let Err(fault) = follower.follow(link?) {
                return Ok(follower.verdict(Some(fault)));
            }
        }
        let fault = follower.fault_at_end();
        Ok(follower.verdict(fault))
    }
}

impl Link {
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        let json = unpack_json(bytes_in(row, 1)).unwrap_or_default();
        Ok(Self { seq: row.get(0)?, json, hash: hex::encode(bytes_in(row, 2)) })
    }

    fn check_follows(&self, previous_hash: &str) -> Result<(), String> {
        if hex::encode(link(previous_hash, &self.json)) == self.hash { Ok(()) } else { Err(self.was_edited()) }
    }

    fn was_edited(&self) -> String {
        format!("record {} was edited", self.seq)
    }
}

impl Follower<'_> {
    /// An error names the fault.
    fn follow(&mut self, link: Link) -> Result<(), String> {
        self.check_nothing_is_missing_before(link.seq)?;
        let record: Record = serde_json::from_slice(&link.json).map_err(|_| link.was_edited())?;
        if record.seq != link.seq {
            return Err(format!("record {} was moved to place {}", record.seq, link.seq));
        }
        let head = Head { seq: link.seq, hash: link.hash.clone() };
        if self.records == 0 && link.seq > 1 {
            self.pruned = link.seq - 1;
            self.unproven = Some(link);
        } else {
            link.check_follows(&self.last.hash)?;
        }
        if let Some(gone) = pruned_through(&record)
            && gone.seq == self.pruned
            && let Some(first) = self.unproven.take()
        {
            first.check_follows(&gone.hash)?;
            self.pass(&gone.hash);
        }
        self.pass(&head.hash);
        self.last = head;
        self.records += 1;
        Ok(())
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
