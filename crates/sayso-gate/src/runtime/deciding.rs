//! Puts a call to the policy, with the rules and modes of its session.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use sayso_policy::{Conduct, Decision, Judge, Place, Verdict};

use super::State;
use crate::ask::Ask;
use crate::gate::GateError;
use crate::home::{Home, project_of};
use crate::outcome::{Ending, Outcome};
use crate::policies::MAX_CACHED;
use crate::request::Request;
use crate::session::Session;
use crate::store::StoredSession;

/// What is known of a session between its calls.
pub(super) struct Known {
    start: PathBuf,
    place: Place,
    pub project: PathBuf,
    pub stored: StoredSession,
}

pub(super) struct Judged {
    pub decision: Decision,
    pub project: PathBuf,
}

impl State {
    pub(super) fn known(&mut self, session: &Session) -> Result<Arc<Known>, GateError> {
        if self.store.changed_elsewhere()? || self.sessions.len() > MAX_CACHED {
            self.sessions.clear();
            self.policies.forget();
        }
        let given_start = session.start.as_ref().unwrap_or(&session.cwd);
        if let Some(known) = self.sessions.get(&session.key)
            && (session.roams || known.start == *given_start)
        {
            return Ok(known.clone());
        }
        let stored = self.store.session(&session.key, given_start)?;
        let start = if session.roams { stored.cwd.clone() } else { given_start.clone() };
        let place = match &self.home {
            Some(home) => home.place(&start),
            None => Place::new(&start, &std::env::home_dir().unwrap_or_else(|| "/".into())),
        };
        let known = Arc::new(Known { project: project_of(place.root()), start, place, stored });
        self.sessions.insert(session.key.clone(), known.clone());
        Ok(known)
    }

    pub(super) fn judge(&mut self, session: &Session, ask: &Ask, conduct: &Conduct) -> Result<Judged, GateError> {
        let known = self.known(session)?;
        let flags = known.stored.flags_of(session);
        if flags != known.stored.run_mode {
            let stored = StoredSession { run_mode: flags, ..known.stored.clone() };
            self.store.write(|writer| writer.set_modes(&session.key, &stored))?;
            self.sessions.remove(&session.key);
        }
        let mut place = Cow::Borrowed(&known.place);
        for folder in &session.added_folders {
            place.to_mut().add_folder(folder);
        }
        let user_file = self.home.as_ref().map(Home::policy_file);
        let rules =
            self.policies.gather(&self.store, user_file.as_deref(), &place, &known.project, Some(&session.key))?;
        let judge = Judge { place: &place, policies: &rules.all(), mode: known.stored.mode | flags };
        let decision = catch_unwind(AssertUnwindSafe(|| judge.decide_for(conduct, &ask.call(), &session.cwd)))
            .map_err(|_| GateError::Unavailable("the policy crashed on this call".to_owned()))?;
        Ok(Judged { decision, project: known.project.clone() })
    }

    /// Judges waiting requests again after grants or modes have changed, and settles those that need nobody now.
    pub(super) fn review(&mut self, is_affected: impl Fn(&Request) -> bool) {
        let mut affected: Vec<_> = self.pending.values().filter(|pending| is_affected(&pending.request)).collect();
        affected.sort_unstable_by_key(|pending| pending.arrival);
        let ids: Vec<String> = affected.iter().map(|pending| pending.request.id.clone()).collect();
        for id in ids {
            if let Some(decision) = self.judge_again(&id) {
                self.settle_by_policy(&id, &decision);
            }
        }
    }

    /// What the policy says now of a waiting request. `None` if it is not waiting, or cannot be judged.
    pub(super) fn judge_again(&mut self, id: &str) -> Option<Decision> {
        let pending = self.pending.get(id)?;
        let request = pending.request.clone();
        let conduct = pending.conduct.clone();
        let judged = self.judge(&request.session, &request.ask, &conduct).ok()?;
        Some(judged.decision)
    }

    /// Settles a waiting request, unless the decision is still to ask.
    pub(super) fn settle_by_policy(&mut self, id: &str, decision: &Decision) {
        let Some(outcome) = automatic(id, decision) else { return };
        if let Some(settlement) = self.settle_pending(outcome) {
            settlement.record.credit(decision.rule.as_ref());
        }
    }
}

/// How a call ends that needs no person.
pub(super) fn automatic(id: &str, decision: &Decision) -> Option<Outcome> {
    let (result, reason) = match (decision.verdict, &decision.rule) {
        (Verdict::Ask, _) => return None,
        (Verdict::Allow, _) => (Ending::Approved, decision.reason.clone()),
        (Verdict::Deny, Some(rule)) => (Ending::Denied, format!("{} [{}]", decision.reason, rule.rule)),
        (Verdict::Deny, None) => (Ending::Denied, decision.reason.clone()),
    };
    Some(Outcome::new(id, result, decision.basis.into(), reason))
}
