//! Notices when the store's file is moved or cut short, which SQLite does not, and keeps room to prune it.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rustix::fs::{FallocateFlags, fallocate};

use super::Store;
use crate::gate::GateError;

/// Deleting takes room too, in the write-ahead log.
const RESERVE_BYTES: u64 = 4 << 20;

/// The file as it was last seen.
pub(super) struct StoreFile {
    path: PathBuf,
    inode: u64,
    length: Cell<u64>,
}

impl StoreFile {
    pub fn at(path: &Path) -> io::Result<Self> {
        let found = path.metadata()?;
        Ok(Self { path: path.to_owned(), inode: found.ino(), length: found.len().into() })
    }

    /// An error if what is written now could not be found again.
    pub fn check(&self, connection: &Connection) -> Result<(), GateError> {
        let fault = |what: &str| GateError::Unavailable(format!("{} {what}", self.path.display()));
        let Some(found) = self.path.metadata().ok().filter(|found| found.ino() == self.inode) else {
            return Err(fault("was moved or replaced while it was open. Try again"));
        };
        // Pruning shortens it too, but leaves all the pages that are in use.
        if found.len() < self.length.get() && found.len() < bytes_in_use(connection)?.max(1) {
            return Err(fault("was cut short. Move it away, and Sayso starts a new one"));
        }
        self.length.set(found.len());
        Ok(())
    }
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
