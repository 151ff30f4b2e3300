//! Somebody on the broker who writes messages by hand, from docs/architecture.md.

use async_nats::jetstream;
use nkeys::KeyPair;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::runtime::Runtime;

use crate::support::eventually;
use crate::support::nats::Nats;

pub struct Stranger {
    executor: Runtime,
    broker: jetstream::Context,
}

/// A request as the broker has it.
pub struct Seen {
    pub message: Vec<u8>,
    pub body: Value,
    pub digest: String,
    pub asker: String,
}

pub fn signed(kind: &str, body: &Value, key: &KeyPair) -> Vec<u8> {
    let statement = format!("sayso/1 {kind} {} {}", key.public_key(), digest_of(body.to_string().as_bytes()));
    format!("{}\n{body}", hex::encode(key.sign(statement.as_bytes()).unwrap())).into_bytes()
}

pub fn digest_of(body: &[u8]) -> String {
    hex::encode(Sha256::digest(body))
}

impl Seen {
    pub fn ballot(&self, approves: bool) -> Value {
        json!({
            "asker": self.asker,
            "request_id": self.body["asked"]["request"]["id"],
            "digest": self.digest,
            "approves": approves,
            "feedback": null,
            "given_at": jiff::Timestamp::now().as_microsecond(),
        })
    }
}

impl Stranger {
    pub fn on(nats: &Nats) -> Self {
        let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let broker = executor.block_on(async { jetstream::new(async_nats::connect(nats.url()).await.unwrap()) });
        Self { executor, broker }
    }

    /// Waits until the last that a gate has sent to an approver is a request.
    pub fn request(&self, approver: &str, asker: &str) -> Seen {
        eventually(|| {
            let message = self.executor.block_on(async {
                let stream = self.broker.get_stream("SAYSO_REQUESTS").await.ok()?;
                stream.get_last_raw_message_by_subject(&format!("sayso.request.{approver}.{asker}")).await.ok()
            })?;
            let body = message.payload.splitn(2, |byte| *byte == b'\n').nth(1)?;
            let seen = Seen {
                body: serde_json::from_slice(body).ok()?,
                digest: digest_of(body),
                message: message.payload.to_vec(),
                asker: asker.to_owned(),
            };
            seen.body.get("asked").is_some().then_some(seen)
        })
    }

    /// The subject and the text of each message in a stream.
    pub fn all_in(&self, stream: &str) -> Vec<(String, String)> {
        self.executor.block_on(async {
            let stream = self.broker.get_stream(stream).await.unwrap();
            let mut all = Vec::new();
            for number in 1..=stream.cached_info().state.last_sequence {
                let message = stream.get_raw_message(number).await.unwrap();
                all.push((message.subject.to_string(), String::from_utf8_lossy(&message.payload).into_owned()));
            }
            all
        })
    }

    /// Gives whether the broker has stored it.
    pub fn store(&self, subject: String, message: Vec<u8>) -> bool {
        self.executor.block_on(async { self.broker.publish(subject, message.into()).await.unwrap().await.is_ok() })
    }

    pub fn answer(&self, asker: &str, approver: &str, message: Vec<u8>) {
        assert!(self.store(format!("sayso.answer.{asker}.{approver}"), message));
    }

    pub fn vote(&self, seen: &Seen, approves: bool, key: &KeyPair) {
        self.answer(&seen.asker, &key.public_key(), signed("ballot", &seen.ballot(approves), key));
    }

    /// Sends a request, and says that it waits.
    pub fn ask(&self, approver: &str, notice: &Value, key: &KeyPair) {
        let keys = format!("{approver}.{}", key.public_key());
        assert!(self.store(format!("sayso.request.{keys}"), signed("notice", notice, key)));
        let digest = digest_of(notice.to_string().as_bytes());
        let news = json!({ "waiting": [{ "digest": digest, "deadline": null, "approved_by": [], "missing": 1 }] });
        self.executor.block_on(async {
            let client = self.broker.client();
            client.publish(format!("sayso.presence.{keys}"), signed("news", &news, key).into()).await.unwrap();
            client.flush().await.unwrap();
        });
    }
}
