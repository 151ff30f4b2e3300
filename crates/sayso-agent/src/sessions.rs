//! Stores a session's context and its events.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};
use sayso_gate::{GateError, Migration, open_database};
use sayso_wire::{RecordedMessage, ReplayEntry};
use tokio::sync::Notify;

use crate::context::{Context, Message};

const MIGRATIONS: &[Migration] = &[|connection| Ok(connection.execute_batch(FORMAT_1)?)];
const FORMAT_1: &str = "
    CREATE TABLE sessions (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, folder BLOB NOT NULL, \
        used_at INTEGER NOT NULL);
    CREATE TABLE messages (position INTEGER PRIMARY KEY, session INTEGER NOT NULL, message TEXT NOT NULL);
    CREATE INDEX messages_of ON messages (session);
    CREATE TABLE events (position INTEGER PRIMARY KEY, session INTEGER NOT NULL, request_id TEXT, params TEXT NOT NULL);
    CREATE INDEX events_of ON events (session);
";
const REPLAY_PAGE_BYTES: usize = 256 << 10;
/// Stands in the place of a message, for [`Change::FreshStart`].
const FRESH_START: &str = "";

/// The id of the session that was last used in a folder.
pub fn latest_session(store: &Path, folder: &Path) -> Result<Option<String>, GateError> {
    let sql = "SELECT id FROM sessions WHERE folder = ? ORDER BY used_at DESC LIMIT 1";
    let folder = folder.as_os_str().as_encoded_bytes();
    let connection = open_database(store, MIGRATIONS)?;
    Ok(connection.query_one(sql, [folder], |row| row.get(0)).optional()?)
}

pub(crate) enum Change {
    /// The JSON of a message that joins the context.
    Message(String),
    /// Marks where the context starts afresh. What came before stays stored.
    FreshStart,
    /// Kept for a replay.
    Event(RecordedMessage),
}

/// Changes are queued, and written together: at the end of a turn, and soon after they happen.
pub(crate) struct SessionStore {
    file: PathBuf,
    id: String,
    folder: PathBuf,
    connection: Mutex<Option<Connection>>,
    unsaved: Mutex<Vec<Change>>,
    pub changed: Notify,
}

impl SessionStore {
    pub fn new(file: PathBuf, id: String, folder: PathBuf) -> Self {
        Self { file, id, folder, connection: Mutex::default(), unsaved: Mutex::default(), changed: Notify::new() }
    }

    pub fn add(&self, change: Change) {
        self.unsaved.lock().push(change);
        self.changed.notify_one();
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T, GateError>) -> Result<T, GateError> {
        let mut slot = self.connection.lock();
        let connection = match slot.take() {
            Some(open) => open,
            None => open_database(&self.file, MIGRATIONS)?,
        };
        work(slot.insert(connection))
    }

    /// If it fails, the changes stay queued for the next try.
    pub fn save(&self) -> Result<(), GateError> {
        self.with(|connection| {
            let changes = std::mem::take(&mut *self.unsaved.lock());
            if changes.is_empty() {
                return Ok(());
            }
            let written = self.write(connection, &changes);
            if written.is_err() {
                self.unsaved.lock().splice(..0, changes);
            }
            written
        })
    }

    fn write(&self, connection: &mut Connection, changes: &[Change]) -> Result<(), GateError> {
        let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        let session: i64 = transaction
            .prepare_cached(
                "INSERT INTO sessions VALUES (NULL, ?1, ?2, unixepoch('subsec') * 1000)
                 ON CONFLICT DO UPDATE SET folder = ?2, used_at = excluded.used_at RETURNING number",
            )?
            .query_one(params![self.id, self.folder.as_os_str().as_encoded_bytes()], |row| row.get(0))?;
        let mut message = transaction.prepare_cached("INSERT INTO messages VALUES (NULL, ?, ?)")?;
        let mut event = transaction.prepare_cached("INSERT INTO events VALUES (NULL, ?, ?, ?)")?;
        for change in changes {
            match change {
                Change::Message(json) => message.execute(params![session, json])?,
                Change::FreshStart => message.execute(params![session, FRESH_START])?,
                Change::Event(sent) => event.execute(params![session, sent.request_id, sent.params])?,
            };
        }
        drop(message);
        drop(event);
        Ok(transaction.commit()?)
    }

    pub fn context(&self) -> Result<Context, GateError> {
        self.with(|connection| {
            let sql =
                "SELECT message FROM messages JOIN sessions ON session = number WHERE id = ? ORDER BY position DESC";
            let mut select = connection.prepare(sql)?;
            let rows = select.query_map([&self.id], |row| row.get::<_, String>(0))?;
            let mut latest = Vec::new();
            for row in rows {
                let json = row?;
                if json == FRESH_START {
                    break;
                }
                latest.push(json);
            }
            let mut context = Context::default();
            for json in latest.iter().rev() {
                context.push(serde_json::from_str::<Message>(json)?);
            }
            Ok(context)
        })
    }

    pub fn events(&self, after: i64) -> Result<Vec<ReplayEntry>, GateError> {
        self.save()?;
        self.with(|connection| {
            let mut select = connection.prepare_cached(
                "SELECT position, request_id, params FROM events JOIN sessions ON session = number
                 WHERE id = ? AND position > ? ORDER BY position",
            )?;
            let mut rows = select.query(params![self.id, after])?;
            let mut page = Vec::new();
            let mut bytes = 0;
            while bytes < REPLAY_PAGE_BYTES
                && let Some(row) = rows.next()?
            {
                let message = RecordedMessage { request_id: row.get(1)?, params: row.get(2)? };
                bytes += message.params.len();
                page.push(ReplayEntry { position: row.get(0)?, message });
            }
            Ok(page)
        })
    }
}
