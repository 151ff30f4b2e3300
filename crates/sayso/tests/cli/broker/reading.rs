//! `sayso log --team` and `sayso stats --team`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use async_nats::HeaderMap;
use nkeys::KeyPair;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{LOG, make_records, member, numbers, on_broker, wait_for_export};
use crate::support::nats::Nats;
use crate::support::{Sandbox, assert_contains, column, string, text};

/// Stores a batch that `signer` has signed, as that of the gate with the key `gate`.
fn store_batch(nats: &Nats, signer: &KeyPair, gate: &str, batch: &Value) {
    let subject = format!("sayso.log.{gate}.1");
    let payload = batch.to_string();
    let signed = format!("sayso log 1\n{subject}\n0\n{}", hex::encode(Sha256::digest(&payload)));
    let mut headers = HeaderMap::new();
    headers.insert("Nats-Expected-Last-Subject-Sequence", "0");
    headers.insert("Sayso-Signature", hex::encode(signer.sign(signed.as_bytes()).unwrap()));
    on_broker(&nats.url(), async |broker| {
        broker.publish_with_headers(subject, headers, payload.into()).await.unwrap().await.unwrap();
    });
}

#[test]
fn the_log_has_every_gates_records_and_takes_the_usual_filters() {
    let Some(nats) = Nats::start() else { return };
    let ann = member(&nats.url(), "");
    make_records(&ann, 0..3);
    wait_for_export(&ann);
    let bob = member(&nats.url(), "");
    bob.call("make deploy", &["reject"]);
    wait_for_export(&bob);

    let rows = ann.rows(&["log", "--team"]);
    assert_eq!(numbers(&rows), [1, 2, 3, 1]);
    let bobs_key = string(&rows[3]["gate"]);
    assert_contains(&text(&bob.run(&["doctor"]).stdout), bobs_key);
    assert_eq!(numbers(&ann.rows(&["log", "--team", "-n", "2"])), [3, 1]);
    assert_eq!(column(&ann.rows(&["log", "--team", "--result", "rejected"]), "gate"), [bobs_key]);
    assert_eq!(column(&ann.rows(&["log", "--team", "--text", "DEPLOY"]), "gate"), [bobs_key]);
    assert_eq!(column(&ann.rows(&["log", "--team", "--machine", &bobs_key[..8]]), "gate"), [bobs_key]);
    assert_eq!(numbers(&bob.rows(&["log", "--team", "--session", "sess", "--since", "1h"])), [1, 2, 3]);
    assert_eq!(ann.rows(&["log", "--team", "--since", "2999-01-01"]).len(), 0);
    assert_contains(&ann.ok(&["log", "--team"]), &format!("{} ({bobs_key:.8})", string(&rows[3]["machine"])));
    assert_contains(&ann.ok(&["log", "--team", "--csv"]), bobs_key);
    assert_eq!(ann.rows(&["log", "--team", string(&rows[3]["position"])]), rows[3..]);
    assert_eq!(ann.rows(&["log", "--team", string(&rows[3]["request_id"])]), rows[3..]);
    assert_eq!(ann.rows(&["stats", "--team"])[0]["decisions"], 4);
    assert_eq!(ann.rows(&["stats", "--team", "--machine", bobs_key]), bob.rows(&["stats"]));
}

#[test]
fn following_goes_on_when_the_broker_is_back() {
    let Some(mut nats) = Nats::start() else { return };
    let gate = member(&nats.url(), "");
    make_records(&gate, 0..1);
    wait_for_export(&gate);
    let mut following = gate.command(&["log", "--team", "--json", "-f"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(following.stdout.take().unwrap()).lines();
    let mut rows = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(rows.next().unwrap()["seq"], 1);
    nats.start_again();
    make_records(&gate, 1..2);
    assert_eq!(rows.next().unwrap()["seq"], 2);
    following.kill().unwrap();
    following.wait().unwrap();
}

#[test]
fn what_is_forged_replayed_or_junk_is_counted_and_skipped() {
    let Some(nats) = Nats::start() else { return };
    let gate = member(&nats.url(), "");
    make_records(&gate, 0..1);
    wait_for_export(&gate);
    let real = gate.rows(&["log", "--team"]);
    let forged = json!({ "machine": real[0]["machine"], "records": real });
    store_batch(&nats, &KeyPair::new_user(), string(&real[0]["gate"]), &forged);
    on_broker(&nats.url(), async |broker| {
        let copy = broker.get_stream(LOG).await.unwrap().get_raw_message(1).await.unwrap();
        let whole = broker.publish_with_headers(copy.subject.clone(), copy.headers.clone(), copy.payload.clone());
        assert!(whole.await.unwrap().await.is_err(), "the broker took an exact copy");
        let mut headers = HeaderMap::new();
        headers.insert("Sayso-Signature", copy.headers.get("Sayso-Signature").unwrap().clone());
        broker.publish_with_headers(copy.subject, headers, copy.payload).await.unwrap().await.unwrap();
        broker.publish("sayso.log.junk", vec![0xff; 10].into()).await.unwrap().await.unwrap();
    });
    assert_eq!(gate.rows(&["log", "--team"]), real);
    assert_contains(&text(&gate.run(&["stats", "--team"]).stderr), "skipped 3 ");
}

#[test]
fn a_members_text_stays_text() {
    let Some(nats) = Nats::start() else { return };
    let gate = member(&nats.url(), "");
    make_records(&gate, 0..1);
    wait_for_export(&gate);
    let record = json!({
        "seq": 1, "description": "=cmd\u{1b}[2J", "tool_name": "\u{1b}[2J", "result": "rejected", "verdict": "ask",
        "approval_mode": "manual", "duration_ms": i64::MAX, "time": "9999-01-01T00:00:00Z",
    });
    let key = KeyPair::new_user();
    let batch = json!({ "machine": "=evil\u{1b}[2J", "records": [record, 7, record] });
    store_batch(&nats, &key, &key.public_key(), &batch);
    for args in [&["log"][..], &["log", "--csv"], &["log", "--json"], &["log", "2.1"], &["stats"]] {
        let said = gate.ok(&[args, &["--team"]].concat());
        assert!(!said.contains('\u{1b}'), "{args:?}: {said:?}");
    }
    assert_contains(&gate.ok(&["log", "--team", "--csv"]), "\"'=evil");
    assert_eq!(gate.rows(&["log", "--team"]).len(), 3);
}

#[test]
fn without_a_team_or_a_broker_it_says_so() {
    let alone = Sandbox::new();
    assert_contains(&alone.fails(&["log", "--team"]), "there is no team");
    let Some(mut nats) = Nats::start() else { return };
    alone.join_team(&nats.url(), "");
    assert_contains(&alone.ok(&["log", "--team"]), "No record matches");
    nats.stop();
    assert_contains(&alone.fails(&["stats", "--team"]), "cannot be reached");
}
