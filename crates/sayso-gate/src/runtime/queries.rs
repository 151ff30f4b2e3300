//! What front-ends ask of the gate, besides watching it.

use sayso_policy::Mode;
use serde_json::{Value, json};

use super::{ApprovalRuntime, State};
use crate::answer::{Answer, Answered, Grant};
use crate::gate::{GateError, ModeChange, Query, SessionInfo};
use crate::record::{Record, RecordKind};
use crate::request::Session;
use crate::store::{Store, StoredSession};

const MAX_PAGE: usize = 10_000;

impl ApprovalRuntime {
    pub(super) async fn run_query(&self, query: Query) -> Result<Value, GateError> {
        Ok(match query {
            Query::Answer(answer) => json!(self.take_answer(answer).await?),
            Query::AnsweredElsewhere { session, call } => json!(self.state.lock().answered_elsewhere(&session, &call)),
            Query::Pending {} => {
                let state = self.state.lock();
                let mut pending: Vec<_> = state.pending.values().collect();
                pending.sort_unstable_by_key(|pending| (pending.request.asked_at, pending.arrival));
                serde_json::to_value(pending.iter().map(|pending| &pending.request).collect::<Vec<_>>())?
            }
            Query::Grants {} => json!(self.state.lock().store.grants(None)?),
            Query::Revoke { id, by } => json!(self.state.lock().revoke(&id, &by)?),
            Query::Sessions {} => serde_json::to_value(self.state.lock().store.sessions()?)?,
            Query::Mode { session, change, by } => json!(self.state.lock().set_mode(&session, change, &by)?),
            Query::Log { filter, limit } => {
                serde_json::to_value(self.read(move |store| store.latest(&filter, limit.min(MAX_PAGE))).await?)?
            }
            Query::Stats { filter } => serde_json::to_value(self.read(move |store| store.stats(&filter)).await?)?,
        })
    }

    async fn take_answer(&self, answer: Answer) -> Result<Answered, GateError> {
        let id = answer.request_id.clone();
        let told = self.state.lock().answer(answer)?;
        self.commit_soon().await;
        if let Some(told) = told {
            let outcome = told.await.map_err(|_| GateError::Unavailable("the gate stopped".to_owned()))?;
            return Ok(Answered { first: true, outcome });
        }
        let outcome = self.state.lock().store.decision(&id)?.and_then(Record::outcome);
        let unknown =
            || GateError::Invalid(format!("no request has the id {id}. `sayso pending` lists those that wait"));
        Ok(Answered { first: false, outcome: outcome.ok_or_else(unknown)? })
    }

    /// Reads the log on another thread, so that a long search delays no decision.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Store) -> Result<T, GateError> + Send + 'static,
    ) -> Result<T, GateError> {
        let file = self.state.lock().home.as_ref().map(|home| home.store_file());
        let Some(file) = file else { return read(&self.state.lock().store) };
        let reading = tokio::task::spawn_blocking(move || read(&Store::open(&file)?));
        reading.await.map_err(|error| GateError::Unavailable(error.to_string()))?
    }
}

impl State {
    fn revoke(&mut self, id: &str, by: &str) -> Result<Grant, GateError> {
        let grant = self.store.write(|writer| {
            let unknown = || GateError::Invalid(format!("no grant has the id {id}. `sayso grants` lists them"));
            let grant = writer.remove_grant(id)?.ok_or_else(unknown)?;
            let description = format!("Revoke {} ({}, id {id})", grant.rule, grant.scope.name());
            writer.append(&mut Record::change(RecordKind::Revoke, description, by, None))?;
            Ok(grant)
        })?;
        self.policies.forget_grants(grant.scope, &grant.holder);
        Ok(grant)
    }

    /// Returns the modes in force for the run that asks.
    fn set_mode(&mut self, session: &Session, change: ModeChange, by: &str) -> Result<Mode, GateError> {
        let known = self.known(session)?;
        let mut stored = StoredSession { mode: change.applied_to(known.stored.mode), ..known.stored.clone() };
        if change.yolo.and(change.afk).and(change.plan).is_some() {
            (stored.run_mode, stored.picked_at) = (Mode::default(), Some(jiff::Timestamp::now().as_millisecond()));
        }
        if (stored.mode, stored.picked_at) != (known.stored.mode, known.stored.picked_at) {
            let description = format!("Set mode to {}", SessionInfo::mode_name(stored.mode));
            let record = Record::change(RecordKind::Mode, description, by, Some(&session.key));
            self.store.write(|writer| {
                writer.set_modes(&session.key, &stored)?;
                writer.append(&mut Record { project: known.project.clone(), ..record })
            })?;
            self.sessions.remove(&session.key);
            self.review(|request| request.session.key == session.key);
            self.commit();
        }
        Ok(stored.mode | stored.flags_of(session))
    }
}
