//! Each session's folder and modes, and when it was last heard from.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rusqlite::{Row, params};
use sayso_policy::Mode;

use super::{Store, Writer, json_column};
use crate::clock;
use crate::gate::GateError;
use crate::session::{Activity, Session, SessionInfo, SessionKey};

/// A session that has made no call for this long is idle.
pub(super) const ACTIVE_FOR_MS: i64 = 10 * 60 * 1000;
const LATEST_LISTED: u16 = 1000;

#[derive(Clone, PartialEq)]
pub(crate) struct StoredSession {
    pub cwd: PathBuf,
    pub mode: Mode,
    /// The flags of its latest run, so that listings can show them.
    pub run_mode: Mode,
    /// When a person last picked its mode outright.
    pub picked_at: Option<i64>,
    pub lapse: Option<Lapse>,
    pub active_at: i64,
}

/// The end of a session's yolo and afk modes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Lapse {
    pub at: i64,
    /// They took the place of plan mode.
    pub returns_to_plan: bool,
}

impl StoredSession {
    /// What is left of the flags that a run was started with.
    pub fn flags_of(&self, run: &Session) -> Mode {
        let is_replaced = self.picked_at.is_some_and(|picked_at| picked_at >= run.run_since);
        if is_replaced { Mode { strict: run.mode.strict, ..Mode::default() } } else { run.mode }
    }

    pub fn has_lapsed(&self) -> bool {
        clock::has_come(self.lapse.map(|lapse| lapse.at))
    }

    /// As it is now, so without the modes that have lapsed.
    fn read(row: &Row<'_>) -> Result<Self, GateError> {
        let cwd: String = row.get("cwd")?;
        let lapses_at: Option<i64> = row.get("lapses_at")?;
        let returns_to_plan = row.get("returns_to_plan")?;
        let mut stored = Self {
            cwd: cwd.into(),
            mode: json_column(row, "mode")?,
            run_mode: json_column(row, "run_mode")?,
            picked_at: row.get("picked_at")?,
            lapse: lapses_at.map(|at| Lapse { at, returns_to_plan }),
            active_at: row.get("active_at")?,
        };
        if stored.has_lapsed() {
            stored.mode = Mode { yolo: false, afk: false, plan: stored.mode.plan || returns_to_plan, ..stored.mode };
            stored.lapse = None;
        }
        Ok(stored)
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
        let new = params![key.agent, key.session, cwd.to_string_lossy(), clock::now()];
        let insert = "INSERT OR IGNORE INTO sessions (agent, session, cwd, mode, started_at, active_at)
                      VALUES (?1, ?2, ?3, '{}', ?4, ?4)";
        self.write(|writer| Ok(writer.connection.prepare_cached(insert)?.execute(new)?))?;
        find()?.pop().ok_or(GateError::Store(rusqlite::Error::QueryReturnedNoRows))
    }

    /// The thousand most lately active, and all others that are in a mode or have a noted request.
    pub fn sessions(&self) -> Result<Vec<SessionInfo>, GateError> {
        self.sessions_with(&self.noted_sessions()?)
    }

    /// All whose id starts like this, however old they are.
    pub fn sessions_starting_with(&self, start: &str) -> Result<Vec<SessionInfo>, GateError> {
        let waiting = self.noted_sessions()?;
        let select = "SELECT * FROM sessions WHERE substr(session, 1, length(?1)) = ?1 ORDER BY active_at DESC";
        self.all(select, [start], |row| read_info(row, &waiting))
    }

    /// Those that are `waiting` come first, then the most lately active.
    pub(crate) fn sessions_with(&self, waiting: &HashSet<SessionKey>) -> Result<Vec<SessionInfo>, GateError> {
        // It only spares the reading of rows that the shortlist would drop.
        let select = "SELECT * FROM sessions
                      WHERE active_at >= coalesce((SELECT active_at FROM sessions ORDER BY 1 DESC LIMIT 1 OFFSET ?), 0)
                         OR mode LIKE '%true%' OR run_mode LIKE '%true%' OR session IN (SELECT value FROM json_each(?))
                      ORDER BY active_at DESC";
        let ids: Vec<&String> = waiting.iter().map(|key| &key.session).collect();
        let values = params![LATEST_LISTED, serde_json::to_string(&ids)?];
        let mut sessions = self.all(select, values, |row| read_info(row, waiting))?;
        sessions.sort_by_key(|info| Reverse(info.activity == Activity::Waiting));
        Ok(SessionInfo::shortlist(sessions, LATEST_LISTED.into()))
    }

    pub(crate) fn title(&self, key: &SessionKey) -> Result<Option<String>, GateError> {
        let select = "SELECT title FROM sessions WHERE agent = ? AND session = ?";
        Ok(self.all(select, [&key.agent, &key.session], |row| Ok(row.get("title")?))?.pop().flatten())
    }

    fn noted_sessions(&self) -> Result<HashSet<SessionKey>, GateError> {
        let noted = self.noted()?.into_iter();
        Ok(noted.map(|record| SessionKey { agent: record.agent, session: record.session }).collect())
    }
}

fn read_info(row: &Row<'_>, waiting: &HashSet<SessionKey>) -> Result<SessionInfo, GateError> {
    let StoredSession { cwd, mode, run_mode, lapse, active_at, .. } = StoredSession::read(row)?;
    let key = SessionKey { agent: row.get("agent")?, session: row.get("session")? };
    let activity = if waiting.contains(&key) {
        Activity::Waiting
    } else if clock::now() - active_at < ACTIVE_FOR_MS {
        Activity::Active
    } else {
        Activity::Idle
    };
    Ok(SessionInfo {
        key,
        cwd,
        mode: mode | run_mode,
        started_at: row.get("started_at")?,
        mode_lapses_at: lapse.map(|lapse| lapse.at),
        returns_to_plan: lapse.is_some_and(|lapse| lapse.returns_to_plan),
        active_at,
        activity,
        title: row.get("title")?,
    })
}

impl Writer<'_> {
    pub fn set_title(&self, key: &SessionKey, title: &str) -> Result<(), GateError> {
        let update = "UPDATE sessions SET title = ? WHERE agent = ? AND session = ?";
        self.connection.execute(update, [title, &key.agent, &key.session])?;
        Ok(())
    }

    pub fn set_modes(&self, key: &SessionKey, stored: &StoredSession) -> Result<(), GateError> {
        let mode = serde_json::to_string(&stored.mode)?;
        let run_mode = serde_json::to_string(&stored.run_mode)?;
        let lapses_at = stored.lapse.map(|lapse| lapse.at);
        let returns_to_plan = stored.lapse.is_some_and(|lapse| lapse.returns_to_plan);
        let update = "UPDATE sessions SET mode = ?, run_mode = ?, picked_at = ?, lapses_at = ?, returns_to_plan = ?
                      WHERE agent = ? AND session = ?";
        let values = params![mode, run_mode, stored.picked_at, lapses_at, returns_to_plan, key.agent, key.session];
        self.connection.execute(update, values)?;
        Ok(())
    }

    pub fn set_active(&self, key: &SessionKey, at: i64) -> Result<(), GateError> {
        let update = "UPDATE sessions SET active_at = ? WHERE agent = ? AND session = ?";
        self.connection.prepare_cached(update)?.execute(params![at, key.agent, key.session])?;
        Ok(())
    }
}
