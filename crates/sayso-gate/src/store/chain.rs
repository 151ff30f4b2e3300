//! The hash chain that makes a change to the log show.

use rusqlite::{OptionalExtension, params};
use sha2::{Digest, Sha256};

use super::packing::pack;
use super::{Writer, bytes_in};
use crate::gate::GateError;
use crate::record::Record;

/// The end of the chain.
#[derive(Default)]
pub(super) struct Head {
    pub seq: i64,
    /// In hexadecimal.
    pub hash: String,
}

pub(super) fn link(previous_hash: &str, json: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(previous_hash).chain_update(json).finalize().into()
}

impl Writer<'_> {
    /// Gives the record its number, and adds it to the chain.
    pub fn append(&mut self, record: &mut Record) -> Result<(), GateError> {
        let head = match self.head.take() {
            Some(head) => head,
            None => self.stored_head()?,
        };
        record.seq = head.seq + 1;
        let json = serde_json::to_vec(record)?;
        let hash = link(&head.hash, &json);
        self.insert(record.seq, &record.request_id, &json, &hash)?;
        self.head = Some(Head { seq: record.seq, hash: hex::encode(hash) });
        Ok(())
    }

    pub(super) fn insert(&self, seq: i64, request_id: &str, json: &[u8], hash: &[u8]) -> Result<(), GateError> {
        let packed =
            pack(json).map_err(|error| GateError::Unavailable(format!("cannot compress a record: {error}")))?;
        self.connection.prepare_cached("INSERT INTO log VALUES (?, ?, ?)")?.execute(params![seq, packed, hash])?;
        if !request_id.is_empty() {
            self.connection.prepare_cached("INSERT INTO requests VALUES (?, ?)")?.execute(params![request_id, seq])?;
        }
        self.index_if_due(seq)
    }

    fn stored_head(&self) -> Result<Head, GateError> {
        let mut select = self.connection.prepare_cached("SELECT seq, hash FROM log ORDER BY seq DESC LIMIT 1")?;
        let head = select.query_one([], |row| Ok(Head { seq: row.get(0)?, hash: hex::encode(bytes_in(row, 1)) }));
        Ok(head.optional()?.unwrap_or_default())
    }
}
