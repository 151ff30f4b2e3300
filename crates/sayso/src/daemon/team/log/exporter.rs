//! Sends the store's records to the stream, each once and in order.
//!
//! Before a batch is sent, the store notes where it ends. If no answer comes, or the daemon dies, the same records are
//! sent to the same place again. The broker then takes them, or says that the lane has moved on, so it has them.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::publish::PublishAck;
use async_nats::jetstream::response::Response;
use async_nats::{Request, RequestErrorKind};
use sayso_gate::{ApprovalRuntime, Home, Store};
use serde_json::value::RawValue;
use tokio::sync::Mutex;
use tokio::time::sleep;

use super::batch::{self, Batch, WRAPPING_BYTES};
use super::lane::Lane;
use crate::daemon::export::records_after;
use crate::daemon::team::broker::{BACK_OFF, Broker, Contact};
use crate::daemon::team::key::Key;
use crate::daemon::team::machine_name;
use crate::daemon::team::streams::{self, LOG_STREAM};
use crate::health::{self, Part};
use crate::settings::Team;

/// Short, since a CI job's machine is gone soon after its last call.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// Some hundreds of records for each round trip.
const LARGEST_BATCH_BYTES: usize = 256 << 10;
const SMALLEST_BATCH_BYTES: usize = 4 << 10;
/// A lane cannot end in this message, so the broker answers with the one that it does end in.
const NO_MESSAGE: i64 = i64::MAX;

/// After a change of settings, the last thread's export ends before the next one's reads the lane.
static TURN: Mutex<()> = Mutex::const_new(());

enum Progress {
    Made,
    NothingToSend,
}

enum Reply {
    /// With its number in the stream.
    Stored(i64),
    /// The lane ends in this message, and not in the one that the batch was to follow.
    LaneEndsIn(i64),
    TooLarge,
}

struct Exporter<'daemon> {
    broker: &'daemon Broker,
    team: &'daemon Team,
    runtime: &'daemon ApprovalRuntime,
    /// Only for reading.
    store: Store,
    key: Key,
    lane: Lane,
    batch_bytes: usize,
    /// The broker has said once that the lane is shorter than it was.
    has_seemed_shorter: bool,
}

/// The records after those exported, up to `last`.
struct Filled {
    records: Vec<Box<RawValue>>,
    last: i64,
}

pub async fn export(broker: &Broker, team: &Team, runtime: &ApprovalRuntime, home: &Home) {
    let _turn = TURN.lock().await;
    let open = async || Exporter::open(broker, team, runtime, home);
    let mut exporter = crate::daemon::team::persist(Part::TeamLog, open).await;
    let mut contact = broker.contact();
    let mut failures = 0_u32;
    loop {
        // Sending meanwhile would only pile up copies in the client.
        let _ = contact.wait_for(|now| *now == Contact::Up).await;
        match exporter.step().await {
            Ok(progress) => {
                failures = 0;
                health::works(Part::TeamLog);
                if let Progress::NothingToSend = progress {
                    sleep(BETWEEN_LOOKS).await;
                }
            }
            Err(why) => {
                health::failed(Part::TeamLog, &format!("{why:#}. The records wait in the store"));
                sleep(BACK_OFF.pause(failures)).await;
                failures = failures.saturating_add(1);
            }
        }
    }
}

impl<'daemon> Exporter<'daemon> {
    fn open(
        broker: &'daemon Broker,
        team: &'daemon Team,
        runtime: &'daemon ApprovalRuntime,
        home: &Home,
    ) -> Result<Self> {
        let store = Store::open(&home.store_file())?;
        let lane = Lane::read(&store)?;
        let key = Key::of(home)?;
        let batch_bytes = LARGEST_BATCH_BYTES;
        Ok(Self { broker, team, runtime, store, key, lane, batch_bytes, has_seemed_shorter: false })
    }

    async fn step(&mut self) -> Result<Progress> {
        if self.lane.is_in_doubt() {
            self.send_again().await?;
            return Ok(Progress::Made);
        }
        let Filled { records, last } = self.fill(i64::MAX)?;
        if records.is_empty() {
            return Ok(Progress::NothingToSend);
        }
        self.save(Lane { sent: last, ..self.lane })?;
        match self.send(records, self.lane.last_message).await? {
            Reply::Stored(message) => self.note_stored(message)?,
            // The lane has expired, or a copy of this store or a stranger writes to it.
            Reply::LaneEndsIn(_) => self.save(self.lane.anew()?)?,
            Reply::TooLarge => {
                self.note_not_stored()?;
                self.halve_batches()?;
            }
        }
        Ok(Progress::Made)
    }

