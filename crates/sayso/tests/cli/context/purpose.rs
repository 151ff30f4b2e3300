//! The user's prompt, the agent's claim and the session's title.

use serde_json::{Value, json};

use super::{KEY, sh, shown};
use crate::hooks::{open_inbox, shell_event};
use crate::support::http::{Server, reply};
use crate::support::peer::{done, shell};
use crate::support::{Sandbox, verdict};

fn write_lines(sandbox: &Sandbox, name: &str, lines: &[Value]) -> String {
    let lines: Vec<String> = lines.iter().map(|line| format!("{line}\n")).collect();
    sandbox.write(name, &lines.concat())
}

fn said(content: Value) -> Value {
    json!({ "type": "user", "promptId": "p1", "message": { "content": content } })
}

fn claude_with(sandbox: &Sandbox, lines: &[Value]) -> Value {
    let mut event = sandbox.bash("touch a");
    event["transcript_path"] = write_lines(sandbox, "~/s1.jsonl", lines).into();
    event
}

#[test]
fn claudes_prompt_is_the_latest_that_the_user_typed() {
    let sandbox = Sandbox::new();
    let result = said(json!([{ "type": "tool_result", "content": "x".repeat(1 << 20) }]));
    let note = said(json!("<task-notification>Done</task-notification>"));
    let skill = json!({ "type": "user", "isMeta": true, "message": { "content": "A skill's text" } });
    let mut event = claude_with(&sandbox, &[said(json!("Fix the\ncart")), said(json!("Ship it")), result, note, skill]);
    event["tool_input"]["description"] = "Make a file".into();
    let request = shown(&sandbox, "claude", &event);
    assert_eq!(request["prompt"], "Ship it");
    assert_eq!(request["title"], "Fix the cart");
    assert_eq!(request["claim"], "Make a file");
}

