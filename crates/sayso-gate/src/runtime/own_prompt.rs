//! Calls that an agent's own prompt is asked about too. The gate hears of one up to three times: before the prompt,
//! while it is up, and after the tool has run.

use std::collections::VecDeque;

use sayso_policy::{Call, Secrets};

use super::State;
use crate::masking::kept_call;
use crate::outcome::{Ending, Outcome};
use crate::record::{ApprovalMode, Record};
use crate::request::Wait;
use crate::session::SessionKey;

const REMEMBERED: usize = 64;

/// The latest records of such calls that were deferred, or rejected here.
#[derive(Default)]
pub(super) struct Recent {
    records: VecDeque<Record>,
}

impl Recent {
    /// Takes note of how a request ended. Gives the id of the earlier request for the same call, if that was deferred.
    pub fn link(&mut self, record: &Record, wait: Wait) -> Option<String> {
        // A call that is asked about again after a rejection was not running already.
        self.take(Ending::Rejected, record);
        let earlier = if wait.shares_with_agent() { self.take(Ending::Deferred, record) } else { None };
        let may_come_again = matches!(
            (wait, record.result),
            (Wait::Defer, Some(Ending::Deferred)) | (Wait::Race, Some(Ending::Rejected))
        );
        if may_come_again {
            self.records.truncate(REMEMBERED - 1);
            self.records.push_front(record.clone());
        }
        earlier.map(|earlier| earlier.request_id)
    }

    fn take(&mut self, result: Ending, like: &Record) -> Option<Record> {
        let is_same = |record: &Record| {
            record.result == Some(result)
                && record.agent == like.agent
                && record.session == like.session
                && record.call == like.call
        };
        let at = self.records.iter().position(is_same)?;
        self.records.remove(at)
    }
}

pub(super) fn left_to_agent(id: &str) -> Outcome {
    let outcome = Outcome::new(id, Ending::Deferred, ApprovalMode::Manual, "it went to the agent's own prompt");
    Outcome { answered_by: Some("the agent's own prompt".to_owned()), ..outcome }
}

impl State {
    /// The agent has run this call. Returns whether the gate had a request for it.
    pub(super) fn answered_elsewhere(&mut self, session: &SessionKey, call: &Call) -> bool {
        let was_known = self.end_race(session, call) || self.correct_rejection(session, call);
        self.commit();
        was_known
    }

    /// Ends the oldest request for this call that the agent's own prompt shared.
    fn end_race(&mut self, session: &SessionKey, call: &Call) -> bool {
        let racing = self.pending.values().filter(|pending| {
            pending.wait.shares_with_agent()
                && pending.request.session.key == *session
                && pending.request.ask.call.as_ref() == Some(call)
        });
        let Some(oldest) = racing.min_by_key(|pending| pending.arrival) else { return false };
        self.settle_pending(left_to_agent(&oldest.request.id));
        true
    }

    /// The log must not say only that a call was rejected, when it ran.
    fn correct_rejection(&mut self, session: &SessionKey, call: &Call) -> bool {
        let like = Record {
            agent: session.agent.clone(),
            session: session.session.clone(),
            call: kept_call(call, &Secrets::of(call)),
            ..Record::default()
        };
        let Some(rejected) = self.recent.take(Ending::Rejected, &like) else { return false };
        let request_id = uuid::Uuid::now_v7().to_string();
        let reason = "it ran all the same: the agent's own prompt had approved it before the rejection came";
        let outcome = Outcome { reason: reason.to_owned(), ..left_to_agent(&request_id) };
        let record = Record { follows: Some(rejected.request_id.clone()), request_id, ..rejected };
        self.settle(record.into(), outcome, Wait::Hold);
        true
    }
}
