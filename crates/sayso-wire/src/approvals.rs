//! The gate's requests and outcomes in Wire's shapes.

use std::path::PathBuf;

use sayso_gate::{Ask, Call, DisplayBlock, Ending, Origin, Outcome, Reply, Request, Session, SourceKind};
use sayso_policy::Decision;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::handshake::Extensions;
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
    /// Only for clients that ask for views.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<View>,
}

impl ApprovalRequest {
    pub fn new(request: &Request, extensions: Option<&Extensions>) -> Self {
        let Request { id, session, origin, ask, project, asked_at, decision } = request;
        let (Origin { tool_call_id, step_no, source_kind, source_id, agent_id, subagent_type, task }, ask) =
            (origin.clone(), ask.clone());
        let Ask { sender, action, description, display, call } = ask;
        let sayso = extensions.map(|extensions| {
            let (session, project, decision) = (session.clone(), project.clone(), decision.clone());
            let view = extensions.views.then(|| View::of(request));
            Details { session, project, asked_at: *asked_at, step_no, task, call, decision, view }
        });
        let (id, source_description) = (id.clone(), None);
        Self {
            id,
            tool_call_id,
            sender,
            action,
            description,
            source_kind,
            source_id,
            agent_id,
            subagent_type,
            source_description,
            display,
            sayso,
        }
    }

    /// `None` without the extensions.
    pub fn into_request(self) -> Option<Request> {
        let Self {
            id,
            tool_call_id,
            sender,
            action,
            description,
            source_kind,
            source_id,
            agent_id,
            subagent_type,
            display,
            ..
        } = self;
        let Details { session, project, asked_at, step_no, task, call, decision, .. } = self.sayso?;
        let origin = Origin { tool_call_id, step_no, source_kind, source_id, agent_id, subagent_type, task };
        Some(Request {
            id,
            session,
            origin,
            ask: Ask { sender, action, description, display, call },
            project,
            asked_at,
            decision,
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
        Self { request_id: outcome.request_id.clone(), response, feedback: outcome.feedback.clone(), sayso }
    }
}
