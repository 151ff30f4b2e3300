//! Puts a call to the policy outside the lock, on a snapshot of its session's rules and modes.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sayso_policy::{Call, Conduct, Decision, Judge, Mode, Policy};

use super::ApprovalRuntime;
use super::deciding::{Known, Waiting};
use crate::ask::Ask;
use crate::gate::{GateError, ToolsQuery};
use crate::policies::PolicySet;
use crate::session::Session;

/// A call that is not decided in this time asks.
const JUDGING_TIME: Duration = Duration::from_secs(10);
/// The policy keeps to its deadline by itself, unless the file system hangs.
const OVERTIME: Duration = Duration::from_secs(1);

/// All that a decision depends on, besides the call and the disk.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub known: Arc<Known>,
    pub rules: PolicySet,
    pub mode: Mode,
}

/// A call, and who makes it.
#[derive(Clone)]
pub(super) struct Case<'call> {
    session: Cow<'call, Session>,
    call: Cow<'call, Call>,
    conduct: Cow<'call, Conduct>,
}

pub(super) struct Judged {
    pub decision: Decision,
    pub project: PathBuf,
    /// The top of the checkout that the call is made in, which its record needs even if it never waits.
    pub worktree: Option<PathBuf>,
    pub wants_sandbox: bool,
}

impl<'call> Case<'call> {
    pub fn new(session: &'call Session, ask: &'call Ask, conduct: &'call Conduct) -> Self {
        Self { session: Cow::Borrowed(session), call: ask.call(), conduct: Cow::Borrowed(conduct) }
    }

    fn into_owned(self) -> Case<'static> {
        Case {
            session: Cow::Owned(self.session.into_owned()),
            call: Cow::Owned(self.call.into_owned()),
            conduct: Cow::Owned(self.conduct.into_owned()),
        }
    }
}

impl ApprovalRuntime {
    /// Most calls are decided on this thread. One that takes longer goes to another, so that it holds up no other call.
    pub(super) async fn judge(&self, case: &Case<'_>) -> Result<Judged, GateError> {
        let deadline = Instant::now() + JUDGING_TIME;
        let mut snapshot = self.state.lock().snapshot(&case.session)?;
        let decision = loop {
            if let Some(decision) = snapshot.decide_at_once(case)? {
                break decision;
            }
            let decision = snapshot.decide_aside(case, deadline).await?;
            // A rule, a grant or a mode may have come or gone meanwhile.
            let before = std::mem::replace(&mut snapshot, self.state.lock().snapshot(&case.session)?);
            if snapshot.is_same_as(&before) {
                break decision;
            }
            if Instant::now() > deadline {
                break snapshot.rules.doubt("the rules kept changing while it was judged");
            }
        };
        let worktree = snapshot.known.checkout_of(&case.session.cwd);
        Ok(Judged {
            decision,
            project: snapshot.known.project.clone(),
            worktree,
            wants_sandbox: snapshot.rules.wants_sandbox(),
        })
    }

    /// What the policy would say with more grants. Theirs is the credit for whatever they cover.
    pub(super) async fn judge_on_trial(&self, grants: Arc<Policy>, case: &Case<'_>) -> Result<Decision, GateError> {
        let mut snapshot = self.state.lock().snapshot(&case.session)?;
        snapshot.rules.on_trial = Some(grants);
        match snapshot.decide_at_once(case)? {
            Some(decision) => Ok(decision),
            None => snapshot.decide_aside(case, Instant::now() + JUDGING_TIME).await,
        }
    }

    pub(super) fn always_denied(&self, query: ToolsQuery) -> Result<Vec<String>, GateError> {
        let ToolsQuery { session, mut names } = query;
        if !session.cwd.is_absolute() {
            return Err(GateError::Invalid("a session needs an absolute `cwd`".to_owned()));
        }
        let snapshot = self.state.lock().snapshot(&session)?;
        snapshot.with_judge(&session, |judge| names.retain(|name| judge.always_denies(name)))?;
        Ok(names)
    }

    /// What the policy says now of a waiting request. `None` if it is not waiting, or cannot be judged.
    pub(super) async fn judge_again(&self, id: &str) -> Option<Decision> {
        let Waiting { request, conduct, .. } = self.state.lock().waiting(id)?;
        let judged = self.judge(&Case::new(&request.session, &request.ask, &conduct)).await.ok()?;
        Some(judged.decision)
    }
}

impl Snapshot {
    /// `None` if it would take a while.
    pub fn decide_at_once(&self, case: &Case<'_>) -> Result<Option<Decision>, GateError> {
        self.with_judge(&case.session, |judge| judge.decide_at_once(&case.conduct, &case.call, &case.session.cwd))
    }

    async fn decide_aside(&self, case: &Case<'_>, deadline: Instant) -> Result<Decision, GateError> {
        let snapshot = self.clone();
        let case = case.clone().into_owned();
        let deciding = tokio::task::spawn_blocking(move || {
            snapshot.with_judge(&case.session, |judge| {
                judge.decide_by(deadline, &case.conduct, &case.call, &case.session.cwd)
            })
        });
        match tokio::time::timeout_at((deadline + OVERTIME).into(), deciding).await {
            Ok(decided) => decided.map_err(|_| crashed())?,
            Err(_) => Ok(self.rules.doubt("the file system did not answer in time")),
        }
    }

    pub fn with_judge<T>(&self, session: &Session, decide: impl FnOnce(&Judge<'_>) -> T) -> Result<T, GateError> {
        let mut place = Cow::Borrowed(&self.known.place);
        for folder in &session.added_folders {
            place.to_mut().add_folder(folder);
        }
        let judge = Judge { place: &place, policies: &self.rules.all(), mode: self.mode };
        catch_unwind(AssertUnwindSafe(|| decide(&judge))).map_err(|_| crashed())
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.mode == other.mode && self.rules.all() == other.rules.all()
    }
}

fn crashed() -> GateError {
    GateError::Unavailable("the policy crashed on this call".to_owned())
}
