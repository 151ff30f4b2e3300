//! Answers and modes that outlast one call: grants that lapse, denials, and being away.

use std::process::Child;

use serde_json::json;

use crate::support::{Sandbox, assert_contains, column, string, text, verdict, wait_until};

const HOUR_MS: i64 = 3_600_000;

/// A call that waits, and the id of its request.
fn hold(sandbox: &Sandbox, command: &str) -> (Child, String) {
    let before = sandbox.rows(&["pending"]).len();
    let hook = sandbox.hook(&["claude", "--wait"], &sandbox.bash(command));
    let id = string(&sandbox.pending(before + 1)[before]["id"]).to_owned();
    (hook, id)
}

fn told(hook: Child) -> String {
    text(&hook.wait_with_output().unwrap().stdout)
}

#[test]
fn an_answer_that_is_a_slip_decides_nothing() {
    let sandbox = Sandbox::new();
    let (hook, id) = hold(&sandbox, "cargo test && make docs");
    let slips: [(&[&str], &str); 9] = [
        (&["approve", &id, "--rule", "Bash(cargo tset *)"], "would cover no part of this call"),
        (&["approve", &id, "--rule", "Bash(cargo test"], "is not a rule"),
        (&["approve", &id, "--rule", ""], "is not a rule"),
        (&["approve", &id, "--for", "projcet"], "give session, project, always, or a span"),
        (&["approve", &id, "--for", "0s"], "must end after now"),
        (&["approve", &id, "--for", "1h ago"], "must end after now"),
        (&["approve", &id, "--for", "99y"], "at most ten years"),
        (&["approve", ""], "the id is empty"),
        (&["reject", &id, "--rule", "Bash(cargo tset *)"], "would not deny this call"),
    ];
    for (args, wanted) in slips {
        assert_contains(&sandbox.fails(args), wanted);
    }
    assert_contains(&sandbox.fails(&["mode", "", "yolo"]), "id is empty");
    assert_eq!(sandbox.rows(&["pending"]).len(), 1);
    assert_eq!(sandbox.rows(&["grants"]).len(), 0);

    let said = sandbox.ok(&["approve", &id, "--rule", "Bash(cargo test *)"]);
    assert_contains(&said, "only a part of this call, which would ask again because it runs make");
    assert_eq!(verdict(hook), "allow");
}

#[test]
fn a_grant_for_a_span_outlasts_a_restart_and_then_lapses() {
    let sandbox = Sandbox::new();
    let (hook, id) = hold(&sandbox, "cargo test");
    assert_contains(&sandbox.ok(&["approve", &id, "--for", "1h30m"]), "holds for 1h 30m");
    assert_eq!(verdict(hook), "allow");
    assert_contains(&sandbox.ok(&["grants"]), "1h 30m");
    sandbox.ok(&["daemon", "stop"]);
    assert_eq!(sandbox.call("cargo test a", &[]), "allow");
    assert_eq!(sandbox.checked("cargo test"), "allow");

    sandbox.sql(&format!("UPDATE grants SET lapses_at = lapses_at - 2 * {HOUR_MS}"));
    assert_eq!(sandbox.checked("cargo test"), "ask");
    assert_eq!(sandbox.rows(&["grants"]).len(), 0);
    assert_eq!(sandbox.call("cargo test", &["approve", "--for", "1h"]), "allow");
    assert_eq!(sandbox.checked("cargo test"), "allow", "it is renewed");
}

#[test]
fn a_lapsing_grant_never_shortens_another() {
    let sandbox = Sandbox::new();
    sandbox.call("cargo test", &["approve", "--for", "project"]);
    sandbox.call("cargo build", &["approve", "--for", "3d"]);
    let (hook, id) = hold(&sandbox, "cargo test; cargo build; make docs");
    let rules = ["--rule", "Bash(cargo test *)", "--rule", "Bash(cargo build *)"];
    let said = sandbox.ok(&[&["approve", &id, "--for", "1m"], &rules[..]].concat());
    assert_eq!(verdict(hook), "allow");
    assert_contains(&said, "Bash(cargo test *) holds already, with no end");
    assert_contains(&said, "Bash(cargo build *) holds for 3d");
}

#[test]
fn a_mode_lapses_and_plan_mode_comes_back() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    assert_contains(&sandbox.fails(&["mode", "s1", "plan", "--for", "1h"]), "only yolo and afk can lapse");
    sandbox.ok(&["mode", "s1", "plan"]);
    assert_contains(&sandbox.ok(&["mode", "s1", "yolo", "--for", "1h"]), "yolo for 1h, then plan");
    sandbox.ok(&["daemon", "stop"]);
    assert_eq!(sandbox.call("make docs", &[]), "allow");

    sandbox.ok(&["mode", "s1", "yolo", "--for", "1s"]);
    wait_until(|| sandbox.call("make docs", &[]) != "allow");
    assert_eq!(sandbox.call("make docs", &[]), "deny");
    assert_eq!(sandbox.rows(&["mode"])[0]["mode"]["plan"], true);
}

