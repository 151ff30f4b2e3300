//! The leave to run one command once.

use std::path::PathBuf;
use std::sync::Arc;

use sayso_policy::bounds::Bounds;
use sayso_policy::{Call, Conduct};
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::outcome::{Ending, Outcome};
use crate::record::ApprovalMode;
use crate::request::{Origin, Question, Wait};
use crate::session::Session;
use crate::step::OpenStep;

/// What a door hands to `sayso-run`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ticket {
    /// The request that let the command run.
    pub request_id: String,
    /// The command, as the log and the inbox show it.
    pub command: String,
    /// What to run. An agent's prefix is given that by its agent.
    pub words: Vec<String>,
    /// `None` if it runs unconfined, which needs a ticket only behind an agent's prefix.
    pub bounds: Option<Arc<Bounds>>,
    pub is_approved_by_person: bool,
    /// The daemon is to be told when this has ended.
    pub step: Option<OpenStep>,
    /// What the command asks for as it runs is asked in this session, and for this tool call.
    pub session: Session,
    pub origin: Origin,
    pub conduct: Conduct,
    /// What becomes of such a request if it needs a person.
    pub wait: Wait,
    /// A person may be at the command's terminal, and is told there of such a request.
    pub tells_of_requests: bool,
    /// The folders of the gate's [`Home`], which the command's environment may not name.
    pub user: PathBuf,
    pub config: PathBuf,
}

impl Ticket {
    /// For a question that is about to be asked. It is of no use before it is [`Self::granted`].
    pub fn draft(question: &Question, home: &Home) -> Self {
        Self {
            request_id: question.id.clone(),
            command: question.ask.call.as_ref().and_then(Call::command).unwrap_or_default().to_owned(),
            words: Vec::new(),
            // Until then it names nothing that could be reached.
            bounds: Some(Arc::default()),
            is_approved_by_person: false,
            step: None,
            session: question.session.clone(),
            origin: question.origin.clone(),
            conduct: question.conduct.clone(),
            wait: if question.wait == Wait::Refuse { Wait::Refuse } else { Wait::HoldAWhile },
            tells_of_requests: false,
            user: home.user.clone(),
            config: home.config.clone(),
        }
    }

    /// With the terms of an outcome that lets the command run, or that leaves it to a person at the agent's own prompt.
    #[must_use]
    pub fn granted(self, outcome: &Outcome) -> Self {
        let is_left_to_person = outcome.result == Ending::Deferred && outcome.guarded;
        let was_answered = outcome.result.may_run() && outcome.approval_mode == ApprovalMode::Manual;
        Self {
            command: outcome.amended.clone().unwrap_or(self.command),
            bounds: outcome.bounds.clone(),
            is_approved_by_person: was_answered || is_left_to_person,
            step: outcome.step.as_deref().cloned(),
            ..self
        }
    }
}
