//! What a person says to a request.

use sayso_policy::Verdict;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clock;
use crate::gate::GateError;
use crate::grant::Scope;
use crate::outcome::Outcome;

const MOST_RULES: usize = 100;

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

    /// A rejection that stores the suggested deny rules.
    pub fn deny(request_id: &str, scope: Scope) -> Self {
        Self { scope, denies: true, ..Self::new(request_id, Reply::Reject) }
    }

    pub fn stores_rules(&self) -> bool {
        self.denies || self.response == Reply::ApproveForSession
    }

    /// That of the rules that it stores.
    pub(crate) fn verdict(&self) -> Verdict {
        if self.denies { Verdict::Deny } else { Verdict::Allow }
    }

    /// An answer whose fields disagree could mean two things, so it decides nothing.
    pub(crate) fn check(&self) -> Result<(), GateError> {
        let rules = self.rules.as_deref().unwrap_or_default();
        let flaw = if self.denies && self.response != Reply::Reject {
            "`denies` goes only with a rejection"
        } else if !self.stores_rules() && (!rules.is_empty() || self.lasts_ms.is_some()) {
            "`rules` and `lasts_ms` go only with approve_for_session, or with a rejection that `denies`"
        } else if self.stores_rules() && self.rules.is_some() && rules.is_empty() {
            "the list of rules is empty. Give a rule, or answer just once"
        } else if rules.len() > MOST_RULES {
            "an answer can store at most 100 rules"
        } else {
            return clock::end_of(self.lasts_ms).map(drop);
        };
        Err(GateError::Invalid(flaw.to_owned()))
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
    /// The rules that it names, or else those that are suggested for it. For a denial they are not those of a grant.
    #[serde(default)]
    pub rules: Vec<String>,
    /// Each of those as a person is to see it beside the call. It differs from the rule only for a digest.
    #[serde(default)]
    pub rules_in_words: Vec<String>,
}

impl Preview {
    pub fn new(fit: Fit, words: impl Into<String>) -> Self {
        Self { fit, words: words.into(), rules: Vec::new(), rules_in_words: Vec::new() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    /// Its rules cover the call, or its command brings no new reason to ask but the default.
    Whole,
    /// It would be taken, with a catch: its rules leave a part of the call out, or its command brings a new reason.
    Partial,
    /// It would be refused, and the request would go on waiting.
    Refused,
}
