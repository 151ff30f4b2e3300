//! Models over HTTP, through `genai`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    self, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart as Part, ReasoningEffort, StreamEnd,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use parking_lot::Mutex;
use sayso_wire::{Client, Content, ContentPart, Event, TokenUsage, ToolCall};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{Failure, FailureKind, Prompt, Provider, ProviderKind, Reply};
use crate::context::{Message, Thought};

/// How long a provider may stay silent.
const READ_TIMEOUT: Duration = Duration::from_secs(300);

pub(super) struct Http {
    pub provider: Provider,
    thinking: Option<bool>,
    client: OnceCell<genai::Client>,
}

impl Http {
    pub fn new(provider: Provider, thinking: Option<bool>) -> Self {
        Self { provider, thinking, client: OnceCell::new() }
    }

    fn target(&self, model: &str) -> ServiceTarget {
        let (adapter, version) = match self.provider.kind {
            ProviderKind::Anthropic => (AdapterKind::Anthropic, "/v1"),
            ProviderKind::Gemini => (AdapterKind::Gemini, "/v1beta"),
            ProviderKind::OpenaiResponses => (AdapterKind::OpenAIResp, ""),
            _ => (AdapterKind::OpenAI, ""),
        };
        // The SDKs of Anthropic and Google add the version to a base URL, so people leave it out.
        let base = self.provider.base_url.trim_end_matches('/');
        let has_version = base.rsplit('/').next().is_some_and(|last| last.starts_with("v1"));
        let endpoint = Endpoint::from_owned(format!("{base}{}/", if has_version { "" } else { version }));
        ServiceTarget {
            endpoint,
            auth: AuthData::Key(self.provider.api_key.clone()),
            model: ModelIden::new(adapter, model.to_owned()),
        }
    }

    fn options(&self) -> ChatOptions {
        let headers: Vec<(String, String)> = self.provider.custom_headers.clone().into_iter().collect();
        let options =
            ChatOptions::default().with_extra_headers(headers).with_capture_usage(true).with_capture_content(true);
        let options = options.with_capture_reasoning_content(true).with_capture_tool_calls(true);
        match (self.provider.kind, self.thinking) {
            (ProviderKind::Kimi, Some(on)) => {
                options.with_extra_body(json!({ "thinking": { "type": if on { "enabled" } else { "disabled" } } }))
            }
            (_, Some(true)) => options.with_reasoning_effort(ReasoningEffort::High),
            _ => options,
        }
    }

    pub async fn reply(&self, model: &str, prompt: &Prompt<'_>, listener: &Client) -> Result<Reply, Failure> {
        let connect = async || {
            let http = sayso_common::http_client()
                .read_timeout(READ_TIMEOUT)
                .build()
                .map_err(|why| FailureKind::Other.with(why.to_string()))?;
            genai::Client::builder().with_reqwest(http).build().map_err(|error| self.failure(&error))
        };
        let client = self.client.get_or_try_init(connect).await?;
        let tools: Vec<_> = (prompt.tools)()
            .into_iter()
            .map(|tool| chat::Tool::new(tool.name).with_description(tool.description).with_schema(tool.parameters))
            .collect();
        let mut request = ChatRequest::new(self.messages(prompt.messages)).with_system(prompt.system);
        request.tools = Some(tools).filter(|tools| !tools.is_empty());
        // Kimi reports usage inside the first choice, where genai does not look.
        let kimi_usage = Arc::new(Mutex::new(None));
        let seen = kimi_usage.clone();
        let options = self.options().with_raw_frame_fn(move |_, frame| {
            let usage = frame
                .data
                .contains("\"usage\"")
                .then(|| frame.json()?.pointer("/choices/0/usage").and_then(usage_in_choice));
            usage.flatten().into_iter().for_each(|usage| *seen.lock() = Some(usage));
        });
        let started = client.exec_chat_stream(self.target(model), request, Some(&options)).await;
        let mut stream = started.map_err(|error| self.failure(&error))?.stream;
        while let Some(event) = stream.next().await {
            match event.map_err(|error| self.failure(&error))? {
                ChatStreamEvent::Chunk(chunk) if !chunk.content.is_empty() => {
                    listener.emit(Event::text(chunk.content)).await
                }
                ChatStreamEvent::ReasoningChunk(chunk) if !chunk.content.is_empty() => {
                    listener
                        .emit(Event::ContentPart(ContentPart::Think { think: chunk.content, encrypted: None }))
                        .await;
                }
                // For these two genai makes up an end when the stream is cut, but no reason for it.
                ChatStreamEvent::End(end)
                    if end.captured_stop_reason.is_none()
                        && matches!(self.provider.kind, ProviderKind::Gemini | ProviderKind::OpenaiResponses) =>
                {
                    break;
                }
                ChatStreamEvent::End(end) => {
                    let mut reply = whole_reply(end);
                    reply.usage = kimi_usage.lock().or(reply.usage);
                    for call in &reply.calls {
                        listener.emit(Event::ToolCall(call.clone())).await;
                    }
                    return Ok(reply);
                }
                _ => {}
            }
        }
        Err(FailureKind::Connection.with("The model's reply was cut off"))
    }

