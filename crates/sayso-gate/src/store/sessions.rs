//! Each session's folder and modes.

use std::path::{Path, PathBuf};

use rusqlite::{Row, params};
use sayso_policy::Mode;

use super::{Store, Writer, json_column};
use crate::gate::GateError;
use crate::session::{Session, SessionInfo, SessionKey};

#[derive(Clone, PartialEq)]
pub(crate) struct StoredSession {
    pub cwd: PathBuf,
    pub mode: Mode,
    /// The flags of its latest run, so that listings can show them.
    pub run_mode: Mode,
    /// When a person last picked its mode outright.
    pub picked_at: Option<i64>,
}

impl StoredSession {
    /// What is left of the flags that a run was started with.
    pub fn flags_of(&self, run: &Session) -> Mode {
        let is_replaced = self.picked_at.is_some_and(|picked_at| picked_at >= run.run_since);
        if is_replaced { Mode { strict: run.mode.strict, ..Mode::default() } } else { run.mode }
    }

    fn read(row: &Row<'_>) -> Result<Self, GateError> {
        let cwd: String = row.get("cwd")?;
        Ok(Self {
            cwd: cwd.into(),
            mode: json_column(row, "mode")?,
            run_mode: json_column(row, "run_mode")?,
            picked_at: row.get("picked_at")?,
        })
    }
}

impl Store {
    /// One that is new is stored as starting in `cwd`.
    pub(crate) fn session(&self, key: &SessionKey, cwd: &Path) -> Result<StoredSession, GateError> {
        let select = "SELECT * FROM sessions WHERE agent = ? AND session = ?";
        let find = || self.all(select, [&key.agent, &key.session], StoredSession::read);
        if let Some(found) = find()?.pop() {
            return Ok(found);
        }
        let new = params![key.agent, key.session, cwd.to_string_lossy(), jiff::Timestamp::now().as_millisecond()];
        let insert = "INSERT OR IGNORE INTO sessions VALUES (?, ?, ?, '{}', ?, '{}', NULL)";
        self.write(|writer| Ok(writer.connection.prepare_cached(insert)?.execute(new)?))?;
        find()?.pop().ok_or(GateError::Store(rusqlite::Error::QueryReturnedNoRows))
    }

    /// The latest thousand.
    pub fn sessions(&self) -> Result<Vec<SessionInfo>, GateError> {
        self.all("SELECT * FROM sessions ORDER BY started_at DESC LIMIT 1000", [], |row| {
            let StoredSession { cwd, mode, run_mode, .. } = StoredSession::read(row)?;
            let key = SessionKey { agent: row.get("agent")?, session: row.get("session")? };
            Ok(SessionInfo {
                key,
                cwd,
                mode: mode | run_mode,
                started_at: row.get("started_at")?,
                mode_lapses_at: None,
                active_at: row.get("started_at")?,
                activity: Default::default(),
                title: None,
            })
        })
    }
}

impl Writer<'_> {
    pub fn set_modes(&self, key: &SessionKey, stored: &StoredSession) -> Result<(), GateError> {
        let mode = serde_json::to_string(&stored.mode)?;
        let run_mode = serde_json::to_string(&stored.run_mode)?;
        let update = "UPDATE sessions SET mode = ?, run_mode = ?, picked_at = ? WHERE agent = ? AND session = ?";
        self.connection.execute(update, params![mode, run_mode, stored.picked_at, key.agent, key.session])?;
        Ok(())
    }
}
