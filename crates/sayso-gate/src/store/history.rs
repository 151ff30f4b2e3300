//! Reads the log a page at a time, with one entry for each call.

use std::collections::BTreeSet;

use super::Store;
use super::filter::{Field, Filter};
use super::index::{Terms, indexed_through, indexed_values};
use crate::gate::GateError;
use crate::history::{History, HistoryQuery};
use crate::outcome::Ending;
use crate::record::Record;

const MOST_ENTRIES: usize = 1000;

impl Store {
    /// A page has at least one entry if any matches, and at most 1,000.
    pub fn history(&self, query: &HistoryQuery) -> Result<History, GateError> {
        let limit = query.limit.clamp(1, MOST_ENTRIES);
        let unindexed = self.unindexed()?;
        // One more than the page holds tells whether there is another.
        let mut entries = self.entries(query, limit + 1, &unindexed)?;
        let has_more = entries.len() > limit;
        entries.truncate(limit);
        Ok(History {
            next: entries.last().filter(|_| has_more).map(|oldest| oldest.seq),
            entries,
            agents: self.values_of(Field::Agent, &unindexed)?,
            projects: self.values_of(Field::Project, &unindexed)?,
        })
    }

    fn unindexed(&self) -> Result<Vec<Record>, GateError> {
        let filter = Filter { after: indexed_through(&self.connection)?, all_kinds: true, ..Filter::default() };
        self.latest(&filter, usize::MAX)
    }

    fn entries(&self, query: &HistoryQuery, count: usize, unindexed: &[Record]) -> Result<Vec<Record>, GateError> {
        let last = query.before.map_or(i64::MAX, |before| before.saturating_sub(1));
        let mut entries = Vec::new();
        let mut failure = None;
        self.each_back_from(last, &query.filter, |record| {
            match self.is_superseded(&record, unindexed) {
                Ok(true) => {}
                Ok(false) => entries.push(record),
                Err(error) => failure = Some(error),
            }
            failure.is_none() && entries.len() < count
        })?;
        failure.map_or(Ok(entries), Err)
    }

    /// Whether it was deferred, and a later record says what came of its call.
    fn is_superseded(&self, record: &Record, unindexed: &[Record]) -> Result<bool, GateError> {
        if record.result != Some(Ending::Deferred) {
            return Ok(false);
        }
        if unindexed.iter().any(|later| later.follows.as_ref() == Some(&record.request_id)) {
            return Ok(true);
        }
        let mut select = self.connection.prepare_cached("SELECT 1 FROM terms WHERE terms MATCH ?")?;
        Ok(select.exists([Terms::following(&record.request_id).text()])?)
    }

    /// In order, and each once.
    fn values_of<T: From<String>>(&self, field: Field, unindexed: &[Record]) -> Result<Vec<T>, GateError> {
        let mut values = BTreeSet::from_iter(indexed_values(&self.connection, field)?);
        values.extend(unindexed.iter().filter_map(|record| field.of_record(record)).map(<[u8]>::to_vec));
        let texts = values.into_iter().filter_map(|value| String::from_utf8(value).ok());
        Ok(texts.filter(|text| !text.is_empty()).map(T::from).collect())
    }
}
