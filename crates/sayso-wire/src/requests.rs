//! The requests that a server makes of its client.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::approvals::ApprovalRequest;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", content = "payload")]
pub enum ServerRequest {
    ApprovalRequest(Box<ApprovalRequest>),
    ToolCallRequest { id: String, name: String, arguments: Option<String> },
    QuestionRequest { id: String, tool_call_id: String, questions: Vec<QuestionItem> },
    HookRequest { id: String, subscription_id: String, event: String, target: String, input_data: Value },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct QuestionItem {
    pub question: String,
    /// A label of a word or two.
    #[serde(default)]
    pub header: String,
    pub options: Vec<Choice>,
    #[serde(default)]
    pub multi_select: bool,
    #[serde(default)]
    pub body: String,
    #[serde(default)]
    pub other_label: String,
    #[serde(default)]
    pub other_description: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub label: String,
    #[serde(default)]
    pub description: String,
}
