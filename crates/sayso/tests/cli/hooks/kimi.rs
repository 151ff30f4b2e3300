//! Kimi Code, and the older Kimi CLI.

use serde_json::json;

use super::{HELD, fate_of_tool};
use crate::support::Sandbox;

#[test]
fn a_backslash_does_not_beat_a_deny_rule() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Edit(**)']\ndeny = ['Read(private/**)', 'Edit(private/**)']");
    sandbox.write("private/a.txt", "one\n");
    sandbox.write("public/a.txt", "one\n");
    for (path, wanted) in
        [(r"private\a.txt", "deny"), (r"public\..\private\a.txt", "deny"), (r"public\a.txt", "silence")]
    {
        for tool in ["Read", "Write"] {
            let input = json!({ "path": path, "content": "" });
            assert_eq!(fate_of_tool(&sandbox, "kimi", tool, input), wanted, "{tool} {path}");
        }
    }
}

#[test]
fn a_path_that_the_two_kimis_read_differently_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(r"a\b.txt", "");
    assert_eq!(fate_of_tool(&sandbox, "kimi", "Read", json!({ "path": r"a\b.txt" })), "deny");
}

#[test]
fn updating_its_goal_is_not_held() {
    assert_eq!(fate_of_tool(&Sandbox::new(), "kimi", "UpdateGoal", json!({ "status": "complete" })), "silence");
}

#[test]
fn a_rule_for_all_edits_covers_no_tool_that_is_only_called_write() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Edit']");
    assert_eq!(fate_of_tool(&sandbox, "kimi", "write", json!({ "table": "users" })), HELD);
}
