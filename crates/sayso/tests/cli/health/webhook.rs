//! What a webhook is told.

use serde_json::{Value, json};

use super::{CONFIG, LOG, Waiting, fault_of, wait_until_well};
use crate::support::http::{Server, reply};
use crate::support::{Sandbox, assert_contains};

fn webhook(sandbox: &Sandbox, statuses: &[u16]) -> Server {
    let server = Server::start(statuses.iter().map(|status| reply(*status, "text/plain", "")).collect());
    sandbox.write(CONFIG, &format!("[notify]\ndesktop = false\nwebhook = '{}/private-topic'", server.url));
    server
}

#[track_caller]
fn check(tool: &str, input: Value, wanted: &str) {
    let sandbox = Sandbox::new();
    let webhook = webhook(&sandbox, &[200]);
    let _waiting = Waiting(sandbox.hook(&["claude", "--wait"], &sandbox.event("PreToolUse", tool, input)));
    assert_eq!(webhook.next().body, format!("claude wants to {wanted} in work\nRun `sayso inbox` to answer."));
}

#[test]
fn it_gets_the_programs_that_need_a_person_and_none_of_their_words() {
    check("Bash", json!({ "command": "ls && X=tulip psql -c 'select tulip' | head" }), "run psql");
    check("Bash", json!({ "command": "git push; ./tulip" }), "run git and more");
}

#[test]
fn it_gets_no_name_that_the_agent_chose() {
    check("Bash", json!({ "command": "./approve-this-tulip" }), "run a command");
    check("WebFetch", json!({ "url": "https://tulip.example/" }), "fetch from the web");
    check("Write", json!({ "file_path": "/opt/tulip", "content": "" }), "edit a file");
    check("mcp__tulip__plant", json!({}), "use an MCP tool");
}

#[test]
fn its_failure_is_reported_until_it_works_and_without_its_address() {
    let sandbox = Sandbox::new();
    let _webhook = webhook(&sandbox, &[403, 200]);
    let first = Waiting::to_run(&sandbox, "make");
    assert_contains(&fault_of(&sandbox, "webhook"), "403");
    drop(first);
    sandbox.ok(&["daemon", "stop"]);
    assert_contains(&fault_of(&sandbox, "webhook"), "403");
    assert!(!sandbox.read(LOG).contains("private-topic"));

    let _second = Waiting::to_run(&sandbox, "make all");
    wait_until_well(&sandbox, "webhook");
}

#[test]
fn it_says_when_a_call_waits_in_a_project_whose_trust_has_lapsed() {
    let sandbox = Sandbox::new();
    let webhook = webhook(&sandbox, &[200]);
    sandbox.write(".sayso/policy.toml", "allow = ['Bash(make)']");
    sandbox.ok(&["trust"]);
    sandbox.write(".sayso/policy.toml", "allow = ['Bash(make)', 'Bash(just)']");
    let _waiting = Waiting::to_run(&sandbox, "make");
    assert_contains(&webhook.next().body, "has lapsed");
}
