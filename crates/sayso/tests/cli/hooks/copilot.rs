//! GitHub's Copilot CLI.

use serde_json::{Value, json};

use super::{HELD, answered, fate, fate_of_tool, shell_event};
use crate::support::{Sandbox, assert_contains, start_with_input, string};

#[test]
fn rules_hold_for_each_of_its_tools() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Read(vault/**)', 'Edit(vault/**)', 'WebFetch(domain:example.com)', 'Agent(explore)']");
    let path = sandbox.write("vault/a.txt", "one\n");
    sandbox.write("src/a.txt", "");
    for (tool, input) in [
        ("bash", json!({ "command": "cat vault/a.txt" })),
        ("view", json!({ "path": path })),
        ("grep", json!({ "pattern": "x", "paths": ["src", "vault"] })),
        ("rg", json!({ "pattern": "x", "paths": "src vault" })),
        ("create", json!({ "path": path, "file_text": "" })),
        ("edit", json!({ "path": path, "old_str": "one", "new_str": "two" })),
        ("apply_patch", json!("*** Begin Patch\n*** Delete File: vault/a.txt\n*** End Patch\n")),
        ("web_fetch", json!({ "url": "https://example.com/" })),
        ("task", json!({ "agent_type": "explore", "prompt": "look" })),
    ] {
        assert_eq!(fate_of_tool(&sandbox, "copilot", tool, input), "deny", "{tool}");
    }
    assert_eq!(fate_of_tool(&sandbox, "copilot", "view", json!({ "path": "src/a.txt" })), "silence");
    assert_eq!(fate_of_tool(&sandbox, "copilot", "report_intent", json!({})), "silence");
    assert_eq!(fate_of_tool(&sandbox, "copilot", "write_bash", json!({ "input": "ls" })), HELD);
}

#[test]
fn its_arguments_may_come_as_a_text_of_json() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Bash(npm *)']");
    assert_eq!(fate_of_tool(&sandbox, "copilot", "bash", json!(r#"{"command": "npm i"}"#)), "deny");
}

#[test]
fn a_rule_on_a_server_holds_wherever_the_name_is_split() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['mcp__my-files']");
    assert_eq!(fate_of_tool(&sandbox, "copilot", "my-files-remove-all", json!({})), "deny");
}

#[test]
fn a_subagent_shares_the_grants_of_its_session() {
    let sandbox = Sandbox::new();
    let mut event = shell_event(&sandbox, "copilot", "make");
    answered(&sandbox, "copilot", &event, &["approve", "--for", "session"]);
    event["sessionId"] = "s2".into();
    assert_eq!(fate(&sandbox, "copilot", &event), HELD);
    event["parentAgentId"] = "s1".into();
    assert_eq!(fate(&sandbox, "copilot", &event), "silence");
}

#[test]
fn a_failure_is_explained_where_the_model_sees_it() {
    let sandbox = Sandbox::new();
    let output = start_with_input(&mut sandbox.command(&["hook", "copilot"]), "{}").wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    let said: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(said["permissionDecision"], "deny");
    assert_contains(string(&said["permissionDecisionReason"]), "could not read this call");
}

#[test]
fn a_rule_for_one_server_covers_none_whose_name_starts_like_it() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['mcp__github']");
    let servers = json!({ "mcpServers": { "github": {}, "github-admin": {} } });
    sandbox.write("~/.copilot/mcp-config.json", &servers.to_string());
    assert_eq!(fate_of_tool(&sandbox, "copilot", "github-list-issues", json!({})), "silence");
    assert_eq!(fate_of_tool(&sandbox, "copilot", "github-admin-delete_repo", json!({})), HELD);
}
