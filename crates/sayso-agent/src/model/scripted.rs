//! A model that follows a script, for tests and the demo.

use std::collections::VecDeque;

use parking_lot::Mutex;
use sayso_wire::{Client, ContentPart, Event, ToolCall};
use serde::Deserialize;
use serde_json::Value;

use super::{Failure, FailureKind, Provider, Reply};
use crate::context::Thought;

const SCRIPT_VARIABLE: &str = "KIMI_SCRIPTED_ECHO_SCRIPTS";

pub(super) struct Script(Mutex<VecDeque<String>>);

impl Script {
    pub fn new(replies: Vec<String>) -> Self {
        Self(Mutex::new(replies.into()))
    }

    pub fn read(provider: &Provider) -> Result<Self, String> {
        let path = provider.env.get(SCRIPT_VARIABLE).cloned().or_else(|| std::env::var(SCRIPT_VARIABLE).ok());
        let path = path.ok_or_else(|| format!("The scripted model needs {SCRIPT_VARIABLE}"))?;
        let text = std::fs::read_to_string(&path).map_err(|why| format!("Cannot read the script {path}: {why}"))?;
        let replies = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        replies.map(Self::new).map_err(|why| format!("The script {path} is not a JSON array of strings: {why}"))
    }

    pub async fn reply(&self, listener: &Client) -> Result<Reply, Failure> {
        let script =
            self.0.lock().pop_front().ok_or_else(|| FailureKind::Other.with("The script has no more replies"))?;
        let (mut reply, mut events) = (Reply::default(), Vec::new());
        let lines = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        for line in lines {
            if let Some(failure) = line.strip_prefix("error:") {
                return Err(simulated(failure.trim()));
            }
            take_line(line, &mut reply, &mut events)
                .ok_or_else(|| FailureKind::Other.with(format!("The script's line is not understood: {line}")))?;
        }
        for event in events {
            listener.emit(event).await;
        }
        Ok(reply)
    }
}

fn take_line(line: &str, reply: &mut Reply, events: &mut Vec<Event>) -> Option<()> {
    let (kind, rest) = line.split_once(':')?;
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    let unquoted =
        ['"', '\''].into_iter().find_map(|quote| rest.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(rest);
    match kind.trim() {
        "id" => reply.id = Some(unquoted.to_owned()),
        "usage" => reply.usage = Some(fields(rest)?),
        "text" => {
            reply.text += unquoted;
            events.push(Event::text(unquoted));
        }
        "think" => {
            reply.thoughts.push(Thought::Text(unquoted.to_owned()));
            events.push(Event::ContentPart(ContentPart::Think { think: unquoted.to_owned(), encrypted: None }));
        }
        "tool_call" => {
            #[derive(Deserialize)]
            struct Call {
                id: String,
                name: String,
                arguments: Option<String>,
            }
            let Call { id, name, arguments } = fields(rest)?;
            reply.calls.push(ToolCall::new(id, name, arguments));
            events.extend(reply.calls.last().cloned().map(Event::ToolCall));
        }
        "tool_call_part" => {
            let arguments_part = match serde_json::from_str::<Value>(rest) {
                Ok(Value::Object(part)) => part.get("arguments_part").and_then(Value::as_str).map(str::to_owned),
                _ => Some(unquoted.to_owned()),
            };
            let arguments_part = arguments_part.filter(|part| !part.is_empty());
            if let (Some(call), Some(part)) = (reply.calls.last_mut(), &arguments_part) {
                call.function.arguments.get_or_insert_default().push_str(part);
            }
            events.push(Event::ToolCallPart { arguments_part });
        }
        _ => return None,
    }
    Some(())
}

/// A JSON object, or `name=value` pairs.
fn fields<T: serde::de::DeserializeOwned>(text: &str) -> Option<T> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(text).ok();
    }
    let pair = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        Some((name.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| Value::from(value))))
    };
    serde_json::from_value(Value::Object(text.replace(',', " ").split_whitespace().map(pair).collect::<Option<_>>()?))
        .ok()
}

fn simulated(failure: &str) -> Failure {
    let (what, message) = failure.split_once(' ').unwrap_or((failure, "Simulated failure"));
    match what {
        "connection" => FailureKind::Connection,
        "timeout" => FailureKind::Timeout,
        status => status.parse().map_or(FailureKind::Other, FailureKind::Status),
    }
    .with(message.trim())
}