#[test]
fn a_stored_denial_works_like_a_deny_rule_until_it_is_revoked() {
    let sandbox = Sandbox::new();
    let (first, id) = hold(&sandbox, "cd . && ls && cargo test");
    let (second, _) = hold(&sandbox, "cargo test -q");
    let said = sandbox.ok(&["reject", &id, "--for", "project", "-m", "Use nextest"]);
    assert_contains(&said, "denying Bash(cargo test *)");
    assert_contains(&told(first), "and all that match Bash(cargo test *), and said: Use nextest");
    assert_eq!(verdict(second), "deny");
    assert_contains(&sandbox.ok(&["grants"]), "deny Bash(cargo test *)");
    assert_contains(&sandbox.ok(&["log", "--all"]), "Deny Bash(cargo test *) (project, id 1)");
    assert_eq!(sandbox.checked("cd . && ls"), "allow");

    sandbox.ok(&["mode", "s1", "yolo"]);
    for command in ["cargo test", "timeout 9 env /usr/bin/cargo test", "bash -c 'cargo test'"] {
        assert_eq!(sandbox.call(command, &[]), "deny", "{command}");
    }
    sandbox.ok(&["revoke", "1"]);
    assert_eq!(sandbox.call("cargo test", &[]), "allow");
}

#[test]
fn a_call_that_is_once_only_can_be_denied_for_good() {
    let sandbox = Sandbox::new();
    sandbox.policy("ask = ['Bash(git push *)']");
    assert_eq!(sandbox.call("git push", &["reject", "--for", "always"]), "deny");
    assert_eq!(sandbox.checked("git -C . push"), "deny");
}

#[test]
fn a_digest_says_what_it_stands_for_without_the_secret() {
    let sandbox = Sandbox::new();
    sandbox.call("sudo deploy --password hunter22", &["approve", "--for", "project"]);
    assert_eq!(column(&sandbox.rows(&["grants"]), "stands_for"), ["sudo deploy --password [secret]"]);
}

#[test]
fn while_away_what_would_ask_is_refused_and_listed_later() {
    let sandbox = Sandbox::new();
    let (waiting, _) = hold(&sandbox, "make one");
    sandbox.ok(&["away"]);
    assert_contains(&told(waiting), "the user is away");
    sandbox.ok(&["daemon", "stop"]);
    assert_eq!(sandbox.call("make two", &[]), "deny", "it is not left to the agent's own prompt");
    let racing = sandbox.event("PermissionRequest", "Bash", json!({ "command": "make three" }));
    assert_eq!(verdict(sandbox.hook(&["claude"], &racing)), "deny");
    assert_ne!(sandbox.call("ls", &[]), "deny");
    assert_contains(&sandbox.ok(&["pending"]), "You are away");
    assert_contains(&text(&sandbox.run(&["doctor"]).stdout), "you are away");

    let missed = sandbox.rows(&["back"]);
    let commands: Vec<&str> = missed.iter().map(|record| string(&record["call"]["command"])).collect();
    assert_eq!(commands, ["make one", "make two", "make three"]);
    assert_ne!(sandbox.call("make two", &[]), "deny");
    assert_contains(&sandbox.ok(&["back"]), "Nothing was refused");
}

#[test]
fn an_absence_that_has_run_out_is_still_listed() {
    let sandbox = Sandbox::new();
    assert_contains(&sandbox.ok(&["away", "--for", "1h"]), "away for 1h");
    assert_eq!(sandbox.call("make one", &[]), "deny");
    sandbox.sql(&format!("UPDATE absence SET until = until - {HOUR_MS}"));
    assert_ne!(sandbox.call("make two", &[]), "deny");
    let said = sandbox.ok(&["back"]);
    assert_contains(&said, "refused 1 call ");
    assert_contains(&said, "make one");
}

#[test]
fn a_session_in_a_mode_never_drops_off_the_list() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    sandbox.ok(&["mode", "s1", "yolo"]);
    let crowd = format!(
        "UPDATE sessions SET active_at = active_at - {HOUR_MS};
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1100)
         INSERT INTO sessions (agent, session, cwd, mode, started_at, active_at)
         SELECT 'codex', 'new' || i, '/', '{{}}', 0, (SELECT active_at FROM sessions WHERE session = 's1') + i FROM n"
    );
    sandbox.sql(&crowd);
    assert_contains(&sandbox.ok(&["mode"]), "yolo");
    let listed = sandbox.rows(&["mode"]);
    assert_eq!(listed.len(), 1001);
    assert_eq!(listed[1000]["activity"], "idle");

    sandbox.call("ls", &[]);
    let first = sandbox.rows(&["mode"]).remove(0);
    assert_eq!(first["session"], "s1");
    assert_eq!(first["activity"], "active");
}

#[test]
fn exec_refuses_when_its_time_is_up() {
    let sandbox = Sandbox::new();
    let output = sandbox.command(&["exec", "--timeout", "200ms", "--", "touch", "made"]).output().unwrap();
    assert_eq!(output.status.code(), Some(126));
    assert_contains(&String::from_utf8_lossy(&output.stderr), "nobody answered in time");
    assert!(!sandbox.work.join("made").exists());
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["timed_out"]);
}
