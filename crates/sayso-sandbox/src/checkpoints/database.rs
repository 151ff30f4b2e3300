//! Opens a workspace's database, and keeps contents in it.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Row};

use super::version::Hash;
use super::{At, Error};

/// Each makes the next format of the one before it.
const FORMATS: [&str; 2] = [include_str!("v1.sql"), include_str!("v2.sql")];
/// The first checkpoint packs the whole workspace while a call waits.
const QUICKEST_PACKING: i32 = 1;

pub(super) fn open(file: &Path) -> Result<Connection, Error> {
    let folder = file.parent().unwrap_or(file);
    DirBuilder::new().recursive(true).mode(0o700).create(folder).at(folder)?;
    if !file.exists() {
        File::options().append(true).create(true).mode(0o600).open(file).at(file)?;
    }
    let mut connection = Connection::open(file)?;
    connection.execute_batch(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
         PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 8388608",
    )?;
    let transaction = connection.transaction()?;
    let format: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let missing = FORMATS.get(format as usize..).ok_or_else(|| Error::LaterFormat(file.to_owned()))?;
    if !missing.is_empty() {
        transaction.execute_batch(&missing.concat())?;
        transaction.pragma_update(None, "user_version", FORMATS.len() as u32)?;
    }
    transaction.commit()?;
    Ok(connection)
}

pub(super) fn in_memory() -> Result<Connection, Error> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(&FORMATS.concat())?;
    Ok(connection)
}

pub(super) fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub(super) fn path_in(row: &Row<'_>, column: &str) -> rusqlite::Result<PathBuf> {
    Ok(OsStr::from_bytes(row.get_ref(column)?.as_bytes()?).into())
}

/// `None` before the first look.
pub(super) fn latest_look(connection: &Connection) -> rusqlite::Result<Option<i64>> {
    connection.prepare_cached("SELECT look FROM latest")?.query_row([], |row| row.get(0)).optional()
}

pub(super) fn has_contents(connection: &Connection, hash: &Hash) -> rusqlite::Result<bool> {
    connection.prepare_cached("SELECT 1 FROM contents WHERE hash = ?")?.exists([hash])
}

pub(super) fn pack(contents: &[u8]) -> std::io::Result<Vec<u8>> {
    zstd::bulk::compress(contents, QUICKEST_PACKING)
}

pub(super) fn keep_packed(connection: &Connection, hash: &Hash, packed: &[u8]) -> rusqlite::Result<()> {
    connection.prepare_cached("INSERT OR IGNORE INTO contents VALUES (?, ?)")?.execute((hash, packed))?;
    Ok(())
}

/// `path` is for the error.
pub(super) fn contents(connection: &Connection, hash: &Hash, path: &Path) -> Result<Vec<u8>, Error> {
    let mut select = connection.prepare_cached("SELECT packed FROM contents WHERE hash = ?")?;
    let packed: Vec<u8> = select.query_row([hash], |row| row.get(0))?;
    zstd::decode_all(packed.as_slice()).at(path)
}
