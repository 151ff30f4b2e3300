//! The hash chain that makes a change to the log show.

use rusqlite::{OptionalExtension, params};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::summary::{BLOCK, Summary};
use super::{Store, Writer};
use crate::gate::GateError;
use crate::record::{Record, RecordKind};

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

fn link(previous: &str, record: &[u8]) -> String {
    hex::encode(Sha256::new().chain_update(previous).chain_update(record).finalize())
}

impl Writer<'_> {
    /// Gives the record its number, and adds it to the chain.
    pub fn append(&mut self, record: &mut Record) -> Result<(), GateError> {
        let (last, previous) = match self.head.take() {
            Some(head) => head,
            None => {
                let mut head = self.connection.prepare_cached("SELECT seq, hash FROM log ORDER BY seq DESC LIMIT 1")?;
                head.query_one([], |row| Ok((row.get(0)?, row.get(1)?))).optional()?.unwrap_or_default()
            }
        };
        record.seq = last + 1;
        let text = serde_json::to_string(record)?;
        let (hash, id) = (link(&previous, text.as_bytes()), Some(&record.request_id).filter(|id| !id.is_empty()));
        self.connection
            .prepare_cached("INSERT INTO log VALUES (?, ?, ?, ?)")?
            .execute(params![record.seq, id, text, hash])?;

        self.head = Some((record.seq, hash));
        if record.seq % BLOCK == 0 {
            self.summarise(record.seq / BLOCK - 1)?;
        }
        Ok(())
    }
}

impl Store {
    /// Checks every record in constant memory. With `known_head`, also that the log still holds that record.
    pub fn verify(&self, known_head: Option<&str>) -> Result<Verification, GateError> {
        let _snapshot = self.connection.unchecked_transaction()?;
        let mut found = Verification::default();
        let (mut expected, mut summary, mut has_known) = (None, Summary::default(), known_head.is_none());
        // The first record of a pruned log follows one that is gone. The record of the pruning vouches for it.
        let (mut unproven, mut stale_summary) = (None, None);
        let mut select = self.connection.prepare("SELECT seq, request_id, record, hash FROM log ORDER BY seq")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let bytes = |column| row.get_ref(column).ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default();
            let (seq, text, hash): (i64, _, _) = (row.get(0)?, bytes(2), String::from_utf8_lossy(bytes(3)));
            let record = serde_json::from_slice::<Record>(text).ok();
            let starts_late = expected.is_none() && seq > 1;
            found.fault = match (&record, expected) {
                (_, Some(next)) if seq == next + 1 => Some(format!("record {next} was removed")),
                (_, Some(next)) if seq != next => Some(format!("records {next} to {} were removed", seq - 1)),
                (Some(record), _) if record.seq != seq => {
                    Some(format!("record {} was moved to place {seq}", record.seq))
                }
                (Some(record), _)
                    if record.request_id.as_bytes() == bytes(1) && (starts_late || link(&found.head, text) == hash) =>
                {
                    None
                }
                _ => Some(format!("record {seq} was edited")),
            };
            let Some(record) = record.filter(|_| found.fault.is_none()) else { return Ok(found) };
            if starts_late {
                (unproven, found.pruned) = (Some((text.to_owned(), hash.to_string())), seq - 1);
            }
            let is_its_pruning = record.kind == RecordKind::Prune && record.tool_call_id == found.pruned.to_string();
            if let Some((text, hash)) = unproven.take_if(|_| is_its_pruning) {
                if link(&record.reason, &text) != hash {
                    return Ok(Verification {
                        fault: Some(format!("record {} was edited", found.pruned + 1)),
                        ..found
                    });
                }
                has_known |= known_head == Some(&record.reason);
            }
            summary.add(&record);
            if seq % BLOCK == 0 && self.summary(seq / BLOCK - 1)?.is_some_and(|stored| stored != summary) {
                stale_summary.get_or_insert(format!("the index of records {} to {seq} was edited", seq - BLOCK + 1));
            }
            if seq % BLOCK == 0 {
                summary = Summary::default();
            }
            has_known |= known_head == Some(&hash);
            (expected, found.head, found.records) = (Some(seq + 1), hash.into_owned(), found.records + 1);
        }
        let unpruned = unproven.map(|_| format!("records up to {} were removed, and no pruning says so", found.pruned));
        let cut_short = (!has_known).then(|| {
            "the given head is not in the log: records were removed from its end, rewritten or pruned".to_owned()
        });
        Ok(Verification { fault: unpruned.or(stale_summary).or(cut_short), ..found })
    }

    /// Deletes the oldest records, up to the first that `may_go` spares. Returns how many.
    pub fn prune(&self, may_go: impl Fn(&Record) -> bool, by: &str) -> Result<usize, GateError> {
        // Pruning must not be a way to make a damaged log look whole.
        if let Some(fault) = self.verify(None)?.fault {
            return Err(GateError::Invalid(format!(
                "nothing was pruned, because {fault}. Keep a copy of the store as evidence"
            )));
        }
        let (mut first, mut last) = (None, None);
        let all = super::Filter { all_kinds: true, ..Default::default() };
        self.each(&all, |record| {
            first.get_or_insert(record.seq);
            let goes = may_go(&record);
            if goes {
                last = Some(record.seq);
            }
            goes
        })?;
        let (Some(first), Some(last)) = (first, last) else { return Ok(0) };
        // In steps, so that no decision waits long for the store.
        let steps = (first..last).step_by(20_000).skip(1).chain([last]);
        steps.map(|through| self.prune_through(through, by)).sum()
    }

    fn prune_through(&self, last: i64, by: &str) -> Result<usize, GateError> {
        self.write(|writer| {
            let hash = writer.connection.query_one("SELECT hash FROM log WHERE seq = ?", [last], |row| row.get(0))?;
            let record = Record::change(RecordKind::Prune, format!("Prune records up to {last}"), by);
            writer.append(&mut Record { tool_call_id: last.to_string(), reason: hash, ..record })?;
            writer.connection.execute("DELETE FROM summaries WHERE block * ? < ?", [BLOCK, last])?;
            Ok(writer.connection.execute("DELETE FROM log WHERE seq <= ?", [last])?)
        })
    }
}
