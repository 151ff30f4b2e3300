//! Calls this machine's daemon about links. It is started if need be.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use sayso_gate::Home;
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{Line, Lines};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::time::Instant;

use super::messages::{LIST, Listing};
use super::{Report, State};
use crate::daemon::watched::Watched;

const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
/// How long a list waits for links that a new daemon is trying for the first time.
const FIRST_TRIES: Duration = Duration::from_secs(3);

pub(super) struct Caller {
    pub lines: Lines<ReadHalf<Watched>>,
    pub output: WriteHalf<Watched>,
}

impl Caller {
    pub async fn connect(home: &Home) -> Result<Self> {
        // This replaces a daemon of an earlier version, and says why if the store does not open.
        crate::daemon::gate(home, "link").status().await?;
        let (input, output) = tokio::io::split(crate::daemon::connect(home).await?);
        Ok(Self { lines: Lines::from_gate(input), output })
    }

    pub async fn call<T: DeserializeOwned>(&mut self, method: &str, params: impl Serialize) -> Result<T> {
        let request = serde_json::to_string(&rpc::request(1, method, params))? + "\n";
        // If this fails, so does the reading.
        let _ = self.output.write_all(request.as_bytes()).await;
        let Some(Line::Whole(line)) = self.lines.next().await else { bail!("the daemon has stopped. Try again") };
        Incoming::parse(&line)?.outcome().context("the daemon knows no links. Run `sayso daemon stop`")
    }

    /// The daemon reads `links.toml` first.
    async fn list(&mut self, restart: Option<&str>) -> Result<Vec<Report>> {
        self.call(LIST, Listing { restart: restart.map(str::to_owned) }).await
    }
}

/// Has the daemon follow `links.toml` now.
pub async fn reload(home: &Home) -> Result<()> {
    Caller::connect(home).await?.list(None).await?;
    Ok(())
}

pub async fn reports(home: &Home) -> Result<Vec<Report>> {
    let mut caller = Caller::connect(home).await?;
    let started = Instant::now();
    loop {
        let reports = caller.list(None).await?;
        let are_all_tried = reports.iter().all(|report| report.state != State::Connecting);
        if are_all_tried || started.elapsed() >= FIRST_TRIES {
            return Ok(reports);
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
}

/// Has one link connect afresh, and waits for how that goes.
pub async fn try_out(name: &str, home: &Home) -> Result<Report> {
    let mut caller = Caller::connect(home).await?;
    let mut reports = caller.list(Some(name)).await?;
    loop {
        let report = reports.into_iter().find(|report| report.name == name).context("the link has been removed")?;
        if report.state != State::Connecting {
            return Ok(report);
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
        reports = caller.list(None).await?;
    }
}
