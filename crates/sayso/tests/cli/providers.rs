//! Each provider against a loopback server that streams as its vendor documents.

use serde_json::{Value, json};

use crate::support::http::{Server, reply};
use crate::support::peer::Peer;
use crate::support::{Sandbox, column};

const ARGUMENTS: [&str; 2] = ["{\"command\": \"ec", "ho pong\"}"];

/// A reply that calls the shell, or one that says "bye".
type Stream = fn(bool) -> Vec<Value>;

fn chat(calls: bool) -> Vec<Value> {
    let chunk = |delta: Value| json!({ "id": "m", "object": "chat.completion.chunk", "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] });
    let call = |call: Value| chunk(json!({ "tool_calls": [call] }));
    let mut events = match calls {
        true => vec![
            call(
                json!({ "index": 0, "id": "call1", "type": "function", "function": { "name": "Shell", "arguments": ARGUMENTS[0] } }),
            ),
            call(json!({ "index": 0, "function": { "arguments": ARGUMENTS[1] } })),
        ],
        false => vec![chunk(json!({ "role": "assistant", "content": "bye" }))],
    };
    let usage = json!({ "prompt_tokens": 11, "completion_tokens": 2, "total_tokens": 13 });
    events.push(json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": if calls { "tool_calls" } else { "stop" } }], "usage": usage }));
    events.push("[DONE]".into());
    events
}

fn kimi(calls: bool) -> Vec<Value> {
    let mut events = chat(calls);
    let last = events.iter_mut().nth_back(1).unwrap();
    last["choices"][0]["usage"] = last.as_object_mut().unwrap().remove("usage").unwrap();
    events
}

fn responses(calls: bool) -> Vec<Value> {
    let item = |arguments: &str| json!({ "type": "function_call", "id": "fc1", "call_id": "call1", "name": "Shell", "arguments": arguments });
    let response = |status: &str, output: Value| json!({ "id": "r1", "object": "response", "model": "m", "status": status, "output": output, "usage": { "input_tokens": 11, "output_tokens": 2, "total_tokens": 13 } });
    let mut events = vec![json!({ "type": "response.created", "response": response("in_progress", json!([])) })];
    let whole = if calls {
        events.push(json!({ "type": "response.output_item.added", "output_index": 0, "item": item("") }));
        events.extend(ARGUMENTS.map(|delta| json!({ "type": "response.function_call_arguments.delta", "item_id": "fc1", "output_index": 0, "delta": delta })));
        item(&ARGUMENTS.concat())
    } else {
        events.push(json!({ "type": "response.output_text.delta", "item_id": "m1", "output_index": 0, "content_index": 0, "delta": "bye" }));
        json!({ "type": "message", "id": "m1", "role": "assistant", "content": [{ "type": "output_text", "text": "bye" }] })
    };
    events.push(json!({ "type": "response.output_item.done", "output_index": 0, "item": whole }));
    events.push(json!({ "type": "response.completed", "response": response("completed", json!([whole])) }));
    events
}

fn anthropic(calls: bool) -> Vec<Value> {
    let delta = |delta: Value| json!({ "type": "content_block_delta", "index": 0, "delta": delta });
    let block = if calls {
        json!({ "type": "tool_use", "id": "call1", "name": "Shell", "input": {} })
    } else {
        json!({ "type": "text", "text": "" })
    };
    let mut events = vec![
        json!({ "type": "message_start", "message": { "id": "m", "role": "assistant", "content": [], "usage": { "input_tokens": 11, "output_tokens": 1 } } }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
    ];
    match calls {
        true => events.extend(ARGUMENTS.map(|part| delta(json!({ "type": "input_json_delta", "partial_json": part })))),
        false => events.push(delta(json!({ "type": "text_delta", "text": "bye" }))),
    }
    events.push(json!({ "type": "content_block_stop", "index": 0 }));
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": if calls { "tool_use" } else { "end_turn" } }, "usage": { "output_tokens": 2 } }));
    events.push(json!({ "type": "message_stop" }));
    events
}

fn gemini(calls: bool) -> Vec<Value> {
    let part = if calls {
        json!({ "functionCall": { "name": "Shell", "args": { "command": "echo pong" } }, "thoughtSignature": "c2ln" })
    } else {
        json!({ "text": "bye" })
    };
    let usage = json!({ "promptTokenCount": 11, "candidatesTokenCount": 2, "totalTokenCount": 13 });
    vec![
        json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] }),
        json!({ "candidates": [{ "content": { "role": "model", "parts": [{ "text": "" }] }, "finishReason": "STOP" }], "usageMetadata": usage }),
    ]
}

fn streamed(events: &[Value]) -> String {
    let event = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        format!("{name}data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned))
    };
    reply(200, "text/event-stream", &events.iter().map(event).collect::<String>())
}

/// A 429, then a stream that is cut before its last event, then a tool call and its answer. Returns the last request.
fn completes_a_tool_call(kind: &str, version: &str, stream: Stream, path: &str, key_header: &str) -> String {
    let (sandbox, call) = (Sandbox::new(), stream(true));
    sandbox.write("AGENTS.md", "Mind the gap.");
    let busy = reply(429, "application/json", r#"{"error": {"message": "slow down"}}"#);
    let server =
        Server::start(vec![busy, streamed(&call[..call.len() - 1]), streamed(&call), streamed(&stream(false))]);
    let provider = json!({ "type": kind, "base_url": format!("{}{version}", server.url), "api_key": "made-up", "custom_headers": { "X-Mine": "1" } });
    let config = json!({ "default_model": "m", "providers": { "p": provider }, "models": { "m": { "provider": "p", "model": "m", "max_context_size": 99_999 } } });
    let mut wire = Peer::start(&mut sandbox.command(&["--wire", "--config", &config.to_string()]));
    assert_eq!(wire.turn("go")["result"]["status"], "finished", "{:?}", wire.seen.last());

    let retries = wire.events("StepRetry");
    assert_eq!(column(&retries, "error_type"), ["APIStatusError", "APIConnectionError"]);
    assert_eq!((&retries[0]["status_code"], &retries[0]["wait_s"]), (&json!(429), &json!(1.0)));
    assert_eq!(
        wire.events("ToolResult").iter().map(|result| &result["return_value"]["output"]).collect::<Vec<_>>(),
        ["pong\n"]
    );
    assert_eq!(column(&wire.events("ContentPart"), "text"), ["bye"]);
    assert_eq!(wire.events("StatusUpdate")[0]["context_tokens"], 11);
    let [.., last] = [(); 4].map(|()| server.next());
    assert!(
        last.head.starts_with(&format!("post {path}"))
            && last.head.contains(key_header)
            && last.head.contains("x-mine: 1"),
        "{}",
        last.head
    );
    assert!(last.body.contains(r"pong\n") && last.body.contains("Mind the gap."), "{}", last.body);
    last.body
}

#[test]
fn kimi_gets_its_empty_reasoning_back() {
    assert!(
        completes_a_tool_call("kimi", "/v1", kimi, "/v1/chat/completions", "bearer made-up")
            .contains(r#""reasoning_content":"""#)
    );
}

#[test]
fn openai_compatible() {
    completes_a_tool_call("openai_legacy", "/v1", chat, "/v1/chat/completions", "bearer made-up");
}

#[test]
fn openai_responses() {
    completes_a_tool_call("openai_responses", "/v1/", responses, "/v1/responses", "bearer made-up");
}

#[test]
fn anthropic_messages() {
    completes_a_tool_call("anthropic", "", anthropic, "/v1/messages", "x-api-key: made-up");
}

#[test]
fn gemini_gets_its_thought_signature_back() {
    assert!(
        completes_a_tool_call(
            "gemini",
            "",
            gemini,
            "/v1beta/models/m:streamgeneratecontent",
            "x-goog-api-key: made-up"
        )
        .contains("c2ln")
    );
}

#[test]
fn a_key_and_a_model_name_need_no_config_and_a_background_report_reaches_the_parent() {
    let sandbox = Sandbox::new();
    let mut spawn = chat(true);
    let arguments = json!({ "description": "d", "prompt": "p", "run_in_background": true }).to_string();
    spawn[0]["choices"][0]["delta"]["tool_calls"][0]["function"] = json!({ "name": "Agent", "arguments": arguments });
    spawn.remove(1);
    let server = Server::start(vec![streamed(&spawn), streamed(&chat(false))]);
    let mut agent = sandbox.command(&["agent", "--model", "gpt-5", "-p", "go"]);
    assert!(
        agent.env("OPENAI_API_KEY", "made-up").env("OPENAI_BASE_URL", &server.url).output().unwrap().status.success()
    );
    assert!((0..4).any(|_| server.next().body.contains(r"Its report:</system>\nbye")));
}
