//! Replies that end before the model has finished them.

use serde_json::{Value, json};

use super::streams::{self, Says, streamed};
use super::{Provider, agent};
use crate::support::http::Server;
use crate::support::peer::Peer;
use crate::support::{Sandbox, assert_contains, string, text};

/// The response, with another word wherever it has `whole`.
fn ending(events: &[Value], whole: &str, cut: &str) -> String {
    let response = streamed(events);
    assert_contains(&response, whole);
    response.replace(whole, cut)
}

#[test]
fn no_call_of_a_cut_reply_runs_though_it_parses() {
    type Stream = fn(Says) -> Vec<Value>;
    let cases: [(&str, Stream, &str, &str, &str); 9] = [
        ("kimi", streams::kimi, r#":"tool_calls""#, r#":"length""#, "limit of tokens"),
        ("openai_legacy", streams::chat, r#":"tool_calls""#, r#":"length""#, "limit of tokens"),
        ("openai_legacy", streams::chat, r#":"tool_calls""#, r#":"content_filter""#, "content_filter"),
        ("openai_responses", streams::responses, "completed", "incomplete", "limit of tokens"),
        ("anthropic", streams::anthropic, r#"reason":"tool_use"#, r#"reason":"max_tokens"#, "limit of tokens"),
        ("anthropic", streams::anthropic, r#"reason":"tool_use"#, r#"reason":"refusal"#, "refusal"),
        ("gemini", streams::gemini, "STOP", "MAX_TOKENS", "limit of tokens"),
        ("gemini", streams::gemini, "STOP", "SAFETY", "SAFETY"),
        ("gemini", streams::gemini, "STOP", "A_NEW_REASON", "A_NEW_REASON"),
    ];
    let sandbox = Sandbox::new();
    for (kind, stream, whole, cut, wanted) in cases {
        let server = Server::start(vec![ending(&stream(Says::Call), whole, cut), streamed(&stream(Says::Bye))]);
        let config = Provider { kind, base_path: "", stream, path: "", key_header: "" }.config(&server);
        let mut wire = Peer::start(&mut sandbox.command(&["--wire", "--yolo", "--config", &config]));
        assert_contains(string(&wire.turn("go")["error"]["message"]), wanted);
        assert!(!wire.kinds().contains("Tool"), "{kind}, {cut}: {}", wire.kinds());
    }
}

#[test]
fn cut_text_fails_the_run_and_stays_in_the_conversation() {
    let sandbox = Sandbox::new();
    let bye = streams::anthropic(Says::Bye);
    let server = Server::start(vec![ending(&bye, "end_turn", "max_tokens"), streamed(&bye)]);
    let cut = agent(&sandbox, &server, "anthropic/m", &["-p", "go"]).output().unwrap();
    assert_eq!(cut.status.code(), Some(1));
    assert_contains(&text(&cut.stderr), "limit of tokens");

    let resumed = agent(&sandbox, &server, "anthropic/m", &["--continue", "-p", "go on"]).output().unwrap();
    assert!(resumed.status.success(), "{}", text(&resumed.stderr));
    let _first = server.next();
    assert_contains(&server.next().body, "bye");
}

#[test]
fn a_cut_summary_does_not_replace_the_conversation() {
    let sandbox = Sandbox::new();
    let bye = streams::anthropic(Says::Bye);
    let server = Server::start(vec![streamed(&bye), ending(&bye, "end_turn", "max_tokens"), streamed(&bye)]);
    let mut wire = Peer::start(&mut agent(&sandbox, &server, "anthropic/m", &["--wire"]));
    wire.turn("mind the gap");
    assert_contains(string(&wire.turn("/compact")["error"]["message"]), "limit of tokens");
    assert_eq!(wire.turn("go on")["result"], json!({ "status": "finished" }));

    let _first = server.next();
    let _summary = server.next();
    assert_contains(&server.next().body, "mind the gap");
}
