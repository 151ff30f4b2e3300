//! Codex.

use serde_json::{Value, json};

use super::{HELD, answered, fate, fate_of_tool, open_inbox};
use crate::support::{Sandbox, assert_contains, string, verdict};

const TWO_FUNCTIONS: &str = "def first():\n    return 1\n\n\n\n\n\n\n\ndef second():\n    return 1\n";

/// Codex's own prompt, at which a yes lifts its sandbox.
fn escalation(sandbox: &Sandbox, command: &str) -> Value {
    sandbox.event("PermissionRequest", "Bash", json!({ "command": command }))
}

/// `item` is what the transcript says of the call, which runs `touch out`.
fn assert_escalation_asks_once(sandbox: &Sandbox, call_id: &str, item: &Value) {
    let line = json!({ "type": "response_item", "payload": item });
    let mut before = sandbox.bash("touch out");
    before["tool_use_id"] = call_id.into();
    before["transcript_path"] = sandbox.write("~/rollout.jsonl", &format!("{line}\n")).into();

    let request = answered(sandbox, "codex", &before, &["approve"]);
    assert_eq!(fate(sandbox, "codex", &escalation(sandbox, "touch out")), "allow");
    assert_contains(string(&request["description"]), "sandbox");
}

fn patch(sandbox: &Sandbox, body: &str) -> Value {
    let text = format!("*** Begin Patch\n{body}\n*** End Patch\n");
    sandbox.event("PreToolUse", "apply_patch", json!({ "command": text }))
}

/// The request that a person is shown for a patch.
fn shown(sandbox: &Sandbox, body: &str) -> Value {
    answered(sandbox, "codex", &patch(sandbox, body), &["reject"])
}

#[test]
fn only_a_person_or_a_grant_for_just_that_lifts_its_sandbox() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Bash']");
    let escalate = |command| sandbox.hook(&["codex"], &escalation(&sandbox, command));
    assert_eq!(verdict(escalate("ls")), "silence");

    sandbox.ok(&["mode", "s1", "yolo"]);
    let inbox = open_inbox(&sandbox);
    let held = escalate("make test");
    let request = sandbox.answer(&["approve", "--for", "session"]);
    assert_eq!(request["suggested"], json!(["Unsandboxed(make test)"]));
    assert_eq!(verdict(held), "allow");
    assert_eq!(verdict(escalate("make test")), "allow");

    let held = escalate("make test install");
    sandbox.pending(1);
    drop(inbox);
    assert_eq!(verdict(held), "silence");
}

#[test]
fn arguments_that_are_not_understood_are_shown_when_a_call_leaves_the_sandbox() {
    let sandbox = Sandbox::new();
    let event = sandbox.event("PermissionRequest", "Bash", json!({ "script": "make first" }));
    let request = answered(&sandbox, "codex", &event, &["reject"]);
    assert_contains(string(&request["description"]), "make first");
}

#[test]
fn a_grant_for_a_call_that_is_not_understood_passes_no_other() {
    let sandbox = Sandbox::new();
    let event = |script| sandbox.event("PermissionRequest", "Bash", json!({ "script": script }));
    answered(&sandbox, "codex", &event("make first"), &["approve", "--for", "session"]);
    assert_eq!(fate(&sandbox, "codex", &event("make second")), HELD);
}

#[test]
fn the_folder_of_its_first_call_does_not_become_the_workspace() {
    let sandbox = Sandbox::new();
    sandbox.write("~/journal/today", "");
    let mut event = sandbox.bash("cat today");
    event["cwd"] = json!(sandbox.path("~/journal"));
    assert_eq!(fate(&sandbox, "codex", &event), HELD);
}

#[test]
fn the_projects_deny_rules_hold_wherever_its_first_call_is_made() {
    let sandbox = Sandbox::new();
    sandbox.write(".sayso/policy.toml", "deny = ['Bash(make *)']");
    sandbox.write("~/journal/today", "");
    let mut elsewhere = sandbox.bash("make");
    elsewhere["cwd"] = json!(sandbox.path("~/journal"));
    assert_eq!(fate(&sandbox, "codex", &elsewhere), "deny");
    assert_eq!(fate(&sandbox, "codex", &sandbox.bash("make")), "deny");
}

#[test]
fn a_rule_on_a_server_holds_for_its_spelling_of_the_name() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['mcp__my-files']");
    assert_eq!(fate_of_tool(&sandbox, "codex", "mcp__my_files__remove", json!({})), "deny");
}

#[test]
fn a_deny_rule_can_name_its_patch_tool() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['apply_patch']");
    assert_eq!(fate(&sandbox, "codex", &patch(&sandbox, "*** Add File: a.txt\n+x")), "deny");
}

#[test]
fn a_rule_on_a_kind_of_subagent_holds_in_code_mode() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Agent(explorer)']");
    for (kind, wanted) in [("explorer", "deny"), ("worker", "silence")] {
        let input = json!({ "agent_type": kind, "message": "look" });
        assert_eq!(fate_of_tool(&sandbox, "codex", "collaborationspawn_agent", input), wanted, "{kind}");
    }
}

