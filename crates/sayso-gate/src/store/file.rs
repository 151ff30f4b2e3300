//! Notices when the store's file is moved or cut short, which SQLite does not, and keeps room to prune it.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rustix::fs::{FallocateFlags, fallocate};

use super::Store;
use super::database::with_suffix;
use crate::gate::GateError;

/// Deleting takes room too, in the write-ahead log.
const RESERVE_BYTES: u64 = 4 << 20;

/// Counts the times that a pruning has shortened the file.
pub(super) const SHRINKINGS: &str = "shrinkings";

/// The files as they were last seen.
pub(super) struct StoreFile {
    path: PathBuf,
    inode: u64,
    log_inode: Option<u64>,
    length: Cell<u64>,
    shrinkings: Cell<i64>,
}

impl StoreFile {
    pub fn at(path: &Path) -> io::Result<Self> {
        let found = path.metadata()?;
        Ok(Self {
            path: path.to_owned(),
            inode: found.ino(),
            log_inode: log_inode(path),
            length: found.len().into(),
            shrinkings: Cell::default(),
        })
    }

    /// Whether a pruning has shortened the file since the last look.
    pub fn note_shrinkings(&self, store: &Store) -> Result<bool, GateError> {
        let shrinkings = store.cursor(SHRINKINGS)?;
        Ok(self.shrinkings.replace(shrinkings) != shrinkings)
    }

    /// An error if what is written now could not be found again.
    pub fn check(&self, store: &Store) -> Result<(), GateError> {
        let fault = |what: &str| GateError::Unavailable(format!("{} {what}", self.path.display()));
        let Some(found) = self.path.metadata().ok().filter(|found| found.ino() == self.inode) else {
            return Err(fault("was moved or replaced while it was open. Try again"));
        };
        if log_inode(&self.path) != self.log_inode {
            return Err(fault("lost its write-ahead log while it was open. Try again"));
        }
        if found.len() < self.length.get() && !self.was_pruned_to(found.len(), store)? {
            return Err(fault("was cut short. Move it away, and Sayso starts a new one"));
        }
        self.length.set(found.len());
        Ok(())
    }

    fn was_pruned_to(&self, length: u64, store: &Store) -> Result<bool, GateError> {
        if length == 0 {
            return Ok(false);
        }
        let has_new_pruning = self.note_shrinkings(store)?;
        Ok(has_new_pruning || length >= bytes_in_use(&store.connection)?)
    }
}

fn log_inode(store: &Path) -> Option<u64> {
    with_suffix(store, "-wal").metadata().ok().map(|found| found.ino())
}

fn bytes_in_use(connection: &Connection) -> rusqlite::Result<u64> {
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let bytes: i64 = connection.query_one(sql, [], |row| row.get(0))?;
    Ok(bytes.unsigned_abs())
}

fn reserve_beside(store: &Path) -> PathBuf {
    store.with_added_extension("reserve")
}

impl Store {
    /// All the files of a store that is open.
    pub fn files(store: &Path) -> [PathBuf; 3] {
        ["", "-wal", "-shm"].map(|suffix| with_suffix(store, suffix))
    }

    /// Empties a write-ahead log that a killed gate left into the store, whatever its format.
    pub fn make_whole(store: &Path) -> Result<(), GateError> {
        let holds_something = |file: &Path| file.metadata().is_ok_and(|found| found.len() > 0);
        if holds_something(store) && holds_something(&with_suffix(store, "-wal")) {
            Connection::open(store)?.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        }
        Ok(())
    }

    /// Sets disk space aside beside a store, if there is any.
    pub fn keep_reserve(store: &Path) {
        let path = reserve_beside(store);
        let Ok(reserve) = File::options().write(true).create_new(true).mode(0o600).open(&path) else { return };
        if fallocate(&reserve, FallocateFlags::empty(), 0, RESERVE_BYTES).is_err() {
            Self::release_reserve(store);
        }
    }

    /// Frees that space. On a full disk, call it before the store is opened.
    pub fn release_reserve(store: &Path) {
        // There may be none.
        let _ = std::fs::remove_file(reserve_beside(store));
    }
}
