//! What gates say to each other, and how it is signed.
//!
//! A message is a line with a signature in hex, and then a body in JSON. What is signed is
//! `sayso/1 KIND SENDER DIGEST`, where the digest is the body's SHA-256 in hex.

use anyhow::Result;
use nkeys::KeyPair;
use sayso_gate::{ApprovalMode, Ending, Request};
use sayso_policy::Approver;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::key::Key;

/// How many characters of a reason are sent or shown.
pub const MAX_WORDS: usize = 1000;
const SIGNATURE_DIGITS: usize = 128;

/// A message's body.
pub trait Body: Serialize + DeserializeOwned {
    /// It is signed too, so that no message passes for one of another kind.
    const KIND: &str;
}

/// What the broker stores for an approver.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    /// Its digest is the request's name from then on.
    Asked(Box<Asked>),
    Ended(Ended),
}

/// It is the same again after a restart, so the answers to it still fit.
#[derive(Serialize, Deserialize)]
pub struct Asked {
    /// Who asks and where, by the asker's own word.
    pub machine: String,
    /// Masked.
    pub request: Request,
    /// Differs between calls that are the same once masked.
    pub seal: String,
}

#[derive(Serialize, Deserialize)]
pub struct Ended {
    pub digest: String,
    pub result: Ending,
    pub approval_mode: ApprovalMode,
    pub reason: String,
    pub feedback: String,
    pub answered_by: Option<String>,
    /// The key of the member whose answer ended it.
    pub last_voter: Option<String>,
}

/// What an asking gate tells those who listen now. It is not stored.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    /// These wait at this moment. Others may too.
    Waiting(Vec<Progress>),
    NotCounted(NotCounted),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Progress {
    pub digest: String,
    /// It is no part of the digest, since an asker that comes back after a restart sets it anew.
    pub deadline: Option<i64>,
    pub approved_by: Vec<Approver>,
    /// How many more must approve, at the least.
    pub missing: usize,
}

#[derive(Serialize, Deserialize)]
pub struct NotCounted {
    pub digest: String,
    /// That of the ballot.
    pub given_at: i64,
    pub why: String,
}

/// A member's answer.
#[derive(Serialize, Deserialize)]
pub struct Ballot {
    /// The asking gate's key.
    pub asker: String,
    /// As that gate knows it.
    pub request_id: String,
    /// Of the notice that the member was shown.
    pub digest: String,
    pub approves: bool,
    pub feedback: Option<String>,
    /// Microseconds since 1970. Only a ballot later than that member's last is counted.
    pub given_at: i64,
}

impl Body for Notice {
    const KIND: &str = "notice";
}

impl Body for News {
    const KIND: &str = "news";
}

impl Body for Ballot {
    const KIND: &str = "ballot";
}

pub struct Signed {
    pub bytes: Vec<u8>,
    /// Of the body.
    pub digest: String,
}

pub fn sign<B: Body>(body: &B, key: &Key) -> Result<Signed> {
    let body = serde_json::to_vec(body)?;
    let digest = hex::encode(Sha256::digest(&body));
    let signature = key.sign(statement::<B>(key.public(), &digest).as_bytes())?;
    Ok(Signed { bytes: [hex::encode(signature).as_bytes(), b"\n", &body].concat(), digest })
}

fn statement<B: Body>(sender: &str, digest: &str) -> String {
    format!("sayso/1 {} {sender} {digest}", B::KIND)
}

/// A message as it came, from anybody.
pub struct Unverified<'a> {
    signature: &'a [u8],
    body: &'a [u8],
    pub digest: String,
}

impl<'a> Unverified<'a> {
    pub fn split(message: &'a [u8]) -> Option<Self> {
        let (signature, rest) = message.split_at_checked(SIGNATURE_DIGITS)?;
        let body = rest.strip_prefix(b"\n")?;
        Some(Self { signature, body, digest: hex::encode(Sha256::digest(body)) })
    }

    /// Its body, if that is wanted and `sender` has signed it. The signature costs most, so it is checked last.
    pub fn open<B: Body>(&self, sender: &str, is_wanted: impl FnOnce(&B) -> bool) -> Option<B> {
        let body = serde_json::from_slice(self.body).ok().filter(is_wanted)?;
        let signature = hex::decode(self.signature).ok()?;
        let key = KeyPair::from_public_key(sender).ok()?;
        key.verify(statement::<B>(sender, &self.digest).as_bytes(), &signature).ok()?;
        Some(body)
    }
}
