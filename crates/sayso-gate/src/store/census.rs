//! Counts records that come from elsewhere than a store.

use std::collections::BTreeMap;

use sayso_policy::Rule;

use super::digests::words_for;
use super::stats::{Counted, Stats};
use crate::record::Record;

/// Gives the same [`Stats`] as a store with these records would.
#[derive(Default)]
pub struct Census {
    stats: Stats,
    /// For each digest that has asked more than once, or early. There can be no second look at the records.
    in_words: BTreeMap<String, String>,
}

/// So many digests get their words at first sight.
const EARLY: usize = 1000;

impl Census {
    pub fn add(&mut self, record: &Record) {
        let Some(counted) = Counted::of(record) else { return };
        self.stats.add(&counted);
        let Some(rule) = counted.asker.filter(|rule| Rule::digested(rule).is_some()) else { return };
        let has_asked_before = self.stats.asks_most.get(rule).is_some_and(|count| *count > 1);
        if has_asked_before || self.in_words.len() < EARLY {
            self.in_words.insert(rule.to_owned(), words_for(rule, record));
        }
    }

    pub fn finish(mut self) -> Stats {
        let stats = self.stats.finished();
        self.in_words.retain(|rule, _| stats.asks_most.contains_key(rule));
        Stats { in_words: self.in_words, ..stats }
    }
}
