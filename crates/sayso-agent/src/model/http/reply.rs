//! A reply and its usage, from `genai`'s shapes.

use genai::chat::{self, ContentPart as Part, RawFrameRef, StreamEnd};
use sayso_wire::{TokenUsage, ToolCall};
use serde_json::Value;

use crate::context::Thought;
use crate::model::Reply;

pub(super) fn whole(end: StreamEnd) -> Reply {
    let mut reply = Reply { id: end.captured_response_id, ..Reply::default() };
    for part in end.captured_content.into_iter().flatten() {
        match part {
            Part::Text(text) => reply.text += &text,
            Part::ReasoningContent(text) => reply.thoughts.push(Thought::Text(text)),
            Part::ThoughtSignature(signature) => reply.thoughts.push(Thought::Signature(signature)),
            Part::Custom(custom) => reply.thoughts.push(Thought::Opaque(custom.data)),
            Part::ToolCall(call) => reply.calls.push(tool_call(call)),
            Part::Binary(_) | Part::ToolResponse(_) => {}
        }
    }
    let has_reasoning = reply.thoughts.iter().any(|thought| matches!(thought, Thought::Text(_)));
    if !has_reasoning && let Some(reasoning) = end.captured_reasoning_content {
        reply.thoughts.push(Thought::Text(reasoning));
    }
    reply.usage = end.captured_usage.and_then(captured_usage);
    reply
}

fn tool_call(call: chat::ToolCall) -> ToolCall {
    let arguments = match call.fn_arguments {
        // Arguments that are not JSON come as a string.
        Value::String(written) => written,
        parsed => parsed.to_string(),
    };
    ToolCall::new(call.call_id, call.fn_name, Some(arguments))
}

/// Tokens as providers count them: the input includes what was cached.
struct Counted {
    input: u64,
    output: u64,
    cache_read: u64,
    cache_creation: u64,
}

impl From<Counted> for TokenUsage {
    fn from(counted: Counted) -> Self {
        Self {
            input_other: counted.input.saturating_sub(counted.cache_read).saturating_sub(counted.cache_creation),
            output: counted.output,
            input_cache_read: counted.cache_read,
            input_cache_creation: counted.cache_creation,
        }
    }
}

fn captured_usage(given: chat::Usage) -> Option<TokenUsage> {
    let input = given.prompt_tokens?;
    let cache = given.prompt_tokens_details.unwrap_or_default();
    let counted = Counted {
        input: count(input),
        output: given.completion_tokens.map_or(0, count),
        cache_read: cache.cached_tokens.map_or(0, count),
        cache_creation: cache.cache_creation_tokens.map_or(0, count),
    };
    Some(counted.into())
}

fn count(tokens: i32) -> u64 {
    u64::try_from(tokens).unwrap_or(0)
}

pub(super) fn usage_in_choice(frame: &RawFrameRef<'_>) -> Option<TokenUsage> {
    // Most frames have none, and need not be parsed again.
    if !frame.data.contains("\"usage\"") {
        return None;
    }
    let frame = frame.json()?;
    let given = frame.pointer("/choices/0/usage")?;
    let counted = Counted {
        input: given["prompt_tokens"].as_u64()?,
        output: given["completion_tokens"].as_u64()?,
        cache_read: given["cached_tokens"].as_u64().unwrap_or(0),
        cache_creation: 0,
    };
    Some(counted.into())
}
