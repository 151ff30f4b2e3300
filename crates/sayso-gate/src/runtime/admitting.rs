//! Takes a question in, and either ends it at once or lets it wait.

use std::sync::Arc;

use sayso_policy::{Approver, Conduct, Confinement, Verdict};
use tokio::sync::{Notify, oneshot};

use super::carrying::Approved;
use super::deciding::automatic;
use super::judging::Judged;
use super::routing::{Approach, Route, meets_quorums};
use super::settle::Settlement;
use super::{ApprovalRuntime, Pending, State};
use crate::binding::first_changed;
use crate::fitness::vetted;
use crate::gate::{GateError, Update};
use crate::machine::FAR;
use crate::outcome::{Ending, Outcome};
use crate::record::{ApprovalMode, Record};
use crate::request::{Amendable, Question, Request, Stage, Wait};
use crate::sandbox::runs_outside;

const MAX_PENDING: usize = 100_000;
/// How far back a repeated id is looked for among the settlements that are not stored yet.
const UNSAVED_SEARCHED: usize = 1024;

pub(super) enum Admitted {
    /// The asker hears by the next commit.
    Ended,
    /// It waits for a person.
    Waiting { arrival: u64, review: Arc<Notify> },
}

enum Attempt {
    Admitted(Admitted),
    /// It would wait, and has no context yet.
    Unexplained(Box<Candidate>),
}

/// A question that has been judged, on its way in.
pub(super) struct Candidate {
    pub request: Request,
    /// An earlier gate had it waiting.
    pub was_noted: bool,
    is_explained: bool,
    guarded: bool,
    route: Route,
    wait: Wait,
    stage: Stage,
    conduct: Conduct,
    amendable: Option<Amendable>,
    asker: oneshot::Sender<Outcome>,
}

pub(super) fn check_form(question: &Question) -> Result<(), GateError> {
    if !question.session.cwd.is_absolute() || !Question::is_possible_id(&question.id) {
        let needs = "a question needs an absolute `cwd`, and an `id` of at most 128 bytes";
        return Err(GateError::Invalid(needs.to_owned()));
    }
    if question.id.starts_with(FAR) || question.session.key.session.starts_with(FAR) {
        let why = format!("an `id` or a `session` that starts with `{FAR}` is only for other machines' requests");
        return Err(GateError::Invalid(why));
    }
    Ok(())
}

impl ApprovalRuntime {
    /// Only a question that would wait has its context looked up. Much can happen meanwhile, so it is then tried anew.
    pub(super) async fn admit(
        &self,
        mut question: Question,
        judged: Judged,
        deadline: Option<i64>,
        asker: oneshot::Sender<Outcome>,
    ) -> Result<Admitted, GateError> {
        let purpose = std::mem::take(&mut question.purpose);
        let purpose = self.state.lock().recall(&question.session.key, &question.ask, purpose);
        let mut candidate = self.state.lock().candidate(question, judged, asker)?;
        candidate.request.context.deadline = deadline;
        if candidate.stage.comes_again() {
            self.forget_outdated_approvals(&candidate.request).await?;
        }
        let mut has_paused = false;
        loop {
            let attempt = self.state.lock().admit(candidate)?;
            candidate = match attempt {
                Attempt::Unexplained(candidate) => *candidate,
                Attempt::Admitted(admitted) => {
                    // It would have missed a grant or a mode that came in the pause.
                    if let Admitted::Waiting { review, .. } = &admitted
                        && has_paused
                    {
                        review.notify_one();
                    }
                    return Ok(admitted);
                }
            };
            has_paused = purpose.transcript.is_some() || !candidate.request.decision.leads.is_empty();
            self.explain(&mut candidate, purpose.clone()).await;
            candidate.is_explained = true;
        }
    }

    async fn forget_outdated_approvals(&self, request: &Request) -> Result<(), GateError> {
        let shown = self.state.lock().approvals.files_shown_for(request);
        if first_changed(&shown).await?.is_some() {
            self.state.lock().approvals.forget(request);
        }
        Ok(())
    }
}

