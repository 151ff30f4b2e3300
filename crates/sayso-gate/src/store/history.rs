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

    pub(super) fn unindexed(&self) -> Result<Vec<Record>, GateError> {
        let filter = Filter { after: indexed_through(&self.connection)?, all_kinds: true, ..Filter::default() };
        self.latest(&filter, usize::MAX)
    }

    fn entries(&self, query: &HistoryQuery, count: usize, unindexed: &[Record]) -> Result<Vec<Record>, GateError> {
        let last = query.before.map_or(i64::MAX, |before| before.saturating_sub(1));
        let mut entries = Vec::new();
        let mut failure = None;
        let mut filter = query.filter.clone();
        // To a person, a call that got a grant was approved too.
        if filter.result == Some(Ending::Approved) {
            filter.or_result = Some(Ending::ApprovedForSession);
        }
        self.each_back_from(last, &filter, |record| {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::ApprovalMode;

    fn call(id: &str, agent: &str, result: Ending) -> Record {
        Record {
            request_id: id.to_owned(),
            agent: agent.to_owned(),
            project: format!("/srv/{agent}").into(),
            description: format!("cargo test -p {id}"),
            result: Some(result),
            approval_mode: Some(ApprovalMode::Manual),
            ..Record::default()
        }
    }

    /// Codex's one call comes early, and Kimi's is not indexed yet. Two deferred calls are answered much later.
    fn store() -> Store {
        let mut records = vec![call("early", "codex", Ending::Rejected)];
        records.extend(["first", "second", "left"].map(|id| call(id, "claude", Ending::Deferred)));
        for number in 0..600 {
            records.push(call(&format!("billing{number}"), "claude", Ending::Approved));
            if number == 300 {
                records.push(Record { follows: Some("first".into()), ..call("yes", "claude", Ending::Approved) });
            }
        }
        records.push(Record { follows: Some("second".into()), ..call("no", "claude", Ending::Rejected) });
        records.push(call("late", "kimi", Ending::Approved));
        let store = Store::in_memory().unwrap();
        store.write(|writer| records.iter_mut().try_for_each(|record| writer.append(record))).unwrap();
        store
    }

    fn all_pages(store: &Store, filter: Filter, limit: usize) -> Vec<String> {
        let mut query = HistoryQuery { filter, before: None, limit };
        let mut ids = Vec::new();
        loop {
            let page = store.history(&query).unwrap();
            assert!(!page.entries.is_empty(), "a page was promised, and has nothing");
            ids.extend(page.entries.into_iter().map(|record| record.request_id));
            query.before = page.next;
            if query.before.is_none() {
                return ids;
            }
        }
    }

    fn deferred() -> Filter {
        Filter { result: Some(Ending::Deferred), ..Filter::default() }
    }

    #[test]
    fn pages_of_any_size_hold_each_call_once() {
        let store = store();
        let log = store.latest(&Filter::default(), usize::MAX).unwrap();
        let mut wanted: Vec<String> = log.into_iter().map(|record| record.request_id).collect();
        wanted.retain(|id| id != "first" && id != "second");
        for limit in [7, 64, 121, 605, usize::MAX] {
            assert_eq!(all_pages(&store, Filter::default(), limit), wanted, "{limit}");
        }
    }

    #[test]
    fn a_filter_reaches_any_call() {
        let store = store();
        let found = |filter| all_pages(&store, filter, 1);
        assert_eq!(found(Filter { agent: Some("codex".into()), ..Filter::default() }), ["early"]);
        assert_eq!(found(Filter { project: Some("/srv/kimi".into()), ..Filter::default() }), ["late"]);
        assert_eq!(found(Filter { text: Some("-p EARLY".into()), ..Filter::default() }), ["early"]);
        assert_eq!(found(Filter { result: Some(Ending::Rejected), ..Filter::default() }), ["no", "early"]);
        assert_eq!(found(deferred()), ["left"]);
    }

    #[test]
    fn a_letter_or_two_are_found_in_each_searched_text() {
        let store = store();
        let plain = |id| call(id, "claude", Ending::Approved);
        let mut records = vec![
            Record { description: "echo \"Zq".into(), ..plain("described") },
            Record { feedback: "zq".into(), ..plain("told") },
            Record { amended_from: Some("ZQ".into()), ..plain("amended") },
            Record { reason: "zq".into(), ..plain("other") },
        ];
        records.extend((0..100).map(|number| call(&format!("later{number}"), "kimi", Ending::Approved)));
        store.write(|writer| records.iter_mut().try_for_each(|record| writer.append(record))).unwrap();
        let found = |text: &str| all_pages(&store, Filter { text: Some(text.into()), ..Filter::default() }, 2);
        assert_eq!(found("zQ"), ["amended", "told", "described"]);
        assert_eq!(found("q"), ["amended", "told", "described"]);
        assert_eq!(found("\""), ["described"]);
    }

    #[test]
    fn approved_calls_include_those_that_got_a_grant() {
        let store = store();
        let mut records = vec![call("granted", "codex", Ending::ApprovedForSession)];
        records.push(call("once", "codex", Ending::Approved));
        records.extend((0..100).map(|number| call(&format!("other{number}"), "kimi", Ending::ApprovedForSession)));
        store.write(|writer| records.iter_mut().try_for_each(|record| writer.append(record))).unwrap();
        let filter = Filter { result: Some(Ending::Approved), agent: Some("codex".into()), ..Filter::default() };
        assert_eq!(all_pages(&store, filter, 9), ["once", "granted"]);
    }

    #[test]
    fn the_lists_to_filter_by_ignore_the_filter() {
        let history = store().history(&HistoryQuery { filter: deferred(), before: None, limit: 1 }).unwrap();
        assert_eq!(history.agents, ["claude", "codex", "kimi"]);
        assert_eq!(history.projects, ["/srv/claude", "/srv/codex", "/srv/kimi"].map(std::path::PathBuf::from));
    }

    #[test]
    fn an_older_index_learns_which_calls_were_answered() {
        let store = store();
        let follower = store.decision("yes").unwrap().unwrap();
        let without_its_term = "INSERT OR REPLACE INTO terms (rowid, words) VALUES (?, 'older')";
        store.connection.execute(without_its_term, [follower.seq]).unwrap();
        assert_eq!(all_pages(&store, deferred(), 9), ["left", "first"]);

        store.write(|writer| writer.index_followers()).unwrap();
        assert_eq!(all_pages(&store, deferred(), 9), ["left"]);
    }
}
