//! Speaks Wire with a far gate, for as long as one run of the link's command lasts.
//!
//! The far side can show and end its own requests, and reply. Whatever else it asks for is passed over.

use std::convert::Infallible;
use std::sync::Arc;

use sayso_common::one_line;
use sayso_gate::{Outcome, Watch};
use sayso_relay::VERSION;
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{ApprovalResponse, Capabilities, EXTENSIONS_VERSION, Event, Extensions, Initialize, ServerRequest};
use serde::Deserialize;
use serde_json::Value;
use tokio::process::ChildStdout;
use tokio::time::{sleep, timeout};

use super::carrier::Streams;
use super::connection::{Connection, NoReply, Reply};
use super::limits::{Metered, weigh};
use super::link::Link;
use super::messages::{Echo, Hello, INITIALIZE, PRESENCE, Presence, RESTARTED, THIS_DAEMON};
use super::naming::{Arrival, outcome_for};

const PINGS_IN_TIMEOUT: u32 = 4;
/// A longer line is parsed on another thread, so that it holds up no call here.
const LONG_LINE_BYTES: usize = 32 << 10;
const VERSION_WIDTH: usize = 40;

/// Why a conversation is over.
pub enum End {
    /// The command has ended, or closed a stream.
    Closed,
    Silent,
    /// The far side is this very gate.
    OwnGate,
    /// The far side has said what it may not.
    Dropped(String),
}

/// One line from the far side.
enum Heard {
    Request {
        arrival: Box<Arrival>,
        weight: usize,
    },
    Ended {
        outcome: Box<Outcome>,
        weight: usize,
    },
    Reply {
        number: u64,
        reply: Reply,
    },
    Restarted,
    Garbled {
        why: String,
        /// Empty if the line is long.
        line: String,
    },
    Nothing,
}

/// What matters here of the result of `initialize`.
#[derive(Deserialize)]
struct Greeting {
    server: Versioned<String>,
    capabilities: Offered,
}

#[derive(Deserialize)]
struct Offered {
    sayso: Versioned<u32>,
}

#[derive(Deserialize)]
struct Versioned<T> {
    version: T,
}

/// However it ends, its requests leave the board.
struct Conversation<'a> {
    link: &'a Link,
    connection: Arc<Connection>,
}

impl Drop for Conversation<'_> {
    fn drop(&mut self) {
        let name = &self.link.name;
        self.connection.clear(&format!("the link {name} is down; the request may still wait there"));
    }
}

/// `noise` is left with the last line that is no message, if no greeting came after it.
pub async fn hold(link: &Arc<Link>, Streams { input, output }: Streams, noise: &mut String) -> End {
    let conversation = Conversation { link, connection: Arc::new(Connection::new(link.clone())) };
    tokio::select! {
        biased;
        () = conversation.connection.outbox.write_to(input) => End::Closed,
        Err(end) = conversation.follow(Metered::new(output), noise) => end,
    }
}

impl Conversation<'_> {
    /// Starts afresh whenever the far gate does.
    async fn follow(&self, mut lines: Metered<ChildStdout>, noise: &mut String) -> Result<Infallible, End> {
        loop {
            let greeting = timeout(self.link.entry.timeout(), self.greet(&mut lines, noise)).await;
            let version = greeting.map_err(|_| End::Silent)??;
            noise.clear();
            self.link.note_up(&self.connection, version.clone());
            tokio::select! {
                biased;
                () = self.tell_of_inboxes() => return Err(End::Closed),
                () = self.ping() => return Err(End::Silent),
                restarted = self.listen(&mut lines, &version) => restarted?,
            }
            self.connection.clear(&format!("the gate on {} restarted; the request may come back", self.link.name));
        }
    }

    /// Gives the far version. What comes first, as from a login script, is passed over.
    async fn greet(&self, lines: &mut Metered<ChildStdout>, noise: &mut String) -> Result<String, End> {
        let extensions = Extensions { watch: Some(Watch::Quietly), ..Extensions::default() };
        let initialize =
            Initialize::extended("link", Capabilities { sayso: Some(extensions), ..Capabilities::default() });
        let hello = Hello { linked_from: THIS_DAEMON.clone(), initialize };
        let mut asked = self.connection.send(INITIALIZE, &hello);
        loop {
            match next(lines).await? {
                Heard::Reply { number, reply } if number == asked => return version_in(reply),
                Heard::Restarted => asked = self.connection.send(INITIALIZE, &hello),
                Heard::Garbled { line, .. } => *noise = line,
                _ => {}
            }
        }
    }

    /// Returns when the far gate has restarted.
    async fn listen(&self, lines: &mut Metered<ChildStdout>, version: &str) -> Result<(), End> {
        loop {
            match next(lines).await? {
                Heard::Request { arrival, weight } => self.connection.show(*arrival, weight).await?,
                Heard::Ended { outcome, weight } => {
                    let far_id = outcome.request_id.clone();
                    self.connection.take_down(&far_id, |id| outcome_for(id, *outcome, weight));
                }
                Heard::Reply { number, reply } => self.connection.take_reply(number, reply),
                Heard::Restarted => return Ok(()),
                Heard::Garbled { why, .. } => return Err(unreadable(&why, version)),
                Heard::Nothing => {}
            }
        }
    }

    fn presence(&self) -> Presence {
        let has_open_inbox = *self.link.here.board.inboxes().borrow() > 0;
        Presence { has_open_inbox, timeout_ms: self.link.entry.timeout().as_millis() as u64 }
    }

    async fn tell_of_inboxes(&self) {
        let mut inboxes = self.link.here.board.inboxes();
        while inboxes.changed().await.is_ok() {
            self.connection.outbox.push(&rpc::notification(PRESENCE, self.presence()));
        }
    }

    /// Returns when one gets no reply.
    async fn ping(&self) {
        while !matches!(self.connection.call(PRESENCE, self.presence()).await, Err(NoReply::TimedOut)) {
            sleep(self.link.entry.timeout() / PINGS_IN_TIMEOUT).await;
        }
    }
}

