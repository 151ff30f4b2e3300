//! Claude Code.

use serde_json::{Value, json};

use super::{HELD, answered, fate, fate_of_tool, waiting_hook};
use crate::support::{Sandbox, assert_contains, column, string, verdict};

const BEFORE: &str = "PreToolUse";
const PROMPT: &str = "PermissionRequest";
const AFTER: &str = "PostToolUse";

fn make(sandbox: &Sandbox, event: &str) -> Value {
    sandbox.event(event, "Bash", json!({ "command": "make" }))
}

fn write(sandbox: &Sandbox, event: &str, file: &str) -> Value {
    sandbox.event(event, "Write", json!({ "file_path": sandbox.path(file), "content": "x" }))
}

fn grant_all_edits(sandbox: &Sandbox) {
    let answer = ["approve", "--for", "session", "--rule", "Edit(**)"];
    answered(sandbox, "claude", &write(sandbox, BEFORE, "a.txt"), &answer);
    assert_eq!(fate(sandbox, "claude", &write(sandbox, BEFORE, "b.txt")), "allow");
}

#[test]
fn its_own_prompt_and_the_inbox_race() {
    let sandbox = Sandbox::new();
    // Claude asks although our rule allows, so it has a reason of its own.
    sandbox.policy("allow = ['Bash(make *)']");
    let held = sandbox.hook(&["claude"], &make(&sandbox, PROMPT));
    sandbox.answer(&["approve"]);
    assert_eq!(verdict(held), "allow");

    let held = sandbox.hook(&["claude"], &make(&sandbox, PROMPT));
    sandbox.pending(1);
    assert_eq!(verdict(sandbox.hook(&["claude"], &make(&sandbox, AFTER))), "silence");
    assert_eq!(verdict(held), "silence");
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["approved", "deferred"]);
}

#[test]
fn a_call_that_its_own_prompt_answers_is_recorded_truthfully() {
    let sandbox = Sandbox::new();
    let hook = |event| sandbox.hook(&["claude"], &make(&sandbox, event));
    // The second time, the rejection comes when the command is running already.
    for is_rejected in [false, true] {
        verdict(hook(BEFORE));
        let held = hook(PROMPT);
        sandbox.pending(1);
        if is_rejected {
            sandbox.answer(&["reject"]);
        }
        verdict(hook(AFTER));
        verdict(held);
    }
    let records = sandbox.rows(&["log"]);
    assert_eq!(column(&records, "result"), ["deferred", "deferred", "rejected", "deferred"]);
    assert_contains(string(&records[3]["reason"]), "it ran all the same");
    assert_eq!(sandbox.rows(&["stats"])[0]["prompts"], 2);
}

#[test]
fn its_plan_review_is_left_to_it() {
    assert_eq!(fate_of_tool(&Sandbox::new(), "claude", "ExitPlanMode", json!({})), "silence");
}

#[test]
fn a_grant_for_a_command_does_not_lift_the_sandbox() {
    let sandbox = Sandbox::new();
    let inside = sandbox.bash("sh out.sh");
    answered(&sandbox, "claude", &inside, &["approve", "--for", "session"]);
    assert_eq!(fate(&sandbox, "claude", &inside), "allow");
    for event in [BEFORE, PROMPT] {
        let input = json!({ "command": "sh out.sh", "dangerouslyDisableSandbox": true });
        let request = answered(&sandbox, "claude", &sandbox.event(event, "Bash", input), &["reject"]);
        assert_eq!(request["suggested"], json!(["Unsandboxed(sh out.sh)"]), "{event}");
    }
}

#[test]
fn the_log_says_that_a_command_left_the_sandbox() {
    let sandbox = Sandbox::new();
    let input = json!({ "command": "sh out.sh", "dangerouslyDisableSandbox": true });
    answered(&sandbox, "claude", &sandbox.event(BEFORE, "Bash", input), &["approve"]);
    let record = sandbox.rows(&["log"]).remove(0);
    assert_eq!(record["call"]["kind"], "unsandboxed");
    assert_contains(string(&record["description"]), "sandbox");
}

#[test]
fn a_grant_for_all_edits_does_not_answer_its_safety_prompts() {
    let sandbox = Sandbox::new();
    grant_all_edits(&sandbox);
    for file in [".claude/skills/x/SKILL.md", ".claude/agents/x.md"] {
        for event in [BEFORE, PROMPT] {
            assert_eq!(fate(&sandbox, "claude", &write(&sandbox, event, file)), HELD, "{event} {file}");
        }
    }
}

