//! A reply and its usage, from `genai`'s shapes.

use std::collections::HashSet;

use genai::chat::{self, ContentPart as Part, RawFrameRef, StopReason, StreamEnd};
use sayso_wire::{TokenUsage, ToolCall};
use serde_json::Value;

use crate::context::Thought;
use crate::model::{Cut, Failure, FailureKind, Reply};

/// What servers that imitate OpenAI's call a reply that is whole.
const OTHER_WHOLE_ENDS: &[&str] = &["", "eos", "eos_token", "end", "tool_call"];
/// The provider stumbled, and may not the next time.
const MISHAPS: &[&str] = &["MALFORMED_FUNCTION_CALL", "error", "insufficient_system_resource"];
/// For a call of Gemini's that has no id, genai makes up `call#NAME#NUMBER`, and counts from 0 in each chunk.
const STAND_IN: &str = "call#";

/// `call_signatures` has those that came on each call.
pub(super) fn read(mut end: StreamEnd, call_signatures: &[Vec<String>]) -> Result<Reply, Failure> {
    let cut = cut_by(end.captured_stop_reason.take())?;
    let mut reply = contents(end);
    if cut.is_some() {
        // A call may be cut where it still parses, and those before it may count on those that never came.
        return Ok(Reply { cut, calls: Vec::new(), thoughts: Vec::new(), ..reply });
    }
    make_ids_unique(&mut reply.calls);
    for (call, signatures) in call_signatures.iter().enumerate() {
        for signature in signatures {
            reply.thoughts.retain(|thought| !matches!(thought, Thought::Signature(loose) if loose == signature));
            reply.thoughts.push(Thought::CallSignature { call, signature: signature.clone() });
        }
    }
    Ok(reply)
}

/// Results, requests and checkpoints find their call by its id.
fn make_ids_unique(calls: &mut [ToolCall]) {
    let mut seen = HashSet::new();
    for call in calls {
        let is_repeated = !seen.insert(call.id.clone());
        let (_, number) = uuid::Uuid::new_v4().as_u64_pair();
        if call.id.starts_with(STAND_IN) {
            // It keeps its form, since genai then does not send it to Gemini.
            call.id = format!("{STAND_IN}{}#{}", call.function.name, number as usize);
        } else if is_repeated || call.id.is_empty() {
            call.id = format!("call_{number}");
        }
    }
}

fn cut_by(reason: Option<StopReason>) -> Result<Option<Cut>, Failure> {
    match reason {
        None | Some(StopReason::Completed(_) | StopReason::ToolCall(_) | StopReason::StopSequence(_)) => Ok(None),
        Some(StopReason::MaxTokens(_)) => Ok(Some(Cut::OutOfTokens)),
        Some(StopReason::Other(reason)) if OTHER_WHOLE_ENDS.contains(&reason.as_str()) => Ok(None),
        Some(StopReason::Other(reason)) if MISHAPS.contains(&reason.as_str()) => {
            Err(FailureKind::Connection.with(format!("The provider broke off its reply: {reason}")))
        }
        Some(StopReason::ContentFilter(reason) | StopReason::Other(reason)) => Ok(Some(Cut::Stopped(reason))),
    }
}

fn contents(end: StreamEnd) -> Reply {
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
