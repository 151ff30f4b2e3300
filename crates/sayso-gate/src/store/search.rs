//! Reads the log.

use std::convert::identity;
use std::ops::{ControlFlow, Range};

use rusqlite::{Row, named_params, params};

use super::filter::{Filter, surely_lacks_text};
use super::index::{Terms, indexed_through, is_too_short_to_look_up, nanoseconds};
use super::packing::{unpack, unpack_json};
use super::pages::Pages;
use super::stats::{Counted, Stats};
use super::{Store, bytes_in};
use crate::gate::GateError;
use crate::outcome::Ending;
use crate::parallel::map_in_parallel;
use crate::record::{ApprovalMode, Record};

/// Neighbouring records, some of which may match a filter.
#[derive(Clone, Copy)]
struct Stretch {
    first: i64,
    last: i64,
    is_indexed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    OldestFirst,
    LatestFirst,
}

struct Packed {
    seq: i64,
    record: Vec<u8>,
}

impl Packed {
    fn read(row: &Row<'_>) -> Result<Self, GateError> {
        Ok(Self { seq: row.get(0)?, record: bytes_in(row, 1).to_owned() })
    }

    fn unpack(&self) -> Result<Record, GateError> {
        unpack(&self.record).ok_or_else(|| self.damaged())
    }

    /// `None` unless it matches. `short_text` is the filter's text, if the index was no help with it.
    fn matching(&self, filter: &Filter, short_text: Option<&str>) -> Result<Option<Record>, GateError> {
        let json = unpack_json(&self.record).ok_or_else(|| self.damaged())?;
        if short_text.is_some_and(|text| surely_lacks_text(&json, text)) {
            return Ok(None);
        }
        let record = serde_json::from_str(&json).map_err(|_| self.damaged())?;
        Ok(filter.matches(&record).then_some(record))
    }

    fn damaged(&self) -> GateError {
        GateError::Unavailable(format!("record {} is damaged. Run `sayso verify`", self.seq))
    }
}

impl Store {
    /// The number of the latest record, or 0.
    pub fn last_seq(&self) -> Result<i64, GateError> {
        let mut select = self.connection.prepare_cached("SELECT coalesce(max(seq), 0) FROM log")?;
        Ok(select.query_one([], |row| row.get(0))?)
    }

    /// The record of how a request ended.
    pub fn decision(&self, request_id: &str) -> Result<Option<Record>, GateError> {
        self.record_by("SELECT seq, record FROM requests JOIN log USING (seq) WHERE id = ?", request_id)
    }

    /// The latest such record whose request's id ends like this.
    pub fn decision_ending_in(&self, end: &str) -> Result<Option<Record>, GateError> {
        let sql = "SELECT seq, record FROM log
                   WHERE seq = (SELECT max(seq) FROM requests WHERE substr(id, -length(?1)) = ?1)";
        self.record_by(sql, end)
    }

    fn record_by(&self, sql: &str, key: &str) -> Result<Option<Record>, GateError> {
        let found = self.all(sql, [key], Packed::read)?;
        found.first().map(Packed::unpack).transpose()
    }

    /// Calls `visit` with each record that matches, oldest first, for as long as it returns true.
    pub fn each(&self, filter: &Filter, visit: impl FnMut(Record) -> bool) -> Result<(), GateError> {
        self.each_converted(filter, identity, visit)
    }

