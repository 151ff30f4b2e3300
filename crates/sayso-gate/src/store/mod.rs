//! Grants, modes, pending requests and the audit log, in SQLite.

mod chain;
mod database;
mod filter;
mod search;
mod sessions;
mod stats;
mod summary;

use std::cell::Cell;
use std::path::Path;

pub use chain::Verification;
pub use database::open_database;
pub use filter::Filter;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;
pub(crate) use sessions::StoredSession;
pub use stats::{Stats, Tally};

use crate::gate::GateError;
use crate::grant::{Grant, Holder, WrittenHolder};
use crate::record::{Record, RecordKind};

const MIGRATIONS: &[&str] = &[include_str!("v1.sql")];

/// A connection to the gate's store.
pub struct Store {
    connection: Connection,
    data_version: Cell<i64>,
}

/// A transaction in progress.
pub(crate) struct Writer<'store> {
    connection: &'store Connection,
    /// The last record's number and hash, once they have been looked up.
    head: Option<(i64, String)>,
}

fn json_column<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T, GateError> {
    Ok(serde_json::from_slice(row.get_ref(column)?.as_bytes().map_err(rusqlite::Error::from)?)?)
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, GateError> {
        Ok(Self { connection: open_database(path, MIGRATIONS)?, data_version: Cell::default() })
    }

    pub fn in_memory() -> Result<Self, GateError> {
        let mut connection = Connection::open_in_memory()?;
        database::migrate(&mut connection, MIGRATIONS)?;
        Ok(Self { connection, data_version: Cell::default() })
    }

    /// For commands that only read, and should leave no store behind where there was none.
    pub fn open_or_empty(path: &Path) -> Result<Self, GateError> {
        if path.exists() { Self::open(path) } else { Self::in_memory() }
    }

    /// All of `work` is stored, or none of it.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&mut Writer<'_>) -> Result<T, GateError>) -> Result<T, GateError> {
        let run = |sql| self.connection.prepare_cached(sql)?.execute([]);
        run("BEGIN IMMEDIATE")?;
        let done = work(&mut Writer { connection: &self.connection, head: None })
            .and_then(|value| Ok(run("COMMIT").map(|_| value)?));
        if !self.connection.is_autocommit() {
            run("ROLLBACK")?;
        }
        done
    }

    /// Whether another process has written since the last look.
    pub(crate) fn changed_elsewhere(&self) -> Result<bool, GateError> {
        let version = self.connection.prepare_cached("PRAGMA data_version")?.query_one([], |row| row.get(0))?;
        Ok(self.data_version.replace(version) != version)
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&Row<'_>) -> Result<T, GateError>,
    ) -> Result<Vec<T>, GateError> {
        self.connection.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    /// The record of how a request ended.
    pub fn decision(&self, request_id: &str) -> Result<Option<Record>, GateError> {
        Ok(self.all("SELECT record FROM log WHERE request_id = ?", [request_id], |row| json_column(row, 0))?.pop())
    }

    /// The latest such record whose request's id ends like this.
    pub fn decision_ending_in(&self, end: &str) -> Result<Option<Record>, GateError> {
        let sql =
            "SELECT record FROM log WHERE seq = (SELECT max(seq) FROM log WHERE substr(request_id, -length(?1)) = ?1)";
        Ok(self.all(sql, [end], |row| json_column(row, 0))?.pop())
    }

    pub(crate) fn noted(&self) -> Result<Vec<Record>, GateError> {
        self.all("SELECT record FROM pending", [], |row| json_column(row, 0))
    }

    pub(crate) fn noted_time(&self, request_id: &str) -> Result<Option<jiff::Timestamp>, GateError> {
        let mut noted = self.all("SELECT record FROM pending WHERE request_id = ?", [request_id], |row| {
            json_column::<Record>(row, 0)
        })?;
        Ok(noted.pop().map(|record| record.time))
    }

    pub fn grants(&self) -> Result<Vec<Grant>, GateError> {
        self.all("SELECT * FROM grants ORDER BY id", [], grant)
    }

    pub(crate) fn grants_of(&self, holder: &Holder) -> Result<Vec<Grant>, GateError> {
        let WrittenHolder { scope, holder } = holder.clone().into();
        self.all("SELECT * FROM grants WHERE scope = ? AND holder = ?", [scope.name(), &holder], grant)
    }

    pub fn is_trusted(&self, project: &Path, digest: &str) -> Result<bool, GateError> {
        let mut find = self.connection.prepare_cached("SELECT 1 FROM trust WHERE project = ? AND digest = ?")?;
        Ok(find.exists([&project.to_string_lossy(), digest])?)
    }

    /// Lets the allow rules hold that have this digest in a project's file. `None` withdraws all trust in the project.
    pub fn set_trust(&self, project: &Path, digest: Option<&str>, by: &str) -> Result<(), GateError> {
        self.write(|writer| {
            let name = project.to_string_lossy();
            let description = match digest {
                Some(digest) => {
                    writer.connection.execute("INSERT OR IGNORE INTO trust VALUES (?, ?)", [&name, digest])?;
                    format!("Trust the project's policy file with SHA-256 {digest}")
                }
                None => {
                    writer.connection.execute("DELETE FROM trust WHERE project = ?", [&name])?;
                    "Stop trusting the project's policy file".to_owned()
                }
            };
            writer.append(&mut Record {
                project: project.to_owned(),
                ..Record::change(RecordKind::Trust, description, by)
            })
        })
    }

    /// A named position in the log, such as how far it has been exported.
    pub fn cursor(&self, name: &str) -> Result<i64, GateError> {
        let found = self.connection.query_one("SELECT seq FROM cursors WHERE name = ?", [name], |row| row.get(0));
        Ok(found.optional()?.unwrap_or(0))
    }

    pub fn set_cursor(&self, name: &str, seq: i64) -> Result<(), GateError> {
        Ok(self.connection.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?)", params![name, seq]).map(drop)?)
    }
}

