//! The part of a workspace that a look must cover. The next whole look finds what has changed elsewhere.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use crate::Writes;

pub(super) enum Focus<'a> {
    All,
    Written {
        writes: &'a Writes,
        /// Every folder above those.
        on_the_way: HashSet<&'a Path>,
    },
}

impl<'a> Focus<'a> {
    pub fn on(writes: &'a Writes) -> Self {
        let written = writes.paths.iter().chain(&writes.trees);
        Self::Written { writes, on_the_way: written.flat_map(|path| path.ancestors().skip(1)).collect() }
    }

    pub fn includes(&self, folder: &Path, name: &OsStr) -> bool {
        matches!(self, Self::All) || self.names(folder, name)
    }

    /// Whether it, or something under it, is known to have been written.
    pub fn names(&self, folder: &Path, name: &OsStr) -> bool {
        let Self::Written { writes, on_the_way } = self else { return false };
        let path = folder.join(name);
        on_the_way.contains(path.as_path()) || writes.include(&path)
    }
}