    fn messages(&self, messages: &[Message]) -> Vec<ChatMessage> {
        let mut sent: Vec<ChatMessage> = Vec::new();
        for message in messages {
            match message {
                Message::User { content: Content::Text(text) } => sent.push(ChatMessage::user(text)),
                Message::User { content: Content::Parts(parts) } => {
                    sent.push(ChatMessage::user(parts.iter().filter_map(user_part).collect::<Vec<_>>()))
                }
                Message::Assistant { text, calls, .. } if text.is_empty() && calls.is_empty() => {}
                Message::Assistant { text, thoughts, calls } => {
                    sent.push(ChatMessage::assistant(self.assistant_parts(text, thoughts, calls)))
                }
                Message::Tool { call_id, name, text } => {
                    let result = Part::ToolResponse(chat::ToolResponse {
                        call_id: call_id.clone(),
                        fn_name: Some(name.clone()),
                        content: text.clone(),
                    });
                    match sent.last_mut().filter(|last| last.role == chat::ChatRole::Tool) {
                        Some(results) => results.content.push(result),
                        None => sent.push(ChatMessage {
                            role: chat::ChatRole::Tool,
                            content: vec![result].into(),
                            options: None,
                        }),
                    }
                }
            }
        }
        sent
    }

    fn assistant_parts(&self, text: &str, thoughts: &[Thought], calls: &[ToolCall]) -> Vec<Part> {
        let thought = |thought: &Thought| match thought.clone() {
            Thought::Text(text) => Part::ReasoningContent(text),
            Thought::Signature(signature) => Part::ThoughtSignature(signature),
            Thought::Opaque(data) => Part::from_custom(data, None),
        };
        let mut parts: Vec<Part> = thoughts.iter().map(thought).collect();
        // Some Kimi backends refuse a tool call that comes back without reasoning, even empty.
        if parts.is_empty() && !calls.is_empty() && self.provider.kind == ProviderKind::Kimi {
            parts.push(Part::ReasoningContent(String::new()));
        }
        parts.extend((!text.is_empty()).then(|| Part::from_text(text)));
        parts.extend(calls.iter().map(|call| {
            let arguments = call.function.arguments.as_deref().and_then(|text| serde_json::from_str(text).ok());
            let fn_arguments = arguments.filter(Value::is_object).unwrap_or_else(|| json!({}));
            Part::ToolCall(chat::ToolCall {
                call_id: call.id.clone(),
                fn_name: call.function.name.clone(),
                fn_arguments,
                thought_signatures: None,
            })
        }));
        parts
    }

