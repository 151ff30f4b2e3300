//! Records a workspace's files around each call, so that what the call changed can be shown and taken back.
//!
//! Each workspace has one database: the latest version of every path, what each look found changed, and the contents,
//! each stored once. It reads files itself and never runs git, so no setting of a repository can run code or change a
//! byte, and the user's index, refs and stash stay untouched.

mod attribution;
mod budget;
mod database;
mod expiry;
mod focus;
mod groups;
mod ignoring;
mod live;
mod looking;
mod plan;
mod restore;
mod scan;
mod secrets;
mod standing;
mod storing;
mod tree;
mod undo;
mod version;
mod workspace;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_policy::MAX_COVERED_FILE_BYTES;
use secrets::Secrets;

pub use attribution::{Certainty, Change, Role, Step, StepKind};
pub use budget::Size;
pub use undo::{Conflict, Shared, Undone};
pub use version::{Kind, Version};
pub use workspace::{Call, Uncovered, Workspace, Writer};

const MIB: u64 = 1 << 20;

/// Says of a path, and whether it is a folder, that it must not be stored.
pub type IsSecret = dyn Fn(&Path, bool) -> bool + Send + Sync;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    /// A larger file is not covered.
    pub file_bytes: u64,
    /// A workspace with more files and folders, or with more to store at one look, has no checkpoints.
    pub paths: usize,
    pub new_bytes: u64,
    /// How much is held of single files that git ignores, and again of ignored folders.
    pub ignored: Size,
    /// A larger ignored folder is left out whole.
    pub ignored_folder: Size,
    /// Older steps are forgotten.
    pub age: Duration,
    /// For all workspaces together.
    pub total_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: MAX_COVERED_FILE_BYTES,
            paths: 500_000,
            new_bytes: 2048 * MIB,
            ignored: Size { paths: 5000, bytes: 128 * MIB },
            ignored_folder: Size { paths: 2000, bytes: 64 * MIB },
            age: Duration::from_secs(14 * 24 * 3600),
            total_bytes: 5120 * MIB,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the workspace is past the limit of {0}")]
    PastLimit(String),
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: std::io::Error },
    #[error("the store of checkpoints failed: {0}")]
    Store(#[from] rusqlite::Error),
    #[error("{} is from a later Sayso. Upgrade, or delete that file", .0.display())]
    LaterFormat(PathBuf),
    #[error("no checkpoint has the id {0}")]
    NoSuchStep(String),
    #[error("{} was changed while the undo ran, so it stopped halfway", .0.display())]
    ChangedMeanwhile(PathBuf),
    /// Nothing was changed.
    #[error("{} of its files cannot be taken back", .0.len())]
    Conflicts(Vec<Conflict>),
}

/// Names the file that an error of the system is about.
trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, Cause: Into<std::io::Error>> At<T> for Result<T, Cause> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::File { path: path.to_owned(), source: cause.into() })
    }
}

/// The checkpoints of all workspaces.
pub struct Checkpoints {
    folder: PathBuf,
    limits: Limits,
    secrets: Arc<Mutex<Secrets>>,
    open: Mutex<HashMap<PathBuf, Arc<Mutex<Workspace>>>>,
    bytes_after_expiry: Mutex<u64>,
}

impl Checkpoints {
    /// How many workspaces keep their list of files in memory.
    const MOST_OPEN: usize = 8;

    pub fn new(folder: PathBuf, limits: Limits, is_secret: Arc<IsSecret>) -> Self {
        let secrets = Arc::new(Mutex::new(Secrets::new(is_secret)));
        Self { folder, limits, secrets, open: Mutex::default(), bytes_after_expiry: Mutex::default() }
    }

    /// From the next look on, the file counts as secret. The path has no link in it.
    pub fn keep_out(&self, file: PathBuf) {
        let mut secrets = self.secrets.lock();
        if !secrets.files.contains(&file) {
            secrets.files.push(file);
        }
    }

    /// `root` has no link in it. Work on a workspace blocks, and holds up only that workspace.
    pub fn of(&self, root: &Path) -> Result<Arc<Mutex<Workspace>>, Error> {
        let file = self.file_for(root);
        let mut open = self.open.lock();
        if let Some(workspace) = open.get(&file).filter(|_| file.exists()) {
            return Ok(workspace.clone());
        }
        if open.len() >= Self::MOST_OPEN {
            open.retain(|_, workspace| Arc::strong_count(workspace) > 1);
        }
        let workspace = Workspace::open(root, &file, self.limits, self.secrets.clone())?;
        let workspace = Arc::new(Mutex::new(workspace));
        open.insert(file, workspace.clone());
        Ok(workspace)
    }

    /// A look that stores nothing. It is good only for [`Workspace::uncovered`].
    pub fn dry_look(&self, root: &Path) -> Result<Workspace, Error> {
        let mut workspace = Workspace::dry(root, self.limits, self.secrets.clone())?;
        workspace.look()?;
        Ok(workspace)
    }

    /// Whether any checkpoint of the workspace has been taken.
    pub fn has(&self, root: &Path) -> bool {
        self.file_for(root).exists()
    }

    fn file_for(&self, root: &Path) -> PathBuf {
        let digest = sayso_policy::digest(&root.to_string_lossy());
        self.folder.join(format!("{}.db", &digest[..32]))
    }
}
