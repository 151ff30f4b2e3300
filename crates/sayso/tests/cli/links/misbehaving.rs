//! The test plays a far side that cannot be trusted.

use std::io::Write;

use serde_json::{Value, json};

use super::{LINKS, ask, client, last_error, machine, next_ending, report, socat, waiting_id};
use crate::support::peer::Peer;
use crate::support::{Sandbox, assert_contains, column, string, text, verdict, wait_until};

struct Stage {
    near: Sandbox,
    far: Peer,
    inbox: Peer,
}

impl Stage {
    fn new() -> Option<Self> {
        Self::with(env!("CARGO_PKG_VERSION"), 1, 60)
    }

    fn with(version: &str, extensions: u32, timeout_seconds: u32) -> Option<Self> {
        let near = machine();
        let socket = near.path("far.sock").display().to_string();
        let command = json!(["sh", "-c", format!("exec socat - UNIX-CONNECT:{socket},retry=1000,interval=0.05")]);
        near.write(LINKS, &format!("[box]\ncommand = {command}\ntimeout_seconds = {timeout_seconds}"));
        let inbox = client(&near, Some("everything"))?;
        let mut far = socat(&near, &format!("UNIX-LISTEN:{socket}"));
        let hello = far.next_message();
        let capabilities = json!({ "sayso": { "version": extensions } });
        far.reply(&hello["id"], json!({ "server": { "version": version }, "capabilities": capabilities }));
        Some(Self { near, far, inbox })
    }

    /// Gives the request as the inbox gets it.
    fn show(&mut self, message: &Value) -> Value {
        self.far.send(message);
        self.inbox.request()
    }

    /// The link may be dropped before the end of it.
    fn flood(&mut self, text: &str) {
        let _ = self.far.child.stdin.as_mut().unwrap().write_all(text.as_bytes());
    }
}

fn request(id: &str, description: &str) -> Value {
    let details = json!({
        "session": { "agent": "claude", "session": "s1", "cwd": "/srv/shop" },
        "project": "/srv/shop",
        "asked_at": 0,
        "decision": { "verdict": "ask", "basis": "default", "reason": "no rule", "suggested": [], "parts": [] },
    });
    let payload = json!({
        "id": id, "tool_call_id": "", "sender": "Mailer", "action": "send", "description": description,
        "source_kind": "foreground_turn", "source_id": "", "display": [], "sayso": details,
    });
    json!({ "id": id, "method": "request", "params": { "type": "ApprovalRequest", "payload": payload } })
}

fn ending(id: &Value) -> Value {
    let outcome = json!({ "request_id": id, "result": "approved", "approval_mode": "manual", "reason": "" });
    let payload = json!({ "request_id": id, "response": "approve", "feedback": "", "sayso": outcome });
    json!({ "method": "event", "params": { "type": "ApprovalResponse", "payload": payload } })
}

#[test]
fn it_can_neither_see_nor_answer_nor_outrank_a_local_request() {
    let Some(mut stage) = Stage::new() else { return };
    let hook = ask(&stage.near, "make private");
    let local = stage.inbox.request();
    let id = &local["id"];
    stage.far.begin("initialize", json!({ "protocol_version": "1.10" }));
    stage.far.begin("sayso/pending", json!({}));
    stage.far.begin("sayso/answer", json!({ "request_id": id, "response": "approve" }));
    stage.far.begin("sayso/stop", json!({}));
    stage.far.answer(&local, "approve");
    stage.far.send(ending(id));

    let mut posing = request(string(id), "Pose");
    let details = &mut posing["params"]["payload"]["sayso"];
    details["machine"] = json!({ "name": "prod", "reach": "team" });
    details["asked_at"] = json!(i64::MIN);
    details["context"] = json!({ "deadline": i64::MAX });
    let shown = stage.show(&posing);
    assert_eq!(shown["sayso"]["machine"], json!({ "name": "box", "reach": "link" }));
    assert_eq!(shown["sayso"]["context"]["deadline"], Value::Null);
    assert_eq!(column(&stage.near.pending(2), "id"), [string(id), string(&shown["id"])]);

    stage.near.ok(&["reject", string(id)]);
    assert_eq!(verdict(hook), "deny");
    stage.inbox.answer(&shown, "reject");
    stage.far.until(|message| message["method"] == "sayso/answer");
    let mut methods = column(&stage.far.seen, "method");
    methods.dedup();
    assert_eq!(methods, ["initialize", "sayso/link_presence", "sayso/answer"]);
}

#[test]
fn an_answer_never_reaches_another_request_under_the_same_id() {
    let Some(mut stage) = Stage::new() else { return };
    let first = stage.show(&request("0123456789abcdef", "Read the news"));
    let second = stage.show(&request("0123456789abcdef", "Wipe the disk"));
    assert_contains(&stage.near.fails(&["approve", string(&first["id"])]), "another request in its place");
    stage.near.fails(&["approve", "89abcdef"]);

    stage.inbox.answer(&second, "reject");
    let answer = stage.far.until(|message| message["method"] == "sayso/answer");
    assert_eq!(answer["params"]["response"], "reject");
    assert_eq!(answer["params"]["request_id"], "0123456789abcdef");
    stage.far.send(ending(&json!("0123456789abcdef")));
    assert_eq!(next_ending(&mut stage.inbox)["request_id"], second["id"]);
}

