//! One workspace's checkpoints: a look at its files when each call begins, and another when it ends.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rusqlite::{Connection, OptionalExtension};
use sayso_policy::Checkout;

use super::attribution::StepKind;
use super::database::{self, bytes_of, path_in};
use super::focus::Focus;
use super::looking::{Pause, Tree};
use super::secrets::Secrets;
use super::tree::Folder;
use super::version::{Kind, Version, is_kind};
use super::{At, Error, Limits, live};
use crate::Writes;

/// A step that has run this long gets no more changes, since whoever should end it has gone.
const LONGEST_STEP: Duration = Duration::from_secs(3600);
const MOST_THREADS: usize = 8;

pub struct Workspace {
    pub(super) root: PathBuf,
    pub(super) limits: Limits,
    pub(super) connection: Connection,
    pub(super) secrets: Arc<Mutex<Secrets>>,
    /// `None` until it is loaded, and after a look has failed.
    pub(super) tree: Option<Tree>,
    /// Whole paths that an edit or an undo needs covered, although they are ignored.
    pub(super) pinned: HashSet<PathBuf>,
    pub(super) pause: Option<Pause>,
    /// Its own, so that a long look holds up no other workspace.
    pub(super) threads: ThreadPool,
    /// It reads no file, and is only asked what is uncovered.
    pub(super) is_dry: bool,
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
            tree: None,
            pinned: HashSet::new(),
            pause: None,
            threads,
            is_dry: false,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn top(&self) -> Option<&Folder> {
        self.tree.as_ref().map(|tree| &tree.top)
    }

    /// Does `work` with these whole paths covered, whatever the budget for ignored files says.
    pub(super) fn with_pinned<T>(&mut self, paths: &[PathBuf], work: impl FnOnce(&mut Self) -> T) -> T {
        self.pinned = paths.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
        let done = work(self);
        self.pinned.clear();
        done
    }

    /// Takes the checkpoint before a call. A call that has begun already stays as it is.
    pub fn begin(&mut self, call: &Call) -> Result<(), Error> {
        self.with_pinned(call.paths.as_deref().unwrap_or_default(), |workspace| {
            workspace.look_and(&Focus::All, |workspace| workspace.add_step(call, StepKind::Call))
        })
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
        self.look_and(&focus, |workspace| workspace.close_step(number, writer))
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
        let (Some(top), Ok(inner)) = (self.top(), path.strip_prefix(&self.root)) else {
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

    pub(super) fn close_abandoned(&self) -> Result<(), Error> {
        let mut close = self.connection.prepare_cached(
            "UPDATE steps SET until = (SELECT look FROM latest), is_end_seen = 0, head_after = head_before
             WHERE until IS NULL AND kind = 'call' AND time < ?",
        )?;
        close.execute([now_in_millis() - LONGEST_STEP.as_millis() as i64])?;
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
            let is_new = |folder: &&Path| self.top().is_some_and(|top| top.version_at(folder).is_none());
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
            .prepare_cached("SELECT * FROM changes WHERE look > (SELECT since FROM steps WHERE number = ?)")?;
        let focus = Focus::on(writes);
        let mut rows = select.query([number])?;
        while let Some(row) = rows.next()? {
            let path = path_in(row, "path")?;
            let whole = self.root.join(&path);
            let is_written_in = is_kind(row.get("new")?, Kind::Ignored) && focus.names(&self.root, path.as_os_str());
            let is_written_beside = live::side_files(&whole).iter().any(|file| writes.paths.contains(file));
            if writes.include(&whole) || is_written_in || is_written_beside {
                self.claim(number, &path)?;
            }
        }
        self.connection.prepare_cached("UPDATE steps SET is_watched = 1 WHERE number = ?")?.execute([number])?;
        Ok(())
    }
}