    /// The same with what `convert` makes of each record. That runs on all cores, up to a page ahead of `visit`.
    pub fn each_converted<T: Send>(
        &self,
        filter: &Filter,
        convert: impl Fn(Record) -> T + Sync,
        mut visit: impl FnMut(T) -> bool,
    ) -> Result<(), GateError> {
        for stretch in self.stretches(filter)? {
            if self.search(stretch, filter, Order::OldestFirst, &convert, &mut visit)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Calls `visit` with each record of a call that a person ended in this way, oldest first.
    pub fn each_answered(&self, result: Ending, mut visit: impl FnMut(Record)) -> Result<(), GateError> {
        let indexed = indexed_through(&self.connection)?;
        let sql = "SELECT seq, record FROM decisions CROSS JOIN log USING (seq)
                   WHERE approval_mode = ? AND result = ? AND seq <= ? ORDER BY seq";
        let mut select = self.connection.prepare(sql)?;
        let wanted = params![ApprovalMode::Manual.name(), result.name(), indexed];
        for packed in select.query_and_then(wanted, Packed::read)? {
            visit(packed?.unpack()?);
        }
        self.each(&Filter { after: indexed, result: Some(result), ..Filter::default() }, |record| {
            if record.approval_mode == Some(ApprovalMode::Manual) {
                visit(record);
            }
            true
        })
    }

    /// The latest records that match, the latest first.
    pub fn latest(&self, filter: &Filter, limit: usize) -> Result<Vec<Record>, GateError> {
        let mut found = Vec::new();
        if limit > 0 {
            self.each_back_from(i64::MAX, filter, |record| {
                found.push(record);
                found.len() < limit
            })?;
        }
        Ok(found)
    }

    /// Like `each`, but the latest first, and none with a higher `seq` than `last`.
    pub(super) fn each_back_from(
        &self,
        last: i64,
        filter: &Filter,
        mut visit: impl FnMut(Record) -> bool,
    ) -> Result<(), GateError> {
        for stretch in self.stretches(filter)?.into_iter().rev() {
            let stretch = Stretch { last: stretch.last.min(last), ..stretch };
            if self.search(stretch, filter, Order::LatestFirst, identity, &mut visit)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    pub fn stats(&self, filter: &Filter) -> Result<Stats, GateError> {
        let mut stats = Stats::default();
        for stretch in self.stretches(filter)? {
            // The index tells a field's value for sure, but of a text only that it may be there.
            if stretch.is_indexed && filter.text.is_none() {
                self.count_indexed(stretch, filter, &mut stats)?;
                continue;
            }
            let _ = self.search(stretch, filter, Order::OldestFirst, identity, |record| {
                if let Some(counted) = Counted::of(&record) {
                    stats.add(&counted);
                }
                true
            })?;
        }
        self.with_digests_in_words(stats.finished())
    }

    /// Oldest first. A clock can be set back, so the records of one span of time need not be neighbours.
    fn stretches(&self, filter: &Filter) -> Result<Vec<Stretch>, GateError> {
        let first_wanted = filter.after.saturating_add(1);
        let last = self.last_seq()?;
        let indexed = indexed_through(&self.connection)?.min(last);
        let mut stretches = if filter.since.is_none() && filter.until.is_none() {
            vec![Stretch { first: first_wanted, last: indexed, is_indexed: true }]
        } else {
            self.batches_within(times_of(filter), first_wanted, indexed)?
        };
        stretches.push(Stretch { first: first_wanted.max(indexed + 1), last, is_indexed: false });
        Ok(stretches)
    }

    fn batches_within(&self, times: Range<i64>, first: i64, last: i64) -> Result<Vec<Stretch>, GateError> {
        let sql = "SELECT max(first, ?1), last FROM batches
                   WHERE last BETWEEN ?1 AND ?2 AND latest >= ?3 AND earliest < ?4 ORDER BY last";
        let read = |row: &Row<'_>| Ok(Stretch { first: row.get(0)?, last: row.get(1)?, is_indexed: true });
        let mut stretches: Vec<Stretch> = Vec::new();
        for batch in self.all(sql, [first, last, times.start, times.end], read)? {
            match stretches.last_mut() {
                Some(stretch) if stretch.last + 1 == batch.first => stretch.last = batch.last,
                _ => stretches.push(batch),
            }
        }
        Ok(stretches)
    }

    /// Breaks off when `visit` returns false.
    fn search<T: Send>(
        &self,
        mut left: Stretch,
        filter: &Filter,
        order: Order,
        convert: impl Fn(Record) -> T + Sync,
        mut visit: impl FnMut(T) -> bool,
    ) -> Result<ControlFlow<()>, GateError> {
        let terms = if left.is_indexed { Terms::of_filter(filter) } else { Terms::default() };
        let short_text = filter.text.as_deref().filter(|text| is_too_short_to_look_up(text));
        let direction = if order == Order::OldestFirst { "ASC" } else { "DESC" };
        let sql = format!("SELECT seq, record {} {direction}", rows_with("log", &terms));
        let mut pages = Pages::new();
        while left.first <= left.last {
            // Each page has its own query, so the store is not held while `visit` waits for a slow reader.
            let bounds = named_params! { ":terms": terms.text(), ":first": left.first, ":last": left.last };
            let page = pages.take(&mut self.connection.prepare_cached(&sql)?.query(bounds)?, Packed::read)?;
            let converted = map_in_parallel(&page.rows, |packed| {
                packed.matching(filter, short_text).map(|found| found.map(&convert))
            });
            for found in converted {
                if let Some(found) = found?
                    && !visit(found)
                {
                    return Ok(ControlFlow::Break(()));
                }
            }
            let Some(end) = page.rows.last().filter(|_| !page.is_last) else { break };
            match order {
                Order::OldestFirst => left.first = end.seq + 1,
                Order::LatestFirst => left.last = end.seq - 1,
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn count_indexed(&self, stretch: Stretch, filter: &Filter, stats: &mut Stats) -> Result<(), GateError> {
        let terms = Terms::of_filter(filter);
        let times = times_of(filter);
        let sql = format!("SELECT time, result, approval_mode, waited_ms, asker {}", rows_with("decisions", &terms));
        let mut select = self.connection.prepare_cached(&sql)?;
        let bounds = named_params! { ":terms": terms.text(), ":first": stretch.first, ":last": stretch.last };
        let mut rows = select.query(bounds)?;
        while let Some(row) = rows.next()? {
            let counted = Counted::read(row)?;
            if times.contains(&counted.time) {
                stats.add(&counted);
            }
        }
        Ok(())
    }
}

/// The end of a query for the rows of a table from `:first` to `:last` whose records have all of `:terms`, in order.
fn rows_with(table: &str, terms: &Terms) -> String {
    if terms.text().is_none() {
        return format!("FROM {table} WHERE :terms IS NULL AND seq BETWEEN :first AND :last ORDER BY seq");
    }
    format!(
        "FROM terms CROSS JOIN {table} ON seq = terms.rowid
         WHERE terms MATCH :terms AND terms.rowid BETWEEN :first AND :last ORDER BY terms.rowid"
    )
}

fn times_of(filter: &Filter) -> Range<i64> {
    filter.since.map_or(i64::MIN, nanoseconds)..filter.until.map_or(i64::MAX, nanoseconds)
}
