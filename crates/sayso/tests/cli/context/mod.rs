//! What a waiting request says besides its call: where it is made, why, and what is behind it.

mod behind;
mod honesty;
mod purpose;
mod scripts;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_contains, column, text, verdict};

const KEY: &str = "sk-ant-api03-Zx81kQp7Lm2Vt9Rw4Yb6Nc3Hd5Jf0Gs8Ae1Uo7Ti2Kq";

/// Runs a script of the test's own in the project.
#[track_caller]
fn sh(sandbox: &Sandbox, script: &str) -> String {
    let output = sandbox.program("sh", &["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", text(&output.stderr));
    text(&output.stdout).trim().to_owned()
}

/// A project with one commit on `main`.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n");
    sh(&sandbox, "git init -q -b main; git commit -q --allow-empty -m First");
    sandbox
}

/// The request for an event, which is then rejected.
fn shown(sandbox: &Sandbox, agent: &str, event: &Value) -> Value {
    let hook = sandbox.hook(&[agent, "--wait"], event);
    let request = sandbox.answer(&["reject"]);
    verdict(hook);
    request
}

#[test]
fn three_worktrees_give_three_rows() {
    let sandbox = repository();
    sh(&sandbox, "git worktree add -q ../cart -b fix-cart; git worktree add -q --detach ../old");
    let top = sandbox.work.parent().unwrap();
    let mut hooks = Vec::new();
    for name in ["work", "cart", "old"] {
        let mut event = sandbox.bash("touch a");
        event["cwd"] = json!(top.join(name));
        event["session_id"] = json!(name);
        event["session_title"] = json!(format!("Title of {name}"));
        hooks.push(sandbox.hook(&["kimi", "--wait"], &event));
        sandbox.pending(hooks.len());
    }
    let rows = sandbox.pending(3);
    let detached = format!("detached at {}", sh(&sandbox, "git rev-parse --short=7 HEAD"));
    assert_eq!(column(&rows, "branch"), ["main", "fix-cart", &detached]);
    assert_eq!(rows[1]["worktree"], json!(top.join("cart")));
    assert_eq!(rows[1]["project"], json!(sandbox.work));
    let table = sandbox.ok(&["pending"]);
    let row = table.lines().find(|row| row.contains("fix-cart")).unwrap();
    assert_contains(row, "Title of cart");
    for mut hook in hooks {
        hook.kill().unwrap();
        hook.wait().unwrap();
    }
}

#[test]
fn a_request_has_its_deadline_and_its_worst_reason_first() {
    let sandbox = Sandbox::new();
    let request = shown(&sandbox, "claude", &sandbox.bash("touch a; git push --force origin main"));
    let time_left = request["deadline"].as_i64().unwrap() - request["asked_at"].as_i64().unwrap();
    assert!((500_000..=570_000).contains(&time_left), "{time_left}");
    assert_contains(request["reasons"][0].as_str().unwrap(), "push");
    assert_eq!(request["worktree"], Value::Null);
}
