//! Reads the log.

use std::ops::RangeInclusive;

use super::filter::Filter;
use super::stats::Stats;
use super::summary::{BLOCK, Overlap, Probe};
use super::{Store, json_column};
use crate::gate::GateError;
use crate::record::Record;

impl Store {
    /// The number of the latest record, or 0.
    pub fn last_seq(&self) -> Result<i64, GateError> {
        Ok(self.connection.prepare_cached("SELECT coalesce(max(seq), 0) FROM log")?.query_one([], |row| row.get(0))?)
    }

    fn blocks(&self, filter: &Filter) -> Result<RangeInclusive<i64>, GateError> {
        let first: i64 = self.connection.query_one("SELECT coalesce(min(seq), 1) FROM log", [], |row| row.get(0))?;
        Ok(filter.after.max(first - 1) / BLOCK..=(self.last_seq()? - 1) / BLOCK)
    }

    fn matching(&self, block: i64, filter: &Filter) -> Result<Vec<Record>, GateError> {
        // Looking for a value's text first spares most records the parsing.
        let quoted = filter
            .fields()
            .into_iter()
            .filter_map(|(_, value)| serde_json::to_string(value?).ok())
            .max_by_key(String::len);
        let sql = "SELECT record, seq FROM log WHERE seq > ? AND seq <= ? ORDER BY seq";
        let read = |row: &rusqlite::Row<'_>| {
            let text = row.get_ref(0)?.as_str().unwrap_or_default();
            if quoted.as_ref().is_some_and(|wanted| !text.contains(wanted)) {
                return Ok(None);
            }
            let damaged = |_| {
                GateError::Unavailable(format!("record {} is damaged. Run `sayso verify`", row.get(1).unwrap_or(0)))
            };
            Ok(Some(json_column(row, 0).map_err(damaged)?).filter(|record| filter.matches(record)))
        };
        Ok(self
            .all(sql, [(block * BLOCK).max(filter.after), (block + 1) * BLOCK], read)?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Calls `visit` with each record that matches, oldest first, for as long as it returns true.
    pub fn each(&self, filter: &Filter, mut visit: impl FnMut(Record) -> bool) -> Result<(), GateError> {
        let probe = Probe::new(filter);
        for block in self.blocks(filter)? {
            if probe.overlap(self, block)? != Overlap::None
                && !self.matching(block, filter)?.into_iter().all(&mut visit)
            {
                break;
            }
        }
        Ok(())
    }

    /// The latest records that match, the latest first.
    pub fn latest(&self, filter: &Filter, limit: usize) -> Result<Vec<Record>, GateError> {
        let _snapshot = self.connection.unchecked_transaction()?;
        let (probe, mut found) = (Probe::new(filter), Vec::new());
        for block in self.blocks(filter)?.rev() {
            if found.len() >= limit {
                break;
            }
            if probe.overlap(self, block)? != Overlap::None {
                found.extend(self.matching(block, filter)?.into_iter().rev().take(limit - found.len()));
            }
        }
        Ok(found)
    }

    pub fn stats(&self, filter: &Filter) -> Result<Stats, GateError> {
        let _snapshot = self.connection.unchecked_transaction()?;
        let (probe, mut stats) = (Probe::new(filter), Stats::default());
        let [(_, project), (_, agent), others @ ..] = filter.fields();
        let is_summed = filter.text.is_none() && others.iter().all(|(_, value)| value.is_none());
        for block in self.blocks(filter)? {
            match probe.overlap(self, block)? {
                Overlap::None => {}
                Overlap::WholeSpan if is_summed => {
                    let by_project = self.summary(block)?.unwrap_or_default().stats.into_iter();
                    let by_agent =
                        by_project.filter(|(name, _)| project.is_none_or(|only| only == name)).flat_map(|(_, all)| all);
                    by_agent
                        .filter(|(name, _)| agent.is_none_or(|only| only == name))
                        .for_each(|(_, part)| stats.merge(part));
                }
                _ => self.matching(block, filter)?.iter().for_each(|record| stats.add(record)),
            }
        }
        Ok(stats.trimmed())
    }
}
