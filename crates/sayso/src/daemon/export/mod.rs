//! Sends the audit log to an OpenTelemetry collector, over OTLP/HTTP.
//!
//! It reads from the store and keeps its place there, so a collector that is down costs nothing and loses nothing.

mod collector;
mod encode;
mod exporter;

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use sayso_gate::{Filter, GateError, Home, Record, Store};
use tokio::time::sleep;

use self::collector::Collector;
use self::exporter::{Exporter, Next};
use super::back_off::BackOff;
use super::following::follow;
use super::team::log::TEAM_CURSOR;
use crate::health::{self, Part};
use crate::settings::{Network, Otlp, Settings};

const EXPORT_CURSOR: &str = "otlp";
const PAUSE: Duration = Duration::from_millis(300);
/// Keeps a run of refused records from flooding the collector.
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const BACK_OFF: BackOff = BackOff { first: PAUSE, longest: LONGEST_PAUSE };

#[derive(PartialEq)]
enum Destination {
    Nowhere,
    /// The settings cannot be read.
    Unknown,
    Collector(Otlp, Network),
}

/// The last record that has gone everywhere it has to go. `None` if nothing is exported.
pub fn exported_through(store: &Store, settings: &Settings) -> Result<Option<i64>> {
    let mut cursors = Vec::new();
    if settings.otlp.is_some() {
        cursors.push(store.cursor(EXPORT_CURSOR)?);
    }
    if settings.team.is_some() {
        cursors.push(store.cursor(TEAM_CURSOR)?);
    }
    Ok(cursors.into_iter().min())
}

/// Visits records of every kind, for as long as `visit` returns true.
pub(super) fn records_after(store: &Store, after: i64, visit: impl FnMut(Record) -> bool) -> Result<(), GateError> {
    store.each(&Filter { after, all_kinds: true, ..Filter::default() }, visit)
}

/// Starts afresh whenever the settings change.
pub async fn run(home: &Home) {
    // The call that started the daemon comes first.
    sleep(PAUSE).await;
    follow(|| Destination::read(home), async |destination| destination.serve(home).await).await;
}

impl Destination {
    fn read(home: &Home) -> Self {
        match Settings::read(home) {
            Ok(Settings { otlp: Some(otlp), network, .. }) => Self::Collector(otlp, network),
            Ok(_) => Self::Nowhere,
            Err(_) => Self::Unknown,
        }
    }

    async fn serve(&self, home: &Home) -> Infallible {
        match self {
            Self::Nowhere => health::works(Part::Export),
            // The error is left to `doctor`, since it can quote a secret from the file.
            Self::Unknown => tracing::warn!("config.toml cannot be read, so it is not used. `sayso doctor` says why"),
            Self::Collector(otlp, network) => loop {
                let Err(why) = export(otlp, network, home).await;
                health::failed(Part::Export, &format!("{why:#}"));
                sleep(LONGEST_PAUSE).await;
            },
        }
        std::future::pending().await
    }
}

async fn export(otlp: &Otlp, network: &Network, home: &Home) -> Result<Infallible> {
    let collector = Collector::new(otlp, network, home).await?;
    let mut exporter = Exporter::new(collector, Store::open(&home.store_file())?);
    let mut failures = 0_u32;
    loop {
        let next = exporter.step().await?;
        let pause = match next {
            Next::AtOnce => SHORTEST_PAUSE,
            Next::Idle => PAUSE,
            Next::BackOff(asked) => BACK_OFF.pause(failures).max(asked.unwrap_or_default()),
        };
        failures = match next {
            Next::BackOff(_) => failures.saturating_add(1),
            Next::AtOnce => failures,
            Next::Idle => 0,
        };
        sleep(pause).await;
    }
}
