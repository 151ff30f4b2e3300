//! What a person says to a request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::grant::Scope;
use crate::outcome::Outcome;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Approve,
    /// Approves, and grants rules for the answer's scope.
    ApproveForSession,
    Reject,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub request_id: String,
    pub response: Reply,
    #[serde(default)]
    pub feedback: Option<String>,
    #[serde(default)]
    pub scope: Scope,
    /// The rules to grant in place of the suggested ones.
    #[serde(default)]
    pub rules: Option<Vec<String>>,
    /// With a rejection: also stores the rules as denials, for the answer's scope.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub denies: bool,
    /// The rules that it stores lapse after this long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lasts_ms: Option<u64>,
    /// With a plain approval: the command to run in place of the request's. It is judged again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Who answered, and from where.
    #[serde(default)]
    pub by: String,
}

impl Answer {
    pub fn new(request_id: &str, response: Reply) -> Self {
        Self {
            request_id: request_id.to_owned(),
            response,
            feedback: None,
            scope: Scope::Session,
            rules: None,
            denies: false,
            lasts_ms: None,
            command: None,
            by: String::new(),
        }
    }

    pub fn approve(request_id: &str) -> Self {
        Self::new(request_id, Reply::Approve)
    }

    pub fn grant(request_id: &str, scope: Scope) -> Self {
        Self { scope, ..Self::new(request_id, Reply::ApproveForSession) }
    }

    pub fn reject(request_id: &str, feedback: Option<String>) -> Self {
        Self { feedback, ..Self::new(request_id, Reply::Reject) }
    }

    #[must_use]
    pub fn by(self, who: impl Into<String>) -> Self {
        Self { by: who.into(), ..self }
    }
}

/// How the request ended, by this answer or an earlier one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answered {
    /// This answer is the one that ended it.
    pub first: bool,
    pub outcome: Outcome,
}

/// What an answer would do, told while it is being typed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Preview {
    pub fit: Fit,
    /// One line for the person.
    pub words: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    /// Its rules cover the call, or its command may run.
    Whole,
    /// It would be taken, with a catch: its rules leave a part of the call out, or its command needs more.
    Partial,
    /// It would be refused, and the request would go on waiting.
    Refused,
}
