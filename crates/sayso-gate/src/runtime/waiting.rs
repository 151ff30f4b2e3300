//! An asker's side of a request: it waits for the outcome, and the request dies with it.

use std::convert::Infallible;
use std::task::Poll;
use std::time::Duration;

use sayso_policy::{Cover, Verdict};
use tokio::runtime::Handle;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use super::admitting::{Admitted, check_form};
use super::checkpointing::Plan;
use super::judging::{Case, Judged};
use super::{ApprovalRuntime, own_prompt};
use crate::clock;
use crate::gate::GateError;
use crate::outcome::{Ending, Outcome};
use crate::record::ApprovalMode;
use crate::request::{Question, Wait};

/// A call that is held for an inbox ends when looks this far apart find none. So it outlasts a reload.
const INBOX_LOOK: Duration = Duration::from_secs(1);
/// How many such looks in a row must find nobody, for each way to wait.
const LOOKS_FOR_INBOX: u32 = 2;
const LOOKS_FOR_A_WHILE: u32 = 30;
/// With this many requests waiting, one that is withdrawn is stored a moment later.
const CROWD: usize = 256;

impl ApprovalRuntime {
    pub(super) async fn decide(&self, mut question: Question) -> Outcome {
        let expires_at = time_left(&question).and_then(|timeout| Instant::now().checked_add(timeout));
        let (judged, plan) = match self.weigh(&mut question).await {
            Ok(weighed) => weighed,
            Err(error) => {
                super::settle::report(&error);
                return Outcome::error(&question.id, error);
            }
        };
        let may_be_amended = question.amendable.is_some() && judged.decision.verdict == Verdict::Ask;
        let original = may_be_amended.then(|| question.clone());
        let outcome = self.await_outcome(question, judged, expires_at).await;
        match original {
            Some(original) if outcome.amended.is_some() => self.follow_amended(plan, original, outcome).await,
            _ => self.follow(plan, outcome).await,
        }
    }

    async fn await_outcome(&self, question: Question, judged: Judged, expires_at: Option<Instant>) -> Outcome {
        let id = question.id.clone();
        let (asker, mut told) = oneshot::channel();
        let admitted = self.admit(question, judged, expires_at.and_then(on_the_clock), asker).await;
        let outcome = match admitted {
            Err(error) => {
                super::settle::report(&error);
                return Outcome::error(&id, error);
            }
            Ok(Admitted::Ended) => {
                self.commit_soon().await;
                told.await
            }
            Ok(Admitted::Waiting { arrival, review }) => {
                let withdrawal = Withdrawal { runtime: self, id: &id, arrival };
                tokio::select! {
                    biased;
                    outcome = &mut told => outcome,
                    () = expiry(expires_at) => {
                        self.reconsider_before_deferring(&id).await;
                        withdrawal.end(Ending::TimedOut, "nobody answered in time");
                        told.await
                    }
                    never = self.end_if_deserted(&id) => match never {},
                    never = self.review_when_told(&id, &review) => match never {},
                }
            }
        };
        outcome.unwrap_or_else(|_| Outcome::error(&id, "the request was asked again from elsewhere"))
    }

    async fn weigh(&self, question: &mut Question) -> Result<(Judged, Plan), GateError> {
        check_form(question)?;
        question.conduct.confinement = self.confinement_of(question).await?;
        question.conduct.cover = Cover::Unknown;
        let mut judged = self.judge(&Case::new(&question.session, &question.ask, &question.conduct)).await?;
        let plan = self.plan_step(question, &mut judged).await?;
        Ok((judged, plan))
    }

    async fn review_when_told(&self, id: &str, review: &Notify) -> Infallible {
        loop {
            review.notified().await;
            if let Some(decision) = self.judge_again(id).await {
                let mut state = self.state.lock();
                state.settle_by_policy(id, &decision);
                state.commit();
            }
        }
    }

