//! The words that every inbox gets for requests, records and grants.

use serde_json::{Value, json};

use crate::support::peer::Peer;
use crate::support::{Sandbox, assert_contains, string, verdict};

fn inbox(sandbox: &Sandbox) -> Peer {
    let mut wire = sandbox.wire(&[], &[]);
    let capabilities = json!({ "sayso": { "watch": "everything", "views": true } });
    wire.call("initialize", json!({ "protocol_version": "1.10", "capabilities": capabilities }));
    wire
}

/// The views of its entries, the latest first.
fn history(wire: &mut Peer) -> Vec<Value> {
    let history = wire.call("sayso/history", json!({ "limit": 50, "filter": { "all_kinds": true } }));
    history["result"]["entries"].as_array().unwrap().iter().map(|entry| entry["view"].clone()).collect()
}

#[test]
fn a_deferred_call_that_is_then_approved_is_one_entry_with_its_backticks() {
    let sandbox = Sandbox::new();
    let command = "make `date`";
    verdict(sandbox.hook(&["claude"], &sandbox.bash(command)));
    let mut wire = inbox(&sandbox);
    let hook = sandbox.hook(&["claude"], &sandbox.event("PermissionRequest", "Bash", json!({ "command": command })));
    sandbox.answer(&["approve"]);
    assert_eq!(verdict(hook), "allow");

    assert_eq!(sandbox.rows(&["log"]).len(), 2);
    let [entry] = history(&mut wire).try_into().unwrap();
    assert_eq!(entry["what"], command);
    assert_eq!(entry["result"], "approved");
}

#[test]
fn every_rule_that_decided_is_named() {
    let sandbox = Sandbox::new();
    sandbox.policy(r#"allow = ["Bash(cargo test *)", "Bash(cargo build *)"]"#);
    sandbox.call("make docs", &["approve", "--for", "session"]);
    assert_eq!(sandbox.call("cargo build && ls && make docs && cargo test && cargo build", &[]), "allow");

    let all = "Bash(cargo build *), grant Bash(make docs *), Bash(cargo test *)";
    assert_eq!(history(&mut inbox(&sandbox))[0]["decider"], all);
    assert_contains(&sandbox.ok(&["log"]), all);
    sandbox.ok(&["verify"]);
}

#[test]
fn an_edit_of_another_worktree_never_looks_local() {
    let sandbox = Sandbox::new();
    sandbox.git("init");
    sandbox.git("commit --allow-empty -m Start");
    sandbox.git("worktree add ../fix");
    let worktree = sandbox.work.with_file_name("fix");
    std::fs::create_dir(worktree.join("src")).unwrap();
    sandbox.policy(r#"allow = ["Edit(src/**)"]"#);
    let writing = |path: std::path::PathBuf| {
        let mut event = sandbox.event("PreToolUse", "Write", json!({ "file_path": path, "content": "a\n" }));
        event["cwd"] = json!(worktree.join("src"));
        sandbox.hook(&["claude", "--wait"], &event)
    };
    let mut wire = inbox(&sandbox);
    assert_eq!(verdict(writing(worktree.join("src/a.ts"))), "allow");
    let hook = writing(sandbox.work.join("lib/a.ts"));

    let view = wire.request()["sayso"]["view"].clone();
    assert_eq!(view["place"], "fix (fix)");
    assert_eq!(view["summary"], "Edit file ../work/lib/a.ts");
    assert_eq!(view["wish"], "edit a file in another checkout");
    assert_contains(string(&view["reasons"][0]), "It writes ../work/lib/a.ts: ");
    sandbox.answer(&["reject"]);
    verdict(hook);
    let [elsewhere, local] = history(&mut wire).try_into().unwrap();
    assert_eq!(elsewhere["what"], "Edit file ../work/lib/a.ts");
    assert_eq!(local["what"], "Edit file src/a.ts");
    assert_eq!(local["place"], "work › fix");
}

#[test]
fn a_person_is_shown_a_command_in_place_of_its_digest() {
    let sandbox = Sandbox::new();
    let command = "python3 -c 'print(1)' --password hunter2hunter2";
    let words = "exactly this command: python3 -c 'print(1)' --password [secret]";
    assert_contains(&sandbox.ok(&["check", "--", command]), words);
    let mut wire = inbox(&sandbox);
    let hook = sandbox.hook(&["claude", "--wait"], &sandbox.bash(command));
    let request = wire.request();
    assert_eq!(request["sayso"]["view"]["grants"], json!(["exactly this command"]));

    assert_contains(&sandbox.ok(&["approve", string(&request["id"]), "--for", "project"]), words);
    verdict(hook);
    assert_eq!(sandbox.call(command, &[]), "allow");
    assert_eq!(wire.call("sayso/grants", json!({}))["result"][0]["view"]["rule"], words);
    assert_eq!(history(&mut wire)[0]["decider"], "grant exactly this command");
    for args in [&["grants"][..], &["stats"], &["revoke", "1"], &["log", "--all"]] {
        let said = sandbox.ok(args);
        assert_contains(&said, words);
        assert!(!said.contains("sha256"), "{said}");
    }
}

#[test]
fn grants_tell_their_sessions_apart_and_say_if_they_deny() {
    let sandbox = Sandbox::new();
    for (session, answer) in
        [("0199a1b2-0000-7000-8000-00000000aaaa", "approve"), ("0199a1b2-0000-7000-8000-00000000bbbb", "reject")]
    {
        let mut event = sandbox.bash("make docs");
        event["session_id"] = session.into();
        let hook = sandbox.hook(&["claude", "--wait"], &event);
        sandbox.answer(&[answer, "--for", "session"]);
        verdict(hook);
    }
    let grants = inbox(&sandbox).call("sayso/grants", json!({}))["result"].clone();
    assert_eq!(grants[0]["view"], json!({ "rule": "Bash(make docs *)", "reach": "claude session 0199a1b2…aaaa" }));
    assert_eq!(grants[1]["view"], json!({ "rule": "deny Bash(make docs *)", "reach": "claude session 0199a1b2…bbbb" }));
}

#[test]
fn an_amended_call_shows_both_commands() {
    let sandbox = Sandbox::new();
    sandbox.call("npm install", &["approve", "--command", "pnpm install"]);
    assert_eq!(history(&mut inbox(&sandbox))[0]["what"], "pnpm install (amended from: npm install)");
    assert_contains(&sandbox.ok(&["log"]), "pnpm install (amended from: npm install)");
}

#[test]
fn a_second_line_does_not_pass_for_a_comment_in_a_table() {
    let sandbox = Sandbox::new();
    let hook = sandbox.hook(&["claude", "--wait"], &sandbox.bash("ls # and then\nmake\n"));
    sandbox.pending(1);
    assert_contains(&sandbox.ok(&["pending"]), "ls # and then ↵ make\n");

    sandbox.answer(&["reject"]);
    verdict(hook);
    assert_contains(&sandbox.ok(&["log"]), "ls # and then ↵ make\n");
}
