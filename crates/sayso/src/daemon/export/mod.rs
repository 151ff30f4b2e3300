//! Sends the audit log to an OpenTelemetry collector, over OTLP/HTTP.
//!
//! It reads from the store and keeps its place there, so a collector that is down costs nothing and loses nothing.

mod collector;
mod encode;

use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::StatusCode;
use sayso_gate::{Filter, Home, Record, Store};

use self::collector::Collector;
use crate::settings::{Otlp, Settings};

pub const EXPORT_CURSOR: &str = "otlp";
const BATCH: usize = 256;
const PAUSE: Duration = Duration::from_millis(300);
const PAUSE_WHILE_OFF: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

enum Progress {
    MoreToSend,
    CaughtUp,
}

pub async fn run(home: &Home) {
    let mut pause = PAUSE;
    let mut exporter = None;
    loop {
        tokio::time::sleep(pause).await;
        let Ok(Settings { otlp: Some(otlp), .. }) = Settings::read(home) else {
            pause = PAUSE_WHILE_OFF;
            continue;
        };
        pause = match step(&mut exporter, home, &otlp).await {
            Ok(Progress::MoreToSend) => Duration::ZERO,
            Ok(Progress::CaughtUp) => PAUSE,
            Err(_) => (pause * 2).clamp(PAUSE, LONGEST_PAUSE),
        };
    }
}

async fn step(exporter: &mut Option<Exporter>, home: &Home, otlp: &Otlp) -> Result<Progress> {
    let exporter = match exporter {
        Some(exporter) => exporter,
        None => exporter.insert(Exporter::new(home)?),
    };
    exporter.send_batch(otlp).await
}

struct Exporter {
    collector: Collector,
    store: Store,
    batch: usize,
}

impl Exporter {
    fn new(home: &Home) -> Result<Self> {
        Ok(Self { collector: Collector::new()?, store: Store::open(&home.store_file())?, batch: BATCH })
    }

    async fn send_batch(&mut self, otlp: &Otlp) -> Result<Progress> {
        let records = self.next_batch()?;
        let Some(last) = records.last() else { return Ok(Progress::CaughtUp) };
        let status = self.collector.send(otlp, &records).await?;
        if status == StatusCode::PAYLOAD_TOO_LARGE {
            self.batch = self.batch.div_ceil(2);
        }
        ensure!(status.is_success(), "the collector answered {status}");
        self.store.set_cursor(EXPORT_CURSOR, last.seq)?;
        Ok(if records.len() == self.batch { Progress::MoreToSend } else { Progress::CaughtUp })
    }

    fn next_batch(&self) -> Result<Vec<Record>> {
        let unsent = Filter { after: self.store.cursor(EXPORT_CURSOR)?, all_kinds: true, ..Filter::default() };
        let mut records = Vec::new();
        self.store.each(&unsent, |record| {
            records.push(record);
            records.len() < self.batch
        })?;
        Ok(records)
    }
}
