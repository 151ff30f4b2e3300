//! The one way in which a request ends: decided once, stored, and only then told to anyone.

use std::sync::Arc;

use sayso_policy::{Call, Decision, Rule, Verdict, mask_secrets};
use tokio::sync::oneshot;

use super::State;
use crate::answer::{Answer, Grant, Reply, Scope};
use crate::gate::{GateError, Update};
use crate::outcome::{Ending, Outcome};
use crate::policies::holder;
use crate::record::{ApprovalMode, Record, RecordKind};
use crate::request::{Request, Wait};

pub(super) struct Settlement {
    pub outcome: Outcome,
    record: Record,
    /// The call was recorded as deferred before the agent's own prompt came up, and that is how it ended.
    is_on_record: bool,
    grants: Vec<Grant>,
    /// Front-ends have been told of the request.
    was_shown: bool,
    listeners: Vec<oneshot::Sender<Outcome>>,
}

/// Credits the rule that settled a request after it had begun to wait.
pub(super) fn name_rule(settlement: Option<&mut Settlement>, decision: &Decision) {
    if let Some(settlement) = settlement {
        settlement.record.policy_name = decision.rule.as_ref().map(|rule| mask_secrets(&rule.to_string()).into_owned());
    }
}

impl State {
    pub(super) fn settle(
        &mut self,
        asked: Record,
        outcome: Outcome,
        wait: Wait,
        asker: Option<oneshot::Sender<Outcome>>,
    ) {
        let (mut record, listeners) = (asked.ended(&outcome), asker.into_iter().collect());
        // A call that is asked about again after a rejection was not running already.
        self.recent.take(Ending::Rejected, &record);
        let earlier = wait.shares_with_agent().then(|| self.recent.take(Ending::Deferred, &record)).flatten();
        let is_on_record = earlier.is_some() && outcome.result == Ending::Deferred;
        record.follows = record.follows.or(earlier.map(|earlier| earlier.request_id));
        if matches!((wait, outcome.result), (Wait::Defer, Ending::Deferred) | (Wait::Race, Ending::Rejected)) {
            self.recent.remember(&record);
        }
        self.unsaved.push(Settlement {
            outcome,
            record,
            is_on_record,
            grants: Vec::new(),
            was_shown: false,
            listeners,
        });
    }

    /// Taking the request out of `pending` is what makes the first answer win.
    pub(super) fn settle_pending(&mut self, outcome: Outcome, grants: Vec<Grant>) -> Option<&mut Settlement> {
        let pending = self.pending.remove(outcome.request_id.as_str())?;
        let outcome = Outcome { guarded: pending.request.decision.once_only(), ..outcome };
        self.settle(Record::asked(&pending.request), outcome, pending.wait, Some(pending.asker));
        let settlement = self.unsaved.last_mut()?;
        (settlement.was_shown, settlement.grants) = (true, grants);
        Some(settlement)
    }

    /// Settles a request as a person says. `None` if it is not waiting any more.
    pub(super) fn answer(&mut self, answer: Answer) -> Result<Option<oneshot::Receiver<Outcome>>, GateError> {
        if answer.response != Reply::Reject {
            // A deny rule or plan mode may have come while it waited.
            self.settle_if_decided(&answer.request_id, |verdict| verdict == Verdict::Deny);
        }
        let Some(pending) = self.pending.get(answer.request_id.as_str()) else { return Ok(None) };
        let grants = grants_for(&pending.request, &answer)?;
        let result = match answer.response {
            Reply::Reject => Ending::Rejected,
            _ if grants.is_empty() => Ending::Approved,
            _ => Ending::ApprovedForSession,
        };
        let outcome = Outcome {
            feedback: answer.feedback.unwrap_or_default().trim().to_owned(),
            answered_by: Some(answer.by).filter(|by| !by.is_empty()),
            granted: grants.iter().map(|grant| grant.rule.clone()).collect(),
            ..Outcome::new(&answer.request_id, result, ApprovalMode::Manual, &pending.request.decision.reason)
        };
        let (listener, told) = oneshot::channel();
        Ok(self.settle_pending(outcome, grants).map(|settlement| {
            settlement.listeners.push(listener);
            told
        }))
    }