impl State {
    fn candidate(
        &mut self,
        question: Question,
        judged: Judged,
        asker: oneshot::Sender<Outcome>,
    ) -> Result<Candidate, GateError> {
        let Question {
            id, session, origin, ask, wait, wait_if_guarded, stage, approved_as, conduct, amendable, ..
        } = question;
        let amendable = amendable.filter(|_| ask.call().command().is_some());
        let Judged { decision, project, worktree, .. } = judged;
        let first_asked = if decision.verdict == Verdict::Ask { self.store.noted_time(&id)? } else { None };
        let asked_at = first_asked.unwrap_or_else(jiff::Timestamp::now).as_millisecond();
        let runs_outside = runs_outside(&decision);
        let mut request = vetted(Request {
            id,
            session,
            origin,
            ask,
            project,
            asked_at,
            decision,
            runs_outside,
            context: Default::default(),
            also_asks: None,
            machine: None,
        });
        request.context.worktree = worktree;
        request.context.may_be_amended = amendable.is_some() && request.decision.quorums.is_empty();
        let guarded = is_guarded(&request, &conduct);
        let wait = if guarded { wait_if_guarded } else { wait };
        let route = self.route(&mut request, &Approach { wait, stage, approved_as })?;
        let wait = route.wait(wait);
        let was_noted = first_asked.is_some();
        Ok(Candidate {
            request,
            was_noted,
            is_explained: false,
            guarded,
            route,
            wait,
            stage,
            conduct,
            amendable,
            asker,
        })
    }

    fn admit(&mut self, candidate: Candidate) -> Result<Attempt, GateError> {
        let Candidate { request, was_noted, is_explained, guarded, route, wait, stage, conduct, amendable, asker } =
            candidate;
        let mut unsaved = self.unsaved.iter().rev().take(UNSAVED_SEARCHED);
        if unsaved.any(|settlement| settlement.outcome.request_id == request.id) {
            self.commit();
        }
        self.arrivals += 1;
        self.note_activity(&request.session.key);

        // An asker that lost its connection asks again under the same id.
        if let Some(record) = self.store.decision(&request.id)? {
            let _ = asker.send(outcome_again(&request, &conduct, record)?);
            return Ok(Attempt::Admitted(Admitted::Ended));
        }
        if let Some(pending) = self.pending.get_mut(request.id.as_str()) {
            let is_same = pending.request.session == request.session && pending.request.ask == request.ask;
            // An asker that confines nothing must not be given an answer that counted on that.
            let is_less_confined = pending.request.decision.sandboxed && !request.decision.sandboxed;
            if !is_same || is_less_confined || pending.amendable != amendable {
                return Err(id_is_taken(&request));
            }
            pending.asker = asker;
            pending.arrival = self.arrivals;
            pending.review = Arc::default();
            return Ok(Attempt::Admitted(Admitted::Waiting { arrival: self.arrivals, review: pending.review.clone() }));
        }

        let carried = self.approvals.take_for(&request, stage);
        if let Some(approved) = carried
            && request.decision.verdict != Verdict::Deny
            && let Some(approvers) = self.approvers_if_enough(&approved, &request)?
        {
            let settlement = self.carry(approved, &request);
            settlement.credit_members(&approvers);
            settlement.asker = Some(asker);
            return Ok(Attempt::Admitted(Admitted::Ended));
        }
        // After a restart the asker can be back before the inbox is.
        let may_be_early = was_noted && wait == Wait::HoldOrRefuse;
        let awaits_inbox = may_be_early || wait == Wait::HoldAWhile;
        let mut at_once = automatic(&request.id, &request.decision);
        if at_once.is_none() {
            at_once = match &route {
                Route::Local => self.refusal_if_away(&request)?,
                Route::Team => None,
                Route::Refused { why } => {
                    let reason = format!("{}; {why}", request.decision.reason);
                    Some(Outcome::new(&request.id, Ending::Denied, ApprovalMode::Rule, reason))
                }
            };
        }
        if at_once.is_none() && !awaits_inbox {
            at_once = self.unattended(&request, wait);
        }
        if at_once.is_none() && self.pending.len() >= MAX_PENDING {
            at_once = Some(Outcome::error(&request.id, "100,000 requests are waiting already"));
        }
        if let Some(outcome) = at_once {
            let outcome = Outcome { guarded, ..outcome }.confined_as(&request.decision);
            self.settle(Record::asked(&request), outcome, wait).asker = Some(asker);
            return Ok(Attempt::Admitted(Admitted::Ended));
        }
        if !is_explained {
            let candidate =
                Candidate { request, was_noted, is_explained, guarded, route, wait, stage, conduct, amendable, asker };
            return Ok(Attempt::Unexplained(candidate.into()));
        }
        let arrival = self.arrivals;
        let review = Arc::new(Notify::new());
        self.hold(Pending {
            request: Arc::new(request),
            arrival,
            wait,
            stage,
            conduct,
            amendable,
            approving_keys: Vec::new(),
            asker,
            review: review.clone(),
        });
        Ok(Attempt::Admitted(Admitted::Waiting { arrival, review }))
    }

