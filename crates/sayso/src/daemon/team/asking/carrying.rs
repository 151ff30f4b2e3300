//! One request's way to its approvers and back.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use sayso_gate::{Counted, GateError, Outcome, Request, Vote};
use sayso_policy::{Approver, Secrets, mask_secrets};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::time::{sleep, timeout};

use super::sealing::seal;
use super::{Asking, Waiting};
use crate::daemon::team::message::{self, Ballot, Ended, News, NotCounted, Notice, Progress, Signed};
use crate::daemon::team::post::Letter;
use crate::daemon::team::subjects::{REQUESTS, REQUESTS_KEPT};

/// Twice, at least, before the broker drops a request.
const STORE_AGAIN: Duration = Duration::from_secs(REQUESTS_KEPT.as_secs() / 3);
/// By then every inbox has dropped the request for want of news.
const LAST_TRY_OF_END: Duration = Duration::from_secs(60);

pub(super) enum Event {
    /// It is verified.
    Ballot {
        approver: String,
        ballot: Ballot,
    },
    /// The ballots that the broker had stored have all come before this.
    CaughtUp,
    Ended(Arc<Outcome>),
}

struct Carrier<'a> {
    asking: &'a Asking,
    request: &'a Request,
    signed: Signed,
    /// Their keys.
    approvers: Vec<String>,
}

impl Asking {
    pub(super) async fn carry(
        self: Arc<Self>,
        request: Arc<Request>,
        sender: UnboundedSender<Event>,
        events: UnboundedReceiver<Event>,
    ) {
        if let Some(why) = self.runtime.why_too_few_others(&request, self.post.key.public()) {
            return self.runtime.refuse(&request.id, why);
        }
        // Answers fit the time at which it was first asked, so no crash may lose that once they can be given.
        self.runtime.note_at_once();
        match self.seal_aside(request.clone()).await {
            Ok(signed) => {
                let approvers = self.approvers_of(&request);
                Carrier { asking: &self, request: &request, signed, approvers }.run(sender, events).await;
            }
            Err(why) => self.runtime.refuse(&request.id, format!("it cannot be sent to its approvers: {why}")),
        }
    }

    /// A large request must not hold up the news of the others.
    async fn seal_aside(&self, request: Arc<Request>) -> Result<Signed> {
        let key = self.post.key.clone();
        let max_payload = self.post.broker.client.max_payload();
        tokio::task::spawn_blocking(move || seal(&request, &key, max_payload)).await?
    }

    /// This gate's own inboxes have the request already.
    fn approvers_of(&self, request: &Request) -> Vec<String> {
        let approvers = request.quorums().flat_map(|quorum| &quorum.approvers);
        let mut keys: BTreeSet<String> = approvers.map(|approver| approver.key.clone()).collect();
        keys.remove(self.post.key.public());
        keys.into_iter().collect()
    }
}

