//! One message of the log's stream: some records of one gate, signed.

use anyhow::{Context, Result};
use async_nats::HeaderMap;
use async_nats::header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE;
use async_nats::jetstream::message::StreamMessage;
use nkeys::KeyPair;
use sayso_gate::Record;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use sha2::{Digest, Sha256};

use crate::daemon::team::key::Key;
use crate::daemon::team::streams::LOG_SUBJECTS;

const SIGNATURE: &str = "Sayso-Signature";
/// More than a message needs beside its records.
pub(super) const WRAPPING_BYTES: usize = 1024;
/// What is left of each text of a record that is too large for the broker.
const SHORTENED_BYTES: usize = 256;
const SHORTENED: &str = "… (shortened for the team's log)";

#[derive(Serialize, Deserialize)]
pub(super) struct Batch {
    /// What the gate calls its machine.
    pub machine: String,
    /// Each is read by itself, so that one from a later Sayso does not hide the others.
    pub records: Vec<Box<RawValue>>,
}

/// A message whose signature is right.
pub(super) struct Verified<'message> {
    /// The public key of the gate that wrote it.
    pub gate: &'message str,
    message: &'message StreamMessage,
}

impl Verified<'_> {
    pub fn number(&self) -> u64 {
        self.message.sequence
    }

    /// `None` if it cannot be read.
    pub fn batch(&self) -> Option<Batch> {
        serde_json::from_slice(&self.message.payload).ok()
    }
}

pub(super) fn subject(key: &Key, lane: i64) -> String {
    format!("{LOG_SUBJECTS}.{}.{lane:016x}", key.public())
}

/// The headers for a payload that is to follow the message numbered `after` on its subject.
pub(super) fn headers(key: &Key, subject: &str, after: i64, payload: &[u8]) -> Result<HeaderMap> {
    let after = after.to_string();
    let signature = key.sign(signed_text(subject, &after, payload).as_bytes())?;
    let mut headers = HeaderMap::new();
    headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, after);
    headers.insert(SIGNATURE, hex::encode(signature));
    Ok(headers)
}

/// The place is signed too. So a copy is refused by the broker if it keeps its headers, and by readers if not.
fn signed_text(subject: &str, after: &str, payload: &[u8]) -> String {
    format!("sayso log 1\n{subject}\n{after}\n{}", hex::encode(Sha256::digest(payload)))
}

/// `None` unless the gate that its subject names has signed it.
pub(super) fn verify(message: &StreamMessage) -> Option<Verified<'_>> {
    let (gate, _lane) = message.subject.strip_prefix(LOG_SUBJECTS)?.strip_prefix('.')?.split_once('.')?;
    let after = message.headers.get(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE)?.as_str();
    let signature = hex::decode(message.headers.get(SIGNATURE)?.as_str()).ok()?;
    let text = signed_text(&message.subject, after, &message.payload);
    KeyPair::from_public_key(gate).ok()?.verify(text.as_bytes(), &signature).ok()?;
    Some(Verified { gate, message })
}

/// A record that would take more than `room` bytes loses its call and the ends of its texts.
pub(super) fn encode(record: Record, room: usize) -> Result<Box<RawValue>> {
    let whole = to_raw_value(&record)?;
    if whole.get().len() <= room {
        return Ok(whole);
    }
    let bare = Record { call: None, links: Vec::new(), rules: Vec::new(), suggested: Vec::new(), ..record };
    let mut fields = serde_json::to_value(bare)?;
    for field in fields.as_object_mut().context("a record is an object")?.values_mut() {
        if let Value::String(text) = field
            && text.len() > SHORTENED_BYTES
        {
            text.truncate(text.floor_char_boundary(SHORTENED_BYTES));
            text.push_str(SHORTENED);
        }
    }
    Ok(to_raw_value(&fields)?)
}
