//! Commands whose reader has left, as `head` does.

use std::process::ExitStatus;

use crate::support::{Sandbox, assert_contains};

fn run_unread(sandbox: &Sandbox, args: &[&str]) -> ExitStatus {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    sandbox.command(args).stdout(writer).status().unwrap()
}

#[test]
fn an_import_still_writes_its_rules() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.claude/settings.json", r#"{"permissions": {"deny": ["Bash(npm:*)"]}}"#);

    assert!(run_unread(&sandbox, &["import", "claude", "--write"]).success());
    assert_contains(&sandbox.read("~/.config/sayso/policy.toml"), "Bash(npm:*)");
}

#[test]
fn a_check_that_fails_still_exits_with_1() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    sandbox.policy("deny = [");
    let unknown_head = "1".repeat(64);

    let checks: [&[&str]; 4] =
        [&["check"], &["check", "--expect", "deny", "ls"], &["doctor"], &["verify", "--head", &unknown_head]];
    for args in checks {
        assert_eq!(run_unread(&sandbox, args).code(), Some(1), "{args:?}");
    }
}

#[test]
fn a_listing_ends_quietly() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);

    assert!(run_unread(&sandbox, &["log", "--json"]).success());
}
