//! A prompt in `genai`'s shapes.

use genai::chat::{self, CacheControl, ChatMessage, ChatRequest, ChatRole, ContentPart as Part};
use sayso_wire::{Content, ContentPart, ExternalTool, Media, ToolCall};
use serde_json::{Map, Value};

use crate::context::{Message, Thought};
use crate::model::{Prompt, ProviderKind};

/// Anthropic takes four marks for its cache, and looks for an earlier entry only in the 20 blocks before each.
const MARKED_MESSAGES: usize = 2;

pub(super) fn build(prompt: &Prompt<'_>, provider: ProviderKind) -> ChatRequest {
    let mut request = ChatRequest::new(messages(prompt.messages, provider)).with_system(prompt.system);
    let tools = (prompt.tools)();
    if !tools.is_empty() {
        request.tools = Some(tools.into_iter().map(tool).collect());
        // Writing to the cache costs more, and a request without tools is a summary's, which is made once.
        if provider == ProviderKind::Anthropic {
            mark_for_cache(&mut request);
        }
    }
    request
}

/// Marks the end of the system prompt, which follows the tools, and the ends of the last request and of this one.
fn mark_for_cache(request: &mut ChatRequest) {
    let latest = request.messages.chunk_by_mut(|_, next| next.role != ChatRole::Assistant).rev();
    for message in latest.take(MARKED_MESSAGES).filter_map(<[_]>::last_mut) {
        message.options = Some(CacheControl::Ephemeral.into());
    }
    if let Some(system) = request.system.take() {
        request.messages.insert(0, ChatMessage::system(system).with_options(CacheControl::Ephemeral));
    }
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
    let mut parts: Vec<Part> = thoughts.iter().filter_map(thought_part).collect();
    // Some Kimi backends refuse a tool call that comes back without reasoning, even empty.
    let calls_without_reasoning = thoughts.is_empty() && !calls.is_empty();
    if calls_without_reasoning && provider == ProviderKind::Kimi {
        parts.push(Part::ReasoningContent(String::new()));
    }
    if !text.is_empty() {
        parts.push(Part::from_text(text));
    }
    for (at, call) in calls.iter().enumerate() {
        let signature = signature_of_call(at, thoughts).filter(|_| provider == ProviderKind::Gemini);
        parts.push(call_part(call, signature));
    }
    ChatMessage::assistant(parts)
}

fn thought_part(thought: &Thought) -> Option<Part> {
    match thought.clone() {
        Thought::Text(text) => Some(Part::ReasoningContent(text)),
        Thought::Signature(signature) => Some(Part::ThoughtSignature(signature)),
        Thought::Opaque(data) => Some(Part::from_custom(data, None)),
        Thought::CallSignature { .. } => None,
    }
}

fn signature_of_call(at: usize, thoughts: &[Thought]) -> Option<&str> {
    thoughts.iter().find_map(|thought| match thought {
        Thought::CallSignature { call, signature } if *call == at => Some(signature.as_str()),
        _ => None,
    })
}

/// Arguments that are not a JSON object go back as an empty one.
fn call_part(call: &ToolCall, signature: Option<&str>) -> Part {
    let written = call.function.arguments.as_deref().unwrap_or_default();
    let arguments: Map<String, Value> = serde_json::from_str(written).unwrap_or_default();
    Part::ToolCall(chat::ToolCall {
        call_id: call.id.clone(),
        fn_name: call.function.name.clone(),
        fn_arguments: Value::Object(arguments),
        thought_signatures: signature.map(|signature| vec![signature.to_owned()]),
    })
}
