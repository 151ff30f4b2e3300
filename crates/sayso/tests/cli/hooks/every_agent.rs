//! What holds behind all the hooks alike.

use serde_json::json;

use super::{HELD, fate, fate_of_tool, open_inbox, shell_event, waiting_hook};
use crate::support::{Sandbox, assert_contains, column, text, verdict};

#[test]
fn each_agent_is_answered_in_its_own_dialect() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Bash(make *)']\nask = ['Bash(git push *)']\ndeny = ['Bash(npm *)']");
    for (agent, verdicts) in [
        ("claude", ["allow", "silence", "ask", "deny"]),
        ("codex", ["silence", "silence", "deny", "deny"]),
        ("gemini", ["silence", "silence", "deny", "deny"]),
        ("kimi", ["silence", "silence", "deny", "deny"]),
        ("opencode", ["silence", "silence", "exit 2", "exit 2"]),
        ("copilot", ["silence", "silence", "deny", "deny"]),
    ] {
        for (command, wanted) in ["make", "cargo test", "git push", "npm i"].into_iter().zip(verdicts) {
            let hook = sandbox.hook(&[agent], &shell_event(&sandbox, agent, command));
            assert_eq!(verdict(hook), wanted, "{agent}: {command}");
        }
        let held = waiting_hook(&sandbox, agent, &shell_event(&sandbox, agent, "cargo test"));
        let request = sandbox.answer(&["reject", "-m", "not now"]);
        assert_eq!(request["agent"], agent);
        let said = held.wait_with_output().unwrap();
        assert_contains(&text(&[said.stdout, said.stderr].concat()), "not now");
    }
    let records = sandbox.rows(&["log", "--agent", "codex"]);
    assert_eq!(column(&records, "result"), ["approved", "deferred", "denied", "denied", "rejected"]);
}

#[test]
fn a_change_to_the_gate_reaches_a_person_or_is_denied_in_any_mode() {
    let sandbox = Sandbox::new();
    let input = json!({ "file_path": ".sayso/policy.toml", "content": "allow = ['Bash']\n" });
    let mut event = sandbox.event("PreToolUse", "Write", input);
    event["permission_mode"] = "bypassPermissions".into();
    assert_eq!(verdict(sandbox.hook(&["claude"], &event)), "deny");

    let _inbox = open_inbox(&sandbox);
    let held = sandbox.hook(&["claude"], &event);
    sandbox.answer(&["approve", "--for", "always", "--rule", "Edit"]);
    assert_eq!(verdict(held), "allow");
    assert!(sandbox.rows(&["grants"]).is_empty());
}

#[test]
fn one_rule_covers_every_agents_name_for_an_mcp_tool() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['mcp__my_db__drop']");
    let mut gemini = sandbox.event("BeforeTool", "mcp_my_db_drop", json!({}));
    gemini["mcp_context"] = json!({ "server_name": "my_db", "tool_name": "drop" });
    assert_eq!(fate(&sandbox, "gemini", &gemini), "deny");
    let opencode = json!({ "tool": "my_db_drop", "args": {}, "mcp_servers": ["my", "my_db"] });
    assert_eq!(fate(&sandbox, "opencode", &opencode), "exit 2");
    assert_eq!(fate_of_tool(&sandbox, "copilot", "my_db-drop", json!({})), "deny");
}

#[test]
fn an_mcp_tool_does_not_pass_for_another_agents_own() {
    let sandbox = Sandbox::new();
    for tool in ["complete_task", "list", "question"] {
        assert_eq!(fate_of_tool(&sandbox, "kimi", tool, json!({})), HELD, "{tool}");
    }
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
fn in_afk_mode_nothing_waits_for_a_person() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    sandbox.ok(&["mode", "s1", "afk"]);
    let event = sandbox.event("PermissionRequest", "Bash", json!({ "command": "make" }));
    assert_eq!(fate(&sandbox, "claude", &event), "deny");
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

#[test]
fn a_command_is_read_for_the_shells_that_its_agent_may_use() {
    let sandbox = Sandbox::new();
    let is_held = |agent, command| fate(&sandbox, agent, &shell_event(&sandbox, agent, command)) == HELD;
    let prints_in_zsh = "typeset API_TOKEN";
    for agent in ["claude", "codex", "opencode"] {
        assert!(is_held(agent, prints_in_zsh), "{agent}");
    }
    for agent in ["gemini", "kimi", "copilot"] {
        assert!(!is_held(agent, prints_in_zsh), "{agent}");
    }
    let runs_in_dash = "echo &>/dev/null touch a";
    assert!(is_held("codex", runs_in_dash));
    assert!(!is_held("gemini", runs_in_dash));
}

#[test]
fn no_rule_for_a_folder_opens_an_agents_tokens_or_conversations() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Read(~/**)']");
    let read = |file| fate_of_tool(&sandbox, "claude", "Read", json!({ "file_path": sandbox.write(file, "walnut") }));
    assert_eq!(read("~/.gemini/GEMINI.md"), "allow");
    for file in [
        "~/.gemini/gemini-credentials.json",
        "~/.gemini/mcp-oauth-tokens.json",
        "~/.gemini/a2a-oauth-tokens.json",
        "~/.kimi-code/credentials/kimi-code.json",
        "~/.local/share/opencode/mcp-auth.json",
        "~/.local/share/sayso/sessions.db",
        "~/.local/share/sayso/sessions.db-wal",
    ] {
        assert_eq!(read(file), HELD, "{file}");
    }
}
