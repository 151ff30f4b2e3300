//! The gate's requests and outcomes in Wire's shapes.

use std::path::PathBuf;

use sayso_gate::{
    Ask, Call, Context, DisplayBlock, Ending, Machine, Origin, Outcome, Reply, Request, Session, SourceKind,
};
use sayso_policy::{Decision, Quorum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::view::View;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalRequest {
    pub id: String,
    pub tool_call_id: String,
    pub sender: String,
    pub action: String,
    pub description: String,
    pub source_kind: SourceKind,
    pub source_id: String,
    pub agent_id: Option<String>,
    pub subagent_type: Option<String>,
    pub source_description: Option<String>,
    pub display: Vec<DisplayBlock>,
    /// Only for clients that ask for the extensions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sayso: Option<Details>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Details {
    pub session: Session,
    pub project: PathBuf,
    /// Milliseconds since 1970.
    pub asked_at: i64,
    pub step_no: Option<u32>,
    /// What the subagent was started for.
    pub task: Option<String>,
    pub call: Option<Call>,
    pub decision: Decision,
    /// The programs of a confined command that will run outside the sandbox, each with its arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs_outside: Vec<String>,
    #[serde(default)]
    pub context: Context,
    /// The group of the team that can answer too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub also_asks: Option<Quorum>,
    /// Only for a request that waits on another machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<Machine>,
    /// Only for clients that ask for views.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<View>,
}

impl ApprovalRequest {
    /// Without `is_extended` it is plain Wire. A view comes only with the extensions.
    pub fn new(request: &Request, is_extended: bool, view: Option<View>) -> Self {
        let Request { origin, ask, .. } = request;
        let details = || Details {
            session: request.session.clone(),
            project: request.project.clone(),
            asked_at: request.asked_at,
            step_no: origin.step_no,
            task: origin.task.clone(),
            call: ask.call.clone(),
            decision: request.decision.clone(),
            runs_outside: request.runs_outside.clone(),
            context: request.context.clone(),
            also_asks: request.also_asks.clone(),
            machine: request.machine.clone(),
            view,
        };
        Self {
            id: request.id.clone(),
            tool_call_id: origin.tool_call_id.clone(),
            sender: ask.sender.clone(),
            action: ask.action.clone(),
            description: ask.description.clone(),
            source_kind: origin.source_kind,
            source_id: origin.source_id.clone(),
            agent_id: origin.agent_id.clone(),
            subagent_type: origin.subagent_type.clone(),
            source_description: None,
            display: ask.display.clone(),
            sayso: is_extended.then(details),
        }
    }

    /// For a client that takes views in parts. It has none of the texts that can be large, since the view shows them.
    pub(crate) fn outline(request: &Request, view: View) -> Self {
        let decision = &request.decision;
        let decision = Decision {
            links: Vec::new(),
            verdict: decision.verdict,
            basis: decision.basis,
            reason: decision.reason.clone(),
            rule: decision.rule.clone(),
            suggested: decision.suggested.clone(),
            quorums: decision.quorums.clone(),
            sandboxed: decision.sandboxed,
            bounds: None,
            footprint: None,
            leads: Vec::new(),
            denials: Vec::new(),
            parts: Vec::new(),
        };
        let outline = Request {
            id: request.id.clone(),
            session: request.session.clone(),
            origin: request.origin.clone(),
            ask: Ask::new(&request.ask.sender, &request.ask.action, &view.summary),
            project: request.project.clone(),
            asked_at: request.asked_at,
            decision,
            runs_outside: Vec::new(),
            context: Context { behind: Vec::new(), ..request.context.clone() },
            also_asks: request.also_asks.clone(),
            machine: request.machine.clone(),
        };
        Self::new(&outline, true, Some(view))
    }

    /// `None` without the extensions.
    pub fn into_request(self) -> Option<Request> {
        let details = self.sayso?;
        let origin = Origin {
            tool_call_id: self.tool_call_id,
            step_no: details.step_no,
            source_kind: self.source_kind,
            source_id: self.source_id,
            agent_id: self.agent_id,
            subagent_type: self.subagent_type,
            task: details.task,
        };
        let ask = Ask {
            sender: self.sender,
            action: self.action,
            description: self.description,
            display: self.display,
            call: details.call,
            bound_to: Vec::new(),
        };
        Some(Request {
            id: self.id,
            session: details.session,
            origin,
            ask,
            project: details.project,
            asked_at: details.asked_at,
            decision: details.decision,
            runs_outside: details.runs_outside,
            context: details.context,
            also_asks: details.also_asks,
            machine: details.machine,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalResponse {
    pub request_id: String,
    pub response: Reply,
    pub feedback: String,
    /// Exactly how it ended. Only for clients that ask for the extensions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sayso: Option<Outcome>,
}

impl ApprovalResponse {
    pub fn new(outcome: &Outcome, is_extended: bool) -> Self {
        let response = match outcome.result {
            Ending::Approved => Reply::Approve,
            Ending::ApprovedForSession => Reply::ApproveForSession,
            _ => Reply::Reject,
        };
        let sayso = is_extended.then(|| outcome.clone());
        // A client that knows of no amendments would take this for an approval of what it was shown.
        let feedback = if outcome.amended.is_some() { outcome.explanation() } else { outcome.feedback.clone() };
        Self { request_id: outcome.request_id.clone(), response, feedback, sayso }
    }
}
