//! Grants, modes, pending requests and the audit log, in SQLite.

mod absence;
mod census;
mod chain;
mod database;
mod digests;
mod file;
mod filter;
mod grants;
mod history;
mod index;
mod migrations;
mod packing;
mod pages;
mod pending;
mod prune;
mod search;
mod sessions;
mod stats;
mod verify;

use std::cell::Cell;
use std::path::Path;
use std::time::Duration;

pub(crate) use absence::Absence;
pub use census::Census;
use chain::Head;
use database::BUSY_TIMEOUT;
pub use database::{Migration, open_database};
use file::StoreFile;
pub use filter::Filter;
use migrations::{HEAD_START, MIGRATIONS};
pub use prune::Pruning;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;
pub(crate) use sessions::{Lapse, StoredSession};
pub use stats::{Stats, Tally};
pub use verify::Verification;

use crate::gate::GateError;

/// More than the statements that the store has.
const CACHED_STATEMENTS: usize = 64;
const CHECKPOINT_ATTEMPTS: u32 = 100;
const CHECKPOINT_PAUSE: Duration = Duration::from_millis(20);

/// A connection to the gate's store.
pub struct Store {
    connection: Connection,
    /// `None` if it is in memory.
    file: Option<StoreFile>,
    data_version: Cell<i64>,
}

/// A transaction in progress.
pub(crate) struct Writer<'store> {
    connection: &'store Connection,
    /// Once it has been looked up.
    head: Option<Head>,
}

impl<'store> Writer<'store> {
    fn on(connection: &'store Connection) -> Self {
        Self { connection, head: None }
    }
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, GateError> {
        let connection = database::open_with_head_start(path, MIGRATIONS, HEAD_START)?;
        let file = StoreFile::at(path).map_err(|error| database::unusable(path, error))?;
        Self::new(connection, Some(file))
    }

    pub fn in_memory() -> Result<Self, GateError> {
        let mut connection = Connection::open_in_memory()?;
        database::migrate(&mut connection, MIGRATIONS)?;
        Self::new(connection, None)
    }

    /// For commands that only read, and should leave no store behind where there was none.
    pub fn open_or_empty(path: &Path) -> Result<Self, GateError> {
        match path.try_exists() {
            Ok(false) => Self::in_memory(),
            Ok(true) | Err(_) => Self::open(path),
        }
    }

    fn new(connection: Connection, file: Option<StoreFile>) -> Result<Self, GateError> {
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        // What is deleted is overwritten.
        connection.pragma_update(None, "secure_delete", true)?;
        let store = Self { connection, file, data_version: Cell::default() };
        if let Some(file) = &store.file {
            file.note_shrinkings(&store)?;
        }
        Ok(store)
    }

    /// All of `work` is stored, or none of it.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&mut Writer<'_>) -> Result<T, GateError>) -> Result<T, GateError> {
        if let Some(file) = &self.file {
            file.check(self)?;
        }
        let begun = self.run("BEGIN IMMEDIATE");
        // One wait is enough. If every call waited in turn, none would get an answer.
        let is_locked = begun.as_ref().is_err_and(database::is_busy);
        self.connection.busy_timeout(if is_locked { Duration::ZERO } else { BUSY_TIMEOUT })?;
        begun?;
        let done = work(&mut Writer::on(&self.connection)).and_then(|value| {
            self.run("COMMIT")?;
            Ok(value)
        });
        // SQLite rolls back by itself after some errors.
        if !self.connection.is_autocommit() {
            self.run("ROLLBACK")?;
        }
        done
    }

    /// Empties the write-ahead log into the store's own file. False if a reader kept it from finishing.
    pub(crate) fn checkpoint(&self) -> Result<bool, GateError> {
        // Waiting inside SQLite would keep writers out meanwhile.
        self.connection.busy_timeout(Duration::ZERO)?;
        let mut is_whole = Ok(false);
        for _ in 0..CHECKPOINT_ATTEMPTS {
            let sql = "PRAGMA wal_checkpoint(TRUNCATE)";
            is_whole = self.connection.query_one(sql, [], |row| row.get(0)).map(|was_blocked: bool| !was_blocked);
            if is_whole != Ok(false) {
                break;
            }
            std::thread::sleep(CHECKPOINT_PAUSE);
        }
        self.connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok(is_whole?)
    }

    /// Whether another process has written since the last look.
    pub(crate) fn changed_elsewhere(&self) -> Result<bool, GateError> {
        let version = self.connection.prepare_cached("PRAGMA data_version")?.query_one([], |row| row.get(0))?;
        Ok(self.data_version.replace(version) != version)
    }

    /// A named position in the log, such as how far it has been exported.
    pub fn cursor(&self, name: &str) -> Result<i64, GateError> {
        let found = self.connection.query_one("SELECT seq FROM cursors WHERE name = ?", [name], |row| row.get(0));
        Ok(found.optional()?.unwrap_or(0))
    }

    pub fn set_cursor(&self, name: &str, seq: i64) -> Result<(), GateError> {
        self.connection.prepare_cached("INSERT OR REPLACE INTO cursors VALUES (?, ?)")?.execute(params![name, seq])?;
        Ok(())
    }

    fn run(&self, sql: &str) -> Result<(), GateError> {
        self.connection.prepare_cached(sql)?.execute([])?;
        Ok(())
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&Row<'_>) -> Result<T, GateError>,
    ) -> Result<Vec<T>, GateError> {
        self.connection.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }
}

fn json_column<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T, GateError> {
    let json: String = row.get(column)?;
    Ok(serde_json::from_str(&json)?)
}

/// Empty if the column holds neither text nor bytes, as in a row that was tampered with.
fn bytes_in<'row>(row: &'row Row<'_>, column: usize) -> &'row [u8] {
    let value = row.get_ref(column).ok();
    value.and_then(|value| value.as_bytes().ok()).unwrap_or_default()
}
