//! Knows a protected file by any of its names.
//!
//! uv installs a program as a hard link to a file in its cache, which commands may write. So Sayso's own programs can
//! have a second name within the bounds.

use std::collections::HashSet;
use std::sync::OnceLock;

use rustix::fs::{FileType, Stat, stat};

use crate::Bounds;

#[derive(PartialEq, Eq, Hash)]
struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    /// `None` unless it is a plain file with several names.
    fn of_linked(found: &Stat) -> Option<Self> {
        let is_linked = found.st_nlink > 1 && FileType::from_raw_mode(found.st_mode).is_file();
        is_linked.then_some(Self { device: found.st_dev, inode: found.st_ino })
    }
}

/// The files that the bounds protect one by one, and that have other names.
pub(super) struct HardLinks<'a> {
    bounds: &'a Bounds,
    /// Few commands change a file with several names, so these are looked for only then.
    protected: OnceLock<HashSet<FileId>>,
}

impl<'a> HardLinks<'a> {
    pub fn new(bounds: &'a Bounds) -> Self {
        Self { bounds, protected: OnceLock::new() }
    }

    pub fn is_protected(&self, found: &Stat) -> bool {
        FileId::of_linked(found).is_some_and(|file| self.protected.get_or_init(|| self.find()).contains(&file))
    }

    fn find(&self) -> HashSet<FileId> {
        let whole_paths = self.bounds.protected.iter().filter(|it| it.paths.globs.is_empty() && it.except.is_empty());
        whole_paths.filter_map(|protected| FileId::of_linked(&stat(&protected.paths.start).ok()?)).collect()
    }
}
