//! Reads the team's log. Anybody who may write to the stream can put anything there.

use std::fmt::{self, Display};
use std::ops::{ControlFlow, Range};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::{Info, RawMessageErrorKind, Stream};
use futures_util::future::try_join_all;
use jiff::{SignedDuration, Timestamp};
use sayso_gate::{Home, Record, map_in_parallel};
use serde::{Serialize, Serializer};
use tokio::time::sleep;

use super::batch::{self, Verified};
use crate::daemon::team::broker::Broker;
use crate::daemon::team::streams::LOG_STREAM;
use crate::settings::Settings;

/// How many messages are asked for at once: few while they are large, which bounds the memory, and else more.
const NARROWEST_WINDOW: usize = 8;
const WIDEST_WINDOW: usize = 128;
const FULL_WINDOW_BYTES: usize = 1 << 20;
/// For each message, so that a long reading outlives a cluster's change of leader.
const ATTEMPTS: u32 = 3;
const BEFORE_NEXT_ATTEMPT: Duration = Duration::from_secs(2);
/// As long as a host name can be.
const MACHINE_WIDTH: usize = 64;
/// How far a gate's clock may be ahead of the broker's.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    OldestFirst,
    LatestFirst,
}

/// Where a record is in the stream, written as `42.7`.
#[derive(Clone, Copy, PartialEq)]
pub struct Position {
    pub message: u64,
    /// Counted from 1.
    record: usize,
}

/// A record, and whose it is.
#[derive(Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub record: Record,
    /// The gate's own word for it.
    pub machine: String,
    /// The public key that has signed it.
    pub gate: String,
    pub position: Position,
}

pub struct Reader {
    broker: Broker,
    stream: Stream<()>,
    /// How many messages and records were passed over, as unsigned or unreadable.
    pub skipped: usize,
}

impl Reader {
    pub async fn open(home: &Home) -> Result<Self> {
        let no_team =
            || format!("there is no team. Give its broker's `url` under [team] in {}", home.config_file().display());
        let team = Settings::read(home)?.team.with_context(no_team)?;
        let broker = Broker::connect(&team).await?;
        let stream = broker.jetstream.get_stream_no_info(LOG_STREAM).await?;
        Ok(Self { broker, stream, skipped: 0 })
    }

    /// The numbers of the messages that are there now.
    pub async fn extent(&self) -> Result<Range<u64>> {
        let request = self.broker.jetstream.request(format!("STREAM.INFO.{LOG_STREAM}"), &());
        match self.ask(request).await?.map_err(unreadable)? {
            Response::Ok(Info { state, .. }) => Ok(state.first_sequence.max(1)..state.last_sequence.saturating_add(1)),
            Response::Err { error } if error.error_code() == ErrorCode::STREAM_NOT_FOUND => Ok(1..1),
            Response::Err { error } => Err(unreadable(error)),
        }
    }

    /// The same without those that were stored too early to hold a record from after `since`.
    pub async fn extent_since(&self, since: Option<Timestamp>) -> Result<Range<u64>> {
        let all = self.extent().await?;
        let Some(earliest) = since.and_then(|since| since.checked_sub(CLOCK_SLACK).ok()) else { return Ok(all) };
        let mut unknown = all.clone();
        while !unknown.is_empty() {
            let middle = unknown.start.midpoint(unknown.end);
            let message = self.fetch(middle).await?;
            if message.is_some_and(|message| message.time.unix_timestamp() < earliest.as_second()) {
                unknown.start = middle + 1;
            } else {
                unknown.end = middle;
            }
        }
        Ok(unknown.start..all.end)
    }

    /// Visits the records in these messages.
    pub async fn each(
        &mut self,
        mut numbers: Range<u64>,
        order: Order,
        mut visit: impl FnMut(Entry) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut numbers = std::iter::from_fn(|| match order {
            Order::OldestFirst => numbers.next(),
            Order::LatestFirst => numbers.next_back(),
        })
        .peekable();
        let mut width = NARROWEST_WINDOW;
        while numbers.peek().is_some() {
            // A window is fetched whole before it is visited, so that a slow visitor makes no request time out.
            let window = try_join_all(numbers.by_ref().take(width).map(|number| self.fetch(number))).await?;
            let window: Vec<StreamMessage> = window.into_iter().flatten().collect();
            let bytes: usize = window.iter().map(|message| message.payload.len()).sum();
            for verified in map_in_parallel(&window, batch::verify) {
                let mut entries = entries_in(verified, &mut self.skipped);
                if order == Order::LatestFirst {
                    entries.reverse();
                }
                for entry in entries {
                    if visit(entry)?.is_break() {
                        return Ok(());
                    }
                }
            }
            width = if bytes < FULL_WINDOW_BYTES { WIDEST_WINDOW.min(width * 2) } else { NARROWEST_WINDOW };
        }
        Ok(())
    }

    /// `None` if it has expired.
    async fn fetch(&self, number: u64) -> Result<Option<StreamMessage>> {
        let mut failures = 0;
        loop {
            match self.ask(self.stream.get_raw_message(number)).await? {
                Ok(message) => return Ok(Some(message)),
                Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => return Ok(None),
                Err(error) if failures + 1 == ATTEMPTS => return Err(unreadable(error)),
                Err(_) => failures += 1,
            }
            sleep(BEFORE_NEXT_ATTEMPT).await;
        }
    }

    async fn ask<T>(&self, request: impl Future<Output = T>) -> Result<T> {
        self.broker.unless_forbidden("$JS.API.STREAM.", request).await.map_err(unreadable)
    }
}

fn unreadable(why: impl Display) -> anyhow::Error {
    anyhow!("the team's log cannot be read: {why}")
}

fn entries_in(verified: Option<Verified<'_>>, skipped: &mut usize) -> Vec<Entry> {
    let mut entries = Vec::new();
    let batch = verified.as_ref().and_then(Verified::batch);
    let Some((verified, batch)) = verified.zip(batch) else {
        *skipped += 1;
        return entries;
    };
    let machine = sayso_common::one_line(&batch.machine, MACHINE_WIDTH);
    let records = map_in_parallel(&batch.records, |json| serde_json::from_str::<Record>(json.get()));
    for (index, record) in records.into_iter().enumerate() {
        match record {
            Ok(record) if record.seq > 0 => {
                let position = Position { message: verified.number(), record: index + 1 };
                entries.push(Entry { record, machine: machine.clone(), gate: verified.gate.to_owned(), position });
            }
            Ok(_) | Err(_) => *skipped += 1,
        }
    }
    entries
}

impl Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.message, self.record)
    }
}

impl FromStr for Position {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (message, record) = text.split_once('.').context("it has no dot")?;
        Ok(Self { message: message.parse()?, record: record.parse()? })
    }
}

impl Serialize for Position {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