impl Writer<'_> {
    pub fn note_pending(&self, record: &Record) -> Result<(), GateError> {
        let mut insert = self.connection.prepare_cached("INSERT OR IGNORE INTO pending VALUES (?, ?)")?;
        Ok(insert.execute([&record.request_id, &serde_json::to_string(record)?]).map(drop)?)
    }

    pub fn forget_pending(&self, request_id: &str) -> Result<(), GateError> {
        Ok(self
            .connection
            .prepare_cached("DELETE FROM pending WHERE request_id = ?")?
            .execute([request_id])
            .map(drop)?)
    }

    /// Fills in the grant's id. Granting the same again keeps the first one.
    pub fn add_grant(&self, grant: &mut Grant) -> Result<(), GateError> {
        let mut insert = self.connection.prepare_cached(
            "INSERT INTO grants VALUES (NULL, ?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET fingerprint = excluded.fingerprint RETURNING id",
        )?;
        let WrittenHolder { scope, holder } = grant.holder.clone().into();
        let values = params![scope.name(), holder, grant.rule, grant.fingerprint, grant.granted_at];
        grant.id = insert.query_one(values, |row| row.get::<_, i64>(0))?.to_string();
        Ok(())
    }

    pub fn remove_grant(&self, id: &str) -> Result<Option<Grant>, GateError> {
        let mut remove = self.connection.prepare("DELETE FROM grants WHERE id = ? RETURNING *")?;
        remove.query_and_then([id], grant)?.last().transpose()
    }
}

fn grant(row: &Row<'_>) -> Result<Grant, GateError> {
    let scope = serde_json::from_value(row.get::<_, String>(1)?.into())?;
    Ok(Grant {
        id: row.get::<_, i64>(0)?.to_string(),
        holder: WrittenHolder { scope, holder: row.get(2)? }.try_into()?,
        rule: row.get(3)?,
        fingerprint: row.get(4)?,
        granted_at: row.get(5)?,
    })
}
