//! Calls that an agent's own prompt is asked about too. The gate hears of one up to three times: before the prompt,
//! while it is up, and after the tool has run.

use std::collections::VecDeque;

use sayso_policy::Call;

use super::State;
use crate::outcome::{Ending, Outcome};
use crate::record::{ApprovalMode, Record};
use crate::request::{SessionKey, Wait};

const REMEMBERED: usize = 64;

/// The latest records of such calls that were deferred, or rejected here.
#[derive(Default)]
pub(super) struct Recent(VecDeque<Record>);

impl Recent {
    pub fn remember(&mut self, record: &Record) {
        self.0.truncate(REMEMBERED - 1);
        self.0.push_front(record.clone());
    }

    pub fn take(&mut self, result: Ending, like: &Record) -> Option<Record> {
        let is_same = |record: &Record| {
            (record.result, &record.agent, &record.session, &record.call)
                == (Some(result), &like.agent, &like.session, &like.call)
        };
        self.0.remove(self.0.iter().position(is_same)?)
    }
}

pub(super) fn left_to_agent(id: &str) -> Outcome {
    let outcome = Outcome::new(id, Ending::Deferred, ApprovalMode::Manual, "it went to the agent's own prompt");
    Outcome { answered_by: Some("the agent's own prompt".to_owned()), ..outcome }
}

impl State {
    /// The agent has run this call. Returns whether the gate had a request for it.
    pub(super) fn answered_elsewhere(&mut self, session: &SessionKey, call: &Call) -> bool {
        let racing = self.pending.values().filter(|pending| {
            pending.wait.shares_with_agent()
                && pending.request.session.key == *session
                && pending.request.ask.call.as_ref() == Some(call)
        });
        let like = Record {
            agent: session.agent.clone(),
            session: session.session.clone(),
            call: crate::masking::masked_call(call),
            ..Record::default()
        };
        if let Some(oldest) = racing.min_by_key(|pending| pending.arrival) {
            self.settle_pending(left_to_agent(&oldest.request.id), Vec::new());
        } else if let Some(rejected) = self.recent.take(Ending::Rejected, &like) {
            // The log must not say only that it was rejected.
            let request_id = uuid::Uuid::now_v7().to_string();
            let reason =
                "it ran all the same: the agent's own prompt had approved it before the rejection came".to_owned();
            let outcome = Outcome { reason, ..left_to_agent(&request_id) };
            self.settle(
                Record { follows: Some(rejected.request_id.clone()), request_id, ..rejected },
                outcome,
                Wait::Hold,
                None,
            );
        } else {
            return false;
        }
        self.commit();
        true
    }
}
