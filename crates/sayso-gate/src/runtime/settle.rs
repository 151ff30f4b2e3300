//! The one way in which a request ends: decided once, stored, and only then told to anyone.

use std::sync::Arc;

use sayso_policy::Secrets;
use tokio::sync::oneshot;

use super::State;
use super::admitting::is_guarded;
use crate::gate::{GateError, Update};
use crate::grant::{Grant, Holder};
use crate::outcome::{Ending, Outcome};
use crate::record::{Asked, Record, RecordKind};
use crate::request::{Request, Wait};
use crate::store::Writer;
use crate::{STORE_TARGET, clock};

pub(super) struct Settlement {
    pub outcome: Outcome,
    pub record: Record,
    /// Those of its call, to be kept out of the record.
    pub secrets: Secrets,
    pub grants: Vec<Grant>,
    /// It alone is told the bounds.
    pub asker: Option<oneshot::Sender<Outcome>>,
    answerer: Option<oneshot::Sender<Outcome>>,
    /// An earlier record of the same call says how it ended.
    pub is_on_record: bool,
    /// The request, if a person approved it and the agent may put its call again.
    pub to_carry: Option<Arc<Request>>,
    /// Front-ends have been told of the request.
    pub was_shown: bool,
}

/// Tells whoever ended a request how it came out, once that is stored.
pub(super) struct Receipt(oneshot::Receiver<Outcome>);

impl Receipt {
    pub async fn outcome(self) -> Result<Outcome, GateError> {
        self.0.await.map_err(|_| GateError::Unavailable("the gate stopped".to_owned()))
    }
}

impl State {
    /// For an answer that comes too late.
    pub(super) fn earlier_outcome(&self, id: &str) -> Result<Outcome, GateError> {
        let unknown =
            || GateError::Invalid(format!("no request has the id {id}. `sayso pending` lists those that wait"));
        self.store.decision(id)?.and_then(Record::outcome).ok_or_else(unknown)
    }

    pub(super) fn settle(&mut self, asked: Asked, outcome: Outcome, wait: Wait) -> &mut Settlement {
        let mut record = asked.record.ended(&outcome, &asked.secrets);
        let earlier = self.recent.link(&record, wait);
        let is_on_record = earlier.is_some() && outcome.result == Ending::Deferred;
        record.follows = record.follows.or(earlier);
        self.unsaved.push_mut(Settlement {
            outcome,
            record,
            secrets: asked.secrets,
            grants: Vec::new(),
            asker: None,
            answerer: None,
            is_on_record,
            to_carry: None,
            was_shown: false,
        })
    }

    /// Taking the request out of `pending` is what makes the first answer win.
    pub(super) fn settle_pending(&mut self, outcome: Outcome) -> Option<&mut Settlement> {
        let pending = self.pending.remove(outcome.request_id.as_str())?;
        let guarded = is_guarded(&pending.request, &pending.conduct);
        let outcome = Outcome { guarded, ..outcome }.confined_as(&pending.request.decision);
        let settlement = self.settle(Record::asked(&pending.request), outcome, pending.wait);
        settlement.was_shown = true;
        settlement.asker = Some(pending.asker);
        Some(settlement)
    }

    /// Stores all that is decided in one transaction, then tells front-ends and askers. If it cannot be stored, it
    /// ends as an error: nothing runs without its record.
    pub(super) fn commit(&mut self) {
        // New grants can settle more requests.
        while !self.unsaved.is_empty() {
            let mut batch = std::mem::take(&mut self.unsaved);
            let saved = self.store.write(|writer| batch.iter_mut().try_for_each(|settlement| settlement.save(writer)));
            match &saved {
                Ok(()) => tracing::debug!(target: STORE_TARGET, "stored"),
                Err(error) => report(error),
            }
            let mut widened: Vec<Holder> = Vec::new();
            for mut settlement in batch {
                match &saved {
                    Ok(()) => {
                        settlement.record.trace();
                        if let Some(request) = settlement.to_carry.take() {
                            self.approvals.remember(request, settlement.outcome.without_bounds());
                        }
                        widened.extend(settlement.grants.drain(..).map(|grant| grant.holder));
                    }
                    Err(error) => settlement.outcome = Outcome::error(&settlement.outcome.request_id, error),
                }
                self.announce(settlement);
            }
            widened.dedup();
            for holder in widened {
                self.policies.forget_grants(&holder);
                self.review(|request| holder.includes(&request.session.key, &request.project));
            }
        }
    }

    /// A send fails only if that side has gone.
    fn announce(&self, settlement: Settlement) {
        if settlement.was_shown {
            let _ = self.hub.send(Update::Settled(Arc::new(settlement.outcome.without_bounds())));
        }
        let for_answerer = settlement.outcome.without_bounds();
        if let Some(asker) = settlement.asker {
            let _ = asker.send(settlement.outcome);
        }
        if let Some(answerer) = settlement.answerer {
            let _ = answerer.send(for_answerer);
        }
    }
}

/// Tells whoever watches the store's health, if the error is the store's.
pub(super) fn report(error: &GateError) {
    match error {
        GateError::Store(why) => tracing::error!(target: STORE_TARGET, "{why}"),
        // Its own words could quote a record.
        GateError::Data(_) => tracing::error!(target: STORE_TARGET, "it holds data that is not as expected"),
        GateError::Unavailable(why) => tracing::error!("{why}"),
        GateError::Invalid(_) => {}
    }
}

impl Settlement {
    pub fn receipt(&mut self) -> Receipt {
        let (answerer, told) = oneshot::channel();
        self.answerer = Some(answerer);
        Receipt(told)
    }

    fn save(&mut self, writer: &mut Writer<'_>) -> Result<(), GateError> {
        let record = &mut self.record;
        writer.forget_pending(&record.request_id)?;
        if !self.is_on_record {
            writer.append(record)?;
        }
        for grant in &mut self.grants {
            writer.add_grant(grant)?;
            let verb = if grant.denies { "Deny" } else { "Grant" };
            let description = format!("{verb} {}{}", grant.title(), clock::until(grant.lapses_at));
            let by = record.answered_by.as_deref().unwrap_or_default();
            writer.append(&mut Record {
                agent: record.agent.clone(),
                session: record.session.clone(),
                project: record.project.clone(),
                ..Record::change(RecordKind::Grant, description, by)
            })?;
        }
        Ok(())
    }
}
