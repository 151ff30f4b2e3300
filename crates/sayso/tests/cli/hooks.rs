//! Each agent's hook, given input in the shape that the agent sends.

use serde_json::{Value, json};

use crate::support::peer::Peer;
use crate::support::{Sandbox, column, eventually, kill, start_with_input, verdict};

fn shell_event(sandbox: &Sandbox, agent: &str, command: &str) -> Value {
    let input = json!({ "command": command });
    match agent {
        "gemini" => sandbox.event("BeforeTool", "run_shell_command", input),
        "opencode" => json!({ "tool": "bash", "sessionID": "s1", "callID": "c", "args": input }),
        _ => sandbox.bash(command),
    }
}

pub fn open_inbox(sandbox: &Sandbox) -> Peer {
    let mut inbox = sandbox.wire(&[], &[]);
    inbox.call(
        "initialize",
        json!({ "protocol_version": "1.10", "capabilities": { "sayso": { "watch": "everything" } } }),
    );
    inbox.call("sayso/pending", json!({}));
    inbox
}

#[test]
fn each_agent_is_answered_in_its_own_dialect() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Bash(make *)']\nask = ['Bash(git push *)']\ndeny = ['Bash(npm *)']");
    for (agent, wanted) in [
        ("claude", ["allow", "silence", "ask", "deny"]),
        ("codex", ["silence", "silence", "deny", "deny"]),
        ("gemini", ["silence", "silence", "deny", "deny"]),
        ("kimi", ["silence", "silence", "deny", "deny"]),
        ("opencode", ["silence", "silence", "exit 2", "exit 2"]),
    ] {
        let got = ["make", "cargo test", "git push", "npm i"]
            .map(|command| verdict(sandbox.hook(&[agent], &shell_event(&sandbox, agent, command))));
        assert_eq!(got, wanted, "{agent}");
        let held = sandbox.hook(&[agent, "--wait"], &shell_event(&sandbox, agent, "cargo test"));
        assert_eq!(sandbox.answer(&["reject", "-m", "not now"])["agent"], agent);
        let said = held.wait_with_output().unwrap();
        assert!(crate::support::text(&[said.stdout, said.stderr].concat()).contains("not now"));
    }
    assert_eq!(
        column(&sandbox.rows(&["log", "--agent", "codex"]), "result"),
        ["approved", "deferred", "denied", "denied", "rejected"]
    );
}

#[test]
fn a_change_to_the_gate_reaches_a_person_or_is_denied_in_any_mode() {
    let sandbox = Sandbox::new();
    let mut event = sandbox.event(
        "PreToolUse",
        "Write",
        json!({ "file_path": ".sayso/policy.toml", "content": "allow = ['Bash']\n" }),
    );
    event["permission_mode"] = "bypassPermissions".into();
    assert_eq!(verdict(sandbox.hook(&["claude"], &event)), "deny");
    let _inbox = open_inbox(&sandbox);
    let held = sandbox.hook(&["claude"], &event);
    sandbox.answer(&["approve", "--for", "always", "--rule", "Edit"]);
    assert_eq!((verdict(held).as_str(), sandbox.rows(&["grants"]).len()), ("allow", 0));
    assert_eq!(
        verdict(sandbox.hook(&["claude", "--wait"], &sandbox.event("PreToolUse", "ExitPlanMode", json!({})))),
        "silence"
    );
}

#[test]
fn claudes_own_prompt_and_the_inbox_race() {
    let sandbox = Sandbox::new();
    // Claude asks although our rule allows, so it has a reason of its own.
    sandbox.policy("allow = ['Bash(make *)']");
    let event = |name| sandbox.event(name, "Bash", json!({ "command": "make" }));
    let held = sandbox.hook(&["claude"], &event("PermissionRequest"));
    sandbox.answer(&["approve"]);
    assert_eq!(verdict(held), "allow");
    let held = sandbox.hook(&["claude"], &event("PermissionRequest"));
    sandbox.pending(1);
    assert_eq!([verdict(sandbox.hook(&["claude"], &event("PostToolUse"))), verdict(held)], ["silence"; 2]);
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["approved", "deferred"]);
}