    /// Commits after other ready tasks have had their turn, so that a burst shares one transaction.
    pub(super) async fn commit_soon(&self) {
        struct Commit<'a>(&'a ApprovalRuntime);
        impl Drop for Commit<'_> {
            fn drop(&mut self) {
                self.0.state.lock().commit();
            }
        }
        let _even_if_dropped = Commit(self);
        yield_in_order().await;
    }

    /// It no longer ends for want of an open inbox after a while.
    pub(super) fn hold_until_answered(&self, id: &str) {
        if let Some(pending) = self.state.lock().pending.get_mut(id)
            && pending.wait == Wait::HoldAWhile
        {
            pending.wait = Wait::Hold;
        }
    }

    /// A rule with `by` may have come, and then the agent's own prompt must not get the call.
    async fn reconsider_before_deferring(&self, id: &str) {
        let would_defer = self.state.lock().pending.get(id).is_some_and(|pending| pending.wait.shares_with_agent());
        if would_defer {
            self.reconsider(id).await;
            self.state.lock().commit();
        }
    }

    async fn end_if_deserted(&self, id: &str) -> Infallible {
        let wait = self.state.lock().pending.get(id).map(|pending| pending.wait);
        let mut in_vain = 0;
        while let Some(most_looks) = wait.and_then(looks_before_ending) {
            tokio::time::sleep(INBOX_LOOK).await;
            if in_vain + 1 >= most_looks {
                self.reconsider_before_deferring(id).await;
            }
            let mut state = self.state.lock();
            let ending = state.pending.get(id).and_then(|pending| state.unattended(&pending.request, pending.wait));
            in_vain = if ending.is_some() { in_vain + 1 } else { 0 };
            if let Some(ending) = ending
                && in_vain >= most_looks
            {
                state.settle_pending(ending);
                state.commit();
            }
        }
        std::future::pending().await
    }
}

/// `None` if it needs no inbox to go on waiting.
fn looks_before_ending(wait: Wait) -> Option<u32> {
    match wait {
        Wait::HoldOrDefer | Wait::HoldOrRefuse => Some(LOOKS_FOR_INBOX),
        Wait::HoldAWhile => Some(LOOKS_FOR_A_WHILE),
        Wait::Hold | Wait::Race | Wait::Defer | Wait::Refuse => None,
    }
}

/// The earlier of its two limits counts.
fn time_left(question: &Question) -> Option<Duration> {
    let until = |deadline: i64| deadline.saturating_sub(clock::now()).max(0).unsigned_abs();
    let limits = [question.timeout_ms, question.deadline.map(until)];
    limits.into_iter().flatten().min().map(Duration::from_millis)
}

/// In milliseconds since 1970.
fn on_the_clock(time: Instant) -> Option<i64> {
    let left = time.saturating_duration_since(Instant::now());
    Some(jiff::Timestamp::now().checked_add(left).ok()?.as_millisecond())
}

async fn expiry(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time).await,
        None => std::future::pending().await,
    }
}

/// tokio's own `yield_now` resumes tasks in reverse, and askers should hear in the order that they asked.
async fn yield_in_order() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        if has_yielded {
            return Poll::Ready(());
        }
        has_yielded = true;
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Withdraws a request when its asker goes.
struct Withdrawal<'a> {
    runtime: &'a ApprovalRuntime,
    id: &'a str,
    /// Tells this asker from a later one with the same id.
    arrival: u64,
}

impl Withdrawal<'_> {
    fn end(&self, result: Ending, reason: &str) {
        let mut state = self.runtime.state.lock();
        let Some(pending) = state.pending.get(self.id) else { return };
        if pending.arrival != self.arrival {
            return;
        }
        let outcome = if pending.wait.shares_with_agent() {
            own_prompt::left_to_agent(self.id)
        } else {
            Outcome::new(self.id, result, ApprovalMode::Cancelled, reason)
        };
        state.settle_pending(outcome);
        // A crowd leaves together, and shares its commits.
        match Handle::try_current() {
            Ok(tasks) if state.pending.len() >= CROWD => {
                drop(state);
                let runtime = self.runtime.clone();
                tasks.spawn(async move { runtime.state.lock().commit() });
            }
            _ => state.commit(),
        }
    }
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.end(Ending::Cancelled, "its asker went away");
    }
}
