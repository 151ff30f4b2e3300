//! Goes through the log a batch at a time, and decides what each answer means for the records.
//!
//! The stored cursor, up to which `prune` may delete, moves only when the collector has taken something. So a
//! collector that refuses everything loses no record: new settings, or the next daemon, start again from there.
//!
//! A collector whose own backend is down can refuse each record, and still take empty requests. So what it has refused
//! with no clear reason is offered once more, as soon as it takes something.

use std::time::Duration;

use anyhow::Result;
use reqwest::StatusCode;
use sayso_gate::{Record, Store};

use super::collector::{Answer, Collector, answered};
use super::{EXPORT_CURSOR, records_after};
use crate::health::{self, Part};

const LARGEST_BATCH: usize = 256;

/// When to take the next step.
pub(super) enum Next {
    AtOnce,
    /// All is sent.
    Idle,
    /// After a growing pause, and no sooner than the collector asked.
    BackOff(Option<Duration>),
}

pub(super) struct Exporter {
    collector: Collector,
    store: Store,
    batch: usize,
    /// The last record that was refused by itself. Sending goes on after it.
    skipped: i64,
    /// Some of those may have been refused only because the collector was unwell.
    may_be_wronged: bool,
    second_round: Option<SecondRound>,
    /// The collector takes nothing. It gets only empty requests, until it answers one otherwise.
    is_held: bool,
}

/// Offers the skipped records again.
#[derive(Clone, Copy)]
struct SecondRound {
    last_skipped: i64,
    /// The collector has the records after that one, up to this.
    last_taken: i64,
}

impl Exporter {
    pub fn new(collector: Collector, store: Store) -> Self {
        Self {
            collector,
            store,
            batch: LARGEST_BATCH,
            skipped: 0,
            may_be_wronged: false,
            second_round: None,
            is_held: false,
        }
    }

    pub async fn step(&mut self) -> Result<Next> {
        if self.is_held {
            return Ok(self.knock().await);
        }
        let records = self.next_batch()?;
        let Some(last) = records.last().map(|record| record.seq) else { return self.end_round() };
        match self.collector.send(&records).await {
            Answer::Taken => health::works(Part::Export),
            Answer::PartlyTaken { rejected, reply } => {
                let why =
                    format!("the collector rejected {rejected} of {} records, up to number {last}", records.len());
                health::failed_with_reply(Part::Export, &why, Some(&reply));
                if usize::try_from(rejected).is_ok_and(|rejected| rejected >= records.len()) {
                    self.skipped = last;
                    return Ok(Next::AtOnce);
                }
            }
            Answer::Later { why, wait } => return Ok(later(&why, wait)),
            Answer::BadRecords(status) => return Ok(self.narrow(records.len(), last, status)),
            Answer::WrongDoor(why) => return Ok(self.hold(&why)),
            Answer::Unclear(status) => return Ok(self.probe(records.len(), last, status).await),
        }
        self.note_taken(last)?;
        let has_more = records.len() == self.batch || self.second_round.is_some();
        self.batch = LARGEST_BATCH.min(self.batch * 2);
        Ok(if has_more { Next::AtOnce } else { Next::Idle })
    }

    fn note_taken(&mut self, last: i64) -> Result<()> {
        if self.may_be_wronged && self.second_round.is_none() {
            self.second_round = Some(SecondRound { last_skipped: self.skipped, last_taken: last });
            self.skipped = 0;
            return Ok(());
        }
        Ok(self.store.set_cursor(EXPORT_CURSOR, last)?)
    }

    /// Call it when there is nothing to send.
    fn end_round(&mut self) -> Result<Next> {
        let Some(SecondRound { last_taken, .. }) = self.second_round else { return Ok(Next::Idle) };
        self.store.set_cursor(EXPORT_CURSOR, last_taken)?;
        self.second_round = None;
        self.may_be_wronged = false;
        Ok(Next::AtOnce)
    }

    /// If the collector has nothing against an empty request, the fault seems to be in the records.
    async fn probe(&mut self, count: usize, last: i64, status: StatusCode) -> Next {
        match self.collector.send(&[]).await {
            Answer::Later { why, wait } => later(&why, wait),
            Answer::WrongDoor(_) | Answer::Unclear(_) => self.hold(&answered(status)),
            Answer::Taken | Answer::PartlyTaken { .. } | Answer::BadRecords(_) => {
                self.may_be_wronged |= count == 1;
                self.narrow(count, last, status)
            }
        }
    }

    fn next_batch(&self) -> Result<Vec<Record>> {
        let after = self.store.cursor(EXPORT_CURSOR)?.max(self.skipped);
        let at_most = self.second_round.map_or(i64::MAX, |round| round.last_skipped);
        let mut records = Vec::new();
        records_after(&self.store, after, |record| {
            if record.seq > at_most {
                return false;
            }
            records.push(record);
            records.len() < self.batch
        })?;
        Ok(records)
    }

    /// Halves a refused batch until the bad record is alone, so that it takes no other with it.
    fn narrow(&mut self, count: usize, last: i64, status: StatusCode) -> Next {
        if count > 1 {
            self.batch = count / 2;
        } else {
            self.skipped = last;
            health::failed(Part::Export, &format!("{} to record {last}, which is skipped", answered(status)));
        }
        Next::AtOnce
    }

    fn hold(&mut self, why: &str) -> Next {
        self.is_held = true;
        health::failed(Part::Export, &format!("{why}. Check [otlp] in config.toml. The records wait in the store"));
        Next::BackOff(None)
    }

    async fn knock(&mut self) -> Next {
        match self.collector.send(&[]).await {
            Answer::Later { why, wait } => later(&why, wait),
            Answer::WrongDoor(why) => self.hold(&why),
            Answer::Unclear(status) => self.hold(&answered(status)),
            // Some collectors call an empty request bad, but they did read it.
            Answer::Taken | Answer::PartlyTaken { .. } | Answer::BadRecords(_) => {
                self.is_held = false;
                Next::AtOnce
            }
        }
    }
}

fn later(why: &str, wait: Option<Duration>) -> Next {
    health::failed(Part::Export, &format!("{why}. The records wait in the store"));
    Next::BackOff(wait)
}
