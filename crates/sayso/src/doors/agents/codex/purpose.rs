//! What Codex's transcript says of a call and its session.

use std::path::{Path, PathBuf};

use sayso_gate::Purpose;
use serde::Deserialize;

use super::TAIL_BYTES;
use crate::doors::agent::transcript::{NEAR_BYTES, Words, from_end, prompts};

const JUSTIFICATION: &str = "justification";

#[derive(Deserialize)]
struct Line<Payload> {
    payload: Payload,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    ItemCompleted {
        item: Item,
    },
    /// Earlier versions write this.
    UserMessage {
        message: String,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Item {
    UserMessage { content: Words },
}

#[derive(Deserialize)]
struct ToolCall {
    call_id: String,
    #[serde(alias = "input")]
    arguments: String,
}

/// A line of the list of sessions that have a name.
#[derive(Deserialize)]
struct Named {
    id: String,
    thread_name: String,
}

/// Where a call and its session are written down.
pub struct Records {
    pub transcript: PathBuf,
    pub names: PathBuf,
    pub session: Option<String>,
    pub call: String,
}

impl Records {
    pub fn purpose(self) -> Purpose {
        Purpose::in_transcript(move || {
            let mut names = from_end::<Named>(&self.names, NEAR_BYTES);
            let named = names.find(|named| Some(&named.id) == self.session.as_ref());
            Purpose {
                title: named.map(|named| named.thread_name),
                claim: arguments_of(&self.transcript, &self.call).as_deref().and_then(justification_in),
                ..prompts(&self.transcript, prompt_in)
            }
        })
    }
}

fn prompt_in(line: Line<Event>) -> Option<String> {
    match line.payload {
        Event::ItemCompleted { item: Item::UserMessage { content } } => content.text(),
        Event::UserMessage { message } => Some(message),
    }
}

/// All that the model gave a call, of which a hook is told only some. In code mode that is the script that makes it.
pub fn arguments_of(transcript: &Path, call_id: &str) -> Option<String> {
    let is_scripted = call_id.starts_with("exec-");
    let mut calls = from_end::<Line<ToolCall>>(transcript, TAIL_BYTES).map(|line| line.payload);
    Some(calls.find(|call| is_scripted || call.call_id == call_id)?.arguments)
}

/// `None` for a script of several calls, since it may be that of another.
fn justification_in(arguments: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Arguments {
        justification: Option<String>,
    }
    if let Ok(Arguments { justification }) = serde_json::from_str(arguments) {
        return justification;
    }
    if arguments.matches("tools.").count() != 1 || arguments.matches(JUSTIFICATION).count() != 1 {
        return None;
    }
    let (_, rest) = arguments.split_once(JUSTIFICATION)?;
    let value = rest.trim_start_matches('"').trim_start().strip_prefix(':')?;
    serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
}