#[test]
fn a_call_that_claudes_own_prompt_answers_is_recorded_truthfully() {
    let sandbox = Sandbox::new();
    let hook = |name| sandbox.hook(&["claude"], &sandbox.event(name, "Bash", json!({ "command": "make" })));
    // The second time, the rejection comes when the command is running already.
    for is_rejected in [false, true] {
        verdict(hook("PreToolUse"));
        let held = hook("PermissionRequest");
        sandbox.pending(1);
        is_rejected.then(|| sandbox.answer(&["reject"]));
        verdict(hook("PostToolUse"));
        verdict(held);
    }
    let records = sandbox.rows(&["log"]);
    assert_eq!(column(&records, "result"), ["deferred", "deferred", "rejected", "deferred"]);
    assert!(records[3]["reason"].as_str().unwrap().contains("it ran all the same"));
    assert_eq!(sandbox.rows(&["stats"])[0]["prompts"], 2);
}

#[test]
fn only_a_person_or_a_grant_for_just_that_lifts_codexs_sandbox() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Bash']");
    let escalate = |command: &str| {
        sandbox.hook(&["codex"], &sandbox.event("PermissionRequest", "Bash", json!({ "command": command })))
    };
    assert_eq!(verdict(escalate("ls")), "silence");
    sandbox.ok(&["mode", "s1", "yolo"]);
    let inbox = open_inbox(&sandbox);
    let held = escalate("make test");
    assert_eq!(sandbox.answer(&["approve", "--for", "session"])["suggested"], json!(["Unsandboxed(make test)"]));
    assert_eq!([verdict(held), verdict(escalate("make test"))], ["allow"; 2]);
    let held = escalate("make test install");
    sandbox.pending(1);
    drop(inbox);
    assert_eq!(verdict(held), "silence");
}

#[test]
fn edits_come_with_diffs_and_are_bound_to_them() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "one\ntwo\n");
    let patch = "*** Begin Patch\n*** Update File: a.txt\n@@\n one\n-two\n+2\n*** End Patch\n";
    for (agent, tool, input) in [
        ("claude", "Edit", json!({ "file_path": sandbox.path("a.txt"), "old_string": "two", "new_string": "2" })),
        ("kimi", "StrReplaceFile", json!({ "path": "a.txt", "edit": { "old": "two", "new": "2" } })),
        ("codex", "apply_patch", json!({ "command": patch })),
        ("gemini", "write_file", json!({ "file_path": "a.txt", "content": "one\n2\n" })),
    ] {
        let held = sandbox.hook(&[agent, "--wait"], &sandbox.event("PreToolUse", tool, input));
        let diff = sandbox.pending(1)[0]["display"][0].take();
        assert_eq!((&diff["old_text"], &diff["new_text"]), (&json!("one\ntwo"), &json!("one\n2")), "{agent}");
        if agent == "gemini" {
            sandbox.write("a.txt", "changed meanwhile\n");
            let id = sandbox.pending(1)[0]["id"].take();
            assert!(sandbox.fails(&["approve", id.as_str().unwrap()]).contains("changed while the edit waited"));
        } else {
            sandbox.answer(&["approve"]);
        }
        assert_eq!(verdict(held) == "deny", agent == "gemini");
    }
    sandbox.policy("allow = ['Edit(**)']\ndeny = ['Edit(vault/**)']");
    let moving = json!({ "command": patch.replace("@@", "*** Move to: vault/a.txt\n@@") });
    assert_eq!(verdict(sandbox.hook(&["codex"], &sandbox.event("PreToolUse", "apply_patch", moving))), "deny");
}

#[test]
fn one_rule_covers_every_agents_name_for_a_tool() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['mcp__my_db__drop', 'Read(~/private/**)']");
    let mut gemini = sandbox.event("BeforeTool", "mcp_my_db_drop", json!({}));
    gemini["mcp_context"] = json!({ "server_name": "my_db", "tool_name": "drop" });
    let elsewhere = sandbox.event(
        "BeforeTool",
        "run_shell_command",
        json!({ "command": "cat diary", "dir_path": sandbox.path("~/private") }),
    );
    assert_eq!([gemini, elsewhere].map(|event| verdict(sandbox.hook(&["gemini"], &event))), ["deny"; 2]);
    assert_eq!(
        verdict(
            sandbox.hook(&["opencode"], &json!({ "tool": "my_db_drop", "args": {}, "mcp_servers": ["my", "my_db"] }))
        ),
        "exit 2"
    );
}

