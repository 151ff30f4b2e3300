//! Testing a policy with `sayso check`.

use crate::support::{Sandbox, assert_contains, text};

fn with_rules() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.policy("ask = ['Bash(git push *)']\ndeny = ['Bash(npm *)']");
    sandbox
}

#[test]
fn each_mode_gives_its_verdict() {
    let sandbox = with_rules();
    for (mode, command, wanted) in [
        ("manual", "make", "ask"),
        ("yolo", "make", "allow"),
        ("yolo", "git push", "ask"),
        ("yolo", "npm i", "deny"),
        ("afk", "make", "allow"),
        ("afk", "git push", "deny"),
        ("plan", "make", "deny"),
        ("plan", "ls", "allow"),
    ] {
        sandbox.ok(&["check", "--mode", mode, "--expect", wanted, "--", command]);
    }
}

#[test]
fn only_an_unexpected_verdict_exits_with_1() {
    let sandbox = with_rules();
    sandbox.ok(&["check", "--", "npm i"]);
    let output = sandbox.run(&["check", "--json", "--expect", "allow", "--", "npm i"]);
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&text(&output.stderr), "expected allow, got deny: npm i");
    assert_contains(&text(&output.stdout), r#""verdict":"deny""#);
}

#[test]
fn a_test_that_tries_nothing_does_not_pass() {
    let sandbox = with_rules();
    assert_contains(&sandbox.fails(&["check", "--expect", "allow"]), "need a call");
    assert_contains(&sandbox.fails(&["check", "ls", "--expect", "deny"]), "before the call");
    assert_contains(&sandbox.fails(&["check", "ls", "--mode=plan"]), "before the call");
    sandbox.fails(&["check", "--history", "--expect", "allow"]);
    sandbox.ok(&["check", "--", "vite", "--mode", "production"]);
    sandbox.policy("ask = ['Bash(git push *']");
    assert_contains(&sandbox.fails(&["check", "--expect", "ask", "--", "git push"]), "broken policy file");
}

#[test]
fn a_projects_allow_rules_can_be_tested_without_trust() {
    let sandbox = Sandbox::new();
    sandbox.write(".sayso/policy.toml", "allow = ['Bash(cargo test *)']");
    sandbox.ok(&["check", "--policy", ".sayso/policy.toml", "--expect", "allow", "--", "cargo test"]);
}

#[test]
fn a_tools_other_names_take_a_plain_subject_or_their_own_arguments() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Bash(npm *)', 'Read(private/**)', 'WebFetch(domain:example.com)']");
    sandbox.write("private/a", "");
    for (tool, subject) in [
        ("Shell", "npm i"),
        ("run_shell_command", "npm i"),
        ("run_shell_command", r#"{"command": "npm i"}"#),
        ("read_file", "private/a"),
        ("replace", "private/a"),
        ("Grep", r#"{"pattern": "x", "path": "private"}"#),
        ("FetchURL", "https://example.com"),
    ] {
        sandbox.ok(&["check", "--expect", "deny", "--tool", tool, "--", subject]);
    }
    assert_contains(&sandbox.fails(&["check", "--tool", "Grep", "--", "."]), "as JSON");
}

#[test]
fn a_risky_operand_is_explained_by_what_it_does() {
    let sandbox = Sandbox::new();
    for (command, reason) in [
        ("git config user.name x", "it may change a setting"),
        ("git remote add a b", "it changes the remotes"),
        ("git restore a", "it discards changes"),
        ("terraform output a", "it prints that output"),
    ] {
        assert_contains(&sandbox.ok(&["check", "--", command]), reason);
    }
}
