//! The file that holds the log.

use futures_util::future::join_all;
use sayso_gate::*;

use crate::rig::{ALL_RECORDS, Rig};

/// Most of it is indexed, and the end is not. Every other call is deferred, and a session has 400 of them.
async fn fill_log(rig: &Rig) {
    let mut askers = Vec::new();
    for number in 0..1300 {
        let program = if number % 2 == 0 { "ls" } else { "make" };
        let session = rig.session(&format!("s{}", number / 400));
        let question = rig.question(&format!("{program} Item{number}."));
        askers.push(rig.start(Question { session, wait: Wait::Defer, ..question }));
    }
    join_all(askers).await;
}

#[tokio::test]
async fn the_index_changes_no_answer_and_verify_does_not_need_it() {
    let rig = Rig::new();
    fill_log(&rig).await;
    let store = rig.store();
    let all = rig.records();
    for filter in [
        Filter { text: Some("item777.".into()), ..Filter::default() },
        Filter { session: Some("s1".into()), result: Some(Ending::Deferred), ..Filter::default() },
        Filter { since: Some(all[300].time), agent: Some("test".into()), ..Filter::default() },
        Filter { since: Some(all[70].time), until: Some(all[1290].time), ..Filter::default() },
        Filter { text: Some("E I".into()), after: 130, ..Filter::default() },
        Filter { text: Some("9.".into()), tool: Some(all[0].tool_name.clone()), ..Filter::default() },
        Filter { project: Some(all[0].project.clone()), ..Filter::default() },
        Filter::default(),
    ] {
        let wanted: Vec<Record> = all.iter().rev().filter(|record| filter.matches(record)).cloned().collect();
        assert!(!wanted.is_empty(), "{filter:?}");
        // `assert_eq` would print every record.
        assert!(store.latest(&filter, ALL_RECORDS).unwrap() == wanted, "{filter:?}");
        assert_eq!(store.stats(&filter).unwrap().decisions, wanted.len() as u64, "{filter:?}");
    }
    rig.sql("UPDATE decisions SET waited_ms = 7");
    assert_eq!(store.verify(None).unwrap().fault, None);
}

#[tokio::test]
async fn a_search_takes_its_text_for_text() {
    let rig = Rig::new();
    fill_log(&rig).await;
    for text in ["\"", "item1 OR item2", "item*", "NEAR(", "terms:", "İ\0"] {
        let filter = Filter { text: Some(text.into()), session: Some(text.into()), ..Filter::default() };
        assert_eq!(rig.store().latest(&filter, ALL_RECORDS).unwrap(), [], "{text}");
    }
}

#[tokio::test]
async fn a_pruned_log_is_searched_and_counted_as_what_is_left() {
    let rig = Rig::new();
    fill_log(&rig).await;
    let store = rig.store();
    let pruning = Pruning { before: jiff::Timestamp::MAX, at_most_through: Some(700) };
    assert_eq!(store.prune(&pruning, "test").unwrap(), 700);
    let of_agent = Filter { agent: Some("test".into()), ..Filter::default() };
    assert_eq!(store.latest(&of_agent, ALL_RECORDS).unwrap().len(), 600);
    assert_eq!(store.stats(&of_agent).unwrap().decisions, 600);
    assert_eq!(store.verify(None).unwrap().fault, None);
}

#[test]
fn a_store_from_a_later_version_is_refused_and_left_alone() {
    let rig = Rig::new();
    rig.sql("PRAGMA user_version = 99");
    let Err(error) = Store::open(&rig.home.store_file()) else { panic!("it was opened") };
    assert!(error.to_string().contains("format version 99 is from a later Sayso"), "{error}");
}

#[test]
fn migrations_keep_what_was_stored() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let first: Migration = |connection| Ok(connection.execute_batch("CREATE TABLE t (a); INSERT INTO t VALUES (7)")?);
    let second: Migration = |connection| Ok(connection.execute_batch("ALTER TABLE t ADD b DEFAULT 1")?);
    open_database(&path, &[first]).unwrap();
    let migrated = open_database(&path, &[first, second]).unwrap();
    let sum: i64 = migrated.query_one("SELECT a + b FROM t", [], |row| row.get(0)).unwrap();
    assert_eq!(sum, 8);
}