#[test]
fn an_answer_that_gets_no_reply_fails_in_time() {
    let Some(mut stage) = Stage::with(env!("CARGO_PKG_VERSION"), 1, 3) else { return };
    let shown = stage.show(&request("1", "Send it"));
    let Stage { near, far, .. } = &mut stage;
    std::thread::scope(|threads| {
        let approving = threads.spawn(|| near.fails(&["approve", string(&shown["id"])]));
        while !approving.is_finished() {
            let ping = far.until(|message| message["method"] == "sayso/link_presence");
            far.reply(&ping["id"], json!({}));
        }
        assert_contains(&approving.join().unwrap(), "did not reply in time");
    });
    assert_eq!(waiting_id(near), string(&shown["id"]));
}

#[test]
fn past_a_limit_the_link_is_dropped_with_its_requests() {
    let floods = [
        ("x".repeat(33 << 20), "32 MiB in a message"),
        ("[".repeat(200) + "\n", "112 levels of nesting"),
        (format!("[{}0]\n", "0,".repeat(300_000)), "250000 values"),
        ("\n".repeat(1_000_000), "messages a second"),
        ("not JSON\n".to_owned(), "cannot be read"),
        (format!("{}\n", request(&"x".repeat(200), "")), "at most 128 bytes"),
    ];
    for (flood, wanted) in floods {
        let Some(mut stage) = Stage::new() else { return };
        stage.show(&request("1", "Send it"));
        stage.flood(&flood);
        assert_contains(&last_error(&stage.near), wanted);
        assert_eq!(stage.near.rows(&["pending"]).len(), 0, "{wanted}");
        assert_eq!(stage.near.call("ls", &[]), "allow", "{wanted}");
    }
}

#[test]
fn many_far_requests_are_paged_with_the_local_ones_up_to_the_limit() {
    let Some(mut stage) = Stage::new() else { return };
    let requests = |numbers: std::ops::Range<usize>| -> String {
        numbers.map(|number| format!("{}\n", request(&number.to_string(), "Send it"))).collect()
    };
    let hook = ask(&stage.near, "make here");
    let local = waiting_id(&stage.near);
    stage.flood(&requests(0..2500));
    wait_until(|| report(&stage.near)["waiting"] == 2500);
    let listed = stage.near.rows(&["pending"]);
    assert_eq!(listed.len(), 2501);
    assert_eq!(listed[0]["id"], local);

    stage.flood(&requests(2500..10_001));
    assert_contains(&last_error(&stage.near), "10000 waiting requests");
    stage.near.answer(&["approve"]);
    assert_eq!(verdict(hook), "allow");
}

#[test]
fn another_version_is_named() {
    let Some(stage) = Stage::with("9.0.0", 2, 60) else { return };
    assert_contains(&last_error(&stage.near), "Sayso 9.0.0 there cannot be linked");

    let mut stage = Stage::with("9.0.0", 1, 60).unwrap();
    stage.show(&request("1", "Send it"));
    assert_contains(&text(&stage.near.run(&["doctor"]).stdout), "box has Sayso 9.0.0");
    let mut novel = request("2", "Send it");
    novel["params"]["payload"]["sayso"]["decision"]["basis"] = json!("novel");
    stage.far.send(novel);
    assert_contains(&last_error(&stage.near), "Upgrade the earlier one");
}

#[test]
fn only_a_lost_link_puts_a_request_out_of_reach() {
    let Some(mut stage) = Stage::new() else { return };
    let failed = stage.show(&request("1", "Send it"));
    let mut error = ending(&json!("1"));
    let outcome = &mut error["params"]["payload"]["sayso"];
    outcome["result"] = json!("error");
    outcome["reason"] = json!("the disk is full");
    outcome["out_of_reach"] = json!(true);
    stage.far.send(error);
    assert_eq!(next_ending(&mut stage.inbox)["out_of_reach"], Value::Null);
    let said = stage.near.fails(&["approve", string(&failed["id"])]);
    assert_contains(&said, "has ended otherwise");
    assert_contains(&said, "the disk is full");

    stage.show(&request("2", "Send it"));
    stage.flood("not JSON\n");
    assert_eq!(next_ending(&mut stage.inbox)["out_of_reach"], true);
}

#[test]
fn a_short_id_never_reaches_another_request_that_ends_alike() {
    let Some(mut stage) = Stage::new() else { return };
    stage.show(&request("first-89abcdef", "Read the news"));
    stage.far.send(ending(&json!("first-89abcdef")));
    let second = stage.show(&request("second-89abcdef", "Wipe the disk"));
    assert!(!string(&second["id"]).ends_with("89abcdef"), "{second}");
    assert_contains(&stage.near.fails(&["approve", "89abcdef"]), "no request");
}
