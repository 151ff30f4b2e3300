//! Takes a question in, and either ends it at once or lets it wait.

use std::sync::Arc;

use sayso_policy::{Basis, Conduct, Confinement, Verdict};
use tokio::sync::{Notify, oneshot};

use super::deciding::automatic;
use super::judging::Judged;
use super::repeating::{id_is_taken, outcome_again};
use super::routing::{Approach, Route};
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
        let wait = if is_guarded(&request, &conduct) { wait_if_guarded } else { wait };
        let route = self.route(&mut request, &Approach { wait, stage, approved_as })?;
        let wait = route.wait(wait);
        let was_noted = first_asked.is_some();
        Ok(Candidate { request, was_noted, is_explained: false, route, wait, stage, conduct, amendable, asker })
    }

    fn admit(&mut self, candidate: Candidate) -> Result<Attempt, GateError> {
        let request = &candidate.request;
        self.commit_if_just_ended(&request.id);
        self.arrivals += 1;
        self.note_activity(&request.session.key);

        // An asker that lost its connection asks again under the same id.
        if let Some(record) = self.store.decision(&request.id)? {
            let _ = candidate.asker.send(outcome_again(request, &candidate.conduct, record)?);
            return Ok(Attempt::Admitted(Admitted::Ended));
        }
        if let Some(pending) = self.pending.get_mut(request.id.as_str()) {
            return pending.change_asker(candidate, self.arrivals).map(Attempt::Admitted);
        }
        if let Some(settlement) = self.carry_approval(request, candidate.stage)? {
            settlement.asker = Some(candidate.asker);
            return Ok(Attempt::Admitted(Admitted::Ended));
        }
        if let Some(outcome) = self.outcome_at_once(&candidate)? {
            let guarded = is_guarded(request, &candidate.conduct);
            let outcome = Outcome { guarded, ..outcome }.confined_as(&request.decision);
            let settlement = self.settle(Record::asked(request), outcome, candidate.wait);
            settlement.asker = Some(candidate.asker);
            return Ok(Attempt::Admitted(Admitted::Ended));
        }
        if !candidate.is_explained {
            return Ok(Attempt::Unexplained(candidate.into()));
        }
        Ok(Attempt::Admitted(self.hold(candidate)))
    }

    /// `None` if it is to wait.
    fn outcome_at_once(&self, candidate: &Candidate) -> Result<Option<Outcome>, GateError> {
        let request = &candidate.request;
        if let Some(outcome) = automatic(&request.id, &request.decision) {
            return Ok(Some(outcome));
        }
        if let Route::Refused { why } = &candidate.route {
            let reason = format!("{}; {why}", request.decision.reason);
            return Ok(Some(Outcome::new(&request.id, Ending::Denied, ApprovalMode::Rule, reason)));
        }
        if matches!(candidate.route, Route::Local)
            && let Some(refusal) = self.refusal_if_away(request)?
        {
            return Ok(Some(refusal));
        }
        if !candidate.awaits_inbox()
            && let Some(outcome) = self.unattended(request, candidate.wait)
        {
            return Ok(Some(outcome));
        }
        if self.pending.len() >= MAX_PENDING {
            return Ok(Some(Outcome::error(&request.id, "100,000 requests are waiting already")));
        }
        Ok(None)
    }

    fn hold(&mut self, candidate: Candidate) -> Admitted {
        let pending = Pending {
            request: Arc::new(candidate.request),
            arrival: self.arrivals,
            wait: candidate.wait,
            stage: candidate.stage,
            conduct: candidate.conduct,
            amendable: candidate.amendable,
            approving_keys: Vec::new(),
            asker: candidate.asker,
            review: Arc::default(),
        };
        let id: Arc<str> = pending.request.id.as_str().into();
        if self.notes_pending {
            self.unnoted.push(id.clone());
        }
        // It fails only if nobody watches.
        let _ = self.hub.send(Update::Requested(pending.request.clone()));
        let admitted = pending.admitted();
        self.pending.insert(id, pending);
        admitted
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
            // No allow rule and no mode would help here.
            Wait::Refuse if request.decision.basis != Basis::Default => (
                Ending::Denied,
                "; that needs a person, and there is no terminal to ask on. The user can start you in a terminal",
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

impl Candidate {
    /// Whether it starts to wait even if no inbox is open.
    fn awaits_inbox(&self) -> bool {
        // After a restart the asker can be back before the inbox is.
        let may_be_early = self.was_noted && self.wait == Wait::HoldOrRefuse;
        may_be_early || self.wait == Wait::HoldAWhile
    }
}

impl Pending {
    /// Lets the asker of the same call take over from an earlier one.
    fn change_asker(&mut self, candidate: Candidate, arrival: u64) -> Result<Admitted, GateError> {
        let again = &candidate.request;
        let is_same = self.request.session == again.session && self.request.ask == again.ask;
        // An asker that confines nothing must not be given an answer that counted on that.
        let is_less_confined = self.request.decision.sandboxed && !again.decision.sandboxed;
        if !is_same || is_less_confined || self.amendable != candidate.amendable {
            return Err(id_is_taken(again));
        }
        self.asker = candidate.asker;
        self.arrival = arrival;
        self.review = Arc::default();
        Ok(self.admitted())
    }

    fn admitted(&self) -> Admitted {
        Admitted::Waiting { arrival: self.arrival, review: self.review.clone() }
    }
}

/// Whether a call must not be left to an agent that might run it unasked. In Sayso's sandbox a command asks only to
/// cross the bounds, and running it opens them.
pub(super) fn is_guarded(request: &Request, conduct: &Conduct) -> bool {
    let is_for_sandbox = conduct.confinement == Confinement::Sayso && request.ask.call().command().is_some();
    request.decision.is_guarded() || (is_for_sandbox && request.decision.verdict == Verdict::Ask)
}
