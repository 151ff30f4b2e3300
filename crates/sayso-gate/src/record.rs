//! The audit record, and the telemetry that it feeds.

use std::path::PathBuf;

use sayso_policy::{Approver, Basis, Call, Decision, Link, RuleRef, Secrets, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::display::{Block, DisplayBlock};
use crate::masking::{kept_call, kept_description, kept_link, stored};
use crate::outcome::{Ending, Outcome};
use crate::request::Request;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RecordKind {
    #[default]
    Decision,
    Grant,
    Revoke,
    Mode,
    Trust,
    Prune,
    Undo,
}

impl RecordKind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What settled a call.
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
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ApprovalMode {
    /// A person.
    Manual,
    Yolo,
    Afk,
    /// A grant of any scope.
    AutoSession,
    /// A rule of a policy file, its default or a guard.
    Rule,
    ReadOnly,
    /// A sandbox holds it in, or it is an edit in the workspace under `default = "sandbox"`.
    Sandbox,
    /// It needed a person, who had said that they were away.
    Away,
    /// Nothing: it was withdrawn, timed out or failed.
    Cancelled,
}

impl ApprovalMode {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl From<Basis> for ApprovalMode {
    fn from(basis: Basis) -> Self {
        match basis {
            Basis::NoEffect | Basis::ReadOnly => Self::ReadOnly,
            Basis::Grant => Self::AutoSession,
            Basis::Yolo => Self::Yolo,
            Basis::Afk => Self::Afk,
            Basis::Sandbox => Self::Sandbox,
            _ => Self::Rule,
        }
    }
}

/// One of several rules that decided a call together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DecidingRule {
    pub rule: String,
    /// `file:line`, or the name of a grant.
    pub origin: String,
    pub basis: Basis,
}

/// One entry of the audit log. Secrets in it are masked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Record {
    /// Its place in the log, counted from 1.
    pub seq: i64,
    pub kind: RecordKind,
    pub request_id: String,
    #[schemars(with = "String")]
    pub time: jiff::Timestamp,
    pub session: String,
    pub agent: String,
    pub agent_id: Option<String>,
    pub project: PathBuf,
    /// The top of the call's checkout, if that is not the project's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<PathBuf>,
    pub cwd: PathBuf,
    pub tool_call_id: String,
    pub step_no: Option<u32>,
    pub tool_name: String,
    pub action: String,
    pub description: String,
    pub result: Option<Ending>,
    pub permission_mode: String,
    pub approval_mode: Option<ApprovalMode>,
    pub approval_surface: String,
    /// The rule that decided, with where it stands.
    pub policy_name: Option<String>,
    /// That rule alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Every rule that decided, if there were several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<DecidingRule>,
    pub reason: String,
    pub answered_by: Option<String>,
    /// The members of a team who approved it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<Approver>,
    pub duration_ms: i64,
    pub session_cache_written: bool,
    pub has_feedback: bool,
    pub feedback: String,
    /// An earlier request for the same call, which was left to the agent's own prompt.
    pub follows: Option<String>,
    /// The command that the agent asked for, if a person approved this record's in its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amended_from: Option<String>,
    /// What the policy said when the call came.
    pub verdict: Option<Verdict>,
    pub basis: Option<Basis>,
    /// It was judged as a call that a sandbox holds in.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sandboxed: bool,
    /// The rules that would have covered the call, if it had to ask.
    pub suggested: Vec<String>,
    /// The call itself, for replaying it under other rules. Absent if it was too large.
    pub call: Option<Call>,
    /// Where the call's paths led, if through links.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
}

/// The record of a request that has not ended, with what must be kept out of all that is still to be added to it.
pub(crate) struct Asked {
    pub record: Record,
    pub secrets: Secrets,
}

impl From<Record> for Asked {
    /// For a record that is masked already, and gets no more of its call's text.
    fn from(record: Record) -> Self {
        Self { record, secrets: Secrets::default() }
    }
}

impl Record {
    /// A change to the gate's own state, described in words.
    pub(crate) fn change(kind: RecordKind, description: String, by: &str) -> Self {
        let answered_by = Some(stored(by, &Secrets::default())).filter(|by| !by.is_empty());
        Self { kind, time: jiff::Timestamp::now(), description, answered_by, ..Self::default() }
    }

    /// All that is known before the request ends. Its time is when it was asked.
    pub(crate) fn asked(request: &Request) -> Asked {
        Self::asked_without(Secrets::of(&request.ask.call()), request)
    }

    /// The same for a command that a person has put in place of `original`. A secret of either stays out of both.
    pub(crate) fn amended(request: &Request, original: &Call) -> Asked {
        let both = Call::Several { calls: vec![original.clone(), request.ask.call().into_owned()] };
        let mut asked = Self::asked_without(Secrets::of(&both), request);
        asked.record.amended_from = original.command().map(|command| stored(command, &asked.secrets));
        asked
    }

