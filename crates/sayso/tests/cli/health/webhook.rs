//! What a webhook is told.

use serde_json::{Value, json};

use super::{CONFIG, LOG, Waiting, doctor, fault_of, wait_until_well};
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

#[test]
fn even_with_the_calls_text_it_gets_no_prompt_claim_title_branch_or_script() {
    let sandbox = Sandbox::new();
    let webhook = Server::start(vec![reply(200, "text/plain", "")]);
    sandbox.write(CONFIG, &format!("[notify]\ndesktop = false\nwebhook = '{}/t'\nwebhook_text = true", webhook.url));
    assert!(sandbox.program("git", &["init", "-q", "-b", "tulip-branch"]).status().unwrap().success());
    sandbox.write("deploy.sh", "echo tulip-script");
    let lines = [
        json!({ "type": "user", "message": { "role": "user", "content": "tulip-prompt" } }),
        json!({ "type": "custom-title", "customTitle": "tulip-title" }),
    ];
    let mut event =
        sandbox.event("PreToolUse", "Bash", json!({ "command": "sh deploy.sh", "description": "tulip-claim" }));
    event["transcript_path"] = sandbox.write("~/s1.jsonl", &format!("{}\n{}\n", lines[0], lines[1])).into();
    event["agent_id"] = "tulip-subagent".into();
    let _waiting = Waiting(sandbox.hook(&["claude", "--wait"], &event));

    let sent = webhook.next();
    assert_eq!(sent.body, "claude in work: Run command `sh deploy.sh`\nRun `sayso inbox` to answer.");
    assert!(!sent.head.contains("tulip"), "{}", sent.head);
    let request = sandbox.pending(1).remove(0).to_string();
    for known in ["tulip-prompt", "tulip-claim", "tulip-title", "tulip-branch", "tulip-script"] {
        assert_contains(&request, known);
    }
}

#[test]
fn a_token_that_cannot_be_used_is_reported_and_not_repeated() {
    let sandbox = Sandbox::new();
    for (settings, wanted) in [
        ("webhook = 'https://ntfy.invalid/t'\nwebhook_token = 'Bearer tk_4815162342'", "write the token alone"),
        ("webhook = 'https://ntfy.invalid/t'\nwebhook_token = 4815162342", "write the token alone"),
        ("webhook = 'https://ntfy.invalid/t'\nwebhook_token = tk_4815162342", "webhook_token"),
        ("webhook = 'http://ntfy.invalid/t'\nwebhook_token = 'tk_4815162342'", "in the clear"),
    ] {
        sandbox.write(CONFIG, &format!("[notify]\n{settings}"));
        let said = doctor(&sandbox);
        assert_contains(&said, wanted);
        assert!(!said.contains("4815162342"), "{said}");
    }
}
