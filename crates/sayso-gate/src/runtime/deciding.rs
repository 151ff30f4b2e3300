//! Takes a question in, and puts it to the policy.

use std::path::PathBuf;
use std::sync::Arc;

use sayso_policy::{Basis, Decision, Place, Verdict};
use tokio::sync::oneshot;

use super::{MAX_PENDING, Pending, State, settle};
use crate::gate::{GateError, Update};
use crate::home::project_of;
use crate::outcome::{Ending, Outcome};
use crate::policies::MAX_CACHED;
use crate::record::Record;
use crate::request::{Ask, Question, Request, Session, Wait};
use crate::store::StoredSession;

/// What is known of a session between its calls.
pub(super) struct Known {
    start: PathBuf,
    place: Place,
    pub project: PathBuf,
    pub stored: StoredSession,
}

impl State {
    /// Returns the request's arrival number if it waits for a person. Otherwise it is settled by the next commit.
    pub(super) fn admit(
        &mut self,
        question: Question,
        asker: oneshot::Sender<Outcome>,
    ) -> Result<Option<u64>, GateError> {
        let Question { id, session, origin, ask, wait, wait_if_guarded, agent_insists, .. } = question;
        if !session.cwd.is_absolute() || id.is_empty() || id.len() > 128 {
            return Err(GateError::Invalid(
                "a question needs an absolute `cwd`, and an `id` of at most 128 bytes".to_owned(),
            ));
        }
        if self.unsaved.iter().rev().take(1024).any(|settlement| settlement.outcome.request_id == id) {
            self.commit();
        }
        let (decision, project) = self.judge(&session, &ask, agent_insists)?;
        let noted = if decision.verdict == Verdict::Ask { self.store.noted_time(&id)? } else { None };
        let asked_at = noted.unwrap_or_else(jiff::Timestamp::now).as_millisecond();
        let request = Request { id, session, origin, ask, project, asked_at, decision };
        self.arrivals += 1;

        // An asker that lost its connection asks again under the same id.
        let taken = || GateError::Invalid(format!("the id {} belongs to another call", request.id));
        if let Some(record) = self.store.decision(&request.id)? {
            let again = Record::asked(&request);
            let is_same = (&again.session, &again.description, &again.call)
                == (&record.session, &record.description, &record.call);
            let _ = asker.send(record.outcome().filter(|_| is_same).ok_or_else(taken)?);
            return Ok(None);
        }
        if let Some(pending) = self.pending.get_mut(request.id.as_str()) {
            ((&pending.request.session, &pending.request.ask) == (&request.session, &request.ask))
                .then_some(())
                .ok_or_else(taken)?;
            (pending.asker, pending.arrival) = (asker, self.arrivals);
            return Ok(Some(self.arrivals));
        }

        let wait = if request.decision.once_only() { wait_if_guarded } else { wait };
        // After a restart the asker can be back before the inbox is.
        let unattended = || self.unattended(&request, wait).filter(|_| noted.is_none() || wait != Wait::HoldOrRefuse);
        let at_once = automatic(&request.id, &request.decision).or_else(unattended).or_else(|| {
            (self.pending.len() >= MAX_PENDING)
                .then(|| Outcome::error(&request.id, "100,000 requests are waiting already"))
        });
        if let Some(outcome) = at_once {
            self.settle(Record::asked(&request), outcome, wait, Some(asker));
            return Ok(None);
        }
        let (id, request): (Arc<str>, _) = (request.id.as_str().into(), Arc::new(request));
        self.unnoted.extend(self.notes_pending.then(|| id.clone()));
        let _ = self.hub.send(Update::Requested(request.clone()));
        self.pending.insert(id, Pending { request, arrival: self.arrivals, wait, agent_insists, asker });
        Ok(Some(self.arrivals))
    }

    /// How a call that needs a person ends, if it is not to wait for one.
    pub(super) fn unattended(&self, request: &Request, wait: Wait) -> Option<Outcome> {
        let (decision, has_inbox) = (&request.decision, self.inboxes > 0);
        let (result, advice) = match wait {
            Wait::Hold | Wait::Race => return None,
            Wait::HoldOrDefer | Wait::HoldOrRefuse if has_inbox => return None,
            Wait::Defer | Wait::HoldOrDefer => (Ending::Deferred, ""),
            Wait::HoldOrRefuse => (
                Ending::Denied,
                "; that needs a person, and no inbox is open. The user can run `sayso inbox` and have you try again",
            ),
            Wait::Refuse => (
                Ending::Denied,
                "; that needs a person, and there is no terminal to ask on. The user can add an allow rule, or run with --yolo or --afk",
            ),
        };
        let outcome = Outcome::new(&request.id, result, decision.basis.into(), format!("{}{advice}", decision.reason));
        Some(Outcome { guarded: decision.once_only(), ..outcome })
    }

