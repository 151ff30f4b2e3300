//! Knows a protected file by any of its names.
//!
//! uv, pnpm and bun install a program as hard links to files in their caches, which commands may write. So the user's
//! programs, and Sayso's own, can have a second name within the bounds.

use std::collections::HashSet;
use std::sync::OnceLock;

use rustix::fs::{FileType, Stat, stat};
use sayso_policy::bounds::Protected;

use crate::Bounds;

/// Whether it is a plain file with several names.
pub(super) fn is_linked(found: &Stat) -> bool {
    found.st_nlink > 1 && FileType::from_raw_mode(found.st_mode).is_file()
}

#[derive(PartialEq, Eq, Hash)]
struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    fn of_linked(found: &Stat) -> Option<Self> {
        is_linked(found).then_some(Self { device: found.st_dev, inode: found.st_ino })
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
        let whole_paths = self.bounds.protected.iter().filter_map(Protected::whole_path);
        whole_paths.filter_map(|path| FileId::of_linked(&stat(path).ok()?)).collect()
    }
}
