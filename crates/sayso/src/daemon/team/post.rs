//! Sends this gate's signed messages.

use std::sync::Arc;

use anyhow::{Result, ensure};
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::PublishMessage;
use tokio::sync::Semaphore;

use super::broker::Broker;
use super::key::Key;
use super::subjects::{Shelf, Topic};
use crate::health::{self, Part};

/// The rest wait here, so that a burst does not time out in the broker's queue.
const MOST_UNACKNOWLEDGED: usize = 256;

/// Clones share it.
#[derive(Clone)]
pub struct Post {
    pub broker: Broker,
    pub key: Arc<Key>,
    turns: Arc<Semaphore>,
}

/// One message for one reader.
pub struct Letter<'a> {
    shelf: Shelf,
    reader: &'a str,
    bytes: &'a [u8],
    /// The broker stores it once, however often it is sent. It is random, so that no forgery can take it first.
    id: String,
}

impl<'a> Letter<'a> {
    pub fn new(shelf: Shelf, reader: &'a str, bytes: &'a [u8]) -> Self {
        Self { shelf, reader, bytes, id: uuid::Uuid::new_v4().simple().to_string() }
    }
}

impl Post {
    pub fn new(broker: Broker, key: Key) -> Self {
        Self { broker, key: Arc::new(key), turns: Arc::new(Semaphore::new(MOST_UNACKNOWLEDGED)) }
    }

    /// Tries until the broker has stored it.
    pub async fn store(&self, letter: &Letter<'_>) {
        let mut failures = 0;
        while let Err(why) = self.try_to_store(letter).await {
            // A broker that is lost is reported as that.
            if self.broker.check_connected().is_ok() {
                health::failed(Part::TeamRequests, &format!("{} takes no message: {why}", letter.shelf.stream));
            }
            self.broker.pause(&mut failures).await;
        }
        health::works(Part::TeamRequests);
    }

    async fn try_to_store(&self, letter: &Letter<'_>) -> Result<()> {
        let _turn = self.turns.acquire().await?;
        // The library would keep it for later, when it may be true no more.
        self.broker.check_connected()?;
        let subject = letter.shelf.topic.between(letter.reader, self.key.public());
        let message = PublishMessage::build().message_id(&letter.id).payload(letter.bytes.to_vec().into());
        let storing = async { self.broker.jetstream.send_publish(subject.clone(), message).await?.await };
        let stored = self.broker.unless_forbidden(&subject, storing).await?;
        let lacks_stream = stored.as_ref().is_err_and(|error| error.kind() == PublishErrorKind::StreamNotFound);
        ensure!(!lacks_stream, "that stream does not answer. On a new broker a member must connect first, to make it");
        stored?;
        Ok(())
    }

    /// For what is said again soon, and so may be lost.
    pub async fn tell(&self, topic: Topic, reader: &str, bytes: Vec<u8>) {
        if self.broker.check_connected().is_ok() {
            let _ = self.broker.client.publish(topic.between(reader, self.key.public()), bytes.into()).await;
        }
    }
}
