//! Takes a look at a workspace, and saves what it has found.

use std::cell::LazyCell;
use std::time::{Duration, Instant};

use sayso_policy::is_log;

use super::attribution::{Role, StepKind};
use super::budget::{Budget, Load};
use super::database::{self, bytes_of};
use super::expiry::free_bytes;
use super::focus::Focus;
use super::scan::{Found, Scan};
use super::standing::Scales;
use super::storing::Storer;
use super::tree::Folder;
use super::version::{Kind, Stamp, Version, is_kind};
use super::{Call, Error, Limits, Workspace, live};

/// A workspace past a limit is not read again for each call.
const PAUSE_PAST_LIMIT: Duration = Duration::from_secs(60);
/// Checkpoints leave this much of the disk free, so that the gate can still record a decision.
const SPARED_BYTES: u64 = 4 << 20;
const BETWEEN_CALLS: &str = "Changes that no call was seen to make";

/// What the latest look has found, and what it went by.
pub(super) struct Tree {
    pub top: Folder,
    ignored_load: Load,
    /// It differs once another process has written to the database.
    data_version: i64,
    secret_files: usize,
}

/// Why looks fail for a while.
pub(super) struct Pause {
    since: Instant,
    limit: String,
}

impl Workspace {
    /// Records the files as they are now. [`Self::begin`] does this too.
    pub fn look(&mut self) -> Result<(), Error> {
        self.look_and(&Focus::All, |_| Ok(()))
    }

    /// Has the next look try again at once, although the last was past a limit.
    pub fn end_pause(&mut self) {
        self.pause = None;
    }

    /// Looks at the files and then does `also`, all in one transaction.
    pub(super) fn look_and(
        &mut self,
        focus: &Focus<'_>,
        also: impl FnOnce(&Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if let Some(pause) = self.pause.as_ref().filter(|pause| pause.since.elapsed() < PAUSE_PAST_LIMIT) {
            return Err(Error::PastLimit(pause.limit.clone()));
        }
        self.connection.execute_batch("BEGIN IMMEDIATE")?;
        let done =
            self.scan(focus).and_then(|()| also(self)).and_then(|()| Ok(self.connection.execute_batch("COMMIT")?));
        if let Err(error) = &done {
            self.tree = None;
            // A full disk has rolled it back already.
            let _ = self.connection.execute_batch("ROLLBACK");
            if let Error::PastLimit(limit) = error {
                // What it had stored by then still lies in the database's log.
                let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
                self.pause = Some(Pause { since: Instant::now(), limit: limit.clone() });
            }
        }
        done
    }

    fn scan(&mut self, focus: &Focus<'_>) -> Result<(), Error> {
        let secrets = self.secrets.lock().clone();
        let mut tree = self.take_tree(secrets.files.len())?;
        self.close_abandoned()?;
        let is_call_running = self.connection.prepare_cached("SELECT 1 FROM steps WHERE until IS NULL")?.exists([])?;
        let limits = Limits { new_bytes: self.limits.new_bytes.min(self.room_on_disk()), ..self.limits };
        let budget = Budget::new(limits, tree.ignored_load);
        let scales = Scales { secrets: &secrets, budget: &budget, pinned: &self.pinned, is_call_running };
        let storer = Storer::new(&mut self.connection, limits, self.is_dry);
        let scan = Scan::new(&self.root, limits, focus, scales, storer);
        let mut found = self.threads.install(|| scan.run(&mut tree.top))?;
        if matches!(focus, Focus::All) {
            tree.ignored_load = budget.held();
        }
        self.save_paths(&found)?;
        // Servers keep changing ignored files, so only a call's changes to them are of note.
        found.retain(|found| found.is_change && (is_call_running || !found.is_ignored));
        match database::latest_look(&self.connection)? {
            Some(latest) => self.save_changes(&found, &tree.top, latest + 1)?,
            // At the first look nothing is new.
            None => self.connection.execute_batch("INSERT INTO latest VALUES (0)")?,
        }
        self.tree = Some(tree);
        Ok(())
    }

    /// The tree of the last look, or one that is loaded anew, in which every name is weighed again.
    fn take_tree(&mut self, secret_files: usize) -> Result<Tree, Error> {
        let data_version = self.connection.pragma_query_value(None, "data_version", |row| row.get(0))?;
        let is_current = |tree: &Tree| tree.data_version == data_version && tree.secret_files == secret_files;
        if let Some(tree) = self.tree.take().filter(is_current) {
            return Ok(tree);
        }
        Ok(Tree { top: Folder::load(&self.connection)?, ignored_load: Load::default(), data_version, secret_files })
    }

    /// New contents are written twice, first to the database's log, and ignored files come on top of them.
    fn room_on_disk(&self) -> u64 {
        let free = self.connection.path().map_or(u64::MAX, |file| free_bytes(file.as_ref()));
        free.saturating_sub(SPARED_BYTES) / 3
    }

    fn save_paths(&self, found: &[Found]) -> Result<(), Error> {
        let mut put = self.connection.prepare_cached("INSERT OR REPLACE INTO paths VALUES (?, ?, ?)")?;
        let mut remove = self.connection.prepare_cached("DELETE FROM paths WHERE path = ?")?;
        for Found { path, new, stamp, .. } in found {
            match new {
                Some(version) => put.execute((bytes_of(path), version.to_bytes(), stamp.map(Stamp::to_bytes)))?,
                None => remove.execute([bytes_of(path)])?,
            };
        }
        Ok(())
    }

    fn save_changes(&self, changes: &[Found], top: &Folder, look: i64) -> Result<(), Error> {
        if changes.is_empty() {
            return Ok(());
        }
        let mut add = self.connection.prepare_cached("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?)")?;
        let open = LazyCell::new(|| live::open_files(&self.root));
        let mut databases = Vec::new();
        for Found { path, old, new, is_ignored, .. } in changes {
            let database = live::database_of(path).filter(|database| top.has_file(database));
            let is_kept_up = || {
                let has_side_file = live::side_files(path).iter().any(|file| top.has_file(file));
                is_log(path) || has_side_file || (!is_kind(*new, Kind::Ignored) && open.contains(path))
            };
            let role = match is_ignored {
                false => Role::Source,
                true if database.is_some() || (new.is_some() && is_kept_up()) => Role::Live,
                true => Role::Ignored,
            };
            add.execute((look, bytes_of(path), old.map(Version::to_bytes), new.map(Version::to_bytes), role as u8))?;
            databases.extend(database.map(|database| (database, role)));
        }
        // A side file fits only one version of its database, so that is noted even if it has not changed.
        for (database, role) in databases {
            let version = top.version_at(database).map(Version::to_bytes);
            add.execute((look, bytes_of(database), &version, &version, role as u8))?;
        }
        // A job that a call left in the background may have made them, so they can be taken back too.
        let id = format!("between-{look}");
        let between = Call { id: id.clone(), description: BETWEEN_CALLS.to_owned(), ..Call::default() };
        self.add_step(&between, StepKind::Between)?;
        self.connection.prepare_cached("UPDATE steps SET until = ? WHERE id = ?")?.execute((look, id))?;
        self.connection.prepare_cached("UPDATE latest SET look = ?")?.execute([look])?;
        Ok(())
    }
}
