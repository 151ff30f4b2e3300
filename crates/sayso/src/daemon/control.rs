//! Asks a running daemon how it is, or to stop, without starting one.

use std::time::Duration;

use anyhow::{Context, Result};
use sayso_gate::Home;
use sayso_relay::socket;
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{Line, Lines};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr)]
pub(super) enum Method {
    #[strum(serialize = "sayso/status")]
    Status,
    #[strum(serialize = "sayso/stop")]
    Stop,
}

#[derive(Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub pid: u32,
    pub version: String,
    /// How many requests are waiting.
    pub pending: usize,
}

/// `None` if no daemon is running.
pub async fn status(home: &Home) -> Result<Option<Status>> {
    ask(home, Method::Status).await
}

/// Returns once the daemon has gone. `None` if none was running.
pub async fn stop(home: &Home) -> Result<Option<Status>> {
    ask(home, Method::Stop).await
}

async fn ask(home: &Home, method: Method) -> Result<Option<Status>> {
    let Ok(stream) = UnixStream::connect(socket::path(home)?).await else { return Ok(None) };
    let silent = "the daemon does not answer. End its process, which `pgrep -f 'sayso daemon'` finds";
    tokio::time::timeout(PATIENCE, exchange(stream, method)).await.context(silent)
}

async fn exchange(mut stream: UnixStream, method: Method) -> Option<Status> {
    let request = json!(rpc::request(1, method.into(), json!({})));
    stream.write_all(format!("{request}\n").as_bytes()).await.ok()?;
    let mut lines = Lines::new(stream);
    let Some(Line::Whole(line)) = lines.next().await else { return None };
    if method == Method::Stop {
        // A daemon that is stopping has stopped when the connection ends.
        while lines.next().await.is_some() {}
    }
    Incoming::parse(&line).ok()?.outcome().ok()
}
