//! Lets a person approve another command in place of a request's. All that follows from the answer, such as bounds,
//! the record and what is carried to later checks, comes from the new command.

use std::cmp::Reverse;
use std::sync::Arc;

use sayso_policy::{Basis, Conduct, Confinement, Cover, Danger, Decision, MAX_COMMAND_BYTES, Part, Quorum, Verdict};

use super::admitting::is_guarded;
use super::deciding::Waiting;
use super::judging::Case;
use super::settle::Receipt;
use super::{ApprovalRuntime, Pending, State};
use crate::answer::{Answer, Fit, Preview, Reply};
use crate::gate::GateError;
use crate::outcome::{Ending, Outcome};
use crate::record::Record;
use crate::request::{Amendable, Request};
use crate::sandbox::runs_outside;
use crate::wording::first_few;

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
        self.state.lock().check_local_yes(&request, &request.decision)?;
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
        if !decision.quorums.is_empty() {
            return Err(GateError::Invalid(format!(
                "the new command needs the approval of {}. Reject this one with feedback that says what to run",
                Quorum::in_words(&decision.quorums)
            )));
        }
        let request = Request { ask, runs_outside: runs_outside(&decision), decision, ..Request::clone(&request) };
        Ok(Some(Amendment { command, request, conduct }))
    }
}

impl Amendment {
    /// `shown` is the request that the person has read.
    pub(super) fn preview(&self, shown: &Request) -> Preview {
        let Request { decision, runs_outside, .. } = &self.request;
        let outside = if runs_outside.is_empty() {
            String::new()
        } else {
            format!("; outside the sandbox: {}", runs_outside.join(", "))
        };
        if decision.verdict == Verdict::Allow {
            return Preview::new(Fit::Whole, format!("the rules allow the new command{outside}"));
        }
        let known = notable_reasons(&shown.decision);
        let mut news = notable_reasons(decision);
        news.retain(|reason| !known.contains(reason));
        let has_new_exit = runs_outside.iter().any(|exit| !shown.runs_outside.contains(exit));
        let fit = if news.is_empty() && !has_new_exit { Fit::Whole } else { Fit::Partial };
        let why = if news.is_empty() { decision.reason.clone() } else { first_few(news, "; ") };
        Preview::new(fit, format!("approves the new command, which asks because {why}{outside}"))
    }
}

/// Why a call asks, the worst first, apart from what is usual and only lacks a rule.
fn notable_reasons(decision: &Decision) -> Vec<String> {
    let mut asking: Vec<&Part> = decision.parts.iter().filter(|part| part.verdict != Verdict::Allow).collect();
    asking.sort_by_key(|part| Reverse(part.gravity()));
    let mut reasons = Vec::new();
    if decision.basis != Basis::Default && asking.iter().all(|part| part.basis != decision.basis) {
        reasons.push(decision.reason.clone());
    }
    for part in asking {
        let is_notable = part.basis != Basis::Default || part.danger != Danger::Usual;
        let reason = format!("it {}: {}", part.effect, part.reason);
        if is_notable && !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    reasons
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
    pub(super) fn settle_amended(&mut self, amendment: Amendment, answer: Answer) -> Option<Receipt> {
        let Amendment { command, request, conduct } = amendment;
        let pending = self.pending.remove(request.id.as_str())?;
        let original = pending.request.ask.call();
        let reason = format!("amended from `{}`; {}", original.command().unwrap_or_default(), request.decision.reason);
        let outcome = Outcome {
            guarded: is_guarded(&request, &conduct),
            amended: Some(command),
            ..Outcome::of_answer(&answer, Ending::Approved, reason)
        };
        let mut asked = Record::amended(&request, &original);
        // To the agent's own prompt, which may run the old command all the same, that one was rejected.
        let turned_down = Record { result: Some(Ending::Rejected), ..Record::asked(&pending.request).record };
        asked.record.follows = self.recent.link(&turned_down, pending.wait);

        let settlement = self.settle(asked, outcome.confined_as(&request.decision), pending.wait);
        settlement.was_shown = true;
        settlement.asker = Some(pending.asker);
        if pending.stage.may_come_again() {
            settlement.to_carry = Some(Arc::new(request));
        }
        Some(settlement.receipt())
    }
}
