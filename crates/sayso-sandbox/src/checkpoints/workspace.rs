//! One workspace's checkpoints: a look at its files when each call begins, and another when it ends.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rusqlite::{Connection, OptionalExtension};
use sayso_policy::Checkout;

use super::attribution::StepKind;
use super::database::{self, bytes_of, path_in};
use super::focus::Focus;
use super::scan::{Found, Scan};
use super::secrets::Secrets;
use super::tree::Folder;
use super::version::{Kind, Stamp, Version};
use super::{At, Error, Limits};
use crate::Writes;

/// A workspace past a limit is not read again for each call.
const PAUSE_PAST_LIMIT: Duration = Duration::from_secs(60);
/// A step that has run this long gets no more changes, since whoever should end it has gone.
const LONGEST_STEP: Duration = Duration::from_secs(3600);
/// Checkpoints leave this much of the disk free, so that the gate can still record a decision.
const SPARED_BYTES: u64 = 4 << 20;
const MOST_THREADS: usize = 8;
const BETWEEN_CALLS: &str = "Changes that no call was seen to make";

pub struct Workspace {
    pub(super) root: PathBuf,
    pub(super) limits: Limits,
    pub(super) connection: Connection,
    secrets: Arc<Mutex<Secrets>>,
    /// How many secret files the tree was made with.
    known_secret_files: usize,
    /// `None` until it is loaded, and after a look has failed.
    pub(super) tree: Option<Folder>,
    /// Whole paths that an undo needs covered, although they have come to be ignored.
    pub(super) pinned: HashSet<PathBuf>,
    past_limit: Option<(Instant, String)>,
    /// Its own, so that a long look holds up no other workspace.
    threads: ThreadPool,
    /// It differs once another process has written to the database.
    data_version: i64,
    /// It reads no file, and is only asked what is uncovered.
    is_dry: bool,
}

/// A call that may change files.
#[derive(Debug, Clone, Default)]
pub struct Call {
    pub id: String,
    pub agent: String,
    pub session: String,
    /// It is stored as it is given, so it must hold no secret.
    pub description: String,
    /// For a call that can change only these paths, given whole.
    pub paths: Option<Vec<PathBuf>>,
}

/// What is known of a call when it ends.
#[derive(Debug, Clone)]
pub enum Writer {
    /// The sandbox saw all that it wrote.
    Watched(Writes),
    /// It has just ended. Only its `paths` tell which changes are its own.
    Unwatched,
    /// It ended some time ago, so later changes are mixed with its own.
    Gone,
}

/// Something that no checkpoint can bring back.
#[derive(Debug, Clone, PartialEq)]
pub struct Uncovered {
    /// From the top of the workspace.
    pub path: PathBuf,
    pub kind: Kind,
}

pub(super) fn now_in_millis() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}

impl Workspace {
    pub(super) fn open(root: &Path, file: &Path, limits: Limits, secrets: Arc<Mutex<Secrets>>) -> Result<Self, Error> {
        Self::new(root, database::open(file)?, limits, secrets)
    }

    pub(super) fn dry(root: &Path, limits: Limits, secrets: Arc<Mutex<Secrets>>) -> Result<Self, Error> {
        Ok(Self { is_dry: true, ..Self::new(root, database::in_memory()?, limits, secrets)? })
    }

