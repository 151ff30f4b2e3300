//! A prompt in `genai`'s shapes.

use genai::chat::{self, ChatMessage, ChatRequest, ChatRole, ContentPart as Part};
use sayso_wire::{Content, ContentPart, ExternalTool, Media, ToolCall};
use serde_json::{Map, Value};

use crate::context::{Message, Thought};
use crate::model::{Prompt, ProviderKind};

pub(super) fn build(prompt: &Prompt<'_>, provider: ProviderKind) -> ChatRequest {
    let mut request = ChatRequest::new(messages(prompt.messages, provider)).with_system(prompt.system);
    let tools = (prompt.tools)();
    if !tools.is_empty() {
        request.tools = Some(tools.into_iter().map(tool).collect());
    }
    request
}

fn tool(offered: ExternalTool) -> chat::Tool {
    chat::Tool::new(offered.name).with_description(offered.description).with_schema(offered.parameters)
}

fn messages(messages: &[Message], provider: ProviderKind) -> Vec<ChatMessage> {
    let mut sent = Vec::new();
    for message in messages {
        match message {
            Message::User { content } => sent.push(user_message(content)),
            Message::Assistant { text, calls, .. } if text.is_empty() && calls.is_empty() => {}
            Message::Assistant { text, thoughts, calls } => {
                sent.push(assistant_message(text, thoughts, calls, provider));
            }
            Message::Tool { call_id, name, text } => {
                let result =
                    chat::ToolResponse { call_id: call_id.clone(), fn_name: Some(name.clone()), content: text.clone() };
                add_result(&mut sent, Part::ToolResponse(result));
            }
        }
    }
    sent
}

/// The results of one step go in one message.
fn add_result(sent: &mut Vec<ChatMessage>, result: Part) {
    match sent.last_mut() {
        Some(last) if last.role == ChatRole::Tool => last.content.push(result),
        _ => sent.push(ChatMessage { role: ChatRole::Tool, content: vec![result].into(), options: None }),
    }
}

fn user_message(content: &Content) -> ChatMessage {
    match content {
        Content::Text(text) => ChatMessage::user(text),
        Content::Parts(parts) => ChatMessage::user(parts.iter().filter_map(user_part).collect::<Vec<_>>()),
    }
}

fn user_part(part: &ContentPart) -> Option<Part> {
    match part {
        ContentPart::Text { text } => Some(Part::from_text(text)),
        ContentPart::Think { .. } => None,
        ContentPart::ImageUrl { image_url } => Some(media_part(image_url, "image/png")),
        ContentPart::AudioUrl { audio_url } => Some(media_part(audio_url, "audio/mpeg")),
        ContentPart::VideoUrl { video_url } => Some(media_part(video_url, "video/mp4")),
    }
}

fn media_part(media: &Media, usual_type: &str) -> Part {
    let inline = media.url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    match inline {
        Some((content_type, data)) => Part::from_binary_base64(content_type, data, None),
        None => Part::from_binary_url(usual_type, &media.url, None),
    }
}

fn assistant_message(text: &str, thoughts: &[Thought], calls: &[ToolCall], provider: ProviderKind) -> ChatMessage {
    let mut parts: Vec<Part> = thoughts.iter().map(thought_part).collect();
    // Some Kimi backends refuse a tool call that comes back without reasoning, even empty.
    let calls_without_reasoning = thoughts.is_empty() && !calls.is_empty();
    if calls_without_reasoning && provider == ProviderKind::Kimi {
        parts.push(Part::ReasoningContent(String::new()));
    }
    if !text.is_empty() {
        parts.push(Part::from_text(text));
    }
    parts.extend(calls.iter().map(call_part));
    ChatMessage::assistant(parts)
}

fn thought_part(thought: &Thought) -> Part {
    match thought.clone() {
        Thought::Text(text) => Part::ReasoningContent(text),
        Thought::Signature(signature) => Part::ThoughtSignature(signature),
        Thought::Opaque(data) => Part::from_custom(data, None),
    }
}

/// Arguments that are not a JSON object go back as an empty one.
fn call_part(call: &ToolCall) -> Part {
    let written = call.function.arguments.as_deref().unwrap_or_default();
    let arguments: Map<String, Value> = serde_json::from_str(written).unwrap_or_default();
    Part::ToolCall(chat::ToolCall {
        call_id: call.id.clone(),
        fn_name: call.function.name.clone(),
        fn_arguments: Value::Object(arguments),
        thought_signatures: None,
    })
}
