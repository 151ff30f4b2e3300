//! What a person is shown of an edit, and that an approval holds only for the file as it was.

use serde_json::json;

use super::{answered, before_tool, waiting_hook};
use crate::support::{Sandbox, assert_contains, column, string, text, verdict};

/// Approves a Write whose file has changed while it waited.
#[track_caller]
fn assert_stale_write_is_refused(before: &[u8], after: &[u8]) {
    let sandbox = Sandbox::new();
    let path = sandbox.path("a.txt");
    std::fs::write(&path, before).unwrap();
    let event = sandbox.event("PreToolUse", "Write", json!({ "file_path": path, "content": "new\n" }));
    let held = waiting_hook(&sandbox, "claude", &event);
    let request = sandbox.pending(1).remove(0);
    std::fs::write(&path, after).unwrap();
    let approval = sandbox.run(&["approve", string(&request["id"])]);
    let said = verdict(held);
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["denied"]);
    assert_eq!(said, "deny");
    assert!(!approval.status.success());
    assert_contains(&text(&[approval.stdout, approval.stderr].concat()), "changed while the edit waited");
}

#[test]
fn each_agents_edit_comes_with_a_diff() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("a.txt", "one\ntwo\n");
    let patch = "*** Begin Patch\n*** Update File: a.txt\n@@\n one\n-two\n+2\n*** End Patch\n";
    for (agent, tool, input) in [
        ("claude", "Edit", json!({ "file_path": path, "old_string": "two", "new_string": "2" })),
        ("kimi", "StrReplaceFile", json!({ "path": "a.txt", "edit": { "old": "two", "new": "2" } })),
        ("codex", "apply_patch", json!({ "command": patch })),
        ("gemini", "write_file", json!({ "file_path": "a.txt", "content": "one\n2\n" })),
        ("opencode", "edit", json!({ "filePath": path, "oldString": "two", "newString": "2" })),
        ("copilot", "edit", json!({ "path": path, "old_str": "two", "new_str": "2" })),
    ] {
        let held = waiting_hook(&sandbox, agent, &before_tool(&sandbox, agent, tool, input));
        let request = sandbox.answer(&["approve"]);
        assert_eq!(request["display"][0]["old_text"], "one\ntwo", "{agent}");
        assert_eq!(request["display"][0]["new_text"], "one\n2", "{agent}");
        let passed = if agent == "claude" { "allow" } else { "silence" };
        assert_eq!(verdict(held), passed, "{agent}");
    }
}

#[test]
fn an_edit_whose_old_text_is_missing_is_given_no_line() {
    let sandbox = Sandbox::new();
    let input = json!({ "file_path": sandbox.write("a.txt", "one\n"), "old_string": "absent", "new_string": "new" });
    let request = answered(&sandbox, "claude", &sandbox.event("PreToolUse", "Edit", input), &["reject"]);
    assert_eq!(request["display"][0]["old_start"], 0);
    assert_contains(string(&request["display"][1]["text"]), "cannot find the old text");
}

#[test]
fn a_stale_edit_is_refused_and_logged_as_denied() {
    assert_stale_write_is_refused(b"one\n", b"two\n");
}

#[test]
fn an_edit_is_bound_to_a_latin_1_file() {
    assert_stale_write_is_refused(b"caf\xe9\n", b"caf\xe8\n");
}

#[test]
fn an_edit_is_bound_to_a_utf_16_file() {
    assert_stale_write_is_refused(b"\xff\xfea\0", b"\xff\xfeb\0");
}

#[test]
fn an_edit_is_bound_to_a_large_file() {
    let before = vec![b'a'; 9 << 20];
    let mut after = before.clone();
    *after.last_mut().unwrap() = b'b';
    assert_stale_write_is_refused(&before, &after);
}
