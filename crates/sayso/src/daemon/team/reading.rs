//! Reads all that a stream holds for one key, and then what comes, with no gap.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::consumer::{AckPolicy, push};
use async_nats::jetstream::stream::{ConsumerError, ConsumerErrorKind};
use async_nats::{Message, Subscriber, header, jetstream};
use futures_util::StreamExt;
use tokio::sync::watch;
use tokio::time::timeout;

use super::broker::{Broker, Contact};
use super::subjects::Shelf;

const HEARTBEAT: Duration = Duration::from_secs(1);
/// A consumer that is silent for this long has gone with its server.
const SILENCE: Duration = Duration::from_secs(3);
/// The broker deletes a consumer that nobody has listened to for this long.
const ABANDONED: Duration = Duration::from_secs(10);

pub enum Read {
    Message(Message),
    /// All that was stored has been read. It comes once.
    CaughtUp,
}

/// After an error, open another. That starts from the beginning, which is right even if the stream was made anew.
/// The library's ordered consumer would resume by number, and say neither that it had to nor when it has caught up.
pub struct Reading<'a> {
    broker: &'a Broker,
    contact: watch::Receiver<Contact>,
    deliveries: Subscriber,
    delivered: u64,
    backlog: Backlog,
}

#[derive(PartialEq)]
enum Backlog {
    Unread,
    JustRead,
    Reported,
}

impl<'a> Reading<'a> {
    pub async fn open(broker: &'a Broker, shelf: Shelf, reader: &str) -> Result<Self> {
        let contact = broker.contact();
        broker.check_connected()?;
        let deliver_subject = broker.client.new_inbox();
        let deliveries = broker.client.subscribe(deliver_subject.clone()).await?;
        let config = push::Config {
            deliver_subject,
            // With a name, the filter is a part of the request's subject, where permissions can speak of it.
            name: Some(uuid::Uuid::new_v4().simple().to_string()),
            filter_subject: shelf.topic.all_for(reader),
            ack_policy: AckPolicy::None,
            flow_control: true,
            idle_heartbeat: HEARTBEAT,
            inactive_threshold: ABANDONED,
            num_replicas: 1,
            memory_storage: true,
            ..push::Config::default()
        };
        let api = format!("$JS.API.CONSUMER.CREATE.{}", shelf.stream);
        let creating = broker.jetstream.create_consumer_on_stream(config, shelf.stream);
        let created = broker.unless_forbidden(&api, creating).await?;
        if created.as_ref().is_err_and(lacks_stream) {
            broker.make_stream(shelf.config()).await?;
            bail!("there is no stream {} yet. The first member to connect makes it", shelf.stream);
        }
        let consumer = created?;
        let info = consumer.cached_info();
        let is_empty = info.num_pending == 0 && info.delivered.consumer_sequence == 0;
        let backlog = if is_empty { Backlog::JustRead } else { Backlog::Unread };
        Ok(Self { broker, contact, deliveries, delivered: 0, backlog })
    }

    pub async fn next(&mut self) -> Result<Read> {
        loop {
            if self.backlog == Backlog::JustRead {
                self.backlog = Backlog::Reported;
                return Ok(Read::CaughtUp);
            }
            let message = tokio::select! {
                biased;
                _ = self.contact.changed() => bail!("the connection was lost"),
                message = timeout(SILENCE, self.deliveries.next()) => message.ok().flatten(),
            };
            let message = message.context("the broker has gone silent")?;
            let message = jetstream::Message { message, context: self.broker.jetstream.clone() };
            // Anybody can give a message a status, so a stored one is known by the broker's own numbers.
            let Ok(info) = message.info() else {
                self.heed(message.message).await?;
                continue;
            };
            self.delivered += 1;
            ensure!(info.consumer_sequence == self.delivered, "a message was lost on the way");
            if info.pending == 0 {
                self.note_caught_up();
            }
            return Ok(Read::Message(message.message));
        }
    }

    /// Takes a heartbeat, or the broker's question whether it may send more.
    async fn heed(&mut self, signal: Message) -> Result<()> {
        if let Some(reply) = signal.reply {
            return Ok(self.broker.client.publish(reply, Vec::new().into()).await?);
        }
        let headers = signal.headers.unwrap_or_default();
        let sent = headers.get(header::NATS_LAST_CONSUMER).ok_or_else(|| anyhow!("the broker ended the reading"))?;
        ensure!(sent.as_str().parse() == Ok(self.delivered), "a message was lost on the way");
        match headers.get("Nats-Consumer-Stalled") {
            Some(reply) => self.broker.client.publish(reply.to_string(), Vec::new().into()).await?,
            None => self.note_caught_up(),
        }
        Ok(())
    }

    fn note_caught_up(&mut self) {
        if self.backlog == Backlog::Unread {
            self.backlog = Backlog::JustRead;
        }
    }
}

fn lacks_stream(error: &ConsumerError) -> bool {
    matches!(error.kind(), ConsumerErrorKind::JetStream(refusal) if refusal.error_code() == ErrorCode::STREAM_NOT_FOUND)
}
