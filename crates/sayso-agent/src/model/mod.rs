//! A model behind any provider.

mod http;
mod scripted;

use std::collections::BTreeMap;
use std::time::Duration;

use sayso_wire::{Client, Content, ContentPart, ExternalTool, TokenUsage, ToolCall, rpc};
use serde::Deserialize;

use crate::context::{Message, Thought};

const REQUEST_TIMEOUT: u16 = 408;
const CONFLICT: u16 = 409;
const TOO_MANY_REQUESTS: u16 = 429;
const FIRST_SERVER_ERROR: u16 = 500;
const SCRIPTED_CONTEXT_SIZE: u64 = 1_000_000;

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
    /// Lists them only if the backend needs them, which a script does not.
    pub tools: &'a (dyn Fn() -> Vec<ExternalTool> + Sync),
}

#[derive(Default)]
pub(crate) struct Reply {
    pub text: String,
    pub thoughts: Vec<Thought>,
    pub calls: Vec<ToolCall>,
    pub usage: Option<TokenUsage>,
    pub id: Option<String>,
    /// Set if the model did not finish. Such a reply has only its text.
    pub cut: Option<Cut>,
}

/// Why a reply ended before the model had finished it.
pub(crate) enum Cut {
    OutOfTokens,
    /// A filter, or a reason that Sayso does not know, by the provider's name for it.
    Stopped(String),
}

impl From<Cut> for rpc::Error {
    fn from(cut: Cut) -> Self {
        let message = match cut {
            Cut::OutOfTokens => {
                "The model's reply was cut at its limit of tokens, and none of its calls ran. Ask for less at a time"
                    .to_owned()
            }
            Cut::Stopped(reason) => {
                format!("The provider stopped the reply ({reason}), and none of its calls ran. Ask in another way")
            }
        };
        Self::new(Self::PROVIDER_FAILED, message)
    }
}

pub(crate) struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub retry_after: Option<Duration>,
    /// The provider says that another attempt would fail too.
    pub is_final: bool,
}

/// Displayed by the names that Kimi's clients know.
#[derive(Clone, Copy, strum::Display)]
pub(crate) enum FailureKind {
    #[strum(to_string = "APIStatusError")]
    Status(u16),
    #[strum(to_string = "APIConnectionError")]
    Connection,
    #[strum(to_string = "APITimeoutError")]
    Timeout,
    #[strum(to_string = "APIEmptyResponseError")]
    Empty,
    #[strum(to_string = "ChatProviderError")]
    Other,
}

impl FailureKind {
    pub fn status(self) -> Option<u16> {
        if let Self::Status(status) = self { Some(status) } else { None }
    }

    fn with(self, message: impl Into<String>) -> Failure {
        Failure { kind: self, message: message.into(), retry_after: None, is_final: false }
    }
}

impl Failure {
    pub fn may_pass(&self) -> bool {
        if self.is_final {
            return false;
        }
        match self.kind {
            FailureKind::Status(status) => self.is_busy() || matches!(status, REQUEST_TIMEOUT | CONFLICT),
            FailureKind::Connection | FailureKind::Timeout | FailureKind::Empty => true,
            FailureKind::Other => false,
        }
    }

    /// The provider is there, but overloaded or in trouble.
    pub fn is_busy(&self) -> bool {
        matches!(self.kind, FailureKind::Status(TOO_MANY_REQUESTS | FIRST_SERVER_ERROR..))
    }
}

impl Model {
    /// A model that gives these replies in turn. `docs/agent.md` has their notation.
    pub fn scripted(replies: Vec<String>) -> Self {
        let backend = Backend::Scripted(scripted::Script::new(replies));
        Self { name: "scripted".to_owned(), max_context_size: SCRIPTED_CONTEXT_SIZE, capabilities: Vec::new(), backend }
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

    /// It was not to think, but its provider cannot be told so.
    pub fn ignores_no_thinking(&self) -> bool {
        match &self.backend {
            Backend::Http(http) => http.ignores_no_thinking(),
            Backend::Scripted(_) => false,
        }
    }

    pub(crate) fn api_key(&self) -> &str {
        match &self.backend {
            Backend::Http(http) => &http.provider.api_key,
            Backend::Scripted(_) => "",
        }
    }

    pub(crate) fn check_can_take(&self, input: &Content) -> Result<(), rpc::Error> {
        let Content::Parts(parts) = input else { return Ok(()) };
        for needed in parts.iter().filter_map(capability_for) {
            if !self.capabilities.iter().any(|has| has == needed) {
                let message = format!("LLM model '{}' does not support required capability: {needed}.", self.name);
                return Err(rpc::Error::new(rpc::Error::MODEL_LACKS_CAPABILITY, message));
            }
        }
        Ok(())
    }

    pub(crate) async fn reply(&self, prompt: &Prompt<'_>, listener: &Client) -> Result<Reply, Failure> {
        let reply = match &self.backend {
            Backend::Http(http) => Box::pin(http.reply(&self.name, prompt, listener)).await?,
            Backend::Scripted(script) => script.reply(listener).await?,
        };
        let is_empty = reply.text.is_empty() && reply.calls.is_empty() && reply.thoughts.is_empty();
        let follows_a_result = matches!(prompt.messages.last(), Some(Message::Tool { .. }));
        if is_empty && !follows_a_result && reply.cut.is_none() {
            return Err(FailureKind::Empty.with("The model's reply was empty"));
        }
        Ok(reply)
    }
}

fn capability_for(part: &ContentPart) -> Option<&'static str> {
    match part {
        ContentPart::ImageUrl { .. } => Some("image_in"),
        ContentPart::VideoUrl { .. } => Some("video_in"),
        ContentPart::Text { .. } | ContentPart::Think { .. } | ContentPart::AudioUrl { .. } => None,
    }
}
