//! How a call ended.

use std::collections::BTreeMap;
use std::sync::Arc;

use sayso_policy::bounds::Bounds;
use sayso_policy::{Decision, mask_secrets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::answer::Answer;
use crate::record::ApprovalMode;
use crate::step::OpenStep;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::EnumString,
    strum::IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Approved,
    /// Approved, with a grant of any scope.
    ApprovedForSession,
    /// A person said no.
    Rejected,
    /// A rule or a mode said no.
    Denied,
    /// Its asker went away.
    Cancelled,
    TimedOut,
    /// The gate failed, so it did not run.
    Error,
    /// Left to the agent's own prompt.
    Deferred,
    /// A member's approval was counted, and the request waits for others. Only that member's inboxes are told so.
    Counted,
}

impl Ending {
    pub fn may_run(self) -> bool {
        matches!(self, Self::Approved | Self::ApprovedForSession)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Those that a record can have.
    pub fn logged() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied().filter(|ending| *ending != Self::Counted)
    }
}

#[must_use]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub request_id: String,
    pub result: Ending,
    pub approval_mode: ApprovalMode,
    pub reason: String,
    #[serde(default)]
    pub feedback: String,
    #[serde(default)]
    pub answered_by: Option<String>,
    /// The rules that the answer granted.
    #[serde(default)]
    pub granted: Vec<String>,
    /// The person approved this command in place of the request's, which must not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub amended: Option<String>,
    /// The deny rules that the answer stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<String>,
    /// For each of those rules that is a digest, the words to show in its place.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub in_words: BTreeMap<String, String>,
    /// It must not run without a person: an ask rule matched, it changes the gate, or it crosses the sandbox's bounds.
    #[serde(default)]
    pub guarded: bool,
    /// It was judged as a call that a sandbox holds in.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sandboxed: bool,
    /// With `error`: the request has left because its machine cannot be heard. It may still wait there, and come back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub out_of_reach: bool,
    /// The asker must keep the command within these. Nobody else is sent them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bounds: Option<Arc<Bounds>>,
    /// A checkpoint has been taken. The asker gives this back when the call has ended. Nobody else is sent it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<Box<OpenStep>>,
}

impl Outcome {
    pub fn new(request_id: &str, result: Ending, approval_mode: ApprovalMode, reason: impl Into<String>) -> Self {
        Self {
            request_id: request_id.to_owned(),
            result,
            approval_mode,
            reason: reason.into(),
            feedback: String::new(),
            answered_by: None,
            granted: Vec::new(),
            amended: None,
            denied: Vec::new(),
            in_words: BTreeMap::new(),
            guarded: false,
            sandboxed: false,
            out_of_reach: false,
            bounds: None,
            step: None,
        }
    }

    /// As a person has ended it.
    pub(crate) fn of_answer(answer: &Answer, result: Ending, reason: impl Into<String>) -> Self {
        Self {
            feedback: answer.feedback.as_deref().unwrap_or_default().trim().to_owned(),
            answered_by: Some(answer.by.clone()).filter(|by| !by.is_empty()),
            ..Self::new(&answer.request_id, result, ApprovalMode::Manual, reason)
        }
    }

    /// With the sandbox that a decision counts on. A call that will not run gets no bounds.
    pub(crate) fn confined_as(self, decision: &Decision) -> Self {
        let may_start = self.result.may_run() || self.result == Ending::Deferred;
        Self { sandboxed: decision.sandboxed, bounds: decision.bounds.clone().filter(|_| may_start), ..self }
    }

    /// As it is told to anyone but its asker.
    pub fn without_bounds(&self) -> Self {
        Self { bounds: None, step: None, ..self.clone() }
    }

    pub fn error(request_id: &str, why: impl std::fmt::Display) -> Self {
        Self::new(request_id, Ending::Error, ApprovalMode::Cancelled, why.to_string())
    }

    /// For a request of another machine, whose end is not known.
    pub fn unreachable(request_id: &str, why: impl std::fmt::Display) -> Self {
        Self { out_of_reach: true, ..Self::error(request_id, why) }
    }

    fn rejection(&self) -> String {
        let mut words = "The user rejected this call".to_owned();
        if !self.denied.is_empty() {
            let rules: Vec<String> = self.denied.iter().map(|rule| self.words_for(rule)).collect();
            words += &format!(" and all that match {}", rules.join(" or "));
        }
        if self.feedback.is_empty() {
            return format!("{words}. Do not try it another way.");
        }
        format!("{words}, and said: {}", self.feedback)
    }

    /// One of the rules that the answer stored, as a person is to see it.
    pub fn words_for(&self, rule: &str) -> String {
        self.in_words.get(rule).map_or(rule, String::as_str).to_owned()
    }

    /// What to tell the model about how its call ended.
    pub fn explanation(&self) -> String {
        if let Some(command) = &self.amended {
            let command = mask_secrets(command);
            let said = if self.feedback.is_empty() { String::new() } else { format!(" They said: {}", self.feedback) };
            return format!(
                "The user changed your command before approving it. This ran in its place: `{command}`.{said}"
            );
        }
        let reason = &self.reason;
        match self.result {
            Ending::Approved | Ending::ApprovedForSession if self.approval_mode == ApprovalMode::Manual => {
                "The user approved this call.".to_owned()
            }
            Ending::Approved | Ending::ApprovedForSession => format!("Sayso approved this call: {reason}."),
            Ending::Rejected => self.rejection(),
            Ending::Denied => format!("Sayso denied this call, because {}.", reason.trim_end_matches('.')),
            Ending::Cancelled => "This call was cancelled before anyone answered.".to_owned(),
            Ending::TimedOut => "This call timed out: nobody answered in time, so it did not run.".to_owned(),
            Ending::Error => format!("Sayso could not decide this call, so it did not run: {reason}"),
            Ending::Deferred => format!("Sayso leaves this call to the user, because {reason}."),
            Ending::Counted => "This call still waits for others to approve it.".to_owned(),
        }
    }
}
