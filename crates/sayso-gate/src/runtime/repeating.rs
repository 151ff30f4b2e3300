//! What an asker is told that asks again under the id of a request that has ended.

use sayso_policy::{Conduct, Verdict};

use super::State;
use super::admitting::is_guarded;
use super::routing::meets_quorums;
use crate::gate::GateError;
use crate::outcome::{Ending, Outcome};
use crate::record::{ApprovalMode, Record};
use crate::request::Request;

/// How far back a repeated id is looked for among the settlements that are not stored yet.
const UNSAVED_SEARCHED: usize = 1024;

impl State {
    /// Afterwards the store tells whether a request with this id has ended.
    pub(super) fn commit_if_just_ended(&mut self, id: &str) {
        let mut unsaved = self.unsaved.iter().rev().take(UNSAVED_SEARCHED);
        if unsaved.any(|settlement| settlement.outcome.request_id == id) {
            self.commit();
        }
    }
}

/// The outcome in a record with the request's id, if that is of the same call.
pub(super) fn outcome_again(request: &Request, conduct: &Conduct, record: Record) -> Result<Outcome, GateError> {
    if record.amended_from.is_some() {
        let lost = "the user approved another command in its place, and that answer was lost on the way. \
            Ask the user what to run";
        return Err(GateError::Invalid(lost.to_owned()));
    }
    let again = Record::asked(request).record;
    let is_same =
        again.session == record.session && again.description == record.description && again.call == record.call;
    // A record that is masked or cut could be of another call, so it lets nothing run.
    let is_proven = record.call.as_ref() == Some(&request.ask.call());
    let has_its_approvals = meets_quorums(&record, request);
    let outcome = record.outcome().filter(|outcome| is_same && (is_proven || !outcome.result.may_run()));
    let outcome = outcome.ok_or_else(|| id_is_taken(request))?;
    if !outcome.result.may_run() && outcome.result != Ending::Deferred {
        return Ok(outcome);
    }
    if !has_its_approvals {
        return Err(GateError::Invalid(
            "it needs approvals that it did not have when it was decided. Try again".to_owned(),
        ));
    }
    if !has_same_terms(&outcome, request) {
        return Err(GateError::Invalid("its sandbox has changed since it was decided. Try again".to_owned()));
    }
    let guarded = outcome.guarded || is_guarded(request, conduct);
    Ok(Outcome { guarded, ..outcome }.confined_as(&request.decision))
}

/// Bounds are not stored, so those of the new decision stand in. They open what it asks about, which needs a person.
fn has_same_terms(earlier: &Outcome, request: &Request) -> bool {
    let decision = &request.decision;
    let is_for_person = earlier.approval_mode == ApprovalMode::Manual || earlier.result == Ending::Deferred;
    let are_bounds_granted = match decision.verdict {
        Verdict::Allow => true,
        Verdict::Ask => is_for_person,
        Verdict::Deny => false,
    };
    earlier.sandboxed == decision.sandboxed && (are_bounds_granted || !decision.sandboxed)
}

pub(super) fn id_is_taken(request: &Request) -> GateError {
    GateError::Invalid(format!("the id {} belongs to another call", request.id))
}