    fn failure(&self, error: &genai::Error) -> Failure {
        let inner = match error {
            genai::Error::WebStream { error, .. } => error.downcast_ref::<genai::Error>(),
            _ => None,
        };
        let error = inner.unwrap_or(error);
        let text = match error {
            genai::Error::HttpError { status, body, .. } => {
                let said = serde_json::from_str::<Value>(body)
                    .ok()
                    .and_then(|body| Some(body["error"]["message"].as_str()?.to_owned()));
                format!("The provider answered {status}: {}", said.as_ref().unwrap_or(body))
            }
            genai::Error::WebStream { cause, .. } => {
                format!("The connection to {} failed: {cause}", self.provider.base_url)
            }
            other => other.to_string(),
        };
        let kind = match (error.status(), error) {
            (Some(status), _) => FailureKind::Status(status.as_u16()),
            _ if text.contains("timed out") => FailureKind::Timeout,
            (
                _,
                genai::Error::WebStream { .. }
                | genai::Error::WebModelCall { .. }
                | genai::Error::StreamParse { .. }
                | genai::Error::ChatResponse { .. },
            ) => FailureKind::Connection,
            _ => FailureKind::Other,
        };
        let seconds = error.headers().and_then(|headers| headers.get("retry-after")?.to_str().ok()?.parse().ok());
        let key = &self.provider.api_key;
        let text = if key.len() < 6 { text } else { text.replace(key, "[secret]") };
        Failure { retry_after: seconds.map(Duration::from_secs), ..kind.with(&text[..text.floor_char_boundary(2000)]) }
    }
}

fn user_part(part: &ContentPart) -> Option<Part> {
    let (media, usual_type) = match part {
        ContentPart::Text { text } => return Some(Part::from_text(text)),
        ContentPart::Think { .. } => return None,
        ContentPart::ImageUrl { image_url } => (image_url, "image/png"),
        ContentPart::AudioUrl { audio_url } => (audio_url, "audio/mpeg"),
        ContentPart::VideoUrl { video_url } => (video_url, "video/mp4"),
    };
    Some(match media.url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
        Some((content_type, data)) => Part::from_binary_base64(content_type, data, None),
        None => Part::from_binary_url(usual_type, &media.url, None),
    })
}

fn usage(input: u64, output: u64, input_cache_read: u64, input_cache_creation: u64) -> TokenUsage {
    TokenUsage {
        input_other: input.saturating_sub(input_cache_read).saturating_sub(input_cache_creation),
        output,
        input_cache_read,
        input_cache_creation,
    }
}

fn usage_in_choice(given: &Value) -> Option<TokenUsage> {
    Some(usage(
        given["prompt_tokens"].as_u64()?,
        given["completion_tokens"].as_u64()?,
        given["cached_tokens"].as_u64().unwrap_or(0),
        0,
    ))
}

fn whole_reply(end: StreamEnd) -> Reply {
    let mut reply = Reply { id: end.captured_response_id, ..Reply::default() };
    for part in end.captured_content.into_iter().flatten() {
        match part {
            Part::Text(text) => reply.text += &text,
            Part::ReasoningContent(text) => reply.thoughts.push(Thought::Text(text)),
            Part::ThoughtSignature(signature) => reply.thoughts.push(Thought::Signature(signature)),
            Part::Custom(custom) => reply.thoughts.push(Thought::Opaque(custom.data)),
            Part::ToolCall(call) => {
                // Arguments that are not JSON come as a string.
                let arguments = call.fn_arguments.as_str().map_or_else(|| call.fn_arguments.to_string(), str::to_owned);
                reply.calls.push(ToolCall::new(call.call_id, call.fn_name, Some(arguments)));
            }
            Part::Binary(_) | Part::ToolResponse(_) => {}
        }
    }
    if !reply.thoughts.iter().any(|thought| matches!(thought, Thought::Text(_))) {
        reply.thoughts.extend(end.captured_reasoning_content.map(Thought::Text));
    }
    let count = |tokens: Option<i32>| tokens.and_then(|tokens| u64::try_from(tokens).ok()).unwrap_or(0);
    reply.usage = end.captured_usage.filter(|given| given.prompt_tokens.is_some()).map(|given| {
        let cache = given.prompt_tokens_details.unwrap_or_default();
        usage(
            count(given.prompt_tokens),
            count(given.completion_tokens),
            count(cache.cached_tokens),
            count(cache.cache_creation_tokens),
        )
    });
    reply
}