    async fn send_again(&mut self) -> Result<()> {
        let Filled { records, last } = self.fill(self.lane.sent)?;
        let mut reply = Reply::TooLarge;
        if last == self.lane.sent {
            reply = self.send(records, self.lane.last_message).await?;
        }
        if let Reply::TooLarge = reply {
            reply = self.send(Vec::new(), NO_MESSAGE).await?;
        }
        match reply {
            Reply::Stored(message) => self.note_stored(message),
            Reply::LaneEndsIn(message) if message > self.lane.last_message => self.note_stored(message),
            Reply::LaneEndsIn(message) if message == self.lane.last_message => self.note_not_stored(),
            Reply::LaneEndsIn(_) if self.has_seemed_shorter => self.save(self.lane.anew()?),
            Reply::LaneEndsIn(_) => {
                // A cluster's new leader may be catching up.
                sleep(BACK_OFF.longest).await;
                self.has_seemed_shorter = true;
                Ok(())
            }
            Reply::TooLarge => bail!("the stream {LOG_STREAM} takes no message of any size"),
        }
    }

    /// As many records as fit, and none after `at_most`.
    fn fill(&self, at_most: i64) -> Result<Filled> {
        let room = self.batch_bytes.min(self.broker.client.max_payload()).saturating_sub(WRAPPING_BYTES);
        let mut filled = Filled { records: Vec::new(), last: self.lane.exported };
        let mut bytes = 0;
        let mut failure = None;
        records_after(&self.store, self.lane.exported, |record| {
            let seq = record.seq;
            match batch::encode(record, room) {
                Ok(json) => {
                    bytes += json.get().len() + ",".len();
                    if bytes > room && !filled.records.is_empty() {
                        return false;
                    }
                    filled.records.push(json);
                    filled.last = seq;
                }
                Err(why) => failure = Some(why),
            }
            failure.is_none() && seq < at_most
        })?;
        failure.map_or(Ok(filled), Err)
    }

    async fn send(&self, records: Vec<Box<RawValue>>, after: i64) -> Result<Reply> {
        let payload = serde_json::to_vec(&Batch { machine: machine_name(), records })?;
        let subject = batch::subject(&self.key, self.lane.number);
        let headers = batch::headers(&self.key, &subject, after, &payload)?;
        let request = Request::new().headers(headers).payload(payload.into());
        let sending = self.broker.client.send_request(subject.clone(), request);
        let sent = self.broker.unless_forbidden(&subject, sending).await.context("the log cannot be written")?;
        match sent {
            Ok(message) => read_reply(&message.payload),
            Err(error) if error.kind() == RequestErrorKind::NoResponders => {
                streams::make(self.broker, self.team).await?;
                bail!("the stream {LOG_STREAM} is not there, or has no leader")
            }
            Err(error) => bail!("the broker did not take the records: {error}"),
        }
    }

    fn halve_batches(&mut self) -> Result<()> {
        ensure!(self.batch_bytes > SMALLEST_BATCH_BYTES, "the stream {LOG_STREAM} takes only messages too small");
        self.batch_bytes /= 2;
        Ok(())
    }

    fn note_stored(&mut self, message: i64) -> Result<()> {
        self.save(Lane { last_message: message, exported: self.lane.sent, ..self.lane })
    }

    fn note_not_stored(&mut self) -> Result<()> {
        self.save(Lane { sent: self.lane.exported, ..self.lane })
    }

    fn save(&mut self, lane: Lane) -> Result<()> {
        lane.save(self.runtime)?;
        self.lane = lane;
        self.has_seemed_shorter = false;
        Ok(())
    }
}

fn read_reply(payload: &[u8]) -> Result<Reply> {
    let error = match serde_json::from_slice(payload).context("the broker's reply cannot be read")? {
        Response::Ok(PublishAck { sequence, .. }) => return Ok(Reply::Stored(sequence.try_into()?)),
        Response::Err { error } => error,
    };
    let words = error.to_string();
    match (error.error_code(), last_sequence_in(&words)) {
        (ErrorCode::STREAM_WRONG_LAST_SEQUENCE, Some(message)) => Ok(Reply::LaneEndsIn(message)),
        (ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM, _) => Ok(Reply::TooLarge),
        _ => bail!("the broker refuses the records: {words}"),
    }
}

/// NATS gives the number only in its words: `wrong last sequence: 42`.
fn last_sequence_in(words: &str) -> Option<i64> {
    words.strip_prefix("wrong last sequence: ")?.split(' ').next()?.parse().ok()
}
