//! Opens a SQLite file the way all of Sayso's are opened.

use std::error::Error;
use std::fmt::Display;
use std::fs::DirBuilder;
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::gate::GateError;

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
const BUSY_PAUSE: Duration = Duration::from_millis(2);
const PRIVATE_FOLDER: u32 = 0o700;

/// Whether the file was there before this opening.
#[derive(Clone, Copy, PartialEq)]
enum Age {
    New,
    Existing,
}

/// Opens or creates a database that only its owner can read, and brings it up to date. `migrations[n]` turns format
/// version `n` into `n + 1`. A damaged file, or one from a later Sayso, is refused and left as it is.
pub fn open_database(path: &Path, migrations: &[&str]) -> Result<Connection, GateError> {
    let age = if path.exists() { Age::Existing } else { Age::New };
    if age == Age::New {
        create(path, migrations).map_err(|error| unusable(path, error))?;
    }
    match connect_patiently(path, migrations, age) {
        Ok(connection) => Ok(connection),
        Err(GateError::Store(error)) => {
            Err(unusable(path, format!("{error}. Free some disk space or, if it is damaged, move it away")))
        }
        Err(other) => Err(unusable(path, other)),
    }
}

fn unusable(path: &Path, why: impl Display) -> GateError {
    GateError::Unavailable(format!("cannot use {}: {why}", path.display()))
}

/// Builds the file under another name, so that nobody sees it half made.
fn create(path: &Path, migrations: &[&str]) -> Result<(), Box<dyn Error>> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER).create(folder)?;
    // Only its owner can read a temporary file. It is closed at once, since closing a file later would release the
    // locks that SQLite holds on it.
    let draft = tempfile::Builder::new().prefix(".new-").tempfile_in(folder)?.into_temp_path();
    build(&draft, migrations)?;
    match draft.persist_noclobber(path) {
        Ok(()) => Ok(()),
        // Another process was faster, and its file is as good.
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(failure) => Err(failure.error.into()),
    }
}

fn build(draft: &Path, migrations: &[&str]) -> Result<(), Box<dyn Error>> {
    let mut connection = Connection::open(draft)?;
    // There is nothing in it yet that a power cut could cost.
    connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")?;
    migrate(&mut connection, migrations)?;
    connection.execute_batch("PRAGMA journal_mode = WAL")?;
    Ok(())
}

/// Recovering the write-ahead log takes a lock that the busy handler does not wait for.
fn connect_patiently(path: &Path, migrations: &[&str], age: Age) -> Result<Connection, GateError> {
    let started = Instant::now();
    loop {
        match connect(path, migrations, age) {
            Err(error) if is_busy(&error) && started.elapsed() < BUSY_TIMEOUT => std::thread::sleep(BUSY_PAUSE),
            result => return result,
        }
    }
}

fn is_busy(error: &GateError) -> bool {
    matches!(error, GateError::Store(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
}

fn connect(path: &Path, migrations: &[&str], age: Age) -> Result<Connection, GateError> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    if age == Age::New {
        // Starting the write-ahead log waits for the disk, to fence off old entries. A new log has none, so start it
        // now.
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA application_id = 0")?;
    }
    // A commit reaches the operating system at once, and the disk at the next checkpoint.
    connection
        .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -1000")?;
    migrate(&mut connection, migrations)?;
    Ok(connection)
}

pub(super) fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<(), GateError> {
    if format_version(connection)? == migrations.len() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated it before the lock was ours.
    let found = format_version(&transaction)?;
    let Some(missing) = migrations.get(found..) else {
        return Err(GateError::Unavailable(format!("its format version {found} is from a later Sayso. Upgrade Sayso")));
    };
    for migration in missing {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    transaction.commit()?;
    Ok(())
}

fn format_version(connection: &Connection) -> rusqlite::Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok(version as usize)
}