    /// The members who gave an earlier approval, which are none for a local one. `None` if the request needs more.
    fn approvers_if_enough(&self, approved: &Approved, request: &Request) -> Result<Option<Vec<Approver>>, GateError> {
        Ok(match self.store.decision(&approved.request.id)? {
            Some(record) => meets_quorums(&record, request).then_some(record.approvers),
            None => request.decision.quorums.is_empty().then(Vec::new),
        })
    }

    /// Ends a request as the person ended an earlier one for the same call.
    fn carry(&mut self, approved: Approved, request: &Request) -> &mut Settlement {
        let outcome = Outcome {
            request_id: request.id.clone(),
            result: Ending::Approved,
            granted: Vec::new(),
            // It is the new command that is put again.
            amended: None,
            ..approved.outcome
        };
        let outcome = outcome.confined_as(&request.decision);
        let mut asked = Record::asked(request);
        asked.record.follows = Some(approved.request.id.clone());
        let settlement = self.settle(asked, outcome, Wait::Hold);
        // Leaving the sandbox is news to the log, if the first record does not say so.
        settlement.is_on_record = approved.request.ask.call == request.ask.call;
        settlement
    }

    fn hold(&mut self, pending: Pending) {
        let id: Arc<str> = pending.request.id.as_str().into();
        if self.notes_pending {
            self.unnoted.push(id.clone());
        }
        // It fails only if nobody watches.
        let _ = self.hub.send(Update::Requested(pending.request.clone()));
        self.pending.insert(id, pending);
    }

    /// How a call that needs a person ends, if it is not to wait for one.
    pub(super) fn unattended(&self, request: &Request, wait: Wait) -> Option<Outcome> {
        let (result, advice) = match wait {
            Wait::Hold | Wait::Race => return None,
            Wait::HoldOrDefer | Wait::HoldOrRefuse | Wait::HoldAWhile if self.inboxes > 0 => return None,
            Wait::HoldAWhile if self.watched.contains(&request.session.key) => return None,
            Wait::Defer | Wait::HoldOrDefer => (Ending::Deferred, ""),
            Wait::HoldOrRefuse | Wait::HoldAWhile => (
                Ending::Denied,
                "; that needs a person, and no inbox is open. The user can run `sayso inbox` and have you try again",
            ),
            Wait::Refuse => (
                Ending::Denied,
                "; that needs a person, and there is no terminal to ask on. The user can add an allow rule, or run \
                 with --yolo or --afk",
            ),
        };
        let decision = &request.decision;
        Some(Outcome::new(&request.id, result, decision.basis.into(), format!("{}{advice}", decision.reason)))
    }
}

/// Whether a call must not be left to an agent that might run it unasked. In Sayso's sandbox a command asks only to
/// cross the bounds, and running it opens them.
pub(super) fn is_guarded(request: &Request, conduct: &Conduct) -> bool {
    let is_for_sandbox = conduct.confinement == Confinement::Sayso && request.ask.call().command().is_some();
    request.decision.is_guarded() || (is_for_sandbox && request.decision.verdict == Verdict::Ask)
}

/// The outcome in a record with the request's id, if that is of the same call.
fn outcome_again(request: &Request, conduct: &Conduct, record: Record) -> Result<Outcome, GateError> {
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

fn id_is_taken(request: &Request) -> GateError {
    GateError::Invalid(format!("the id {} belongs to another call", request.id))
}