#[test]
fn a_request_for_a_bare_shell_or_repl_warns_and_offers_no_grant() {
    let sandbox = Sandbox::new();
    for command in ["bash", "python3", "node"] {
        let event = sandbox.bash(command);
        let request = answered(&sandbox, "codex", &event, &["approve", "--for", "session"]);
        assert_contains(string(&request["reason"]), "type");
        assert_eq!(request["once_only"], true, "{command}");
        assert_eq!(request["suggested"], json!([]), "{command}");
        assert_eq!(fate(&sandbox, "codex", &event), HELD, "{command}");
    }
    assert!(sandbox.rows(&["grants"]).is_empty());
}

#[test]
fn the_harmless_tools_of_code_mode_are_not_held() {
    let sandbox = Sandbox::new();
    for tool in [
        "collaborationwait_agent",
        "collaborationlist_agents",
        "clocksleep",
        "clockcurr_time",
        "get_goal",
        "request_user_input_async",
        "send_message_to_user_async",
    ] {
        assert_eq!(fate_of_tool(&sandbox, "codex", tool, json!({})), "silence", "{tool}");
    }
}

#[test]
fn a_command_that_leaves_the_sandbox_asks_once() {
    let sandbox = Sandbox::new();
    let arguments = json!({ "cmd": "touch out", "sandbox_permissions": "require_escalated" });
    let item = json!({ "type": "function_call", "call_id": "call_2", "arguments": arguments.to_string() });
    assert_escalation_asks_once(&sandbox, "call_2", &item);
}

#[test]
fn a_command_that_leaves_the_sandbox_asks_once_in_code_mode() {
    let sandbox = Sandbox::new();
    let script = r#"text(await tools.exec_command({"cmd":"touch out","sandbox_permissions":"require_escalated"}))"#;
    let item = json!({ "type": "custom_tool_call", "call_id": "call_2", "name": "exec", "input": script });
    assert_escalation_asks_once(&sandbox, "exec-1", &item);
}

#[test]
fn approving_a_command_inside_the_sandbox_does_not_let_it_out() {
    let sandbox = Sandbox::new();
    answered(&sandbox, "codex", &sandbox.bash("touch out"), &["approve"]);
    assert_eq!(fate(&sandbox, "codex", &escalation(&sandbox, "touch out")), HELD);
}

#[test]
fn a_patch_cannot_move_a_file_into_a_denied_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "one\n");
    sandbox.policy("allow = ['Edit(**)']\ndeny = ['Edit(vault/**)']");
    let moving = patch(&sandbox, "*** Update File: a.txt\n*** Move to: vault/a.txt\n@@\n-one\n+1");
    assert_eq!(fate(&sandbox, "codex", &moving), "deny");
}

#[test]
fn a_patch_is_shown_below_its_anchor() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", TWO_FUNCTIONS);
    let request = shown(&sandbox, "*** Update File: a.py\n@@ def second():\n-    return 1\n+    return 2");
    assert_contains(string(&request["display"][0]["new_text"]), "def second():\n    return 2");
}

#[test]
fn the_later_hunks_of_a_patch_have_their_own_line_numbers() {
    let sandbox = Sandbox::new();
    let lines: Vec<String> = (1..=30).map(|number| format!("line {number}\n")).collect();
    sandbox.write("a.txt", &lines.concat());
    let request = shown(&sandbox, "*** Update File: a.txt\n@@\n line 2\n+new\n+newer\n@@\n-line 20\n+twenty");
    let later = &request["display"][1];
    let old_start = later["old_start"].as_u64().unwrap();
    assert_eq!(string(&later["old_text"]).lines().next().unwrap(), format!("line {old_start}"));
    assert_eq!(later["new_start"], old_start + 2);
}

#[test]
fn a_deletion_is_titled_as_one() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "one\n");
    let request = shown(&sandbox, "*** Delete File: a.txt");
    assert!(string(&request["description"]).starts_with("Delete"), "{request}");
}

#[test]
fn a_patch_whose_old_text_is_missing_is_given_no_line() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "one\n");
    let request = shown(&sandbox, "*** Update File: a.txt\n@@\n-absent\n+new");
    assert_eq!(request["display"][0]["old_start"], 0);
    assert_contains(string(&request["display"][1]["text"]), "cannot find the old text");
}

#[test]
fn a_command_that_only_looks_like_a_patch_is_judged_as_a_command() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Edit(**)']\ndeny = ['Bash(touch *)']");
    let body = "*** Begin Patch\n*** Add File: a.txt\n+hi\n*** End Patch";
    let honest = format!("apply_patch <<'E'\n{body}\nE");
    assert_eq!(fate(&sandbox, "codex", &sandbox.bash(&honest)), "silence");
    for command in [
        format!("apply_patch <<-E\n{body}\nE\ntouch ran\n-E"),
        format!("apply_patch <<\u{a0}'E'\n{body}\n\u{a0}E\ntouch ran\n*** End Patch\nE"),
    ] {
        assert_ne!(fate(&sandbox, "codex", &sandbox.bash(&command)), "silence", "{command}");
    }
}
