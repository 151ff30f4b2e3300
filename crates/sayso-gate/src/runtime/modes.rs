//! Switches a session's modes, and keeps track of which sessions are alive.

use std::sync::atomic::Ordering;

use sayso_policy::Mode;

use super::State;
use crate::clock;
use crate::fitness::in_utf8;
use crate::gate::GateError;
use crate::record::{Record, RecordKind};
use crate::session::{ModeSwitch, SessionInfo, SessionKey};
use crate::store::{Lapse, StoredSession};

/// A session's activity is stored no more often than this.
const ACTIVITY_GRAIN_MS: i64 = 60_000;

impl State {
    /// Returns the modes in force for the run that asks.
    pub(super) fn set_mode(&mut self, switch: &ModeSwitch) -> Result<Mode, GateError> {
        let ModeSwitch { session, change, by, .. } = switch;
        let known = self.known(session)?;
        let mode = change.applied_to(known.stored.mode);
        let lapse = lapse_after(switch, &known.stored)?;
        let mut stored = StoredSession { mode, lapse, ..known.stored.clone() };
        if change.sets_all() {
            stored.run_mode = Mode::default();
            stored.picked_at = Some(clock::now());
        }
        if stored != known.stored {
            let until = clock::until(lapse.map(|lapse| lapse.at));
            let description = format!("Set mode to {}{until}", SessionInfo::mode_name(mode));
            let mut record = Record {
                agent: session.key.agent.clone(),
                session: session.key.session.clone(),
                project: in_utf8(&known.project),
                ..Record::change(RecordKind::Mode, description, by)
            };
            self.store.write(|writer| {
                writer.set_modes(&session.key, &stored)?;
                writer.append(&mut record)
            })?;
            self.sessions.remove(&session.key);
            self.review(|request| request.session.key == session.key);
            self.commit();
        }
        Ok(mode | stored.flags_of(session))
    }

    /// The session has made a call. A failure to store that costs only its place in a list.
    pub(super) fn note_activity(&self, key: &SessionKey) {
        let now = clock::now();
        if let Some(known) = self.sessions.get(key) {
            if (now - known.active_at.load(Ordering::Relaxed)).abs() < ACTIVITY_GRAIN_MS {
                return;
            }
            known.active_at.store(now, Ordering::Relaxed);
        }
        let _ = self.store.write(|writer| writer.set_active(key, now));
    }
}

/// Only what makes the gate less careful can lapse, and plan mode then comes back.
fn lapse_after(switch: &ModeSwitch, before: &StoredSession) -> Result<Option<Lapse>, GateError> {
    let change = switch.change;
    let mode = change.applied_to(before.mode);
    let is_lenient = mode.yolo || mode.afk;
    let Some(at) = clock::end_of(switch.lasts_ms)? else {
        // A switch of one mode must not make another one last.
        let kept = before.lapse.filter(|lapse| !change.sets_all() && (is_lenient || lapse.returns_to_plan));
        return Ok(kept.map(|lapse| Lapse { returns_to_plan: lapse.returns_to_plan && change.plan.is_none(), ..lapse }));
    };
    if !is_lenient {
        let why = "only yolo and afk can lapse: the end of another mode would make the gate less careful";
        return Err(GateError::Invalid(why.to_owned()));
    }
    let was_to_return = before.lapse.is_some_and(|lapse| lapse.returns_to_plan);
    Ok(Some(Lapse { at, returns_to_plan: before.mode.plan || before.run_mode.plan || was_to_return }))
}
