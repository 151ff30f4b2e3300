//! The replies to a hook that more than one agent takes.

use sayso_relay::HookReply;
use serde::Serialize;
use serde_json::{Value, json};

/// What becomes of a tool that is about to run.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    Allow,
    Ask,
    Deny,
}

/// For an event before a tool.
pub fn permission(event: &str, decision: Permission, why: &str) -> HookReply {
    specific(&json!({ "hookEventName": event, "permissionDecision": decision, "permissionDecisionReason": why }))
}

/// For `PreToolUse`. It gives the tool these arguments, and the model the note.
pub fn allow_updated(arguments: &Value, note: &str) -> HookReply {
    specific(&json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": Permission::Allow,
        "updatedInput": arguments,
        "additionalContext": note,
    }))
}

/// For the event of the agent's own prompt.
pub fn at_prompt(decision: &Value) -> HookReply {
    specific(&json!({ "hookEventName": "PermissionRequest", "decision": decision }))
}

/// For an event after a tool. It gives the model the note.
pub fn additional_context(event: &str, note: &str) -> HookReply {
    specific(&json!({ "hookEventName": event, "additionalContext": note }))
}

fn specific(output: &Value) -> HookReply {
    HookReply::json(&json!({ "hookSpecificOutput": output }))
}
