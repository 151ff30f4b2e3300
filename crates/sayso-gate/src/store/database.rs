//! Opens a SQLite file the way all of Sayso's are opened.

use std::error::Error;
use std::fmt::Display;
use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::gate::{GateError, store_advice};

/// Shorter than the silence after which a daemon is replaced.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(4);
/// Another process may be migrating a large store.
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(600);
const BUSY_PAUSE: Duration = Duration::from_millis(2);
const PRIVATE_FOLDER: u32 = 0o700;
const PRIVATE_FILE: u32 = 0o600;

/// Turns one format version into the next. It runs in a transaction, so it happens whole or not at all.
pub type Migration = fn(&Connection) -> Result<(), GateError>;

/// Whether the file was there before this opening.
#[derive(Clone, Copy, PartialEq)]
enum Age {
    New,
    Existing,
}

/// Opens or creates a database that only its owner can read, and brings it up to date. `migrations[n]` turns format
/// version `n` into `n + 1`. A damaged file, or one from a later Sayso, is refused and left as it is.
pub fn open_database(path: &Path, migrations: &[Migration]) -> Result<Connection, GateError> {
    open_with_head_start(path, migrations, "")
}

/// The same, but a new file begins with the SQL of `head_start`, which sets the format version that it makes.
pub(super) fn open_with_head_start(
    path: &Path,
    migrations: &[Migration],
    head_start: &str,
) -> Result<Connection, GateError> {
    let age = match path.metadata() {
        // SQLite would take it for a new one, and delete its write-ahead log.
        Ok(found) if found.len() == 0 => return Err(unusable(path, "it is empty. Move it away")),
        Ok(_) => Age::Existing,
        Err(error) if error.kind() == ErrorKind::NotFound => Age::New,
        Err(error) => return Err(unusable(path, error)),
    };
    if age == Age::New {
        create(path, migrations, head_start).map_err(|error| unusable(path, error))?;
    }
    match connect_patiently(path, migrations, age) {
        Ok(connection) => Ok(connection),
        Err(GateError::Store(error)) => Err(unusable(path, format!("{error}. {}", store_advice(&error)))),
        Err(other) => Err(unusable(path, other)),
    }
}

pub(super) fn unusable(path: &Path, why: impl Display) -> GateError {
    GateError::Unavailable(format!("cannot use {}: {why}", path.display()))
}

/// Builds the file under another name, so that nobody sees it half made.
fn create(path: &Path, migrations: &[Migration], head_start: &str) -> Result<(), Box<dyn Error>> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER).create(folder)?;
    // Only its owner can read a temporary file. It is closed at once, since closing a file later would release the
    // locks that SQLite holds on it.
    let draft = tempfile::Builder::new().prefix(".new-").tempfile_in(folder)?.into_temp_path();
    build(&draft, migrations, head_start)?;
    let one_at_a_time = File::options().append(true).create(true).mode(PRIVATE_FILE).open(folder.join(".new.lock"))?;
    one_at_a_time.lock()?;
    // If another process was faster, its file is as good.
    if !path.try_exists()? {
        set_old_log_aside(path)?;
        draft.persist_noclobber(path)?;
    }
    Ok(())
}

/// A store that was moved away may have left its write-ahead log, which a new store would take for its own.
fn set_old_log_aside(path: &Path) -> io::Result<()> {
    let log = with_suffix(path, "-wal");
    if log.metadata().is_ok_and(|found| found.len() > 0) {
        let kept = with_suffix(&log, &format!(".left-{}", jiff::Timestamp::now().as_millisecond()));
        std::fs::rename(&log, kept)?;
    }
    for leftover in [log, with_suffix(path, "-shm")] {
        if leftover.try_exists()? {
            std::fs::remove_file(leftover)?;
        }
    }
    Ok(())
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn build(draft: &Path, migrations: &[Migration], head_start: &str) -> Result<(), Box<dyn Error>> {
    let mut connection = Connection::open(draft)?;
    // There is nothing in it yet that a power cut could cost. Setting `auto_vacuum` writes, so it comes last.
    connection
        .execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; PRAGMA auto_vacuum = INCREMENTAL")?;
    let transaction = connection.transaction()?;
    transaction.execute_batch(head_start)?;
    transaction.commit()?;
    migrate(&mut connection, migrations)?;
    connection.execute_batch("PRAGMA journal_mode = WAL")?;
    Ok(())
}

/// Recovering the write-ahead log takes a lock that the busy handler does not wait for.
fn connect_patiently(path: &Path, migrations: &[Migration], age: Age) -> Result<Connection, GateError> {
    let started = Instant::now();
    loop {
        match connect(path, migrations, age) {
            Err(error) if is_busy(&error) && started.elapsed() < BUSY_TIMEOUT => std::thread::sleep(BUSY_PAUSE),
            result => return result,
        }
    }
}

pub(super) fn is_busy(error: &GateError) -> bool {
    matches!(error, GateError::Store(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
}

fn connect(path: &Path, migrations: &[Migration], age: Age) -> Result<Connection, GateError> {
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

pub(super) fn migrate(connection: &mut Connection, migrations: &[Migration]) -> Result<(), GateError> {
    if format_version(connection)? == migrations.len() {
        return Ok(());
    }
    connection.busy_timeout(MIGRATION_TIMEOUT)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.busy_timeout(BUSY_TIMEOUT)?;
    // Another process may have migrated it before the lock was ours.
    let found = format_version(&transaction)?;
    let Some(missing) = migrations.get(found..) else {
        return Err(GateError::Unavailable(format!("its format version {found} is from a later Sayso. Upgrade Sayso")));
    };
    for migration in missing {
        migration(&transaction)?;
    }
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    transaction.commit()?;
    if found > 0 && !missing.is_empty() {
        // The file works without this, which needs room for a copy.
        let _ = rewrite(connection).and_then(|()| connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"));
    }
    Ok(())
}

/// Leaves the file with no trace of what was deleted, and able to give free pages back.
pub(super) fn rewrite(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
}

fn format_version(connection: &Connection) -> rusqlite::Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok(version as usize)
}
