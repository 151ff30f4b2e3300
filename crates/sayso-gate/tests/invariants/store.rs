//! The file that holds the log.

use futures_util::future::join_all;
use sayso_gate::*;

use crate::rig::{ALL_RECORDS, Rig};

/// Fills two blocks and part of a third. Every other call is deferred, and a session has 400 of them.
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
async fn block_summaries_change_no_answer_and_are_verified() {
    let rig = Rig::new();
    fill_log(&rig).await;
    let store = rig.store();
    let all = rig.records();
    for filter in [
        Filter { text: Some("item777.".into()), ..Filter::default() },
        Filter { session: Some("s1".into()), result: Some(Ending::Deferred), ..Filter::default() },
        Filter { since: Some(all[300].time), agent: Some("test".into()), ..Filter::default() },
        Filter::default(),
    ] {
        let wanted: Vec<Record> = all.iter().rev().filter(|record| filter.matches(record)).cloned().collect();
        assert!(!wanted.is_empty(), "{filter:?}");
        // `assert_eq` would print every record.
        assert!(store.latest(&filter, ALL_RECORDS).unwrap() == wanted, "{filter:?}");
        assert_eq!(store.stats(&filter).unwrap().decisions, wanted.len() as u64, "{filter:?}");
    }
    assert_eq!(store.verify(None).unwrap().fault, None);
    rig.sql("UPDATE summaries SET terms = zeroblob(8192) WHERE block = 1");
    assert_eq!(store.verify(None).unwrap().fault.unwrap(), "the index of records 513 to 1024 was edited");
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
    let first = "CREATE TABLE t (a); INSERT INTO t VALUES (7)";
    let second = "ALTER TABLE t ADD b DEFAULT 1";
    open_database(&path, &[first]).unwrap();
    let migrated = open_database(&path, &[first, second]).unwrap();
    let sum: i64 = migrated.query_one("SELECT a + b FROM t", [], |row| row.get(0)).unwrap();
    assert_eq!(sum, 8);
}
