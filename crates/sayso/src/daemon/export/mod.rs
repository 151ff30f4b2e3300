//! Sends the audit log to an OpenTelemetry collector, over OTLP/HTTP.
//!
//! It reads from the store and keeps its place there, so a collector that is down costs nothing and loses nothing.

mod collector;
mod encode;
mod exporter;

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use sayso_gate::{Home, Store};
use tokio::time::sleep;

use self::collector::Collector;
use self::exporter::{Exporter, Next};
use crate::health::{self, Part};
use crate::settings::{Network, Otlp, Settings};

pub const EXPORT_CURSOR: &str = "otlp";
const PAUSE: Duration = Duration::from_millis(300);
/// Keeps a run of refused records from flooding the collector.
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const BETWEEN_LOOKS_AT_SETTINGS: Duration = Duration::from_secs(1);

#[derive(PartialEq)]
enum Destination {
    Nowhere,
    /// The settings cannot be read.
    Unknown,
    Collector(Otlp, Network),
}

/// Starts afresh whenever the settings change.
pub async fn run(home: &Home) {
    // The call that started the daemon comes first.
    sleep(PAUSE).await;
    loop {
        let destination = Destination::read(home);
        tokio::select! {
            () = destination.changed(home) => {}
            never = destination.serve(home) => match never {},
        }
    }
}

impl Destination {
    fn read(home: &Home) -> Self {
        match Settings::read(home) {
            Ok(Settings { otlp: Some(otlp), network, .. }) => Self::Collector(otlp, network),
            Ok(_) => Self::Nowhere,
            Err(_) => Self::Unknown,
        }
    }

    async fn changed(&self, home: &Home) {
        loop {
            sleep(BETWEEN_LOOKS_AT_SETTINGS).await;
            if Self::read(home) != *self {
                return;
            }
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
    let mut back_off = PAUSE;
    loop {
        let next = exporter.step().await?;
        let pause = match next {
            Next::AtOnce => SHORTEST_PAUSE,
            Next::Idle => PAUSE,
            Next::BackOff(asked) => with_jitter(back_off).max(asked.unwrap_or_default()),
        };
        back_off = match next {
            Next::BackOff(_) => LONGEST_PAUSE.min(back_off * 2),
            Next::AtOnce => back_off,
            Next::Idle => PAUSE,
        };
        sleep(pause).await;
    }
}

/// Between half of it and all of it, so that a team's daemons do not come back together.
fn with_jitter(pause: Duration) -> Duration {
    let share = f64::from(getrandom::u32().unwrap_or(u32::MAX)) / f64::from(u32::MAX);
    pause.mul_f64(0.5 + share / 2.0)
}