#[test]
fn the_agents_own_title_replaces_the_first_prompt_in_the_list_of_sessions() {
    let sandbox = Sandbox::new();
    let prompt = said(json!("Fix the cart"));
    shown(&sandbox, "claude", &claude_with(&sandbox, std::slice::from_ref(&prompt)));
    let title = json!({ "type": "ai-title", "aiTitle": "Cart totals" });
    assert_eq!(shown(&sandbox, "claude", &claude_with(&sandbox, &[prompt, title]))["title"], "Cart totals");
    let sessions = open_inbox(&sandbox).call("sayso/sessions", json!({}));
    assert!(sessions.to_string().contains(r#""title":"Cart totals""#), "{sessions}");
}

#[test]
fn the_prompt_of_an_earlier_turn_is_not_shown_for_the_latest() {
    let sandbox = Sandbox::new();
    let mut event = claude_with(&sandbox, &[said(json!("Fix the cart"))]);
    event["prompt_id"] = "p2".into();
    assert_eq!(shown(&sandbox, "claude", &event)["prompt"], Value::Null);
}

#[test]
fn texts_are_masked_and_cut() {
    let sandbox = Sandbox::new();
    let prompt = format!("Use {KEY} {}", "and more ".repeat(10_000));
    let mut event = claude_with(&sandbox, &[said(json!(prompt))]);
    event["tool_input"]["description"] = prompt.into();
    let request = shown(&sandbox, "claude", &event);
    for field in ["prompt", "title", "claim"] {
        let text = request[field].as_str().unwrap();
        assert!(text.starts_with("Use [secret] and more"), "{text}");
        assert!(text.ends_with('…'), "{text}");
        assert!(text.len() < 2100, "{text}");
    }
}

#[test]
fn a_transcript_that_is_no_plain_file_is_not_opened() {
    let sandbox = Sandbox::new();
    sh(&sandbox, "mkfifo pipe");
    for agent in ["claude", "codex", "gemini"] {
        let mut event = shell_event(&sandbox, agent, "touch a");
        event["transcript_path"] = json!(sandbox.path("pipe"));
        assert_eq!(shown(&sandbox, agent, &event)["prompt"], Value::Null, "{agent}");
    }
}

#[test]
fn a_codex_subagent_shows_the_users_prompt_and_not_its_parents_claim() {
    let sandbox = Sandbox::new();
    let typed = |text| json!({ "payload": { "type": "user_message", "message": text } });
    let call = json!({ "payload": { "call_id": "c1", "arguments": r#"{"justification":"It is needed"}"# } });
    write_lines(&sandbox, "~/.codex/session_index.jsonl", &[json!({ "id": "s1", "thread_name": "Cart" })]);
    let mut event = sandbox.bash("touch a");
    event["tool_use_id"] = "c1".into();
    event["transcript_path"] = write_lines(&sandbox, "~/main.jsonl", &[typed("Fix the cart"), call]).into();
    let of_parent = shown(&sandbox, "codex", &event);
    assert_eq!(of_parent["claim"], "It is needed");
    assert_eq!(of_parent["title"], "Cart");

    event["agent_id"] = "sub".into();
    event["transcript_path"] = write_lines(&sandbox, "~/sub.jsonl", &[typed("The parent's task")]).into();
    let of_subagent = shown(&sandbox, "codex", &event);
    assert_eq!(of_subagent["prompt"], "Fix the cart");
    assert_eq!(of_subagent["claim"], Value::Null);
}

#[test]
fn an_mcp_tools_description_is_no_claim() {
    let sandbox = Sandbox::new();
    let event = sandbox.event("PreToolUse", "mcp__issues__create", json!({ "description": "The issue's text" }));
    assert_eq!(shown(&sandbox, "claude", &event)["claim"], Value::Null);
}

#[test]
fn the_built_in_agent_tells_its_prompts() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[done(), shell("c1", "touch a"), done()], &[]);
    wire.turn("Fix the cart");
    wire.prompt("Ship it");
    let request = sandbox.answer(&["reject"]);
    assert_eq!(request["prompt"], "Ship it");
    assert_eq!(request["title"], "Fix the cart");
}

#[test]
fn what_a_running_command_asks_shows_its_sessions_prompt() {
    let sandbox = Sandbox::new();
    let mut allowed = claude_with(&sandbox, &[said(json!("Fix the cart"))]);
    allowed["tool_input"] = json!({ "command": "ls", "description": "List the files" });
    assert_eq!(verdict(sandbox.hook(&["claude"], &allowed)), "allow");
    let session = json!({ "agent": "claude", "session": "s1", "cwd": sandbox.work });
    let ask = json!({ "sender": "Sandbox", "action": "connect", "description": "Connect" });
    let mut asker = open_inbox(&sandbox);
    asker.begin("sayso/ask", json!({ "id": "inner", "session": session, "ask": ask, "stage": "within" }));
    let request = sandbox.answer(&["reject"]);
    assert_eq!(request["prompt"], "Fix the cart");
    assert_eq!(request["claim"], Value::Null);
}

#[test]
fn no_context_goes_to_a_webhook_or_the_log() {
    let sandbox = Sandbox::new();
    let webhook = Server::start(vec![reply(200, "text/plain", "")]);
    let config = format!("[notify]\ndesktop = false\nwebhook = '{}'\nwebhook_text = true", webhook.url);
    sandbox.configure(&config);
    sandbox.write("x.sh", "echo confidential body\n");
    let mut event = claude_with(&sandbox, &[said(json!("A confidential prompt"))]);
    event["tool_input"] = json!({ "command": "sh x.sh", "description": "A confidential claim" });
    let hook = sandbox.hook(&["claude", "--wait"], &event);
    let sent = webhook.next();
    assert_eq!(sandbox.answer(&["reject"])["prompt"], "A confidential prompt");
    verdict(hook);
    for told in [sent.head + &sent.body, sandbox.ok(&["log", "--json"])] {
        assert!(told.contains("sh x.sh"), "{told}");
        assert!(!told.contains("confidential"), "{told}");
    }
}
