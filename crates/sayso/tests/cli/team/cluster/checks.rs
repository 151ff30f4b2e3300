//! What must hold after the kills.

use std::collections::{BTreeMap, HashMap, HashSet};

use sayso_gate::{Ending, Filter, Record, Store};

use super::parties::{Case, own_id};
use super::{Asker, World, wait_for};
use crate::support::{Sandbox, column, string};
use crate::team::key_of;

fn records_of(gate: &Sandbox) -> Vec<Record> {
    let mut records = Vec::new();
    let keep_and_go_on = |record| {
        records.push(record);
        true
    };
    Store::open(&gate.store()).unwrap().each(&Filter { all_kinds: true, ..Filter::default() }, keep_and_go_on).unwrap();
    records
}

pub fn only_the_lingering_wait(world: &World) {
    for gate in world.online() {
        wait_for("an inbox to drop what has ended", || {
            let rows = gate.rows(&["pending"]);
            let cases = world.cases.lock();
            column(&rows, "id").into_iter().all(|id| cases[own_id(id)].lingers)
        });
    }
}

pub fn every_inbox_empties(world: &World) {
    for gate in world.online().into_iter().chain([&world.latecomer]) {
        wait_for("an inbox to empty", || gate.rows(&["pending"]).is_empty());
    }
    // What was withdrawn while its gate was dead is cancelled once its asker has had time to come back.
    for asker in &world.askers {
        let store = rusqlite::Connection::open(asker.gate.store()).unwrap();
        let saved = || store.query_one("SELECT count(*) FROM pending", [], |row| row.get::<_, i64>(0)).unwrap();
        wait_for("a gate to end what was abandoned", || saved() == 0);
    }
}

pub fn each_settled_once_and_rightly(world: &World) {
    let cases = world.cases.lock();
    let mut results = HashMap::new();
    let mut counts: BTreeMap<Ending, u64> = BTreeMap::new();
    for asker in &world.askers {
        for record in records_of(&asker.gate) {
            let result = record.result.unwrap();
            assert_earned(world, asker, &record, &cases[&record.request_id]);
            let earlier = results.insert(record.request_id.clone(), result);
            assert_eq!(earlier, None, "{} was settled twice", record.request_id);
            *counts.entry(result).or_default() += 1;
        }
    }
    // One that was withdrawn before its gate had stored it has no record, and nobody was told of its end.
    for (id, case) in cases.iter() {
        for told in &case.told {
            assert_eq!(results.get(id), Some(told), "{id}: {case:?}");
        }
    }
    println!("{} requests ended as {counts:?}", cases.len());
    assert!(counts[&Ending::Approved] > world.total / 4, "few were approved");
}

fn assert_earned(world: &World, asker: &Asker, record: &Record, case: &Case) {
    match record.result.unwrap() {
        Ending::Approved => {
            let given: HashSet<&String> = case.has_approved.iter().map(|member| &world.keys[*member]).collect();
            let named: HashSet<&String> = record.approvers.iter().map(|approver| &approver.key).collect();
            assert_eq!(given.len(), asker.needs, "{record:?} {case:?}");
            assert_eq!(named, given, "{record:?}");
        }
        Ending::Rejected => assert!(case.was_rejected, "{record:?}"),
        Ending::Cancelled | Ending::TimedOut => assert!(!case.lingers, "{record:?}"),
        other => panic!("nothing should end as {other:?}: {record:?}"),
    }
}

pub fn each_record_is_in_the_stream_once(world: &World) {
    for gate in world.online() {
        let store = Store::open(&gate.store()).unwrap();
        wait_for("the export", || store.cursor("team").unwrap() == store.last_seq().unwrap());
    }
    let stream = world.latecomer.rows(&["log", "--team", "--all"]);
    for gate in world.online() {
        let key = key_of(gate);
        let rows = stream.iter().filter(|row| string(&row["gate"]) == key);
        let sent: Vec<Record> = rows.map(|row| serde_json::from_value(row.clone()).unwrap()).collect();
        let stored = records_of(gate);
        for (sent, stored) in sent.iter().zip(&stored) {
            assert_eq!(sent, stored);
        }
        assert_eq!(sent.len(), stored.len());
    }
    println!("{} records are in the stream", stream.len());
}
