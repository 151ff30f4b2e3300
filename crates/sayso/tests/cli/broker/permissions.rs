//! The server configuration in the manual, run as it stands there.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::json;

use super::{member, wait_for_export};
use crate::support::nats::Nats;
use crate::support::{PATIENCE, Sandbox, assert_contains, start_with_input, text};

const MANUAL: &str = include_str!("../../../../../docs/remote.md");

fn documented_broker() -> Option<Nats> {
    let settings = MANUAL.split("```text\n").find(|block| block.starts_with("MEMBER")).unwrap();
    let (settings, _) = settings.split_once("```").unwrap();
    Nats::with(&format!("ANN_PASSWORD = ann-secret\nCI_PASSWORD = ci-secret\n{settings}"))
}

fn gate_of(user: &str, nats: &Nats, more: &str) -> Sandbox {
    member(&nats.url().replace("//", &format!("//{user}:{user}-secret@")), more)
}

/// Whether the broker's permissions refuse a command of its protocol.
fn is_refused(nats: &Nats, user: &str, command: &str) -> bool {
    let mut stream = TcpStream::connect(("127.0.0.1", nats.port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let login = json!({ "user": user, "pass": format!("{user}-secret"), "verbose": false });
    write!(stream, "CONNECT {login}\r\n{command}\r\nPING\r\n").unwrap();
    let mut lines = BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| line != "PONG");
    lines.any(|line| line.contains("Permissions Violation"))
}

fn may_publish(nats: &Nats, user: &str, subject: &str) -> bool {
    !is_refused(nats, user, &format!("PUB {subject} 0\r\n"))
}

#[test]
fn a_job_asks_gets_its_answer_and_writes_its_log() {
    let Some(nats) = documented_broker() else { return };
    let ann = gate_of("ann", &nats, "");
    let anns_key = ann.ok(&["team", "key"]).split_whitespace().next().unwrap().to_owned();
    let job = gate_of("ci", &nats, "ask = \"ops\"");
    job.policy(&format!("[approvers]\nops = [\"{anns_key} Ann\"]"));
    // The job comes first, and may not make the streams.
    let deploy = start_with_input(&mut job.command(&["exec", "touch", "deployed"]), "");
    job.pending(1);
    ann.answer(&["approve"]);
    let output = deploy.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    wait_for_export(&job);

    let rows = ann.rows(&["log", "--team", "--text", "deployed"]);
    assert_eq!(rows[0]["approvers"][0]["key"], anns_key);
    assert_contains(&ann.ok(&["log", "--team"]), "Ann");
    assert_contains(&ann.ok(&["log", "--team", "--csv"]), &anns_key);
    assert_contains(&job.fails(&["log", "--team"]), "permissions do not allow it");
    let findings = text(&job.run(&["doctor"]).stdout);
    assert!(!findings.contains("WRONG  team"), "{findings}");
}

#[test]
fn a_job_reads_nothing_of_others_and_nobody_deletes() {
    let Some(nats) = documented_broker() else { return };
    assert!(may_publish(&nats, "ci", "sayso.log.KEY.1"));
    for subject in [">", "sayso.>", "sayso.request.*.*", "sayso.presence.>", "sayso.log.>", "_INBOX.>", "_INBOX.ann.>"]
    {
        assert!(is_refused(&nats, "ci", &format!("SUB {subject} 1")), "{subject}");
    }
    for stream in ["SAYSO_REQUESTS", "SAYSO_LOG", "A_MIRROR"] {
        let ways = ["CONSUMER.CREATE", "CONSUMER.DURABLE.CREATE", "CONSUMER.MSG.NEXT", "DIRECT.GET", "STREAM.MSG.GET"];
        for api in ways.iter().chain(&["STREAM.CREATE", "STREAM.SNAPSHOT", "STREAM.RESTORE", "STREAM.INFO"]) {
            for subject in [format!("$JS.API.{api}.{stream}"), format!("$JS.API.{api}.{stream}.name.sayso.log.a")] {
                assert!(!may_publish(&nats, "ci", &subject), "{subject}");
            }
        }
    }
    for user in ["ci", "ann"] {
        for stream in ["SAYSO_REQUESTS", "SAYSO_ANSWERS", "SAYSO_LOG"] {
            for api in ["PURGE", "DELETE", "MSG.DELETE", "UPDATE"] {
                assert!(!may_publish(&nats, user, &format!("$JS.API.STREAM.{api}.{stream}")), "{user} {api} {stream}");
            }
        }
    }
}
