//! While the person is away, what would ask is refused at once. What a team can answer waits on.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{ApprovalRuntime, State};
use crate::clock;
use crate::gate::GateError;
use crate::outcome::{Ending, Outcome};
use crate::presence::{Away, Departure, Missed, Return, Status};
use crate::record::{ApprovalMode, Record, RecordKind};
use crate::request::Request;
use crate::store::Absence;

/// JavaScript's numbers are exact up to here.
const LARGEST_REVISION: u64 = (1 << 53) - 1;

impl ApprovalRuntime {
    /// Refuses one request, whose person is away from another machine. `by` names that.
    pub fn refuse_for_absence(&self, id: &str, by: String) {
        let mut state = self.state.lock();
        let Some(pending) = state.pending.get(id) else { return };
        if pending.request.goes_to_team() {
            return;
        }
        let outcome = Outcome { answered_by: Some(by), ..refusal(&pending.request) };
        state.settle_pending(outcome);
        state.commit();
    }

    pub(super) async fn end_absence(&self, comeback: Return) -> Result<Missed, GateError> {
        let Some(absence) = self.state.lock().come_back(&comeback)? else { return Ok(Missed::default()) };
        self.read(move |store| store.missed_in(absence)).await
    }
}

impl State {
    pub(super) fn status(&self) -> Result<Status, GateError> {
        let mut hasher = DefaultHasher::new();
        self.store.hash_revision(&mut hasher)?;
        self.pending.len().hash(&mut hasher);
        let revision = (hasher.finish() & LARGEST_REVISION).cast_signed();
        Ok(Status { revision, away: self.store.away()? })
    }

    pub(super) fn go_away(&mut self, Departure { lasts_ms, by }: &Departure) -> Result<Away, GateError> {
        let until = clock::end_of(*lasts_ms)?;
        let since = self.store.away()?.map_or_else(clock::now, |away| away.since);
        let away = Away { since, until };
        // What an earlier absence refused has not been listed yet.
        let seq = match self.store.absence()? {
            Some(earlier) => earlier.seq,
            None => self.store.last_seq()?,
        };
        self.store.write(|writer| {
            writer.set_absence(Absence { away, seq })?;
            writer.append(&mut Record::change(RecordKind::Mode, format!("Go away{}", clock::until(until)), by))
        })?;
        for request in self.waiting_requests() {
            if !request.goes_to_team() {
                self.settle_pending(refusal(&request));
            }
        }
        self.commit();
        Ok(away)
    }

    fn come_back(&mut self, Return { by }: &Return) -> Result<Option<Absence>, GateError> {
        self.commit();
        let Some(absence) = self.store.absence()? else { return Ok(None) };
        self.store.write(|writer| {
            writer.end_absence()?;
            writer.append(&mut Record::change(RecordKind::Mode, "Come back".to_owned(), by))
        })?;
        Ok(Some(absence))
    }

    /// How a call that needs a person ends, if they are away.
    pub(super) fn refusal_if_away(&self, request: &Request) -> Result<Option<Outcome>, GateError> {
        Ok(self.store.away()?.map(|_| refusal(request)))
    }
}

fn refusal(request: &Request) -> Outcome {
    let reason = format!(
        "{}; that needs a person, and the user is away. Do not try it another way. Go on with what needs no approval, \
         and say at the end what is left",
        request.decision.reason
    );
    Outcome::new(&request.id, Ending::Denied, ApprovalMode::Away, reason)
}
