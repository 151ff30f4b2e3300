//! Data files that an undo must take back all together or not at all, since they may be one database.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sayso_policy::is_log;

use super::tree::Folder;
use super::{Change, Role, live};

/// Named by what the paths of its files start with.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Group(PathBuf);

/// All paths are from the top of the workspace.
pub(super) struct Groups<'a> {
    top: &'a Folder,
    open: &'a HashSet<PathBuf>,
    changed: HashSet<&'a Path>,
    /// Those of `changed` that git ignores. The tree lacks the ones that have gone.
    ignored: HashSet<&'a Path>,
}

impl<'a> Groups<'a> {
    pub fn new(changes: &'a [Change], top: &'a Folder, open: &'a HashSet<PathBuf>) -> Self {
        let ignored = changes.iter().filter(|change| change.role != Role::Source);
        Self {
            top,
            open,
            changed: changes.iter().map(|change| change.path.as_path()).collect(),
            ignored: ignored.map(|change| change.path.as_path()).collect(),
        }
    }

    pub fn is_data(&self, path: &Path) -> bool {
        let is_side_file = live::database_of(path).is_some_and(|database| self.changed.contains(database));
        self.ignored.contains(path) || self.open.contains(path) || is_side_file || self.is_database(path)
    }

    pub fn is_database(&self, path: &Path) -> bool {
        live::side_files(path).iter().any(|file| self.changed.contains(file.as_path()) || self.top.has_file(file))
    }

    /// The side files that are there now, which show that the database is open or was left by a crash.
    pub fn side_files_of(&self, path: &Path) -> Vec<PathBuf> {
        live::side_files(path).into_iter().filter(|file| self.top.has_file(file)).collect()
    }

    /// Those with a file that is open for writing.
    pub fn in_use(&self) -> HashSet<Group> {
        self.open.iter().map(|file| self.of(file)).collect()
    }

    /// An ignored folder is one group, and so are `app.db` and `app.db-wal`. A log stands alone.
    pub fn of(&self, path: &Path) -> Group {
        if is_log(path) {
            return Group(path.to_owned());
        }
        let is_ignored = |path: &&Path| {
            self.ignored.contains(path) || self.top.node_at(path).is_some_and(|node| node.standing.is_ignored())
        };
        let outermost = path.ancestors().filter(is_ignored).last().unwrap_or(path);
        let name = outermost.file_name().unwrap_or_default().as_bytes();
        let stem = name.split(|byte| b".-".contains(byte)).find(|part| !part.is_empty()).unwrap_or(name);
        Group(outermost.with_file_name(OsStr::from_bytes(stem)))
    }
}
