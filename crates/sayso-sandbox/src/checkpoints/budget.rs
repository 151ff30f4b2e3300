//! How much a checkpoint holds of what git ignores. An ignored folder is held whole or not at all.

use std::ops::Add;
use std::path::Path;

use parking_lot::Mutex;
use sayso_policy::is_build_output;

use super::Limits;

/// What is held already may grow to this many times the limit, so that no newcomer takes its place.
const LEEWAY: usize = 2;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Size {
    pub paths: usize,
    pub bytes: u64,
}

/// Files and folders are counted apart, so that large folders leave room for a file of notes.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    files: Size,
    folders: Size,
}

/// That of one look.
pub(super) struct Budget {
    limits: Limits,
    /// What this look has admitted.
    held: Mutex<Load>,
    /// What the last look held, and what is new since.
    promised: Mutex<Load>,
}

/// An ignored file or folder that is not in an ignored folder.
pub(super) struct Candidate<'a> {
    pub path: &'a Path,
    pub is_folder: bool,
    pub bytes: u64,
    pub was_held: bool,
}

impl Size {
    fn is_within(self, limit: Self) -> bool {
        self.paths <= limit.paths && self.bytes <= limit.bytes
    }

    fn with_leeway(self) -> Self {
        Self { paths: self.paths * LEEWAY, bytes: self.bytes * LEEWAY as u64 }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { paths: self.paths + other.paths, bytes: self.bytes + other.bytes }
    }
}

impl Load {
    /// Adds nothing, and gives `false`, if the sum would be past the limit.
    fn try_add(&mut self, candidate: &Candidate<'_>, size: Size, limit: Size) -> bool {
        let sum = if candidate.is_folder { &mut self.folders } else { &mut self.files };
        let fits = (*sum + size).is_within(limit);
        if fits {
            *sum = *sum + size;
        }
        fits
    }
}

impl Budget {
    pub fn new(limits: Limits, last: Load) -> Self {
        Self { limits, held: Mutex::default(), promised: Mutex::new(last) }
    }

    pub fn held(&self) -> Load {
        *self.held.lock()
    }

    pub fn admit(&self, candidate: &Candidate<'_>) -> bool {
        let Some(size) = self.measure(candidate) else { return false };
        let limit = self.limits.ignored;
        if !candidate.was_held && !self.promised.lock().try_add(candidate, size, limit) {
            return false;
        }
        self.held.lock().try_add(candidate, size, limit.with_leeway())
    }

    /// `None` for a folder that is too large. Names are counted first, since that is quick and mostly settles it.
    fn measure(&self, candidate: &Candidate<'_>) -> Option<Size> {
        if !candidate.is_folder {
            return Some(Size { paths: 1, bytes: self.stored_of(candidate.bytes) });
        }
        let limit = self.limits.ignored_folder;
        let mut size = Size::default();
        let mut files = Vec::new();
        let mut folders = vec![candidate.path.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in std::fs::read_dir(folder).into_iter().flatten().map_while(Result::ok) {
                size.paths += 1;
                if !size.is_within(limit) {
                    return None;
                }
                let path = entry.path();
                if is_build_output(&path) || path.ends_with(".git") {
                    continue;
                }
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                if is_folder { folders.push(path) } else { files.push(path) }
            }
        }
        let found = files.iter().filter_map(|file| file.symlink_metadata().ok());
        size.bytes = found.map(|found| self.stored_of(found.len())).sum();
        size.is_within(limit).then_some(size)
    }

    /// A file that is too large to store takes no room.
    fn stored_of(&self, bytes: u64) -> u64 {
        if bytes <= self.limits.file_bytes { bytes } else { 0 }
    }
}