fn version_in(reply: Reply) -> Result<String, End> {
    let result = reply.result.map_err(|error| End::Dropped(format!("the far gate refused the link: {error}")))?;
    if matches!(serde_json::from_str(result.get()), Ok(Echo { is_own_gate: true })) {
        return Err(End::OwnGate);
    }
    let Ok(Greeting { server, capabilities }) = serde_json::from_str(result.get()) else {
        return Err(End::Dropped("what answers there is not `sayso link serve`".to_owned()));
    };
    let version = one_line(&server.version, VERSION_WIDTH);
    if capabilities.sayso.version != EXTENSIONS_VERSION {
        let why = format!("Sayso {version} there cannot be linked to {VERSION} here. Upgrade the earlier one");
        return Err(End::Dropped(why));
    }
    Ok(version)
}

fn unreadable(why: &str, version: &str) -> End {
    if version == VERSION {
        return End::Dropped(format!("the far side sent what cannot be read: {why}"));
    }
    End::Dropped(format!("Sayso {version} there sent what {VERSION} here cannot read. Upgrade the earlier one. {why}"))
}

async fn next(lines: &mut Metered<ChildStdout>) -> Result<Heard, End> {
    // Many lines come in one read, which alone would seldom give this machine's calls a turn.
    tokio::task::yield_now().await;
    let line = lines.next().await?;
    if line.len() <= LONG_LINE_BYTES {
        return hear(&line);
    }
    tokio::task::spawn_blocking(move || hear(&line)).await.map_err(|why| End::Dropped(why.to_string()))?
}

fn hear(line: &[u8]) -> Result<Heard, End> {
    if line.trim_ascii().is_empty() {
        return Ok(Heard::Nothing);
    }
    let weight = weigh(line)?;
    Ok(parse(line, weight).unwrap_or_else(|error| {
        let quoted = if line.len() <= LONG_LINE_BYTES { line } else { &[] };
        Heard::Garbled { why: error.message, line: String::from_utf8_lossy(quoted).into_owned() }
    }))
}

fn parse(line: &[u8], weight: usize) -> Result<Heard, rpc::Error> {
    let message = Incoming::parse(line)?;
    Ok(match message.method.as_deref() {
        Some("request") => {
            let ServerRequest::ApprovalRequest(payload) = message.params()? else { return Ok(Heard::Nothing) };
            let Some(arrival) = payload.into_request().and_then(Arrival::of) else {
                let needs = "a request needs `sayso`, and an id of at most 128 bytes";
                return Err(rpc::Error::new(rpc::Error::INVALID_PARAMS, needs));
            };
            Heard::Request { arrival: arrival.into(), weight }
        }
        Some("event") => match message.params()? {
            Event::ApprovalResponse(ApprovalResponse { sayso: Some(outcome), .. }) => {
                Heard::Ended { outcome: outcome.into(), weight }
            }
            _ => Heard::Nothing,
        },
        Some(RESTARTED) => Heard::Restarted,
        Some(_) => Heard::Nothing,
        None => match message.id.as_ref().and_then(Value::as_u64) {
            Some(number) => Heard::Reply { number, reply: Reply { result: message.outcome(), weight } },
            None => Heard::Nothing,
        },
    })
}
