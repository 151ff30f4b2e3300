//! A far request takes every kind of answer, and stays apart from this machine's.

use serde_json::json;

use super::{Pair, ask, client, greet, link, report, waiting_id};
use crate::support::peer::Peer;
use crate::support::{assert_contains, column, string, text, verdict};

#[test]
fn a_far_request_is_approved_by_its_short_id_and_the_far_log_names_the_link() {
    let Pair { near, far } = &Pair::linked();
    let hook = ask(far, "make deploy");
    let far_id = waiting_id(far);
    let id = waiting_id(near);
    assert_eq!(report(near)["waiting"], 1);

    near.ok(&["approve", &far_id[far_id.len() - 8..]]);
    assert_eq!(verdict(hook), "allow");
    let record = far.rows(&["log"]).remove(0);
    assert_contains(string(&record["answered_by"]), "command line of ");
    assert_contains(string(&record["answered_by"]), ", through the link box");
    assert_eq!(near.rows(&["log"]).len(), 0);
    assert_contains(&near.fails(&["reject", &id]), "has ended otherwise: approved");
    assert_contains(&near.fails(&["approve", "far:link:box:never-was-a-request-of-that-id"]), "no request has the id");
}

#[test]
fn grants_and_denials_of_each_scope_are_stored_at_the_far_gate() {
    let Pair { near, far } = &Pair::linked();
    for (verb, wanted) in [("approve", "allow"), ("reject", "deny")] {
        for term in ["session", "project", "always", "1h"] {
            let command = format!("tool-{verb}-{term}");
            let hook = ask(far, &command);
            near.answer(&[verb, "--for", term]);
            assert_eq!(verdict(hook), wanted, "{command}");
            assert_eq!(far.call(&command, &[]), wanted, "{command}, again");
        }
    }
    let grants = far.rows(&["grants"]);
    assert_eq!(grants.len(), 8);
    assert_eq!(grants.iter().filter(|grant| !grant["lapses_at"].is_null()).count(), 2);
    assert_eq!(near.rows(&["grants"]).len(), 0);
}

#[test]
fn feedback_and_an_amended_command_reach_the_far_asker() {
    let Pair { near, far } = &Pair::linked();
    let hook = ask(far, "npm install");
    assert_contains(&near.fails(&["approve", &waiting_id(near), "--rule", "Bash(cargo *)"]), "on box: ");
    near.answer(&["reject", "-m", "Use pnpm"]);
    assert_contains(&text(&hook.wait_with_output().unwrap().stdout), "Use pnpm");

    let mut exec = far.command(&["exec", "--", "touch", "first"]).spawn().unwrap();
    near.answer(&["approve", "--command", "touch second"]);
    assert!(exec.wait().unwrap().success());
    assert!(far.path("second").exists());
    assert!(!far.path("first").exists());
}

#[test]
fn a_call_that_is_too_large_for_a_link_is_rejected_and_the_link_stays_up() {
    let Pair { near, far } = &Pair::linked();
    let event = far.event("PreToolUse", "mcp__db__insert", json!({ "rows": vec![0; 300_000] }));
    let said = far.hook(&["claude", "--wait"], &event).wait_with_output().unwrap();
    assert_contains(&text(&said.stdout), "too large to be shown over a link");
    assert_eq!(report(near)["last_error"], json!(null));
}

#[test]
fn a_far_session_is_never_taken_for_a_local_one_of_its_name() {
    let Pair { near, far } = &Pair::linked();
    let Some(mut inbox) = client(near, Some("everything")) else { return };
    let hook = ask(far, "make deploy");
    let request = inbox.request();
    assert_eq!(request["sayso"]["machine"], json!({ "name": "box", "reach": "link" }));

    let switch = json!({ "session": request["sayso"]["session"], "change": { "yolo": true } });
    assert_contains(string(&inbox.call("sayso/mode", switch)["error"]["message"]), "on another machine");
    assert_eq!(near.call("make deploy", &[]), "silence");
    inbox.answer(&request, "approve");
    assert_eq!(verdict(hook), "allow");
}

#[test]
fn a_local_question_cannot_pose_as_a_far_one() {
    let near = super::machine();
    let Some(mut door) = client(&near, None) else { return };
    for (id, session) in [("far:link:box:1", "s"), ("1", "far:box:s")] {
        let question = json!({
            "id": id,
            "session": { "agent": "a", "session": session, "cwd": near.work },
            "ask": { "sender": "Mailer", "action": "send", "description": "Send it" },
        });
        assert_contains(string(&door.call("sayso/ask", question)["result"]["reason"]), "only for other machines");
    }
}

#[test]
fn two_machines_that_link_to_each_other_show_each_request_once() {
    let Pair { near, far } = &Pair::linked();
    link(far, near, &[]);
    let here = ask(near, "make here");
    near.pending(1);
    let there = ask(far, "make there");
    let shown = near.pending(2);
    far.pending(2);

    let mut served = Peer::start(&mut near.command(&["link", "serve"]));
    greet(&mut served, Some("everything"));
    let listed = served.call("sayso/pending", json!({}));
    assert_eq!(column(listed["result"].as_array().unwrap(), "id"), [string(&shown[0]["id"])]);
    let passed_on = served.call("sayso/answer", json!({ "request_id": shown[1]["id"], "response": "approve" }));
    assert_contains(string(&passed_on["error"]["message"]), "no request has the id");
    assert_contains(string(&served.call("sayso/stop", json!({}))["error"]["message"]), "does not serve");

    for request in &shown {
        near.ok(&["reject", string(&request["id"])]);
    }
    assert_eq!(verdict(here), "deny");
    assert_eq!(verdict(there), "deny");
    far.ok(&["link", "remove", "box"]);
}