    /// Stores all that is decided in one transaction, then tells front-ends and askers. If it cannot be stored, it
    /// ends as an error: nothing runs without its record.
    pub(super) fn commit(&mut self) {
        while !self.unsaved.is_empty() {
            let mut batch = std::mem::take(&mut self.unsaved);
            let saved = self.store.write(|writer| {
                for Settlement { record, grants, is_on_record, .. } in &mut batch {
                    writer.forget_pending(&record.request_id)?;
                    if !*is_on_record {
                        writer.append(record)?;
                    }
                    for grant in grants {
                        writer.add_grant(grant)?;
                        let description = format!("Grant {} ({}, id {})", grant.rule, grant.scope.name(), grant.id);
                        let by = record.answered_by.as_deref().unwrap_or_default();
                        let change = Record::change(RecordKind::Grant, description, by, None);
                        let (agent, session, project) =
                            (record.agent.clone(), record.session.clone(), record.project.clone());
                        writer.append(&mut Record { agent, session, project, ..change })?;
                    }
                }
                Ok(())
            });
            let mut widened: Vec<(Scope, String)> = Vec::new();
            for Settlement { mut outcome, record, grants, was_shown, listeners, .. } in batch {
                match &saved {
                    Ok(()) => {
                        record.trace();
                        widened.extend(grants.into_iter().map(|grant| (grant.scope, grant.holder)));
                    }
                    Err(error) => outcome = Outcome::error(&outcome.request_id, error),
                }
                if was_shown {
                    let _ = self.hub.send(Update::Settled(Arc::new(outcome.clone())));
                }
                listeners.into_iter().for_each(|listener| _ = listener.send(outcome.clone()));
            }
            widened.dedup();
            for (scope, granted_to) in widened {
                self.policies.forget_grants(scope, &granted_to);
                self.review(|request| holder(scope, &request.session.key, &request.project) == granted_to);
            }
        }
    }

    /// A failure loses only the trace of a request whose asker dies together with the gate.
    pub(super) fn note_pending(&mut self) {
        let ids = std::mem::take(&mut self.unnoted);
        let waiting: Vec<Record> =
            ids.iter().filter_map(|id| self.pending.get(id)).map(|p| Record::asked(&p.request)).collect();
        if !waiting.is_empty() {
            let _ = self.store.write(|writer| waiting.iter().try_for_each(|record| writer.note_pending(record)));
        }
    }

    pub(super) fn cancel_abandoned(&mut self) {
        self.commit();
        for record in self.store.noted().unwrap_or_default() {
            if !self.pending.contains_key(record.request_id.as_str()) {
                let reason = "its asker did not come back after the gate restarted";
                let outcome = Outcome::new(&record.request_id, Ending::Cancelled, ApprovalMode::Cancelled, reason);
                self.settle(record, outcome, Wait::Hold, None);
            }
        }
        self.commit();
    }
}

fn grants_for(request: &Request, answer: &Answer) -> Result<Vec<Grant>, GateError> {
    if answer.response != Reply::ApproveForSession || request.decision.once_only() {
        return Ok(Vec::new());
    }
    let fingerprint = match &request.ask.call {
        Some(Call::Mcp { fingerprint, .. }) => fingerprint.as_ref(),
        _ => None,
    };
    let grant = |text: &String| {
        let rule = Rule::grant(text, String::new(), None).map_err(|error| GateError::Invalid(error.to_string()))?;
        let holds_secret = || GateError::Invalid("that rule seems to hold a secret. Put `*` in its place".to_owned());
        Ok(Grant {
            id: String::new(),
            // A rule for many tools cannot be bound to one tool's description.
            fingerprint: fingerprint.filter(|_| rule.is_for_one_tool()).cloned(),
            rule: rule.storable_text().ok_or_else(holds_secret)?,
            scope: answer.scope,
            holder: holder(answer.scope, &request.session.key, &request.project),
            granted_at: jiff::Timestamp::now().as_millisecond(),
        })
    };
    answer.rules.as_ref().unwrap_or(&request.decision.suggested).iter().map(grant).collect()
}