impl Carrier<'_> {
    async fn run(&self, sender: UnboundedSender<Event>, events: UnboundedReceiver<Event>) {
        self.register(sender);
        let ended = tokio::select! {
            biased;
            ended = self.count_until_ended(events) => ended,
            never = self.keep_stored() => match never {},
        };
        self.asking.waiting.lock().remove(&self.signed.digest);
        self.asking.standing.forget_sent(&self.request.id);
        let Some(ended) = ended else { return };
        let Ok(signed) = message::sign(&Notice::Ended(ended), &self.asking.post.key) else { return };
        let _ = timeout(LAST_TRY_OF_END, self.store(&self.letters(&signed))).await;
    }

    fn register(&self, events: UnboundedSender<Event>) {
        let waiting = Waiting {
            id: self.request.id.clone(),
            approvers: self.approvers.iter().map(|key| (key.clone(), None)).collect(),
            progress: self.progress(Vec::new()),
            is_up_to_date: false,
            events: events.clone(),
        };
        self.asking.waiting.lock().insert(self.signed.digest.clone(), waiting);
        if self.request.asked_at <= self.asking.started_at {
            self.asking.must_read_again.notify_one();
        } else {
            let _ = events.send(Event::CaughtUp);
        }
    }

    fn progress(&self, approved_by: Vec<Approver>) -> Progress {
        let missing = self.request.quorums().map(|quorum| quorum.missing(&approved_by)).max().unwrap_or_default();
        let deadline = self.request.context.deadline;
        // It waits, so one is missing even if the rule has changed since.
        Progress { digest: self.signed.digest.clone(), deadline, approved_by, missing: missing.max(1) }
    }

    fn letters<'a>(&'a self, signed: &'a Signed) -> Vec<Letter<'a>> {
        self.approvers.iter().map(|approver| Letter::new(REQUESTS, approver, &signed.bytes)).collect()
    }

    async fn store(&self, letters: &[Letter<'_>]) {
        join_all(letters.iter().map(|letter| self.asking.post.store(letter))).await;
    }

    async fn keep_stored(&self) -> Infallible {
        loop {
            let letters = self.letters(&self.signed);
            tokio::select! {
                () = sleep(STORE_AGAIN) => {}
                never = self.store_when_in_doubt(&letters) => match never {},
            }
        }
    }

    async fn store_when_in_doubt(&self, letters: &[Letter<'_>]) -> Infallible {
        loop {
            let mut doubts = self.asking.doubts.subscribe();
            self.store(letters).await;
            self.asking.standing.note_sent(&self.request.id);
            // The sender outlives this.
            let _ = doubts.changed().await;
        }
    }

    async fn count_until_ended(&self, mut events: UnboundedReceiver<Event>) -> Option<Ended> {
        loop {
            match events.recv().await? {
                Event::CaughtUp => self.update(|waiting| waiting.is_up_to_date = true).await,
                Event::Ended(outcome) => return Some(self.ended(&outcome, None)),
                Event::Ballot { approver, ballot } => {
                    if let Some(outcome) = self.count(&approver, ballot).await {
                        return Some(self.ended(&outcome, Some(approver)));
                    }
                }
            }
        }
    }

    /// Gives the outcome, if the ballot has ended the request.
    async fn count(&self, approver: &str, ballot: Ballot) -> Option<Outcome> {
        let Ballot { asker, request_id, digest, approves, feedback, given_at } = ballot;
        let vote = Vote { request_id, asker, approver: approver.to_owned(), approves, feedback };
        match self.asking.runtime.count_vote(vote).await {
            Ok(Counted::Ended(outcome)) => return Some(outcome),
            Ok(Counted::Waiting { approved_by }) => {
                self.asking.standing.note_approvals(&self.request.id, &approved_by);
                self.update(|waiting| waiting.progress = self.progress(approved_by)).await;
            }
            Err(error) => {
                let why = match error {
                    GateError::Invalid(why) => mask_secrets(&why).into_owned(),
                    _ => "the asking gate has failed. `sayso doctor` on that machine says why".to_owned(),
                };
                self.asking.tell(&[approver], &News::NotCounted(NotCounted { digest, given_at, why })).await;
            }
        }
        None
    }

    /// Changes what is known of the request, and tells its approvers.
    async fn update(&self, change: impl FnOnce(&mut Waiting)) {
        let progress = {
            let mut all = self.asking.waiting.lock();
            let Some(waiting) = all.get_mut(&self.signed.digest) else { return };
            change(waiting);
            if !waiting.is_up_to_date {
                return;
            }
            waiting.progress.clone()
        };
        self.asking.tell(&self.approvers, &News::Waiting(vec![progress])).await;
    }

    fn ended(&self, outcome: &Outcome, last_voter: Option<String>) -> Ended {
        let secrets = Secrets::of(&self.request.ask.call());
        let brief = |text: &str| sayso_common::one_line(&secrets.mask(text), message::MAX_WORDS);
        Ended {
            digest: self.signed.digest.clone(),
            result: outcome.result,
            approval_mode: outcome.approval_mode,
            reason: brief(&outcome.reason),
            feedback: brief(&outcome.feedback),
            // A key looks like a secret.
            answered_by: outcome.answered_by.clone(),
            last_voter,
        }
    }
}
