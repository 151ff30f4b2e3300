//! A store that version 0.1.0 wrote, with all its records still in the write-ahead log.
//!
//! `format-1/printed.json.zst` holds what that version printed of it.

use rusqlite::{Connection, params};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::log_size;
use crate::support::{Sandbox, assert_contains, string, verdict, wait_until};

const PROJECT: &str = "/tmp/one/shop";
const PROJECT_POLICY: &str = "allow = [\"Bash(npm test *)\"]\n";
const ADDED_SINCE: [&str; 3] = ["by_quarter_hour", "active_at", "activity"];

#[derive(Deserialize)]
struct Printed {
    args: Vec<String>,
    rows: Vec<Value>,
}

fn unpacked(packed: &[u8]) -> Vec<u8> {
    zstd::decode_all(packed).unwrap()
}

pub fn with_released_store() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.store().parent().unwrap()).unwrap();
    std::fs::write(sandbox.store(), unpacked(include_bytes!("format-1/sayso.db.zst"))).unwrap();
    let log = sandbox.store().with_extension("db-wal");
    std::fs::write(log, unpacked(include_bytes!("format-1/sayso.db-wal.zst"))).unwrap();
    sandbox
}

/// Adds a decision for each of these times, and returns the head.
pub fn append_in_format_1(sandbox: &Sandbox, times: &[&str]) -> String {
    let mut store = Connection::open(sandbox.store()).unwrap();
    let store = store.transaction().unwrap();
    let last = "SELECT seq, hash FROM log ORDER BY seq DESC LIMIT 1";
    let (mut seq, mut hash): (i64, String) = store.query_one(last, [], |row| row.try_into()).unwrap();
    for time in times {
        seq += 1;
        let id = format!("request-{seq}");
        let record =
            json!({ "seq": seq, "request_id": id, "time": time, "description": format!("ls {seq}") }).to_string();
        hash = hex::encode(Sha256::digest(hash + &record));
        store.execute("INSERT INTO log VALUES (?, ?, ?, ?)", params![seq, id, record, hash]).unwrap();
    }
    store.commit().unwrap();
    hash
}

fn format_version(sandbox: &Sandbox) -> u32 {
    let store = Connection::open(sandbox.store()).unwrap();
    store.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

#[test]
fn every_record_grant_mode_and_trust_comes_over() {
    let sandbox = with_released_store();
    let all: Vec<Printed> = serde_json::from_slice(&unpacked(include_bytes!("format-1/printed.json.zst"))).unwrap();
    for Printed { args, rows } in &all {
        let args: Vec<&str> = args.iter().map(String::as_str).collect();
        let mut printed = sandbox.rows(&args);
        for fields in printed.iter_mut().filter_map(Value::as_object_mut) {
            fields.retain(|name, _| !ADDED_SINCE.contains(&name.as_str()));
        }
        assert_eq!(printed, *rows, "{args:?}");
    }
    assert_eq!(format_version(&sandbox), 3);
    let store = sayso_gate::Store::open(&sandbox.store()).unwrap();
    assert!(store.is_trusted(PROJECT.as_ref(), &sayso_policy::digest(PROJECT_POLICY)).unwrap());

    let head = string(&sandbox.rows(&["verify"])[0]["head"]).to_owned();
    let mut granted = sandbox.bash("go vet");
    assert_eq!(verdict(sandbox.hook(&["claude"], &granted)), "deny", "the session was in plan mode");
    granted["session_id"] = "s2".into();
    assert_eq!(verdict(sandbox.hook(&["claude"], &granted)), "allow");
    assert_eq!(sandbox.rows(&["verify", "--head", &head])[0]["records"], 83);
}

#[test]
fn the_id_of_a_revoked_grant_is_not_used_again() {
    let sandbox = with_released_store();
    let revoked = "UPDATE sqlite_sequence SET seq = 40 WHERE name = 'grants'";
    Connection::open(sandbox.store()).unwrap().execute_batch(revoked).unwrap();
    let mut call = sandbox.bash("make docs");
    call["session_id"] = "s2".into();
    let hook = sandbox.hook(&["claude", "--wait"], &call);
    sandbox.answer(&["approve", "--for", "project"]);
    assert_eq!(verdict(hook), "allow");
    assert_eq!(sandbox.rows(&["grants"])[3]["id"], "41");
}

#[test]
fn a_forgery_still_shows() {
    let sandbox = with_released_store();
    let forge = "UPDATE log SET record = replace(record, 'rejected', 'approved')";
    Connection::open(sandbox.store()).unwrap().execute_batch(forge).unwrap();
    assert_contains(&sandbox.fails(&["verify"]), "record 81 was edited");
}

#[test]
fn a_kill_halfway_loses_nothing() {
    let sandbox = with_released_store();
    let head = append_in_format_1(&sandbox, &["2027-01-01T00:00:00Z"; 30_000]);
    assert_eq!(log_size(&sandbox), 0);

    let mut migrating = sandbox.command(&["grants"]).spawn().unwrap();
    wait_until(|| log_size(&sandbox) > 0);
    migrating.kill().unwrap();
    migrating.wait().unwrap();
    assert_eq!(format_version(&sandbox), 1);

    assert_eq!(sandbox.rows(&["verify", "--head", &head])[0]["records"], 30_081);
    assert_eq!(sandbox.rows(&["grants"]).len(), 3);
}
