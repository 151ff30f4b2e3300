//! A model behind any provider.

mod http;
mod scripted;

use std::collections::BTreeMap;
use std::time::Duration;

use sayso_wire::{Client, Content, ContentPart, ExternalTool, TokenUsage, ToolCall, rpc};
use serde::Deserialize;

use crate::context::{Message, Thought};

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Provider {
    #[serde(rename = "type")]
    pub kind: ProviderKind,
    #[serde(default)]
    pub base_url: String,
    #[serde(default)]
    pub api_key: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "or_empty")]
    pub custom_headers: BTreeMap<String, String>,
}

fn or_empty<'de, D: serde::Deserializer<'de>>(table: D) -> Result<BTreeMap<String, String>, D::Error> {
    Ok(Option::deserialize(table)?.unwrap_or_default())
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ProviderKind {
    Kimi,
    OpenaiLegacy,
    OpenaiResponses,
    Anthropic,
    #[serde(alias = "google_genai")]
    Gemini,
    #[serde(rename = "_scripted_echo")]
    Scripted,
}

impl ProviderKind {
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Kimi => &["KIMI_API_KEY", "MOONSHOT_API_KEY"],
            Self::OpenaiLegacy | Self::OpenaiResponses => &["OPENAI_API_KEY"],
            Self::Anthropic => &["ANTHROPIC_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            Self::Scripted => &[],
        }
    }
}

pub struct Model {
    name: String,
    pub(crate) max_context_size: u64,
    capabilities: Vec<String>,
    backend: Backend,
}

enum Backend {
    Http(Box<http::Http>),
    Scripted(scripted::Script),
}

pub(crate) struct Prompt<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a (dyn Fn() -> Vec<ExternalTool> + Sync),
}

#[derive(Default)]
pub(crate) struct Reply {
    pub text: String,
    pub thoughts: Vec<Thought>,
    pub calls: Vec<ToolCall>,
    pub usage: Option<TokenUsage>,
    pub id: Option<String>,
}

pub(crate) struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy)]
pub(crate) enum FailureKind {
    Status(u16),
    Connection,
    Timeout,
    Empty,
    Other,
}

impl FailureKind {
    /// The names that Kimi's clients know.
    pub fn name(self) -> &'static str {
        match self {
            Self::Status(_) => "APIStatusError",
            Self::Connection => "APIConnectionError",
            Self::Timeout => "APITimeoutError",
            Self::Empty => "APIEmptyResponseError",
            Self::Other => "ChatProviderError",
        }
    }

    pub fn status(self) -> Option<u16> {
        if let Self::Status(status) = self { Some(status) } else { None }
    }

    fn with(self, message: impl Into<String>) -> Failure {
        Failure { kind: self, message: message.into(), retry_after: None }
    }
}

impl Failure {
    pub fn may_pass(&self) -> bool {
        !matches!(self.kind, FailureKind::Other)
            && self.kind.status().is_none_or(|status| matches!(status, 408 | 429 | 500..))
    }
}

impl Model {
    /// A model that gives these replies in turn. `docs/agent.md` has their notation.
    pub fn scripted(replies: Vec<String>) -> Self {
        let backend = Backend::Scripted(scripted::Script::new(replies));
        Self { name: "scripted".to_owned(), max_context_size: 1_000_000, capabilities: Vec::new(), backend }
    }

    /// `thinking` is `None` for a model that cannot be told whether to think.
    pub(crate) fn new(
        provider: Provider,
        name: String,
        max_context_size: u64,
        capabilities: Vec<String>,
        thinking: Option<bool>,
    ) -> Result<Self, String> {
        let backend = match provider.kind {
            ProviderKind::Scripted => Backend::Scripted(scripted::Script::read(&provider)?),
            _ if name.is_empty() || provider.base_url.is_empty() => {
                return Err("The model needs a name, and its provider a `base_url`".to_owned());
            }
            _ => Backend::Http(http::Http::new(provider, thinking).into()),
        };
        Ok(Self { name, max_context_size, capabilities, backend })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn api_key(&self) -> &str {
        match &self.backend {
            Backend::Http(http) => &http.provider.api_key,
            Backend::Scripted(_) => "",
        }
    }

    pub(crate) fn check_can_take(&self, input: &Content) -> Result<(), rpc::Error> {
        let Content::Parts(parts) = input else { return Ok(()) };
        let mut needed = parts.iter().filter_map(|part| match part {
            ContentPart::ImageUrl { .. } => Some("image_in"),
            ContentPart::VideoUrl { .. } => Some("video_in"),
            _ => None,
        });
        needed.find(|needed| !self.capabilities.iter().any(|has| has == needed)).map_or(Ok(()), |missing| {
            let message = format!("LLM model '{}' does not support required capability: {missing}.", self.name);
            Err(rpc::Error::new(rpc::Error::MODEL_LACKS_CAPABILITY, message))
        })
    }

    pub(crate) async fn reply(&self, prompt: &Prompt<'_>, listener: &Client) -> Result<Reply, Failure> {
        let reply = match &self.backend {
            Backend::Http(http) => Box::pin(http.reply(&self.name, prompt, listener)).await?,
            Backend::Scripted(script) => script.reply(listener).await?,
        };
        let is_empty = reply.text.is_empty() && reply.calls.is_empty() && reply.thoughts.is_empty();
        if is_empty && !matches!(prompt.messages.last(), Some(Message::Tool { .. })) {
            return Err(FailureKind::Empty.with("The model's reply was empty"));
        }
        Ok(reply)
    }
}
