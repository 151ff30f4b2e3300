//! What each vendor must find in a request: marks for its cache, its signatures, and whether to think.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::agent;
use super::streams::{self, Says, streamed};
use crate::support::http::Server;
use crate::support::peer::Peer;
use crate::support::{Sandbox, column, text};

/// The body of the request that gets the last of these replies.
fn last_request(model: &str, flags: &[&str], replies: &[Vec<Value>]) -> Value {
    let sandbox = Sandbox::new();
    let server = Server::start(replies.iter().map(|events| streamed(events)).collect());
    let output = agent(&sandbox, &server, model, flags).args(["-p", "go"]).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    let last = std::iter::repeat_with(|| server.next()).nth(replies.len() - 1).unwrap();
    serde_json::from_str(&last.body).unwrap()
}

#[test]
fn anthropic_is_told_to_cache_the_system_prompt_and_the_conversation() {
    let replies = [Says::Call, Says::Call, Says::Bye].map(streams::anthropic);
    let request = last_request("anthropic/m", &[], &replies);
    let mark = json!({ "type": "ephemeral" });
    assert_eq!(request["system"][0]["cache_control"], mark);
    let messages = request["messages"].as_array().unwrap();
    let marked: Vec<bool> = messages.iter().map(|message| message["content"][0]["cache_control"] == mark).collect();
    assert_eq!(marked, [false, false, true, false, true]);
}

#[test]
fn gemini_gets_each_signature_back_on_the_part_that_it_came_on() {
    let said = json!({ "text": "Let me look." });
    let call = json!({ "functionCall": { "name": "Shell", "args": { "command": "echo pong" } } });
    let signed = |part: &Value, signature: &str| {
        let mut part = part.clone();
        part["thoughtSignature"] = signature.into();
        part
    };
    for parts in [
        [said.clone(), signed(&call, "b25l"), call.clone()],
        [signed(&said, "b25l"), call.clone(), call.clone()],
        [signed(&said, "b25l"), signed(&call, "dHdv"), signed(&call, "c2l4")],
    ] {
        let reply =
            json!({ "candidates": [{ "content": { "role": "model", "parts": parts }, "finishReason": "STOP" }] });
        let request = last_request("gemini/m", &[], &[vec![reply], streams::gemini(Says::Bye)]);
        assert_eq!(request["contents"][1]["parts"], json!(parts));
    }
}

#[test]
fn no_two_calls_share_an_id() {
    let sandbox = Sandbox::new();
    let without_id = json!({ "functionCall": { "name": "Shell", "args": { "command": "echo pong" } } });
    let mut with_id = without_id.clone();
    with_id["functionCall"]["id"] = "same".into();
    let chunk = |part: &Value| json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] });
    let mut four_calls = vec![chunk(&without_id), chunk(&with_id), chunk(&with_id)];
    four_calls.extend(streams::gemini(Says::Call));
    let replies = [four_calls, streams::gemini(Says::Call), streams::gemini(Says::Bye)];
    let server = Server::start(replies.iter().map(|events| streamed(events)).collect());
    let mut wire = Peer::start(&mut agent(&sandbox, &server, "gemini/m", &["--wire"]));
    wire.turn("go");
    let results = wire.events("ToolResult");
    let ids: HashSet<&str> = column(&results, "tool_call_id").into_iter().collect();
    assert_eq!(ids.len(), 5, "{ids:?}");
}

#[test]
fn thinking_is_switched_for_a_model_without_an_entry() {
    let kimi = streams::kimi(Says::Bye);
    let chat = streams::chat(Says::Bye);
    let anthropic = streams::anthropic(Says::Bye);
    let gemini = streams::gemini(Says::Bye);
    for (model, reply, flag, place, wanted) in [
        ("kimi/m", &kimi, "--thinking", "/thinking/type", "enabled"),
        ("kimi/m", &kimi, "--no-thinking", "/thinking/type", "disabled"),
        ("gpt-5", &chat, "--thinking", "/reasoning_effort", "high"),
        ("claude-sonnet-4-5", &anthropic, "--thinking", "/thinking/type", "enabled"),
        ("claude-opus-4-5", &anthropic, "--thinking", "/thinking/type", "enabled"),
        ("claude-opus-4-6", &anthropic, "--thinking", "/thinking/type", "adaptive"),
        ("claude-sonnet-5", &anthropic, "--no-thinking", "/thinking/type", "disabled"),
        ("gemini-3-pro", &gemini, "--thinking", "/generationConfig/thinkingConfig/thinkingLevel", "HIGH"),
    ] {
        let request = last_request(model, &[flag], std::slice::from_ref(reply));
        assert_eq!(request.pointer(place), Some(&json!(wanted)), "{model} {flag}");
    }
    assert_eq!(last_request("kimi/m", &[], &[kimi]).get("thinking"), None);
}

#[test]
fn the_person_is_told_where_thinking_cannot_be_switched_off() {
    let sandbox = Sandbox::new();
    for (model, reply, is_told) in [
        ("gpt-5", streams::chat(Says::Bye), true),
        ("gemini-3-pro", streams::gemini(Says::Bye), true),
        ("claude-sonnet-5", streams::anthropic(Says::Bye), false),
    ] {
        let server = Server::start(vec![streamed(&reply)]);
        let output = agent(&sandbox, &server, model, &["--no-thinking", "-p", "go"]).output().unwrap();
        assert_eq!(text(&output.stderr).contains("may still think"), is_told, "{model}");
    }
}
