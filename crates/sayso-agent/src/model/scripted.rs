//! A model that follows a script, for tests and the demo.

use std::collections::VecDeque;

use parking_lot::Mutex;
use sayso_wire::{Client, ContentPart, Event, ToolCall};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Failure, FailureKind, Provider, Reply};
use crate::context::Thought;

const SCRIPT_VARIABLE: &str = "KIMI_SCRIPTED_ECHO_SCRIPTS";

pub(super) struct Script {
    replies: Mutex<VecDeque<String>>,
}

impl Script {
    pub fn new(replies: Vec<String>) -> Self {
        Self { replies: Mutex::new(replies.into()) }
    }

    pub fn read(provider: &Provider) -> Result<Self, String> {
        let path = provider.env.get(SCRIPT_VARIABLE).cloned().or_else(|| std::env::var(SCRIPT_VARIABLE).ok());
        let path = path.ok_or_else(|| format!("The scripted model needs {SCRIPT_VARIABLE}"))?;
        let text = std::fs::read_to_string(&path).map_err(|why| format!("Cannot read the script {path}: {why}"))?;
        let replies = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        replies.map(Self::new).map_err(|why| format!("The script {path} is not a JSON array of strings: {why}"))
    }

    pub async fn reply(&self, listener: &Client) -> Result<Reply, Failure> {
        let script = self.replies.lock().pop_front();
        let script = script.ok_or_else(|| FailureKind::Other.with("The script has no more replies"))?;
        let mut playback = Playback::default();
        let lines = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        for line in lines {
            if let Some(failure) = line.strip_prefix("error:") {
                return Err(simulated(failure.trim()));
            }
            let not_understood = || FailureKind::Other.with(format!("The script's line is not understood: {line}"));
            playback.take_line(line).ok_or_else(not_understood)?;
        }
        for event in playback.events {
            listener.emit(event).await;
        }
        Ok(playback.reply)
    }
}

/// A reply, and the events that stream it. None is sent unless every line is understood.
#[derive(Default)]
struct Playback {
    reply: Reply,
    events: Vec<Event>,
}

/// The fields of a `tool_call` line.
#[derive(Deserialize)]
struct ScriptedCall {
    id: String,
    name: String,
    arguments: Option<String>,
}

impl Playback {
    /// `None` if the line is not understood.
    fn take_line(&mut self, line: &str) -> Option<()> {
        let (kind, rest) = line.split_once(':')?;
        let rest = rest.strip_prefix(' ').unwrap_or(rest);
        match kind.trim() {
            "id" => self.reply.id = Some(unquoted(rest).to_owned()),
            "usage" => self.reply.usage = Some(fields(rest)?),
            "text" => self.say(unquoted(rest)),
            "think" => self.think(unquoted(rest)),
            "tool_call" => self.call(fields(rest)?),
            "tool_call_part" => self.continue_call(arguments_part(rest)),
            _ => return None,
        }
        Some(())
    }

    fn say(&mut self, text: &str) {
        self.reply.text += text;
        self.events.push(Event::text(text));
    }

    fn think(&mut self, text: &str) {
        self.reply.thoughts.push(Thought::Text(text.to_owned()));
        self.events.push(Event::ContentPart(ContentPart::Think { think: text.to_owned(), encrypted: None }));
    }

    fn call(&mut self, scripted: ScriptedCall) {
        let call = ToolCall::new(scripted.id, scripted.name, scripted.arguments);
        self.reply.calls.push(call.clone());
        self.events.push(Event::ToolCall(call));
    }

    fn continue_call(&mut self, arguments_part: Option<String>) {
        if let Some(call) = self.reply.calls.last_mut()
            && let Some(part) = &arguments_part
        {
            call.function.arguments.get_or_insert_default().push_str(part);
        }
        self.events.push(Event::ToolCallPart { arguments_part });
    }
}

fn unquoted(text: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// The text itself, or the field of that name if the text is a JSON object. `None` if it is empty.
fn arguments_part(text: &str) -> Option<String> {
    let part = match serde_json::from_str::<Map<String, Value>>(text) {
        Ok(object) => object.get("arguments_part")?.as_str()?.to_owned(),
        Err(_) => unquoted(text).to_owned(),
    };
    if part.is_empty() { None } else { Some(part) }
}

/// A JSON object, or `name=value` pairs.
fn fields<T: DeserializeOwned>(text: &str) -> Option<T> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(text).ok();
    }
    let mut object = Map::new();
    for pair in text.replace(',', " ").split_whitespace() {
        let (name, value) = pair.split_once('=')?;
        let value = serde_json::from_str(value).unwrap_or_else(|_| Value::from(value));
        object.insert(name.to_owned(), value);
    }
    serde_json::from_value(Value::Object(object)).ok()
}

fn simulated(failure: &str) -> Failure {
    let (what, message) = failure.split_once(' ').unwrap_or((failure, "Simulated failure"));
    let kind = match what {
        "connection" => FailureKind::Connection,
        "timeout" => FailureKind::Timeout,
        status => status.parse().map_or(FailureKind::Other, FailureKind::Status),
    };
    kind.with(message.trim())
}