    fn new(root: &Path, connection: Connection, limits: Limits, secrets: Arc<Mutex<Secrets>>) -> Result<Self, Error> {
        let count = std::thread::available_parallelism().map_or(1, |count| count.get().min(MOST_THREADS));
        let threads = ThreadPoolBuilder::new().num_threads(count).build().map_err(std::io::Error::other).at(root)?;
        Ok(Self {
            root: root.to_owned(),
            limits,
            connection,
            secrets,
            known_secret_files: 0,
            tree: None,
            pinned: HashSet::new(),
            past_limit: None,
            threads,
            data_version: 0,
            is_dry: false,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Records the files as they are now. [`Self::begin`] does this too.
    pub fn look(&mut self) -> Result<(), Error> {
        self.look_and(|_| Ok(()))
    }

    /// Has the next look try again at once, although the last was past a limit.
    pub fn end_pause(&mut self) {
        self.past_limit = None;
    }

    /// Takes the checkpoint before a call. A call that has begun already stays as it is.
    pub fn begin(&mut self, call: &Call) -> Result<(), Error> {
        self.look_and(|workspace| workspace.add_step(call, StepKind::Call))
    }

    /// Records what a call has changed. One that has changed nothing leaves no trace.
    pub fn end(&mut self, id: &str, writer: &Writer) -> Result<(), Error> {
        let mut select = self.connection.prepare_cached("SELECT number FROM steps WHERE id = ? AND until IS NULL")?;
        let Some(number) = select.query_row([id], |row| row.get(0)).optional()? else { return Ok(()) };
        drop(select);
        let focus = match writer {
            Writer::Watched(writes) => Focus::on(writes),
            Writer::Unwatched | Writer::Gone => Focus::All,
        };
        self.look_at_and(&focus, |workspace| workspace.close_step(number, writer))
    }

    /// Takes back [`Self::begin`], for a call that has not run. What changed meanwhile is not its own.
    pub fn forget(&mut self, id: &str) -> Result<(), Error> {
        self.connection.prepare_cached("DELETE FROM steps WHERE id = ? AND until IS NULL")?.execute([id])?;
        Ok(())
    }

    /// The calls that have begun and not ended, oldest first. Their `paths` are left out.
    pub fn running(&self) -> Result<Vec<Call>, Error> {
        let mut select = self.connection.prepare_cached("SELECT * FROM steps WHERE until IS NULL ORDER BY number")?;
        let calls = select.query_map([], |row| {
            Ok(Call {
                id: row.get("id")?,
                agent: row.get("agent")?,
                session: row.get("session")?,
                description: row.get("description")?,
                paths: None,
            })
        });
        Ok(calls?.collect::<Result<_, _>>()?)
    }

    /// What the latest look could not cover, at or under a whole path in the workspace.
    pub fn uncovered(&self, path: &Path) -> Vec<Uncovered> {
        let mut uncovered = Vec::new();
        let mut note = |path: &Path, version: Option<Version>| {
            if let Some(Version { kind, .. }) = version.filter(|version| !version.kind.is_covered()) {
                uncovered.push(Uncovered { path: path.to_owned(), kind });
            }
        };
        let (Some(top), Ok(inner)) = (&self.tree, path.strip_prefix(&self.root)) else {
            note(path, Some(Version::bare(Kind::Unreadable)));
            return uncovered;
        };
        let mut folder = inner.as_os_str().is_empty().then_some(top);
        if let Some((reached, node)) = top.nearest(inner) {
            note(&reached, node.version);
            folder = node.folder.as_deref();
        }
        if let Some(folder) = folder {
            folder.each(inner, &mut |path, node| note(path, node.version));
        }
        uncovered
    }

    /// A file's bytes or a link's text, and nothing for any other kind. `path` is for the error.
    pub fn contents(&self, version: &Version, path: &Path) -> Result<Vec<u8>, Error> {
        if version.has_contents() { database::contents(&self.connection, &version.hash, path) } else { Ok(Vec::new()) }
    }

    /// Looks at the files and then does `also`, all in one transaction.
    pub(super) fn look_and(&mut self, also: impl FnOnce(&Self) -> Result<(), Error>) -> Result<(), Error> {
        self.look_at_and(&Focus::All, also)
    }

    fn look_at_and(&mut self, focus: &Focus<'_>, also: impl FnOnce(&Self) -> Result<(), Error>) -> Result<(), Error> {
        if let Some((_, limit)) = self.past_limit.as_ref().filter(|(when, _)| when.elapsed() < PAUSE_PAST_LIMIT) {
            return Err(Error::PastLimit(limit.clone()));
        }
        self.connection.execute_batch("BEGIN IMMEDIATE")?;
        let done =
            self.scan(focus).and_then(|()| also(self)).and_then(|()| Ok(self.connection.execute_batch("COMMIT")?));
        if let Err(error) = &done {
            self.tree = None;
            // A full disk has rolled it back already.
            let _ = self.connection.execute_batch("ROLLBACK");
            if let Error::PastLimit(limit) = error {
                self.past_limit = Some((Instant::now(), limit.clone()));
            }
        }
        done
    }

    fn scan(&mut self, focus: &Focus<'_>) -> Result<(), Error> {
        let data_version = self.connection.pragma_query_value(None, "data_version", |row| row.get(0))?;
        let is_current = std::mem::replace(&mut self.data_version, data_version) == data_version;
        let secrets = self.secrets.lock().clone();
        if secrets.files.len() != self.known_secret_files {
            // Only in a tree that is loaded anew is every name weighed again.
            self.tree = None;
            self.known_secret_files = secrets.files.len();
        }
        let mut tree = match self.tree.take().filter(|_| is_current) {
            Some(tree) => tree,
            None => Folder::load(&self.connection)?,
        };
        self.close_abandoned()?;
        let is_call_running = self.connection.prepare_cached("SELECT 1 FROM steps WHERE until IS NULL")?.exists([])?;
        let limits = Limits { new_bytes: self.limits.new_bytes.min(self.room_on_disk()), ..self.limits };
        let scan = Scan::new(&self.root, limits, &secrets, &self.pinned, &mut self.connection);
        let scan = scan.keeping_covered(is_call_running).dry(self.is_dry).with_focus(focus);
        let found = self.threads.install(|| scan.run(&mut tree))?;
        self.tree = Some(tree);
        self.save_paths(&found)?;
        match database::latest_look(&self.connection)? {
            Some(latest) => self.save_changes(&found, latest + 1),
            // At the first look nothing is new.
            None => Ok(self.connection.execute_batch("INSERT INTO latest VALUES (0)")?),
        }
    }

    /// New contents are written twice, first to the database's log.
    fn room_on_disk(&self) -> u64 {
        let disk = self.connection.path().and_then(|file| rustix::fs::statvfs(file).ok());
        disk.map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize).saturating_sub(SPARED_BYTES) / 2)
    }

    fn close_abandoned(&self) -> Result<(), Error> {
        let mut close = self.connection.prepare_cached(
            "UPDATE steps SET until = (SELECT look FROM latest), is_end_seen = 0, head_after = head_before
             WHERE until IS NULL AND kind = 'call' AND time < ?",
        )?;
        close.execute([now_in_millis() - LONGEST_STEP.as_millis() as i64])?;
        Ok(())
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

    fn save_changes(&self, found: &[Found], look: i64) -> Result<(), Error> {
        let mut add = self.connection.prepare_cached("INSERT INTO changes VALUES (?, ?, ?, ?)")?;
        let mut changes = found.iter().filter(|found| found.is_change).peekable();
        if changes.peek().is_none() {
            return Ok(());
        }
        for Found { path, old, new, .. } in changes {
            add.execute((look, bytes_of(path), old.map(Version::to_bytes), new.map(Version::to_bytes)))?;
        }
        // A job that a call left in the background may have made them, so they can be taken back too.
        let id = format!("between-{look}");
        self.add_step(
            &Call { id: id.clone(), description: BETWEEN_CALLS.to_owned(), ..Call::default() },
            StepKind::Between,
        )?;
        self.connection.prepare_cached("UPDATE steps SET until = ? WHERE id = ?")?.execute((look, id))?;
        self.connection.prepare_cached("UPDATE latest SET look = ?")?.execute([look])?;
        Ok(())
    }

    fn head(&self) -> Option<String> {
        Checkout::at(&self.root)?.head_commit()
    }

    pub(super) fn add_step(&self, call: &Call, kind: StepKind) -> Result<(), Error> {
        let mut add = self.connection.prepare_cached(
            "INSERT OR IGNORE INTO steps (id, kind, agent, session, description, time, since, is_watched, head_before)
             SELECT ?, ?, ?, ?, ?, ?, look, ?, ? FROM latest",
        )?;
        // Only a command can move it.
        let head = if kind == StepKind::Call && call.paths.is_none() { self.head() } else { None };
        let kind: &str = kind.into();
        let step = (
            &call.id,
            kind,
            &call.agent,
            &call.session,
            &call.description,
            now_in_millis(),
            call.paths.is_some(),
            head,
        );
        if add.execute(step)? == 0 {
            return Ok(());
        }
        let number = self.connection.last_insert_rowid();
        let paths = call.paths.iter().flatten().filter_map(|path| path.strip_prefix(&self.root).ok());
        for path in paths {
            self.claim(number, path)?;
            // A new file may bring its folders.
            let is_new = |folder: &&Path| self.tree.as_ref().is_some_and(|tree| tree.version_at(folder).is_none());
            for folder in path.ancestors().skip(1).take_while(is_new) {
                self.claim(number, folder)?;
            }
        }
        Ok(())
    }

    fn claim(&self, step: i64, path: &Path) -> Result<(), Error> {
        self.connection
            .prepare_cached("INSERT OR IGNORE INTO claims VALUES (?, ?)")?
            .execute((step, bytes_of(path)))?;
        Ok(())
    }

    fn close_step(&self, number: i64, writer: &Writer) -> Result<(), Error> {
        let mut close = self.connection.prepare_cached(
            "UPDATE steps SET until = (SELECT look FROM latest), is_end_seen = ?, head_after = iif(head_before IS NULL, NULL, ?)
             WHERE number = ?",
        )?;
        close.execute((!matches!(writer, Writer::Gone), self.head(), number))?;
        if let Writer::Watched(writes) = writer {
            self.claim_written(number, writes)?;
        }
        let mut forget = self
            .connection
            .prepare_cached("DELETE FROM steps WHERE number = ? AND since = until AND head_before IS head_after")?;
        forget.execute([number])?;
        Ok(())
    }

    fn claim_written(&self, number: i64, writes: &Writes) -> Result<(), Error> {
        let mut select = self
            .connection
            .prepare_cached("SELECT path FROM changes WHERE look > (SELECT since FROM steps WHERE number = ?)")?;
        let mut rows = select.query([number])?;
        while let Some(row) = rows.next()? {
            let path = path_in(row, "path")?;
            if writes.include(&self.root.join(&path)) {
                self.claim(number, &path)?;
            }
        }
        self.connection.prepare_cached("UPDATE steps SET is_watched = 1 WHERE number = ?")?.execute([number])?;
        Ok(())
    }
}
