//! The events that a server sends. Nulls are part of the protocol, and are kept.

use sayso_gate::DisplayBlock;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::approvals::ApprovalResponse;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", content = "payload")]
pub enum Event {
    TurnBegin {
        user_input: Content,
    },
    TurnEnd {},
    SteerInput {
        user_input: Content,
    },
    StepBegin {
        n: u32,
    },
    StepInterrupted {},
    StepRetry {
        n: u32,
        next_attempt: u32,
        max_attempts: u32,
        wait_s: f64,
        error_type: String,
        status_code: Option<u16>,
    },
    CompactionBegin {},
    CompactionEnd {},
    MCPLoadingBegin {},
    MCPLoadingEnd {},
    StatusUpdate(Status),
    ContentPart(ContentPart),
    ToolCall(ToolCall),
    ToolCallPart {
        arguments_part: Option<String>,
    },
    ToolResult {
        tool_call_id: String,
        return_value: ToolReturn,
    },
    ApprovalResponse(ApprovalResponse),
    SubagentEvent {
        parent_tool_call_id: String,
        agent_id: String,
        subagent_type: String,
        event: Box<Event>,
    },
    HookTriggered {
        event: String,
        target: String,
        hook_count: usize,
    },
    HookResolved {
        event: String,
        target: String,
        action: String,
        reason: String,
        duration_ms: u64,
    },
}

impl Event {
    pub fn text(text: impl Into<String>) -> Self {
        Self::ContentPart(ContentPart::Text { text: text.into() })
    }

    /// Joins a streamed piece onto this event. Gives it back if it does not continue it.
    pub fn absorb(&mut self, next: Self) -> Option<Self> {
        use ContentPart::{Text, Think};
        match (self, &next) {
            (Self::ContentPart(Text { text }), Self::ContentPart(Text { text: more })) => text.push_str(more),
            (Self::ContentPart(Think { think, .. }), Self::ContentPart(Think { think: more, .. })) => {
                think.push_str(more);
            }
            (Self::ToolCall(call), Self::ToolCallPart { arguments_part }) => {
                let arguments = call.function.arguments.get_or_insert_default();
                arguments.push_str(arguments_part.as_deref().unwrap_or_default());
            }
            _ => return Some(next),
        }
        None
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Parts(Vec<ContentPart>),
}

impl Content {
    /// Its text, without any media.
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Parts(parts) => {
                let texts: Vec<&str> = parts.iter().filter_map(ContentPart::as_text).collect();
                texts.join("\n")
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ContentPart {
    Text { text: String },
    Think { think: String, encrypted: Option<String> },
    ImageUrl { image_url: Media },
    AudioUrl { audio_url: Media },
    VideoUrl { video_url: Media },
}

impl ContentPart {
    fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            Self::Think { .. } | Self::ImageUrl { .. } | Self::AudioUrl { .. } | Self::VideoUrl { .. } => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Media {
    pub url: String,
    pub id: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    #[serde(rename = "type")]
    kind: String,
    pub id: String,
    pub function: Function,
    pub extras: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Function {
    pub name: String,
    /// JSON, as the model wrote it.
    pub arguments: Option<String>,
}

impl ToolCall {
    pub fn new(id: String, name: String, arguments: Option<String>) -> Self {
        Self { kind: "function".to_owned(), id, function: Function { name, arguments }, extras: None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolReturn {
    pub is_error: bool,
    pub output: Content,
    /// A note for the model.
    pub message: String,
    #[serde(default)]
    pub display: Vec<DisplayBlock>,
    pub extras: Option<Value>,
}

impl ToolReturn {
    pub fn ok(output: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            is_error: false,
            output: Content::Text(output.into()),
            message: message.into(),
            display: Vec::new(),
            extras: None,
        }
    }

    /// `brief` is for the person.
    pub fn error(message: impl Into<String>, brief: impl Into<String>) -> Self {
        Self { is_error: true, display: vec![DisplayBlock::brief(brief)], ..Self::ok("", message) }
    }
}

impl From<sayso_gate::Rejection> for ToolReturn {
    fn from(rejection: sayso_gate::Rejection) -> Self {
        Self::error(rejection.to_string(), rejection.brief())
    }
}

/// A field that is null has not changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub context_usage: Option<f64>,
    pub context_tokens: Option<u64>,
    pub max_context_tokens: Option<u64>,
    pub token_usage: Option<TokenUsage>,
    pub message_id: Option<String>,
    pub plan_mode: Option<bool>,
    pub mcp_status: Option<McpStatus>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TokenUsage {
    pub input_other: u64,
    pub output: u64,
    pub input_cache_read: u64,
    pub input_cache_creation: u64,
}

impl TokenUsage {
    pub fn input(self) -> u64 {
        self.input_other.saturating_add(self.input_cache_read).saturating_add(self.input_cache_creation)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct McpStatus {
    pub loading: bool,
    pub connected: usize,
    pub total: usize,
    pub tools: usize,
    pub servers: Vec<McpServerStatus>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct McpServerStatus {
    pub name: String,
    /// `connecting`, `connected` or `failed`.
    pub status: String,
    pub tools: Vec<String>,
}
