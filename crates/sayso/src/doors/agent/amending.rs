//! How an agent comes to run the command that a person approved in place of its own.

use std::path::Path;

use sayso_relay::HookReply;
use serde_json::{Value, json};

use super::Surroundings;

/// Only for an event after which the agent applies its own rules to the new command.
pub struct Amending {
    /// The reply that gives the tool these arguments. The text is the note for the model.
    pub reply: fn(&Value, &str) -> HookReply,
    pub telling: Telling,
}

/// How the model learns what ran.
pub enum Telling {
    /// From the reply.
    AtOnce,
    /// From this reply to the event after the tool. It is given the name of that event, and the note.
    Afterwards(fn(&str, &str) -> HookReply),
    /// From a line put before the command, which prints the note. That line could hide the command from the agent's
    /// own rules, so one that they may stop in its folder is refused.
    InOutput { may_stop: fn(&str, &Path, &Surroundings) -> bool },
}

/// The reply with a note that more than one agent takes after a tool.
pub fn additional_context(event: &str, note: &str) -> HookReply {
    HookReply::json(&json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": note } }))
}

/// The reply to `PreToolUse` that more than one agent takes.
pub fn allow_updated(arguments: &Value, note: &str) -> HookReply {
    let output = json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": "allow",
        "updatedInput": arguments,
        "additionalContext": note,
    });
    HookReply::json(&json!({ "hookSpecificOutput": output }))
}
