//! What the model is shown of a conversation.

use std::collections::HashSet;

use sayso_wire::{Content, ToolCall, ToolReturn};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What an image or a video is taken to cost, whatever the length of its URL.
const MEDIA_TOKENS: usize = 1500;
const BYTES_PER_TOKEN: usize = 4;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub(crate) enum Message {
    User { content: Content },
    Assistant { text: String, thoughts: Vec<Thought>, calls: Vec<ToolCall> },
    Tool { call_id: String, name: String, text: String },
}

/// Reasoning that a provider needs back, in its order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Thought {
    Text(String),
    Signature(String),
    /// Gemini's, which must go back on the call that it came on. `call` counts the reply's calls from 0.
    CallSignature {
        call: usize,
        signature: String,
    },
    Opaque(Value),
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { content: Content::Text(text.into()) }
    }

    pub fn result(call: &ToolCall, result: &ToolReturn) -> Self {
        let note = if result.is_error {
            format!("<system>ERROR: {}</system>\n", result.message)
        } else if result.message.is_empty() {
            String::new()
        } else {
            format!("<system>{}</system>\n", result.message)
        };
        Self::Tool { call_id: call.id.clone(), name: call.function.name.clone(), text: note + &result.output.text() }
    }

    /// A rough count, for the messages that the provider has not counted yet.
    pub fn tokens(&self) -> u64 {
        let arguments = |call: &ToolCall| call.function.arguments.as_ref().map_or(0, String::len);
        let bytes = match self {
            Self::User { content: content @ Content::Parts(parts) } => {
                // All parts but one are taken to be media.
                let media = parts.len().saturating_sub(1);
                content.text().len() + media * MEDIA_TOKENS * BYTES_PER_TOKEN
            }
            Self::User { content: Content::Text(text) } | Self::Tool { text, .. } => text.len(),
            Self::Assistant { text, calls, .. } => text.len() + calls.iter().map(arguments).sum::<usize>(),
        };
        bytes.div_ceil(BYTES_PER_TOKEN) as u64
    }
}

#[derive(Default)]
pub(crate) struct Context {
    pub messages: Vec<Message>,
    pub tokens: u64,
}

impl Context {
    pub fn push(&mut self, message: Message) {
        self.tokens = self.tokens.saturating_add(message.tokens());
        self.messages.push(message);
    }

    /// The last step's calls that have no result, because the turn was cancelled or the process killed.
    pub fn unanswered(&self) -> Vec<ToolCall> {
        let mut answered = HashSet::new();
        for message in self.messages.iter().rev() {
            match message {
                Message::Tool { call_id, .. } => {
                    answered.insert(call_id);
                }
                Message::Assistant { calls, .. } => {
                    return calls.iter().filter(|call| !answered.contains(&call.id)).cloned().collect();
                }
                Message::User { .. } => break,
            }
        }
        Vec::new()
    }
}
