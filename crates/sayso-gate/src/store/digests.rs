//! Finds the commands behind the digests that ask most.

use std::collections::BTreeMap;

use sayso_policy::Rule;

use super::packing::unpack;
use super::stats::Stats;
use super::{Store, bytes_in};
use crate::gate::GateError;
use crate::record::Record;
use crate::wording::{rule_in_words, rule_in_words_for};

impl Store {
    pub(super) fn with_digests_in_words(&self, stats: Stats) -> Result<Stats, GateError> {
        let digests: Vec<&String> = stats.asks_most.keys().filter(|rule| Rule::digested(rule).is_some()).collect();
        if digests.is_empty() {
            return Ok(stats);
        }
        let mut in_words = BTreeMap::new();
        for record in self.unindexed()? {
            note_words(&mut in_words, &digests, &record);
        }
        let sql = "SELECT asker, record FROM decisions CROSS JOIN log USING (seq)
                   WHERE asker IN (SELECT value FROM json_each(?)) ORDER BY decisions.seq DESC";
        let mut select = self.connection.prepare_cached(sql)?;
        let mut rows = select.query([serde_json::to_string(&digests)?])?;
        while in_words.len() < digests.len()
            && let Some(row) = rows.next()?
        {
            let asker: String = row.get(0)?;
            if !in_words.contains_key(&asker)
                && let Some(record) = unpack(bytes_in(row, 1))
            {
                note_words(&mut in_words, &digests, &record);
            }
        }
        Ok(Stats { in_words, ..stats })
    }
}

fn note_words(in_words: &mut BTreeMap<String, String>, digests: &[&String], record: &Record) {
    let Some(rule) = record.suggested.first().filter(|rule| digests.contains(rule)) else { return };
    in_words.insert(rule.clone(), words_for(rule, record));
}

pub(super) fn words_for(rule: &str, record: &Record) -> String {
    match &record.call {
        Some(call) => rule_in_words_for(rule, call),
        None => rule_in_words(rule, Some(&record.description)),
    }
}
