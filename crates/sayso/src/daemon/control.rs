//! Asks a running daemon how it is, or to stop, without starting one.

use std::io::ErrorKind;

use anyhow::Result;
use sayso_gate::Home;
use sayso_relay::socket;
use sayso_wire::Lines;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::calling::call;
use super::watched::Watched;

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

/// Returns once the daemon has gone. `None` if none was running, or it had to be ended for its silence.
pub async fn stop(home: &Home) -> Result<Option<Status>> {
    ask(home, Method::Stop).await
}

async fn ask(home: &Home, method: Method) -> Result<Option<Status>> {
    let Ok(stream) = socket::connect(&socket::path(home)?) else { return Ok(None) };
    let (input, mut output) = tokio::io::split(Watched::new(stream, home)?);
    let mut lines = Lines::new(input);
    let status = call(&mut lines, &mut output, method.into(), json!({})).await.ok();
    if method == Method::Stop && lines.failure.is_none() {
        // A daemon that is stopping has stopped when the connection ends.
        while lines.next().await.is_some() {}
    }
    match lines.failure {
        Some(silence) if silence.kind() == ErrorKind::TimedOut => Err(silence.into()),
        _ => Ok(status),
    }
}