    pub(super) fn known(&mut self, session: &Session) -> Result<Arc<Known>, GateError> {
        if self.store.changed_elsewhere()? || self.sessions.len() > MAX_CACHED {
            self.sessions.clear();
            self.policies.forget();
        }
        if let Some(known) = self.sessions.get(&session.key).filter(|known| session.roams || known.start == session.cwd)
        {
            return Ok(known.clone());
        }
        let stored = self.store.session(&session.key, &session.cwd)?;
        let start = if session.roams { stored.cwd.clone() } else { session.cwd.clone() };
        let place = match &self.home {
            Some(home) => home.place(&start),
            None => Place::new(&start, &std::env::home_dir().unwrap_or_else(|| "/".into())),
        };
        let known = Arc::new(Known { project: project_of(place.root()), start, place, stored });
        self.sessions.insert(session.key.clone(), known.clone());
        Ok(known)
    }

    pub(super) fn judge(
        &mut self,
        session: &Session,
        ask: &Ask,
        agent_insists: bool,
    ) -> Result<(Decision, PathBuf), GateError> {
        let known = self.known(session)?;
        let flags = known.stored.flags_of(session);
        if flags != known.stored.run_mode {
            self.store.write(|writer| {
                writer.set_modes(&session.key, &StoredSession { run_mode: flags, ..known.stored.clone() })
            })?;
            self.sessions.remove(&session.key);
        }
        let (mode, mut place) = (known.stored.mode | flags, std::borrow::Cow::Borrowed(&known.place));
        session.added_folders.iter().for_each(|folder| place.to_mut().add_folder(folder));
        let user_file = self.home.as_ref().map(|home| home.policy_file());
        let rules =
            self.policies.gather(&self.store, user_file.as_deref(), &place, &known.project, Some(&session.key))?;
        let decide = std::panic::AssertUnwindSafe(|| rules.decide(&ask.call(), &session.cwd, &place, mode));
        let mut decision = std::panic::catch_unwind(decide)
            .map_err(|_| GateError::Unavailable("the policy crashed on this call".to_owned()))?;
        let mut rules_used = decision.parts.iter().filter_map(|part| part.rule.as_ref());
        let is_session_grant =
            decision.basis == Basis::Grant && rules_used.all(|rule| rule.origin.starts_with("session grant"));
        if agent_insists && decision.verdict == Verdict::Allow && !is_session_grant {
            (decision.verdict, decision.basis) =
                if mode.afk { (Verdict::Deny, Basis::Afk) } else { (Verdict::Ask, Basis::Default) };
            decision.rule = None;
            decision.reason = "the agent's own settings ask about it".to_owned();
        }
        Ok((decision, known.project.clone()))
    }

    /// Judges waiting requests again after grants or modes have changed, and settles those that need nobody now.
    pub(super) fn review(&mut self, is_affected: impl Fn(&Request) -> bool) {
        let mut affected: Vec<_> = self
            .pending
            .values()
            .filter(|pending| is_affected(&pending.request))
            .map(|p| (p.arrival, p.request.clone()))
            .collect();
        affected.sort_unstable_by_key(|(arrival, _)| *arrival);
        for (_, request) in affected {
            self.settle_if_decided(&request.id, |_| true);
        }
    }

    /// Settles a waiting request if the policy now gives it a verdict that `counts`.
    pub(super) fn settle_if_decided(&mut self, id: &str, counts: impl Fn(Verdict) -> bool) {
        let Some((request, insists)) = self.pending.get(id).map(|p| (p.request.clone(), p.agent_insists)) else {
            return;
        };
        let Ok((decision, _)) = self.judge(&request.session, &request.ask, insists) else { return };
        if let Some(outcome) = automatic(id, &decision).filter(|_| counts(decision.verdict)) {
            self.settle_pending(outcome, Vec::new());
            settle::name_rule(self.unsaved.last_mut(), &decision);
        }
    }
}

fn automatic(id: &str, decision: &Decision) -> Option<Outcome> {
    let result = match decision.verdict {
        Verdict::Allow => Ending::Approved,
        Verdict::Deny => Ending::Denied,
        Verdict::Ask => return None,
    };
    let rule = decision.rule.as_ref().filter(|_| result == Ending::Denied);
    let reason = rule.map_or_else(|| decision.reason.clone(), |rule| format!("{} [{}]", decision.reason, rule.rule));
    Some(Outcome::new(id, result, decision.basis.into(), reason))
}
