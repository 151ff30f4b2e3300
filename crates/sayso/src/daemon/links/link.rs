//! One link, from one connection to the next.

use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use sayso_common::one_line;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout};

use super::Here;
use super::carrier::Carrier;
use super::connection::Connection;
use super::conversation::{self, End};
use super::file::Entry;
use crate::daemon::back_off::BackOff;
use crate::daemon::far::Names;

const BACK_OFF: BackOff = BackOff { first: Duration::from_millis(250), longest: Duration::from_secs(30) };
/// After a connection that was up for so long, the pauses start again from the shortest.
const STEADY: Duration = Duration::from_secs(10);
/// How long a command that has closed one of its streams has to close the others.
const LAST_WORDS: Duration = Duration::from_millis(500);
const FAULT_WIDTH: usize = 400;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    /// Its first try has not ended.
    Connecting,
    Up,
    /// It is tried again and again.
    Down,
}

/// How a link is. Its texts are safe to show.
#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    pub name: String,
    pub command: String,
    pub state: State,
    /// When it came into that state.
    pub since: Timestamp,
    /// How many of its requests are shown here.
    pub waiting: usize,
    /// That of the far Sayso, when it was last reached.
    pub version: Option<String>,
    /// Why it was last down.
    pub last_error: Option<String>,
    /// What to do about that.
    pub advice: Option<String>,
    /// Its command has led back to this gate.
    pub is_own_gate: bool,
}

pub struct Link {
    pub name: String,
    pub entry: Entry,
    pub(super) here: Arc<Here>,
    pub names: Mutex<Names>,
    report: Mutex<Report>,
    /// The latest that was greeted.
    connection: Mutex<Weak<Connection>>,
}

struct Failure {
    why: String,
    advice: Option<&'static str>,
}

impl Link {
    pub(super) fn new(name: String, entry: Entry, here: Arc<Here>) -> Self {
        let report = Report {
            name: name.clone(),
            command: entry.command_line(),
            state: State::Connecting,
            since: Timestamp::now(),
            waiting: 0,
            version: None,
            last_error: None,
            advice: None,
            is_own_gate: false,
        };
        Self { name, entry, here, names: Mutex::default(), report: Mutex::new(report), connection: Mutex::default() }
    }

    pub fn report(&self) -> Report {
        let connection = self.connection.lock().upgrade();
        let waiting = connection.map_or(0, |connection| connection.waiting());
        Report { waiting, ..self.report.lock().clone() }
    }

    pub async fn keep_up(self: Arc<Self>) {
        let mut failures = 0_u32;
        loop {
            let started = Instant::now();
            let failure = self.connect_once().await;
            let was_up = self.report.lock().state == State::Up;
            if was_up && started.elapsed() >= STEADY {
                failures = 0;
            }
            self.note_down(failure);
            sleep(BACK_OFF.pause(failures)).await;
            failures = failures.saturating_add(1);
        }
    }

    async fn connect_once(self: &Arc<Self>) -> Failure {
        let (mut carrier, streams) = match Carrier::start(&self.entry, &self.here.home).await {
            Ok(started) => started,
            Err(why) => return Failure { why: format!("{why:#}"), advice: None },
        };
        let listening = async {
            carrier.listen().await;
            std::future::pending().await
        };
        let mut noise = String::new();
        let end = tokio::select! {
            end = conversation::hold(self, streams, &mut noise) => end,
            never = listening => never,
        };
        carrier.add_first(&noise);
        self.report.lock().is_own_gate = matches!(end, End::OwnGate);
        let why = match end {
            End::OwnGate => "its command leads to this machine's own gate".to_owned(),
            End::Closed => {
                let _ = timeout(LAST_WORDS, carrier.listen()).await;
                carrier.last_words().unwrap_or_else(|| "its command closed the connection".to_owned())
            }
            End::Silent => {
                let said = carrier.last_words().map(|words| format!(", after: {words}")).unwrap_or_default();
                format!("nothing answered for {} seconds{said}", self.entry.timeout().as_secs())
            }
            End::Dropped(why) => return Failure { why: one_line(&why, FAULT_WIDTH), advice: None },
        };
        Failure { why, advice: carrier.advice() }
    }

    pub fn note_up(&self, connection: &Arc<Connection>, version: String) {
        *self.connection.lock() = Arc::downgrade(connection);
        let mut report = self.report.lock();
        report.state = State::Up;
        report.since = Timestamp::now();
        report.version = Some(version);
        report.advice = None;
        report.is_own_gate = false;
    }

    fn note_down(&self, Failure { why, advice }: Failure) {
        let mut report = self.report.lock();
        if report.state != State::Down {
            // The reason may quote a call, so it stays out of the log.
            tracing::warn!("the link {} is down. `sayso link list` says why", self.name);
            report.state = State::Down;
            report.since = Timestamp::now();
        }
        report.last_error = Some(why);
        report.advice = advice.map(str::to_owned);
    }
}
