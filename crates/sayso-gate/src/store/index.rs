//! Indexes the log for filters and statistics.
//!
//! Records are indexed a batch at a time, which costs far less than each in turn. Readers go through the rest.

use std::fmt::Write;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use strum::VariantArray;

use super::filter::{Field, Filter, searched_texts};
use super::packing::unpack;
use super::stats::Counted;
use super::{Writer, bytes_in};
use crate::gate::GateError;
use crate::record::Record;

/// Like the name of a field, it is part of the index.
const FOLLOWS: &str = "follows";
const BATCH: i64 = 64;
/// A text is indexed by each run of this many bytes.
const GRAM_BYTES: usize = 3;
/// More of a text that is looked for would narrow a search no further.
const MOST_SEARCHED_BYTES: usize = 64;

/// The number of the last record that is indexed.
pub(super) fn indexed_through(connection: &Connection) -> Result<i64, GateError> {
    let mut select = connection.prepare_cached("SELECT coalesce(max(last), 0) FROM batches")?;
    Ok(select.query_one([], |row| row.get(0))?)
}

/// As the index holds a time.
pub(super) fn nanoseconds(time: Timestamp) -> i64 {
    time.as_nanosecond().clamp(i64::MIN.into(), (i64::MAX - 1).into()) as i64
}

/// Whether the index cannot tell which records have this text.
pub(super) fn is_too_short_to_look_up(text: &str) -> bool {
    text.to_lowercase().len() < GRAM_BYTES
}

/// Words for the full-text index. They are in hexadecimal, so it splits none and takes none for an operator.
#[derive(Default)]
pub(super) struct Terms(String);

impl Terms {
    fn of_record(record: &Record) -> Self {
        let mut terms = Self::default();
        for &field in Field::VARIANTS {
            terms.add_field(field.name(), field.of_record(record));
        }
        terms.add_field(FOLLOWS, record.follows.as_deref().map(str::as_bytes));
        for text in searched_texts(record) {
            terms.add_grams(text.to_lowercase().as_bytes());
        }
        terms
    }

    /// A query that finds every record that the filter matches.
    pub fn of_filter(filter: &Filter) -> Self {
        let mut terms = Self::default();
        for &field in Field::VARIANTS {
            terms.add_field(field.name(), field.of_filter(filter));
        }
        let text = filter.text.as_deref().unwrap_or_default().to_lowercase();
        terms.add_grams(&text.as_bytes()[..text.len().min(MOST_SEARCHED_BYTES)]);
        if filter.result.is_some() && filter.or_result.is_some() {
            // Terms that stand side by side bind more tightly than `OR`.
            let Self(others) = Self::of_filter(&Filter { result: filter.or_result, or_result: None, ..filter.clone() });
            let _ = write!(terms.0, "OR {others}");
        }
        terms
    }

    /// That of the records which follow this request.
    pub fn following(request_id: &str) -> Self {
        let mut terms = Self::default();
        terms.add_field(FOLLOWS, Some(request_id.as_bytes()));
        terms
    }

    /// `None` if there are none.
    pub fn text(&self) -> Option<&str> {
        Some(self.0.as_str()).filter(|text| !text.is_empty())
    }

    fn add_field(&mut self, name: &str, value: Option<&[u8]>) {
        if let Some(value) = value {
            // Writing to a string cannot fail.
            let _ = write!(self.0, "{name}x{} ", hex::encode(value));
        }
    }

    fn add_grams(&mut self, text: &[u8]) {
        let digits = hex::encode(text);
        for start in 0..text.len().saturating_sub(GRAM_BYTES - 1) {
            self.0.push_str(&digits[2 * start..2 * (start + GRAM_BYTES)]);
            self.0.push(' ');
        }
    }
}

/// The values that a field has in the indexed records. It takes one look-up for each, however long the log is.
pub(super) fn indexed_values(connection: &Connection, field: Field) -> Result<Vec<Vec<u8>>, GateError> {
    connection.execute_batch("CREATE VIRTUAL TABLE IF NOT EXISTS temp.words USING fts5vocab(main, terms, instance)")?;
    let mut select = connection.prepare_cached("SELECT term FROM temp.words WHERE term >= ? LIMIT 1")?;
    let prefix = format!("{}x", field.name());
    let mut values = Vec::new();
    let mut from = prefix.clone();
    while let Some(term) = select.query_one([&from], |row| row.get::<_, String>(0)).optional()?
        && let Some(digits) = term.strip_prefix(&prefix)
    {
        values.extend(hex::decode(digits).ok());
        // No term lies between this one and itself with the lowest digit added.
        from = term + "0";
    }
    Ok(values)
}

impl Writer<'_> {
    /// `last` is the record that was just added.
    pub(super) fn index_if_due(&self, last: i64) -> Result<(), GateError> {
        if last % BATCH != 0 {
            return Ok(());
        }
        let first = indexed_through(self.connection)? + 1;
        let mut earliest = i64::MAX;
        let mut latest = i64::MIN;
        let mut select = self.connection.prepare_cached("SELECT seq, record FROM log WHERE seq BETWEEN ? AND ?")?;
        let mut rows = select.query([first, last])?;
        while let Some(row) = rows.next()? {
            // A record that was tampered with must not stop later decisions. `verify` reports it.
            let Some(record) = unpack(bytes_in(row, 1)) else { continue };
            earliest = earliest.min(nanoseconds(record.time));
            latest = latest.max(nanoseconds(record.time));
            self.index(row.get(0)?, &record)?;
        }
        let mut insert = self.connection.prepare_cached("INSERT OR IGNORE INTO batches VALUES (?, ?, ?, ?)")?;
        insert.execute([last, first, earliest, latest])?;
        Ok(())
    }

    /// Format 2 had no term for `follows`. Such a record reached a person or waited for one, but counts as no prompt.
    pub(super) fn index_followers(&self) -> Result<(), GateError> {
        let sql = "SELECT seq, record FROM decisions CROSS JOIN log USING (seq)
                   WHERE asker IS NULL AND (waited_ms > 0 OR approval_mode IN ('manual', 'cancelled'))";
        let mut select = self.connection.prepare(sql)?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            if let Some(record) = unpack(bytes_in(row, 1)).filter(|record| record.follows.is_some()) {
                let seq = row.get(0)?;
                self.connection.execute("DELETE FROM terms WHERE rowid = ?", [seq])?;
                self.add_terms(seq, &record)?;
            }
        }
        Ok(())
    }

    fn add_terms(&self, seq: i64, record: &Record) -> Result<(), GateError> {
        let mut insert = self.connection.prepare_cached("INSERT INTO terms (rowid, words) VALUES (?, ?)")?;
        insert.execute(params![seq, Terms::of_record(record).text()])?;
        Ok(())
    }

    fn index(&self, seq: i64, record: &Record) -> Result<(), GateError> {
        self.add_terms(seq, record)?;
        let Some(Counted { time, result, approval_mode, waited_ms, asker }) = Counted::of(record) else {
            return Ok(());
        };
        let mut insert = self.connection.prepare_cached("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?)")?;
        insert.execute(params![seq, time, result.name(), approval_mode.name(), waited_ms, asker])?;
        Ok(())
    }
}
