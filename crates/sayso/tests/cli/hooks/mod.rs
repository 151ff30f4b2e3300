//! Each agent's hook, given input in the shape that the agent sends.

mod claude;
mod codex;
mod copilot;
mod edits;
mod every_agent;
mod failures;
mod gemini;
mod kimi;
mod opencode;

use std::process::Child;

use serde_json::{Value, json};

use crate::support::peer::Peer;
use crate::support::{Sandbox, eventually, verdict};

/// The [`fate`] of a call that waits for a person.
const HELD: &str = "held";

/// The event that comes before an agent uses a tool.
fn before_tool(sandbox: &Sandbox, agent: &str, tool: &str, input: Value) -> Value {
    match agent {
        "gemini" => sandbox.event("BeforeTool", tool, input),
        "opencode" => json!({ "tool": tool, "sessionID": "s1", "callID": "c", "args": input }),
        "copilot" => json!({ "sessionId": "s1", "cwd": sandbox.work, "toolName": tool, "toolArgs": input }),
        _ => sandbox.event("PreToolUse", tool, input),
    }
}

pub fn shell_event(sandbox: &Sandbox, agent: &str, command: &str) -> Value {
    let tool = match agent {
        "gemini" => "run_shell_command",
        "opencode" | "copilot" => "bash",
        _ => "Bash",
    };
    before_tool(sandbox, agent, tool, json!({ "command": command }))
}

pub fn open_inbox(sandbox: &Sandbox) -> Peer {
    let mut inbox = sandbox.wire(&[], &[]);
    let capabilities = json!({ "sayso": { "watch": "everything" } });
    inbox.call("initialize", json!({ "protocol_version": "1.10", "capabilities": capabilities }));
    inbox.call("sayso/pending", json!({}));
    inbox
}

/// Starts a hook as `install --wait` would have it.
fn waiting_hook(sandbox: &Sandbox, agent: &str, event: &Value) -> Child {
    sandbox.hook(&[agent, "--wait"], event)
}

/// What a waiting hook tells its agent by itself, or [`HELD`] if it asks a person, who then rejects the call.
fn fate(sandbox: &Sandbox, agent: &str, event: &Value) -> String {
    let mut hook = waiting_hook(sandbox, agent, event);
    if !is_held(sandbox, &mut hook) {
        return verdict(hook);
    }
    sandbox.answer(&["reject"]);
    verdict(hook);
    HELD.to_owned()
}

/// The [`fate`] of one use of a tool.
fn fate_of_tool(sandbox: &Sandbox, agent: &str, tool: &str, input: Value) -> String {
    fate(sandbox, agent, &before_tool(sandbox, agent, tool, input))
}

/// Has a person answer an event that must be held, and returns the request that they saw.
#[track_caller]
fn answered(sandbox: &Sandbox, agent: &str, event: &Value, answer: &[&str]) -> Value {
    let mut hook = waiting_hook(sandbox, agent, event);
    assert!(is_held(sandbox, &mut hook), "nobody was asked about {event}");
    let request = sandbox.answer(answer);
    verdict(hook);
    request
}

/// Waits until the hook has asked a person, or has ended without asking.
fn is_held(sandbox: &Sandbox, hook: &mut Child) -> bool {
    eventually(|| {
        if hook.try_wait().unwrap().is_some() {
            return Some(false);
        }
        let is_waiting = !sandbox.rows(&["pending"]).is_empty();
        is_waiting.then_some(true)
    })
}
