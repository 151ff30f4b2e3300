//! Agents whose commands are rewritten.

use super::*;

const REWRITING: [(&str, &str); 4] = [
    ("gemini", "/hookSpecificOutput/tool_input/command"),
    ("kimi", "/hookSpecificOutput/updatedInput/command"),
    ("opencode", "/args/command"),
    ("copilot", "/modifiedArgs/command"),
];

/// As the agent's present version sends it.
fn hook(sandbox: &Sandbox, agent: &str, command: &str) -> Child {
    let mut event = shell_event(sandbox, agent, command);
    event["client_type"] = "kimi_code_cli".into();
    event["rewrites"] = true.into();
    sandbox.hook(&[agent], &event)
}

#[test]
fn a_rewritten_command_runs_confined_and_once() {
    let Some(sandbox) = furnished() else { return };
    for (agent, place) in REWRITING {
        let reply: Value = serde_json::from_str(&said(hook(&sandbox, agent, "sh where.sh"))).unwrap();
        let rewritten = string(reply.pointer(place).unwrap());
        assert!(rewritten.ends_with("\nsh where.sh"), "the rules of {agent} must see it: {rewritten}");
        assert_eq!(last_record(&sandbox)["call"]["command"], "sh where.sh");
        assert_eq!(text(&bash(&sandbox, rewritten).stdout), "inside\n", "{agent}");

        let again = bash(&sandbox, rewritten);
        assert_eq!(again.status.code(), REFUSED, "{agent}");
        assert_eq!(text(&again.stdout), "", "{agent}");
        let without_wrapper = bash(&sandbox, &rewritten.replace("sayso-run", "sayso-gone"));
        assert_eq!(text(&without_wrapper.stdout), "", "{agent}");
    }
}

#[test]
fn a_wrapper_that_copilots_model_copies_is_dropped() {
    let Some(sandbox) = furnished() else { return };
    let rewrite = |command: &str| {
        let reply: Value = serde_json::from_str(&said(hook(&sandbox, "copilot", command))).unwrap();
        string(&reply["modifiedArgs"]["command"]).to_owned()
    };
    let copied = rewrite("echo first").replace("echo first", "sh where.sh");
    assert_eq!(text(&bash(&sandbox, &rewrite(&copied)).stdout), "inside\n");
    assert_eq!(last_record(&sandbox)["call"]["command"], "sh where.sh");
    sandbox.policy("allow = [\"Bash(sh where.sh)\"]");
    assert_eq!(rewrite(&copied), "sh where.sh");
}

#[test]
fn a_command_that_would_close_the_agents_bracket_is_refused() {
    let Some(sandbox) = furnished() else { return };
    assert_eq!(verdict(hook(&sandbox, "gemini", "true\n)\nsh where.sh\n(true")), "exit 2");
}

#[test]
fn what_crosses_the_bounds_is_never_left_to_an_agent_that_may_not_ask() {
    let Some(sandbox) = furnished() else { return };
    for agent in ["gemini", "kimi", "copilot"] {
        assert_eq!(verdict(hook(&sandbox, agent, "cat ~/note")), "deny", "{agent}");
    }
}

#[test]
fn an_agent_that_would_not_be_confined_is_judged_so() {
    let Some(sandbox) = furnished() else { return };
    // The older Kimi CLI, an older plugin, Claude with no prefix, and Codex with no sign of its sandbox.
    for agent in ["kimi", "opencode", "claude", "codex"] {
        assert_eq!(said(sandbox.hook(&[agent], &shell_event(&sandbox, agent, "sh where.sh"))), "", "{agent}");
        assert_eq!(last_record(&sandbox)["result"], "deferred", "{agent}");
    }
}

#[test]
fn a_command_that_a_rule_of_kimis_may_stop_is_not_rewritten() {
    let Some(sandbox) = furnished() else { return };
    let rules = "[permission]\ndeny = [{ pattern = \"Bash(sh w*)\" }]\nallow = [{ pattern = \"Bash(make *)\" }]";
    sandbox.write("~/.kimi-code/config.toml", rules);
    assert_eq!(said(hook(&sandbox, "kimi", "sh where.sh")), "");
    assert_eq!(last_record(&sandbox)["result"], "deferred");
    assert_contains(&said(hook(&sandbox, "kimi", "make all")), "sayso-run");
}

#[test]
fn codex_is_left_to_its_own_sandbox_only_while_that_holds_the_command() {
    let Some(sandbox) = furnished() else { return };
    let result_under = |kind: &str| {
        let turn = json!({ "type": "turn_context", "payload": { "turn_id": "t", "sandbox_policy": { "type": kind } } });
        let mut event = sandbox.bash("sh where.sh");
        event["transcript_path"] = sandbox.write("~/transcript.jsonl", &turn.to_string()).into();
        event["turn_id"] = "t".into();
        assert_eq!(said(sandbox.hook(&["codex"], &event)), "");
        last_record(&sandbox)["result"].clone()
    };
    assert_eq!(result_under("workspace-write"), "approved");
    assert_eq!(result_under("danger-full-access"), "deferred");
    sandbox.write("~/.codex/rules/a.rules", "prefix_rule(pattern=[\"sh\"], decision=\"allow\")");
    assert_eq!(result_under("workspace-write"), "deferred");
}
