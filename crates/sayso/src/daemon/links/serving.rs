//! The far end of a link: it passes lines between its standard streams and this machine's daemon.

use std::time::Duration;

use anyhow::{Result, bail};
use sayso_gate::{Answer, Home};
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{Line, Lines, Outbox};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use super::limits::fits;
use super::messages::{ANSWER, AWAY, INITIALIZE, OPEN, PRESENCE, PREVIEW, Presence, RESTARTED, TOLD};
use crate::daemon::calling::DaemonClient;
use crate::process::{Input, stdio};

/// A link is for seeing and answering what waits.
const SERVED: [&str; 8] = [INITIALIZE, ANSWER, PREVIEW, PRESENCE, TOLD, AWAY, "sayso/pending", "sayso/pending_page"];

/// The machine that has linked to this one.
struct Near {
    lines: Lines<Input>,
    /// How long it may be silent, once it has said so.
    patience: Duration,
    has_spoken: bool,
}

/// Why lines are no longer passed on.
enum Parting {
    DaemonHasGone,
    NearHasGone,
}

pub async fn run(home: &Home) -> Result<()> {
    let (input, output, _flags) = stdio()?;
    let near = Near { lines: Lines::new(input), patience: Duration::MAX, has_spoken: false };
    let outbox = Outbox::default();
    // It ends a line that a login script has left open.
    outbox.push_line(b"");
    tokio::select! {
        biased;
        () = outbox.write_to(output) => Ok(()),
        served = serve(near, &outbox, home) => served,
    }
}

async fn serve(mut near: Near, outbox: &Outbox, home: &Home) -> Result<()> {
    loop {
        let mut daemon = DaemonClient::connect(home).await?;
        let _: IgnoredAny = daemon.call(OPEN, json!({})).await?;
        let parting = tokio::select! {
            () = pass_out(&mut daemon.lines, outbox, home) => Parting::DaemonHasGone,
            parting = near.pass_in(&mut daemon.output, outbox) => parting?,
        };
        match parting {
            // The new daemon takes no answer until it is greeted, so none that is on its way can reach another request.
            Parting::DaemonHasGone => outbox.push(&rpc::notification(RESTARTED, json!({}))),
            Parting::NearHasGone => return Ok(()),
        }
    }
}

async fn pass_out(daemon: &mut Lines<impl AsyncRead + Unpin>, outbox: &Outbox, home: &Home) {
    while let Some(Line::Whole(line)) = daemon.next().await {
        // A daemon that is killed can leave half a line.
        let Ok(message) = Incoming::parse(&line) else { continue };
        match &message.id {
            Some(Value::String(id)) if message.method.is_some() && !fits(&line) => reject_as_too_large(id, home).await,
            _ => outbox.push_line(&line),
        }
        outbox.room().await;
    }
}

/// Sent on, it would take the link down for all other requests. Held back, it would wait unseen.
async fn reject_as_too_large(id: &str, home: &Home) {
    let feedback = "This call is too large to be shown over a link. Make it in smaller parts.".to_owned();
    // This fails only if the request or the daemon has gone.
    let _ = crate::daemon::gate(home, "the link's limit on size").answer(Answer::reject(id, Some(feedback))).await;
}

impl Near {
    async fn pass_in(&mut self, daemon: &mut (impl AsyncWrite + Unpin), outbox: &Outbox) -> Result<Parting> {
        loop {
            let mut line = match timeout(self.patience, self.lines.next()).await {
                Ok(Some(Line::Whole(line))) => line,
                Ok(Some(Line::TooLong)) => bail!(rpc::Error::too_long()),
                Ok(None) if self.has_spoken => return Ok(Parting::NearHasGone),
                Ok(None) => bail!("its input has ended with nothing said. `sayso link add` runs this for you"),
                Err(_) => bail!("the other machine has gone silent"),
            };
            self.has_spoken = true;
            if !self.admit(&line, outbox) {
                continue;
            }
            line.push(b'\n');
            if daemon.write_all(&line).await.is_err() {
                return Ok(Parting::DaemonHasGone);
            }
        }
    }

    /// Gives whether the daemon is to get it. If not, it has been refused.
    fn admit(&mut self, line: &[u8], outbox: &Outbox) -> bool {
        let message = match Incoming::parse(line) {
            Ok(message) => message,
            Err(error) => {
                outbox.push(&rpc::failure((), error));
                return false;
            }
        };
        let Some(method) = message.method.as_deref() else { return true };
        if method == PRESENCE
            && let Ok(Presence { timeout_ms, .. }) = message.params()
        {
            self.patience = Duration::from_millis(timeout_ms);
        }
        let is_served = SERVED.contains(&method);
        if !is_served && let Some(id) = &message.id {
            let error = rpc::Error::new(rpc::Error::UNKNOWN_METHOD, format!("A link does not serve {method}"));
            outbox.push(&rpc::failure(id, error));
        }
        is_served
    }
}