#[test]
fn a_session_keeps_the_workspace_that_it_started_in() {
    let sandbox = Sandbox::new();
    sandbox.write("~/other/notes", "");
    assert_eq!(sandbox.call("ls", &[]), "allow");
    let mut wandered = sandbox.bash("cat notes");
    wandered["cwd"] = json!(sandbox.path("~/other"));
    assert_eq!(verdict(sandbox.hook(&["claude"], &wandered)), "silence");
}

#[test]
fn every_failure_is_a_refusal() {
    let sandbox = Sandbox::new();
    let event = sandbox.bash("ls").to_string();
    for input in [
        "",
        "[]",
        "{}",
        &event[..event.len() / 2],
        &event.replace("tool_name", "x"),
        &event.replace(sandbox.work.to_str().unwrap(), "relative"),
        &"[".repeat(99_999),
    ] {
        assert_eq!(verdict(start_with_input(&mut sandbox.command(&["hook", "kimi"]), input)), "exit 2", "{input:.40}");
    }
    assert_eq!(verdict(sandbox.hook(&["nobody"], &json!({}))), "exit 2");
    assert_eq!(verdict(sandbox.hook(&["kimi", "--wait", "--deadline", "0.3"], &sandbox.bash("make"))), "deny");
    eventually(|| (column(&sandbox.rows(&["log"]), "result") == ["timed_out"]).then_some(()));
    let frozen = sandbox.daemon_pid().unwrap();
    kill("STOP", frozen);
    let unanswered = verdict(sandbox.hook(&["kimi", "--deadline", "0.1"], &sandbox.bash("ls")));
    kill("CONT", frozen);
    assert_eq!(unanswered, "deny");
}

#[test]
fn an_mcp_tool_does_not_pass_for_another_agents_own() {
    let sandbox = Sandbox::new();
    for tool in ["complete_task", "list", "question"] {
        let held = sandbox.hook(&["kimi", "--wait"], &sandbox.event("PreToolUse", tool, json!({})));
        sandbox.answer(&["reject"]);
        assert_eq!(verdict(held), "deny", "{tool}");
    }
}

#[test]
fn settings_that_hold_the_hook_are_guarded_wherever_they_are() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Edit']");
    let installed = sandbox.command(&["install", "claude"]).env("CLAUDE_CONFIG_DIR", sandbox.path("work")).output();
    assert!(installed.unwrap().status.success());
    let write = |path| sandbox.event("PreToolUse", "Write", json!({ "file_path": path, "content": "{}" }));
    assert_eq!(
        ["work/other.json", "work/settings.json"].map(|path| verdict(sandbox.hook(&["claude"], &write(path)))),
        ["allow", "ask"]
    );
}

#[test]
fn in_afk_mode_nothing_waits_for_a_person() {
    let sandbox = Sandbox::new();
    verdict(sandbox.hook(&["claude"], &sandbox.bash("ls")));
    sandbox.ok(&["mode", "s1", "afk"]);
    let event = sandbox.event("PermissionRequest", "Bash", json!({ "command": "make" }));
    assert_eq!(verdict(sandbox.hook(&["claude", "--wait"], &event)), "deny");
}

#[test]
fn a_call_that_is_held_for_an_inbox_outlasts_a_reload() {
    let sandbox = Sandbox::new();
    sandbox.policy("ask = ['Bash(git push *)']");
    let mut inbox = open_inbox(&sandbox);
    let held = sandbox.hook(&["kimi"], &sandbox.bash("git push"));
    sandbox.pending(1);
    inbox.close();
    let _reloaded = open_inbox(&sandbox);
    sandbox.answer(&["approve"]);
    assert_eq!(verdict(held), "silence");
}