    fn asked_without(secrets: Secrets, request: &Request) -> Asked {
        let Request { session, origin, ask, decision, .. } = request;
        let surface = match ask.display.first().and_then(DisplayBlock::known) {
            Some(Block::Shell { .. }) => "command",
            Some(Block::Diff { .. }) => "diff",
            Some(Block::Todo { .. }) => "todo_list",
            Some(Block::BackgroundTask { .. }) => "task",
            Some(Block::Brief { .. }) | None => "generic",
        };
        let call = ask.call();
        let mut record = Self {
            request_id: request.id.clone(),
            time: jiff::Timestamp::from_millisecond(request.asked_at).unwrap_or_default(),
            session: session.key.session.clone(),
            agent: session.key.agent.clone(),
            agent_id: origin.agent_id.clone(),
            project: request.project.clone(),
            worktree: request.context.worktree.clone().filter(|worktree| *worktree != request.project),
            cwd: session.cwd.clone(),
            tool_call_id: origin.tool_call_id.clone(),
            step_no: origin.step_no,
            tool_name: stored(&ask.sender, &secrets),
            action: stored(&ask.action, &secrets),
            description: kept_description(ask, &secrets),
            approval_surface: surface.to_owned(),
            verdict: Some(decision.verdict),
            basis: Some(decision.basis),
            sandboxed: decision.sandboxed,
            suggested: decision.suggested.iter().map(|rule| stored(rule, &secrets)).collect(),
            call: kept_call(&call, &secrets),
            ..Self::default()
        };
        if record.call.is_some() {
            record.links = decision.links.iter().map(|link| kept_link(link, &secrets)).collect();
        }
        record.credit(decision, &secrets);
        Asked { record, secrets }
    }

    /// Names the rules that decided.
    pub(crate) fn credit(&mut self, decision: &Decision, secrets: &Secrets) {
        let rule = decision.rule.as_ref();
        self.rules = several_rules(decision, secrets);
        self.policy_name = rule.map(|rule| stored(&rule.to_string(), secrets));
        self.rule = rule.map(|rule| stored(&rule.rule, secrets));
    }

    pub(crate) fn ended(self, outcome: &Outcome, secrets: &Secrets) -> Self {
        let time = jiff::Timestamp::now();
        let permission_mode = match outcome.approval_mode {
            ApprovalMode::Manual | ApprovalMode::Cancelled => "manual",
            ApprovalMode::Yolo => "yolo",
            _ => "auto",
        };
        Self {
            time,
            duration_ms: (time.as_millisecond() - self.time.as_millisecond()).max(0),
            result: Some(outcome.result),
            permission_mode: permission_mode.to_owned(),
            approval_mode: Some(outcome.approval_mode),
            reason: stored(&outcome.reason, secrets),
            answered_by: outcome.answered_by.as_deref().map(|by| stored(by, secrets)),
            session_cache_written: !outcome.granted.is_empty(),
            has_feedback: !outcome.feedback.is_empty(),
            feedback: stored(&outcome.feedback, secrets),
            ..self
        }
    }

    pub(crate) fn outcome(self) -> Option<Outcome> {
        let outcome = Outcome::new(&self.request_id, self.result?, self.approval_mode?, self.reason);
        let guarded = self.verdict == Some(Verdict::Ask) && self.basis >= Some(Basis::Doubt);
        // A command that was too large to keep is known by its description.
        let command = self.call.as_ref().and_then(Call::command).unwrap_or(&self.description);
        Some(Outcome {
            amended: self.amended_from.is_some().then(|| command.to_owned()),
            feedback: self.feedback,
            answered_by: self.answered_by,
            guarded,
            sandboxed: self.sandboxed,
            ..outcome
        })
    }

    pub(crate) fn trace(&self) {
        let (Some(result), Some(approval_mode)) = (self.result, self.approval_mode) else { return };
        let Self { tool_name, tool_call_id, .. } = self;
        let approval_mode = approval_mode.name();
        if result != Ending::Deferred {
            let event = if result.may_run() { "tool_approved" } else { "tool_rejected" };
            tracing::info!(target: "sayso::telemetry", event, tool_name, tool_call_id, approval_mode);
        }
        tracing::info!(
            target: "sayso::telemetry",
            event = "permission_approval_result",
            request_id = self.request_id,
            step_no = self.step_no,
            tool_name,
            tool_call_id,
            result = result.name(),
            permission_mode = self.permission_mode,
            approval_mode,
            approval_surface = self.approval_surface,
            policy_name = self.policy_name,
            duration_ms = self.duration_ms,
            session_cache_written = self.session_cache_written,
            has_feedback = self.has_feedback,
        );
    }
}

/// In the order of the command. Empty unless there is more than one.
fn several_rules(decision: &Decision, secrets: &Secrets) -> Vec<DecidingRule> {
    let mut deciding = Vec::new();
    for part in decision.parts.iter().filter(|part| part.verdict == decision.verdict) {
        if let Some(rule) = &part.rule
            && !deciding.iter().any(|(known, _)| *known == rule)
        {
            deciding.push((rule, part.basis));
        }
    }
    if deciding.len() < 2 {
        return Vec::new();
    }
    let mut rules = Vec::new();
    for (RuleRef { rule, origin, .. }, basis) in deciding {
        rules.push(DecidingRule { rule: stored(rule, secrets), origin: stored(origin, secrets), basis });
    }
    rules
}
