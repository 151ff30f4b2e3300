//! The events in which each vendor streams a reply.

use serde_json::{Value, json};

use crate::support::http::reply;

/// The shell's arguments, cut in the middle of a word.
const ARGUMENTS: [&str; 2] = ["{\"command\": \"ec", "ho pong\"}"];

/// What the model says.
#[derive(Clone, Copy)]
pub enum Says {
    /// It calls the shell with `echo pong`.
    Call,
    Bye,
}

/// The HTTP response that carries these events.
pub fn streamed(events: &[Value]) -> String {
    let mut body = String::new();
    for event in events {
        if let Some(name) = event["type"].as_str() {
            body += &format!("event: {name}\n");
        }
        match event {
            Value::String(bare) => body += &format!("data: {bare}\n\n"),
            object => body += &format!("data: {object}\n\n"),
        }
    }
    reply(200, "text/event-stream", &body)
}

pub fn chat(says: Says) -> Vec<Value> {
    match says {
        Says::Call => chat_call("Shell", &ARGUMENTS),
        Says::Bye => chat_events(vec![json!({ "role": "assistant", "content": "bye" })], "stop"),
    }
}

/// A call whose arguments come in these pieces.
pub fn chat_call(tool: &str, pieces: &[&str]) -> Vec<Value> {
    let (first, rest) = pieces.split_first().unwrap();
    let function = json!({ "name": tool, "arguments": first });
    let start = json!({ "index": 0, "id": "call1", "type": "function", "function": function });
    let mut deltas = vec![json!({ "tool_calls": [start] })];
    for piece in rest {
        deltas.push(json!({ "tool_calls": [{ "index": 0, "function": { "arguments": piece } }] }));
    }
    chat_events(deltas, "tool_calls")
}

fn chat_events(deltas: Vec<Value>, finish_reason: &str) -> Vec<Value> {
    let mut events = Vec::new();
    for delta in deltas {
        events.push(json!({
            "id": "m",
            "object": "chat.completion.chunk",
            "choices": [{ "index": 0, "delta": delta, "finish_reason": null }],
        }));
    }
    events.push(json!({
        "choices": [{ "index": 0, "delta": {}, "finish_reason": finish_reason }],
        "usage": { "prompt_tokens": 11, "completion_tokens": 2, "total_tokens": 13 },
    }));
    events.push("[DONE]".into());
    events
}

/// As `chat`, but with the usage inside the choice.
pub fn kimi(says: Says) -> Vec<Value> {
    let mut events = chat(says);
    let [.., finish, _done] = &mut events[..] else { panic!("too few events") };
    let usage = finish.as_object_mut().unwrap().remove("usage").unwrap();
    finish["choices"][0]["usage"] = usage;
    events
}

pub fn responses(says: Says) -> Vec<Value> {
    let mut events = vec![json!({ "type": "response.created", "response": response("in_progress", &[]) })];
    let whole = match says {
        Says::Call => {
            events.push(json!({ "type": "response.output_item.added", "output_index": 0, "item": function_call("") }));
            for piece in ARGUMENTS {
                events.push(json!({
                    "type": "response.function_call_arguments.delta",
                    "item_id": "fc1",
                    "output_index": 0,
                    "delta": piece,
                }));
            }
            function_call(&ARGUMENTS.concat())
        }
        Says::Bye => {
            events.push(json!({
                "type": "response.output_text.delta",
                "item_id": "m1",
                "output_index": 0,
                "content_index": 0,
                "delta": "bye",
            }));
            let content = json!([{ "type": "output_text", "text": "bye" }]);
            json!({ "type": "message", "id": "m1", "role": "assistant", "content": content })
        }
    };
    events.push(json!({ "type": "response.output_item.done", "output_index": 0, "item": whole }));
    events.push(json!({ "type": "response.completed", "response": response("completed", &[whole]) }));
    events
}

fn function_call(arguments: &str) -> Value {
    json!({ "type": "function_call", "id": "fc1", "call_id": "call1", "name": "Shell", "arguments": arguments })
}

fn response(status: &str, output: &[Value]) -> Value {
    json!({
        "id": "r1",
        "object": "response",
        "model": "m",
        "status": status,
        "output": output,
        "usage": { "input_tokens": 11, "output_tokens": 2, "total_tokens": 13 },
    })
}

pub fn anthropic(says: Says) -> Vec<Value> {
    match says {
        Says::Call => {
            let block = json!({ "type": "tool_use", "id": "call1", "name": "Shell", "input": {} });
            let deltas = ARGUMENTS.map(|piece| json!({ "type": "input_json_delta", "partial_json": piece }));
            anthropic_events(&block, &deltas, "tool_use")
        }
        Says::Bye => {
            let block = json!({ "type": "text", "text": "" });
            anthropic_events(&block, &[json!({ "type": "text_delta", "text": "bye" })], "end_turn")
        }
    }
}

fn anthropic_events(block: &Value, deltas: &[Value], stop_reason: &str) -> Vec<Value> {
    let usage = json!({ "input_tokens": 11, "output_tokens": 1 });
    let message = json!({ "id": "m", "role": "assistant", "content": [], "usage": usage });
    let mut events = vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
    ];
    for delta in deltas {
        events.push(json!({ "type": "content_block_delta", "index": 0, "delta": delta }));
    }
    events.extend([
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": { "output_tokens": 2 } }),
        json!({ "type": "message_stop" }),
    ]);
    events
}

pub fn gemini(says: Says) -> Vec<Value> {
    let part = match says {
        Says::Call => json!({
            "functionCall": { "name": "Shell", "args": { "command": "echo pong" } },
            "thoughtSignature": "c2ln",
        }),
        Says::Bye => json!({ "text": "bye" }),
    };
    vec![
        json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] }),
        json!({
            "candidates": [{ "content": { "role": "model", "parts": [{ "text": "" }] }, "finishReason": "STOP" }],
            "usageMetadata": { "promptTokenCount": 11, "candidatesTokenCount": 2, "totalTokenCount": 13 },
        }),
    ]
}
