//! Reads the files that a look finds changed, and stores their contents.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rusqlite::Connection;
use rustix::fs::{Mode, OFlags, Stat, openat, readlinkat};
use rustix::io::Errno;

use super::version::{Kind, Stamp, Version, mode_of};
use super::{At, Error, Limits, database};

/// At one look, ignored files get no more than this part of what others may have.
const IGNORED_PART: u64 = 4;

pub(super) struct Storer<'a> {
    limits: Limits,
    /// Files are opened, and not read.
    is_dry: bool,
    connection: Mutex<&'a mut Connection>,
    new_bytes: AtomicU64,
    ignored_bytes: AtomicU64,
}

/// A file or a link.
pub(super) struct Entry<'a> {
    pub folder: BorrowedFd<'a>,
    pub name: &'a OsStr,
    /// For errors.
    pub path: &'a Path,
    pub is_ignored: bool,
}

/// Adds nothing, and gives `false`, if the sum would be past the limit.
fn try_add(sum: &AtomicU64, bytes: u64, limit: u64) -> bool {
    let added = |sum: u64| Some(sum + bytes).filter(|sum| *sum <= limit);
    sum.fetch_update(Ordering::Relaxed, Ordering::Relaxed, added).is_ok()
}

impl<'a> Storer<'a> {
    pub fn new(connection: &'a mut Connection, limits: Limits, is_dry: bool) -> Self {
        let connection = Mutex::new(connection);
        Self { limits, is_dry, connection, new_bytes: AtomicU64::new(0), ignored_bytes: AtomicU64::new(0) }
    }

    pub fn link(&self, entry: &Entry<'_>) -> Result<Version, Error> {
        let Ok(text) = readlinkat(entry.folder, entry.name, Vec::new()) else {
            return Ok(Version::bare(Kind::Unreadable));
        };
        self.store(entry, Version::of_contents(Kind::Link, 0, text.as_bytes()), text.as_bytes())
    }

    pub fn file(&self, entry: &Entry<'_>, found: &Stat) -> Result<Version, Error> {
        let uncovered = |kind| Ok(Version::uncovered(kind, Stamp::of(found)));
        let limit = self.limits.file_bytes;
        let bytes = found.st_size as u64;
        if bytes > limit {
            return uncovered(Kind::TooLarge);
        }
        if entry.is_ignored && !try_add(&self.ignored_bytes, bytes, self.limits.new_bytes / IGNORED_PART) {
            return uncovered(Kind::TooLarge);
        }
        // It may have become a link or a pipe by now.
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = match openat(entry.folder, entry.name, flags, Mode::empty()) {
            Err(Errno::ACCESS | Errno::NOENT | Errno::LOOP) => return uncovered(Kind::Unreadable),
            opened => File::from(opened.at(entry.path)?),
        };
        if self.is_dry {
            return Ok(Version::bare(Kind::File));
        }
        let mut contents = Vec::with_capacity(bytes as usize);
        file.take(limit + 1).read_to_end(&mut contents).at(entry.path)?;
        if contents.len() as u64 > limit {
            return uncovered(Kind::TooLarge);
        }
        self.store(entry, Version::of_contents(Kind::File, mode_of(found), &contents), &contents)
    }

    fn store(&self, entry: &Entry<'_>, version: Version, contents: &[u8]) -> Result<Version, Error> {
        if database::has_contents(&self.connection.lock(), &version.hash)? {
            return Ok(version);
        }
        let limit = self.limits.new_bytes;
        if !entry.is_ignored && !try_add(&self.new_bytes, contents.len() as u64, limit) {
            return Err(Error::PastLimit(format!("{} MiB of new files that can be stored", limit >> 20)));
        }
        let packed = database::pack(contents).at(entry.path)?;
        database::keep_packed(&self.connection.lock(), &version.hash, &packed)?;
        Ok(version)
    }
}
