//! A secret in a call reaches no part of the store.

use serde_json::json;

use crate::support::{Sandbox, assert_contains, verdict};

const SECRET: &str = "walnutharbour";

#[track_caller]
fn assert_not_stored(sandbox: &Sandbox) {
    let log = sandbox.ok(&["log", "--json"]);
    assert_contains(&log, "[secret]");
    assert!(!log.contains(SECRET), "{log}");
    for extension in ["db", "db-wal"] {
        let bytes = std::fs::read(sandbox.store().with_extension(extension)).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "it is in the {extension} file");
    }
}

#[test]
fn the_usual_ways_to_write_a_secret_are_masked() {
    let sandbox = Sandbox::new();
    for command in [
        "curl -H 'Authorization: X' host.example",
        "curl -H Api-Key:X host.example",
        "git clone https://X42@host.example/a",
        "psql postgres://me:a@X@host.example/a",
        "PASS=X make",
        "TOKEN_PROD=X make",
        "mariadb -pX",
        "curl -su me:X host.example",
        "echo X | docker login --password-stdin",
        "psql -c \"ALTER USER me PASSWORD 'X'\"",
    ] {
        sandbox.call(&command.replace('X', SECRET), &[]);
    }
    assert_not_stored(&sandbox);
}

#[test]
fn a_secret_is_gone_from_the_reason_and_the_feedback() {
    let sandbox = Sandbox::new();
    let command = format!("PASSWORD={SECRET}; touch /opt/$PASSWORD");
    assert_eq!(sandbox.call(&command, &["reject", "--message", &format!("not with {SECRET}")]), "deny");
    assert_not_stored(&sandbox);
}

#[test]
fn a_grant_covers_the_call_without_holding_its_secret() {
    let sandbox = Sandbox::new();
    let command = format!("PASSWORD={SECRET}; touch /opt/$PASSWORD/a");
    assert_eq!(sandbox.call(&command, &["approve", "--for", "session"]), "allow");
    assert_eq!(sandbox.call(&command, &[]), "allow");
    assert_not_stored(&sandbox);
}

#[test]
fn a_secret_is_gone_from_the_rule_that_refused_it() {
    let sandbox = Sandbox::new();
    sandbox.policy(&format!("deny = ['Bash(deploy {SECRET} *)']"));
    assert_eq!(sandbox.call(&format!("deploy {SECRET} --token {SECRET}"), &[]), "deny");
    assert_not_stored(&sandbox);
}

#[test]
fn a_secret_in_one_argument_of_a_tool_is_gone_from_the_others() {
    let sandbox = Sandbox::new();
    let arguments = json!({ "pass": SECRET, "note": format!("log in with {SECRET}") });
    verdict(sandbox.hook(&["claude"], &sandbox.event("PreToolUse", "mcp__db__connect", arguments)));
    assert_not_stored(&sandbox);
}
