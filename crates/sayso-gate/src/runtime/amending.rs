//! Lets a person approve another command in place of a request's. All that follows from the answer, such as bounds,
//! the record and what is carried to later checks, comes from the new command.

use std::sync::Arc;

use sayso_policy::{Conduct, Confinement, Cover, MAX_COMMAND_BYTES, Verdict};
use tokio::sync::oneshot;

use super::admitting::is_guarded;
use super::deciding::Waiting;
use super::judging::Case;
use super::{ApprovalRuntime, Pending, State};
use crate::answer::{Answer, Fit, Preview, Reply};
use crate::gate::GateError;
use crate::outcome::{Ending, Outcome};
use crate::record::{ApprovalMode, Record};
use crate::request::{Amendable, Request, Stage};
use crate::sandbox::runs_outside;

const CANNOT_TAKE: &str = "its agent cannot run another command at this point. Reject it with feedback that says what \
    to run";

/// A new command that has been judged, and is not denied.
pub(super) struct Amendment {
    command: String,
    /// The request as it would have been with that command.
    request: Request,
    conduct: Conduct,
}

/// What a new command is judged under. The door saw to the old one that the agent's own sandbox holds it, and that a
/// checkpoint covers it. Neither is known of another.
pub(super) fn conduct_for_amended(conduct: &Conduct) -> Conduct {
    let confinement = if conduct.confinement == Confinement::Agent { Confinement::None } else { conduct.confinement };
    Conduct { confinement, cover: Cover::Unknown, ..conduct.clone() }
}

impl ApprovalRuntime {
    /// `None` if the answer changes no command, or its request is not waiting. An error leaves that waiting.
    pub(super) async fn amendment_in(&self, answer: &Answer) -> Result<Option<Amendment>, GateError> {
        let Some(typed) = &answer.command else { return Ok(None) };
        check_form(answer, typed)?;
        let Some(waiting) = self.state.lock().waiting(&answer.request_id) else { return Ok(None) };
        let Waiting { request, conduct, amendable } = waiting;
        let command = with_lead(typed, amendable.as_ref());
        if request.ask.call().command() == Some(&command) {
            return Ok(None);
        }
        let ask = amendable.and_then(|_| request.ask.with_command(&command));
        let ask = ask.ok_or_else(|| GateError::Invalid(CANNOT_TAKE.to_owned()))?;
        let conduct = conduct_for_amended(&conduct);
        let decision = self.judge(&Case::new(&request.session, &ask, &conduct)).await?.decision;
        if decision.verdict == Verdict::Deny {
            let reason = decision.reason.trim_end_matches('.');
            return Err(GateError::Invalid(format!("the new command is denied, because {reason}")));
        }
        let request = Request { ask, runs_outside: runs_outside(&decision), decision, ..Request::clone(&request) };
        Ok(Some(Amendment { command, request, conduct }))
    }
}

impl Amendment {
    pub(super) fn preview(&self) -> Preview {
        let Request { decision, runs_outside, .. } = &self.request;
        let outside = if runs_outside.is_empty() {
            String::new()
        } else {
            format!("; outside the sandbox: {}", runs_outside.join(", "))
        };
        if decision.verdict == Verdict::Allow {
            return Preview::new(Fit::Whole, format!("the rules allow the new command{outside}"));
        }
        Preview::new(Fit::Partial, format!("approves the new command, which asks because {}{outside}", decision.reason))
    }
}

fn with_lead(typed: &str, amendable: Option<&Amendable>) -> String {
    let lead = amendable.map_or("", |amendable| &amendable.lead);
    format!("{lead}{}", typed.strip_prefix(lead).unwrap_or(typed))
}

impl Pending {
    /// Whether this, typed as an amendment, leaves its command as it is.
    pub(super) fn has_command(&self, typed: &str) -> bool {
        self.request.ask.call().command() == Some(&with_lead(typed, self.amendable.as_ref()))
    }
}

fn check_form(answer: &Answer, command: &str) -> Result<(), GateError> {
    let fault = if answer.response != Reply::Approve {
        "a new command goes only with a plain approval, which grants nothing".to_owned()
    } else if command.trim().is_empty() {
        "the new command is empty".to_owned()
    } else if command.contains('\0') {
        "the new command holds a NUL byte".to_owned()
    } else if command.len() > MAX_COMMAND_BYTES {
        format!("the new command is longer than {MAX_COMMAND_BYTES} bytes")
    } else {
        return Ok(());
    };
    Err(GateError::Invalid(fault))
}

impl State {
    /// `None` if its request is not waiting any more.
    pub(super) fn settle_amended(
        &mut self,
        amendment: Amendment,
        answer: Answer,
    ) -> Option<oneshot::Receiver<Outcome>> {
        let Amendment { command, request, conduct } = amendment;
        let pending = self.pending.remove(request.id.as_str())?;
        let original = pending.request.ask.call();
        let reason = format!("amended from `{}`; {}", original.command().unwrap_or_default(), request.decision.reason);
        let outcome = Outcome {
            feedback: answer.feedback.unwrap_or_default().trim().to_owned(),
            answered_by: Some(answer.by).filter(|by| !by.is_empty()),
            guarded: is_guarded(&request, &conduct),
            amended: Some(command),
            ..Outcome::new(&request.id, Ending::Approved, ApprovalMode::Manual, reason)
        };
        let mut asked = Record::amended(&request, &original);
        // To the agent's own prompt, which may run the old command all the same, that one was rejected.
        let turned_down = Record { result: Some(Ending::Rejected), ..Record::asked(&pending.request).record };
        asked.record.follows = self.recent.link(&turned_down, pending.wait);

        let (answerer, told) = oneshot::channel();
        let settlement = self.settle(asked, outcome.confined_as(&request.decision), pending.wait);
        settlement.was_shown = true;
        settlement.asker = Some(pending.asker);
        settlement.answerer = Some(answerer);
        if matches!(pending.stage, Stage::Opening | Stage::Repeat) {
            settlement.to_carry = Some(Arc::new(request));
        }
        Some(told)
    }
}
