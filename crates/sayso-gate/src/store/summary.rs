//! What a block of the log holds, in brief.
//!
//! An index for each filter would slow every decision, and none would serve a text search. Instead each full block
//! gets one summary, by which a search skips it and statistics count it without reading it.

use std::collections::BTreeMap;

use rusqlite::params;

use super::filter::{Filter, fields};
use super::stats::Stats;
use super::{Store, Writer, json_column};
use crate::gate::GateError;
use crate::record::Record;

pub(super) const BLOCK: i64 = 512;
const TERM_BYTES: usize = 8192;
const TEXT_GRAM: usize = 4;

#[derive(PartialEq)]
pub(super) struct Summary {
    /// In milliseconds since 1970.
    earliest: i64,
    latest: i64,
    /// One bit is set for each field's value and each four bytes of text: a clear bit proves a term absent.
    terms: Vec<u8>,
    /// By project, then by agent.
    pub stats: BTreeMap<String, BTreeMap<String, Stats>>,
}

impl Default for Summary {
    fn default() -> Self {
        Self { earliest: i64::MAX, latest: i64::MIN, terms: vec![0; TERM_BYTES], stats: BTreeMap::new() }
    }
}

/// FNV-1a. The bits are stored, so the hash must never change.
fn bit(parts: &[&[u8]]) -> usize {
    let bytes = parts.iter().copied().flatten();
    let hash = bytes.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193));
    (hash ^ (hash >> 16)) as usize % (TERM_BYTES * 8)
}

fn bits<'a>(fields: [(&'a str, Option<&'a str>); 5], texts: &[&str]) -> Vec<usize> {
    let given = fields.into_iter().filter_map(|(name, value)| Some((name.as_bytes(), value?.as_bytes())));
    let mut bits: Vec<usize> =
        given.flat_map(|(name, value)| [bit(&[name, value]), bit(&[value, name]), bit(&[value])]).collect();
    for text in texts {
        bits.extend(text.to_lowercase().as_bytes().windows(TEXT_GRAM).map(|gram| bit(&[gram])));
    }
    bits
}

impl Summary {
    pub fn add(&mut self, record: &Record) {
        let time = record.time.as_millisecond();
        (self.earliest, self.latest) = (self.earliest.min(time), self.latest.max(time));
        for bit in bits(fields(record), &[&record.description, &record.feedback]) {
            self.terms[bit / 8] |= 1 << (bit % 8);
        }
        let of_project = self.stats.entry(record.project.to_string_lossy().into_owned()).or_default();
        of_project.entry(record.agent.clone()).or_default().add(record);
    }
}

/// How a block stands to a filter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Overlap {
    None,
    Some,
    /// Every record of it is in the filter's span of time.
    WholeSpan,
}

pub(super) struct Probe<'a> {
    filter: &'a Filter,
    bits: Vec<usize>,
}

impl<'a> Probe<'a> {
    pub fn new(filter: &'a Filter) -> Self {
        Self { filter, bits: bits(filter.fields(), filter.text.as_deref().as_slice()) }
    }

    pub fn overlap(&self, store: &Store, block: i64) -> Result<Overlap, GateError> {
        let since = self.filter.since.map_or(i64::MIN, |time| time.as_millisecond());
        let until = self.filter.until.map_or(i64::MAX, |time| time.as_millisecond());
        let judge = |row: &rusqlite::Row<'_>| {
            let (earliest, latest): (i64, i64) = (row.get(0)?, row.get(1)?);
            let terms = row.get_ref(2)?.as_bytes().map_err(rusqlite::Error::from)?;
            let lacks_term =
                self.bits.iter().any(|bit| terms.get(bit / 8).is_some_and(|byte| byte & (1 << (bit % 8)) == 0));
            Ok(match () {
                () if lacks_term || latest < since || earliest > until => Overlap::None,
                () if earliest > since && latest < until && block * BLOCK >= self.filter.after => Overlap::WholeSpan,
                () => Overlap::Some,
            })
        };
        Ok(store
            .all("SELECT earliest, latest, terms FROM summaries WHERE block = ?", [block], judge)?
            .pop()
            .unwrap_or(Overlap::Some))
    }
}

impl Store {
    pub(super) fn summary(&self, block: i64) -> Result<Option<Summary>, GateError> {
        let read = |row: &rusqlite::Row<'_>| {
            Ok(Summary { earliest: row.get(1)?, latest: row.get(2)?, terms: row.get(3)?, stats: json_column(row, 4)? })
        };
        Ok(self.all("SELECT * FROM summaries WHERE block = ?", [block], read)?.pop())
    }
}

impl Writer<'_> {
    pub(super) fn summarise(&self, block: i64) -> Result<(), GateError> {
        let mut select = self.connection.prepare_cached("SELECT record FROM log WHERE seq > ? AND seq <= ?")?;
        let (mut summary, mut count) = (Summary::default(), 0);
        // A record that was tampered with must not stop later decisions. `verify` reports it.
        for record in select.query_and_then([block * BLOCK, (block + 1) * BLOCK], |row| json_column(row, 0))?.flatten()
        {
            summary.add(&record);
            count += 1;
        }
        if count == BLOCK {
            let values =
                params![block, summary.earliest, summary.latest, summary.terms, serde_json::to_string(&summary.stats)?];
            self.connection.execute("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?, ?)", values)?;
        }
        Ok(())
    }
}