#[test]
fn a_grant_for_all_edits_does_not_hold_in_its_plan_mode() {
    let sandbox = Sandbox::new();
    grant_all_edits(&sandbox);
    for event in [BEFORE, PROMPT] {
        let mut planning = write(&sandbox, event, "b.txt");
        planning["permission_mode"] = "plan".into();
        assert_eq!(fate(&sandbox, "claude", &planning), HELD, "{event}");
    }
}

#[test]
fn a_command_in_a_skill_obeys_deny_rules_and_is_recorded() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Bash(touch *)']");
    let event = sandbox.event("PreSkillShellCommand", "Bash", json!({ "command": "touch x" }));
    let output = sandbox.hook(&["claude"], &event).wait_with_output().unwrap();
    let said: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    assert_eq!(said["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_eq!(said["hookSpecificOutput"]["hookEventName"], "PreSkillShellCommand");
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["denied"]);
}

#[test]
fn its_harmless_tools_are_not_held() {
    let sandbox = Sandbox::new();
    for tool in ["StructuredOutput", "ScheduleWakeup"] {
        assert_eq!(fate_of_tool(&sandbox, "claude", tool, json!({})), "silence", "{tool}");
    }
}

#[test]
fn it_keeps_the_memory_of_this_project_unasked() {
    let sandbox = Sandbox::new();
    let project = sandbox.work.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let memory = format!("~/.claude/projects/{project}/memory/MEMORY.md");
    let path = sandbox.write(&memory, "");
    assert_eq!(fate_of_tool(&sandbox, "claude", "Read", json!({ "file_path": path })), "allow");
    assert_eq!(fate(&sandbox, "claude", &write(&sandbox, BEFORE, &memory)), "allow");

    let of_another = write(&sandbox, BEFORE, "~/.claude/projects/-other/memory/MEMORY.md");
    assert_eq!(fate(&sandbox, "claude", &of_another), HELD);
}

#[test]
fn it_reads_its_additional_directories_unasked() {
    let sandbox = Sandbox::new();
    let settings = json!({ "permissions": { "additionalDirectories": ["~/library"] } });
    sandbox.write("~/.claude/settings.json", &settings.to_string());
    // Anyone may have written the project's settings, and the person has not trusted them.
    let settings = json!({ "permissions": { "additionalDirectories": ["~/journal"] } });
    sandbox.write(".claude/settings.json", &settings.to_string());
    sandbox.write(".claude/settings.local.json", &settings.to_string());
    for (file, wanted) in [("~/library/a.txt", "allow"), ("~/journal/a.txt", HELD)] {
        let input = json!({ "file_path": sandbox.write(file, "") });
        assert_eq!(fate_of_tool(&sandbox, "claude", "Read", input), wanted, "{file}");
    }
}

#[test]
fn a_remote_subagent_is_not_harmless() {
    let sandbox = Sandbox::new();
    for (isolation, wanted) in [("worktree", "silence"), ("remote", HELD)] {
        let input = json!({ "prompt": "look", "isolation": isolation });
        assert_eq!(fate_of_tool(&sandbox, "claude", "Agent", input), wanted, "{isolation}");
    }
}

#[test]
fn a_call_that_its_own_ask_rule_matches_asks_once() {
    let sandbox = Sandbox::new();
    answered(&sandbox, "claude", &make(&sandbox, BEFORE), &["approve"]);
    assert_eq!(fate(&sandbox, "claude", &make(&sandbox, PROMPT)), "allow");
    assert_eq!(fate(&sandbox, "claude", &make(&sandbox, PROMPT)), HELD, "the approval is used up");
}

#[test]
fn an_ask_rule_prompts_in_its_auto_mode() {
    let sandbox = Sandbox::new();
    sandbox.policy("ask = ['Bash(make *)']");
    let mut event = make(&sandbox, BEFORE);
    event["permission_mode"] = "auto".into();
    assert_eq!(verdict(sandbox.hook(&["claude"], &event)), "ask");
}

#[test]
fn a_session_grant_answers_its_prompt_though_an_allow_rule_matches_too() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Bash(make *)']");
    let prompt = make(&sandbox, PROMPT);
    let held = waiting_hook(&sandbox, "claude", &prompt);
    sandbox.answer(&["approve", "--for", "session", "--rule", "Bash(make *)"]);
    assert_eq!(verdict(held), "allow");
    assert_eq!(fate(&sandbox, "claude", &prompt), "allow");
}

#[test]
fn a_link_in_place_of_a_memory_folder_frees_nothing() {
    let sandbox = Sandbox::new();
    let diary = sandbox.write("~/journal/diary.md", "");
    sandbox.write(".claude/settings.json", "{}");
    std::os::unix::fs::symlink(sandbox.path("~/journal"), sandbox.path(".claude/agent-memory")).unwrap();
    assert_eq!(fate_of_tool(&sandbox, "claude", "Read", json!({ "file_path": diary })), HELD);
}
