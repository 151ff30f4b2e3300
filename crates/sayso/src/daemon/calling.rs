//! Calls the daemon's own methods.

use anyhow::{Context, Result, bail};
use sayso_gate::Home;
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{Line, Lines};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};

use super::watched::Watched;

pub struct DaemonClient {
    pub(super) lines: Lines<ReadHalf<Watched>>,
    pub(super) output: WriteHalf<Watched>,
}

impl DaemonClient {
    /// The daemon is started if need be.
    pub async fn connect(home: &Home) -> Result<Self> {
        // This replaces a daemon of an earlier version, and says why if the store does not open.
        super::gate(home, "caller").status().await?;
        let (input, output) = tokio::io::split(super::connect(home).await?);
        Ok(Self { lines: Lines::from_gate(input), output })
    }

    pub async fn call<T: DeserializeOwned>(&mut self, method: &str, params: impl Serialize) -> Result<T> {
        call(&mut self.lines, &mut self.output, method, params).await
    }
}

/// On a connection that has no other call under way.
pub(super) async fn call<T: DeserializeOwned>(
    lines: &mut Lines<impl AsyncRead + Unpin>,
    output: &mut (impl AsyncWrite + Unpin),
    method: &str,
    params: impl Serialize,
) -> Result<T> {
    let request = serde_json::to_string(&rpc::request(1, method, params))? + "\n";
    // If this fails, so does the reading.
    let _ = output.write_all(request.as_bytes()).await;
    let Some(Line::Whole(line)) = lines.next().await else { bail!("the daemon has stopped. Try again") };
    Incoming::parse(&line)?.outcome().context("the daemon is too old for that. Run `sayso daemon stop`")
}
