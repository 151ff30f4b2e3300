//! Whether the person is away, and what has changed for an inbox.

use std::hash::{Hash, Hasher};

use rusqlite::params;

use super::sessions::ACTIVE_FOR_MS;
use super::{Filter, Store, Writer};
use crate::clock;
use crate::gate::GateError;
use crate::outcome::Ending;
use crate::presence::{Away, Missed};
use crate::record::ApprovalMode;

const MOST_MISSED_LISTED: usize = 200;

/// It is kept when its span has run out, until the person says that they are back.
#[derive(Clone, Copy)]
pub(crate) struct Absence {
    pub away: Away,
    /// The last record from before it.
    pub seq: i64,
}

impl Store {
    /// `None` once the person is back, or the span has run out.
    pub fn away(&self) -> Result<Option<Away>, GateError> {
        let away = self.absence()?.map(|absence| absence.away);
        Ok(away.filter(|away| !clock::has_come(away.until)))
    }

    pub(crate) fn absence(&self) -> Result<Option<Absence>, GateError> {
        let mut found = self.all("SELECT * FROM absence", [], |row| {
            Ok(Absence { away: Away { since: row.get("since")?, until: row.get("until")? }, seq: row.get("seq")? })
        })?;
        Ok(found.pop())
    }

    pub(crate) fn missed_in(&self, absence: Absence) -> Result<Missed, GateError> {
        let mut missed = Missed::default();
        let denied = Filter { after: absence.seq, result: Some(Ending::Denied), ..Filter::default() };
        self.each(&denied, |record| {
            if record.approval_mode == Some(ApprovalMode::Away) {
                missed.count += 1;
                missed.records.truncate(MOST_MISSED_LISTED - 1);
                missed.records.insert(0, record);
            }
            true
        })?;
        Ok(missed)
    }

    /// Gives `hasher` what differs after any write, and after anything has lapsed or gone idle.
    pub(crate) fn hash_revision(&self, hasher: &mut impl Hasher) -> Result<(), GateError> {
        let mut select = self.connection.prepare_cached(
            "SELECT total_changes(),
                    (SELECT data_version FROM pragma_data_version),
                    (SELECT max(seq) FROM log),
                    (SELECT min(lapses_at) FROM grants WHERE lapses_at > ?1),
                    (SELECT min(lapses_at) FROM sessions WHERE lapses_at > ?1),
                    (SELECT min(active_at) FROM sessions WHERE active_at > ?1 - ?2),
                    (SELECT until FROM absence WHERE until > ?1)",
        )?;
        let columns = select.column_count();
        let marks: Vec<Option<i64>> =
            select.query_one([clock::now(), ACTIVE_FOR_MS], |row| (0..columns).map(|at| row.get(at)).collect())?;
        marks.hash(hasher);
        Ok(())
    }
}

impl Writer<'_> {
    pub fn set_absence(&self, Absence { away, seq }: Absence) -> Result<(), GateError> {
        let insert = "INSERT OR REPLACE INTO absence VALUES (1, ?, ?, ?)";
        self.connection.execute(insert, params![away.since, away.until, seq])?;
        Ok(())
    }

    pub fn end_absence(&self) -> Result<(), GateError> {
        self.connection.execute("DELETE FROM absence", [])?;
        Ok(())
    }
}
