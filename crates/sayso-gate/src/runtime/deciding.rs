//! The rules and modes of each session, and what they come to for the requests that wait.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use sayso_policy::{Conduct, Decision, Glossary, Place, Verdict, git_root, resolve};

use super::judging::{Case, Snapshot};
use super::{ApprovalRuntime, Pending, State};
use crate::fitness::in_utf8;
use crate::gate::GateError;
use crate::home::{Home, project_or_doubt};
use crate::outcome::{Ending, Outcome};
use crate::policies::MAX_CACHED;
use crate::request::{Amendable, Request};
use crate::session::Session;
use crate::store::StoredSession;
use crate::wording::rule_in_words;

/// What is known of a session between its calls.
pub(super) struct Known {
    start: PathBuf,
    pub place: Place,
    pub project: PathBuf,
    pub stored: StoredSession,
    /// As it was last stored.
    pub active_at: AtomicI64,
}

impl Known {
    /// Most calls are made at the top of the session's workspace, which takes no look at the disk.
    pub fn checkout_of(&self, cwd: &Path) -> Option<PathBuf> {
        if cwd == self.place.root() {
            return self.place.is_in_repository().then(|| in_utf8(cwd));
        }
        git_root(&resolve(cwd)).map(in_utf8)
    }
}

/// What it takes to judge a waiting request again.
pub(super) struct Waiting {
    pub request: Arc<Request>,
    pub conduct: Conduct,
    pub amendable: Option<Amendable>,
}

impl ApprovalRuntime {
    /// Call this when the team's settings or the links have changed, so that running sessions know the files they name.
    pub fn guarded_files_changed(&self) {
        self.state.lock().sessions.clear();
    }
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
            && !known.stored.has_lapsed()
        {
            return Ok(known.clone());
        }
        let stored = self.store.session(&session.key, given_start)?;
        let start = if session.roams { stored.cwd.clone() } else { given_start.clone() };
        let mut place = match &self.home {
            Some(home) => home.place(&start),
            None => Place::new(&start, &std::env::home_dir().unwrap_or_else(|| "/".into())),
        };
        let project = project_or_doubt(&mut place);
        let known = Arc::new(Known { project, start, place, active_at: stored.active_at.into(), stored });
        if known.place.doubt().is_none() {
            self.sessions.insert(session.key.clone(), known.clone());
        }
        Ok(known)
    }

    pub(super) fn glossary(&self) -> &'static Glossary {
        self.home.as_ref().map_or(Glossary::empty(), |home| home.glossary)
    }

    pub(super) fn snapshot(&mut self, session: &Session) -> Result<Snapshot, GateError> {
        let known = self.known(session)?;
        let flags = known.stored.flags_of(session);
        if flags != known.stored.run_mode {
            let stored = StoredSession { run_mode: flags, ..known.stored.clone() };
            self.store.write(|writer| writer.set_modes(&session.key, &stored))?;
            self.sessions.remove(&session.key);
        }
        let user_file = self.home.as_ref().map(Home::policy_file);
        let rules = self.policies.gather(
            &self.store,
            user_file.as_deref(),
            &known.place,
            &known.project,
            Some(&session.key),
        )?;
        Ok(Snapshot { mode: known.stored.mode | flags, known, rules })
    }

    /// Judges waiting requests again after grants or modes have changed, and settles those that need nobody now.
    pub(super) fn review(&mut self, is_affected: impl Fn(&Request) -> bool) {
        let mut affected: Vec<_> = self.pending.values().filter(|pending| is_affected(&pending.request)).collect();
        affected.sort_unstable_by_key(|pending| pending.arrival);
        let ids: Vec<String> = affected.iter().map(|pending| pending.request.id.clone()).collect();
        for id in ids {
            match self.judge_at_once(&id) {
                Some(decision) => self.settle_by_policy(&id, &decision),
                None => self.ask_for_review(&id),
            }
        }
    }

    /// Leaves a decision that takes a while to the request's own task.
    fn ask_for_review(&self, id: &str) {
        if let Some(pending) = self.pending.get(id) {
            pending.review.notify_one();
        }
    }

    fn judge_at_once(&mut self, id: &str) -> Option<Decision> {
        let Waiting { request, conduct, .. } = self.waiting(id)?;
        let snapshot = self.snapshot(&request.session).ok()?;
        snapshot.decide_at_once(&Case::new(&request.session, &request.ask, &conduct)).ok()?
    }

    pub(super) fn waiting(&self, id: &str) -> Option<Waiting> {
        let pending = self.pending.get(id)?;
        Some(Waiting {
            request: pending.request.clone(),
            conduct: pending.conduct.clone(),
            amendable: pending.amendable.clone(),
        })
    }

    /// Settles a waiting request, unless the decision is still to ask the same people.
    pub(super) fn settle_by_policy(&mut self, id: &str, decision: &Decision) {
        let Some(outcome) = automatic(id, decision) else { return self.end_if_misdirected(id, decision) };
        // Its asker was put on one course, and the person was shown that one.
        let is_confined_alike = |pending: &Pending| pending.request.decision.sandboxed == decision.sandboxed;
        if outcome.result.may_run() && !self.pending.get(id).is_some_and(is_confined_alike) {
            return;
        }
        if let Some(settlement) = self.settle_pending(outcome) {
            settlement.outcome = settlement.outcome.clone().confined_as(decision);
            settlement.record.credit(decision, &settlement.secrets);
        }
    }
}

/// How a call ends that needs no person.
pub(super) fn automatic(id: &str, decision: &Decision) -> Option<Outcome> {
    let (result, reason) = match (decision.verdict, &decision.rule) {
        (Verdict::Ask, _) => return None,
        (Verdict::Allow, _) => (Ending::Approved, decision.reason.clone()),
        (Verdict::Deny, Some(rule)) => {
            (Ending::Denied, format!("{} [{}]", decision.reason, rule_in_words(&rule.rule, None)))
        }
        (Verdict::Deny, None) => (Ending::Denied, decision.reason.clone()),
    };
    Some(Outcome::new(id, result, decision.basis.into(), reason))
}
