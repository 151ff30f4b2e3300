//! Keeps a connection to the gate for as long as one is needed, and takes in what the gate says.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use sayso_gate::GateError;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use super::Shared;
use crate::approvals::ApprovalResponse;
use crate::events::Event;
use crate::lines::{Line, Lines};
use crate::outbox::Outbox;
use crate::requests::ServerRequest;
use crate::rpc::{self, Incoming};

/// After this many connections in a row that end at once, waiting calls fail.
pub const MAX_FUTILE_CONNECTIONS: u32 = 20;
/// What they are then told.
pub const KEEPS_CLOSING: &str = "the daemon keeps closing the connection. Run `sayso daemon run` to see why it ends. \
    If it is running already, it is short of open files: close some inboxes";
/// A connection that ends within this time, with nothing said, is futile.
const AT_ONCE: Duration = Duration::from_secs(1);
/// The pause after a failure. A new call cuts it short.
const RETRY_DELAY: Duration = Duration::from_secs(1);

impl Shared {
    pub(super) async fn keep_connected<Stream, Connecting>(&self, connect: impl Fn() -> Connecting)
    where
        Stream: AsyncRead + AsyncWrite,
        Connecting: Future<Output = Result<Stream, GateError>>,
    {
        let mut futile = 0;
        loop {
            while !self.state.lock().needs_connection() {
                self.needed.notified().await;
            }
            let started = Instant::now();
            let connecting = connect();
            let stream = match connecting.await {
                Ok(stream) => stream,
                Err(error) => {
                    self.fail_and_pause(&error.to_string()).await;
                    continue;
                }
            };
            let heard = self.converse(stream).await;
            if heard || started.elapsed() > AT_ONCE {
                futile = 0;
            } else {
                futile += 1;
            }
            if futile >= MAX_FUTILE_CONNECTIONS {
                self.fail_and_pause(KEEPS_CLOSING).await;
            }
        }
    }

    async fn fail_and_pause(&self, why: &str) {
        self.state.lock().fail_all(why);
        let _ = tokio::time::timeout(RETRY_DELAY, self.needed.notified()).await;
    }

    /// Returns whether the gate said anything before the connection ended.
    async fn converse(&self, stream: impl AsyncRead + AsyncWrite) -> bool {
        let (input, output) = tokio::io::split(stream);
        let outbox = Outbox::default();
        self.state.lock().connected(&outbox);
        let mut heard = false;
        let reading = async {
            let mut lines = Lines::from_gate(input);
            while let Some(line) = lines.next().await {
                heard = true;
                self.take_line(&line);
            }
            // A gate that has gone is worth asking again, but not one that is there and does not answer.
            if let Some(silence) = lines.failure.filter(|error| error.kind() == ErrorKind::TimedOut) {
                self.state.lock().fail_all(&silence.to_string());
            }
        };
        tokio::select! {
            biased;
            () = outbox.write_to(output) => {}
            () = reading => {}
        }
        self.state.lock().disconnected();
        heard
    }

    fn take_line(&self, line: &Line) {
        let parsed = match line {
            Line::Whole(bytes) => Incoming::parse(bytes).map_err(rpc::Error::lost_message),
            Line::TooLong => Err(rpc::Error::lost_message("it is too long")),
        };
        let message = match parsed {
            Ok(message) => message,
            // It may have been the reply to any call.
            Err(error) => return self.state.lock().fail_all(&error.message),
        };
        match message.method.as_deref() {
            Some("request") => self.take_request(&message),
            Some(_) => self.take_event(&message),
            None => self.take_reply(&message),
        }
    }

    fn take_request(&self, message: &Incoming<'_>) {
        if let Ok(ServerRequest::ApprovalRequest(payload)) = message.params()
            && let Some(request) = payload.into_request()
        {
            self.state.lock().show(request);
        }
    }

    fn take_event(&self, message: &Incoming<'_>) {
        if let Ok(Event::ApprovalResponse(ApprovalResponse { sayso: Some(outcome), .. })) = message.params() {
            self.state.lock().settle(outcome);
        }
    }

    fn take_reply(&self, message: &Incoming<'_>) {
        if let Some(number) = message.id.as_ref().and_then(Value::as_u64) {
            self.state.lock().finish(number, message.outcome());
        }
    }
}
