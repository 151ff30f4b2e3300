//! Calls this machine's daemon about links. It is started if need be.

use std::time::Duration;

use anyhow::{Context, Result};
use sayso_gate::Home;
use tokio::time::Instant;

use super::messages::{LIST, Listing};
use super::{Report, State};
use crate::daemon::calling::DaemonClient;

const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
/// How long a list waits for links that a new daemon is trying for the first time.
const FIRST_TRIES: Duration = Duration::from_secs(3);

/// The daemon reads `links.toml` first.
async fn list(daemon: &mut DaemonClient, restart: Option<&str>) -> Result<Vec<Report>> {
    daemon.call(LIST, Listing { restart: restart.map(str::to_owned) }).await
}

/// It waits for no link's first try.
pub async fn reports_now(home: &Home) -> Result<Vec<Report>> {
    list(&mut DaemonClient::connect(home).await?, None).await
}

/// Has the daemon follow `links.toml` now.
pub async fn reload(home: &Home) -> Result<()> {
    reports_now(home).await?;
    Ok(())
}

pub async fn reports(home: &Home) -> Result<Vec<Report>> {
    let mut daemon = DaemonClient::connect(home).await?;
    let started = Instant::now();
    loop {
        let reports = list(&mut daemon, None).await?;
        let are_all_tried = reports.iter().all(|report| report.state != State::Connecting);
        if are_all_tried || started.elapsed() >= FIRST_TRIES {
            return Ok(reports);
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
}

/// Has one link connect afresh, and waits for how that goes.
pub async fn try_out(name: &str, home: &Home) -> Result<Report> {
    let mut daemon = DaemonClient::connect(home).await?;
    let mut reports = list(&mut daemon, Some(name)).await?;
    loop {
        let report = reports.into_iter().find(|report| report.name == name).context("the link has been removed")?;
        if report.state != State::Connecting {
            return Ok(report);
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
        reports = list(&mut daemon, None).await?;
    }
}
