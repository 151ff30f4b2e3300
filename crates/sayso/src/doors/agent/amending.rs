//! How an agent comes to run the command that a person approved in place of its own.

use std::path::Path;

use sayso_relay::HookReply;
use serde_json::Value;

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
