//! Opens a SQLite file the way all of Sayso's are opened.

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::gate::GateError;

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// Opens or creates a database that only its owner can read, and brings it up to date. `migrations[n]` turns format
/// version `n` into `n + 1`. A damaged file, or one from a later Sayso, is refused and left as it is.
pub fn open_database(path: &Path, migrations: &[&str]) -> Result<Connection, GateError> {
    let unusable =
        |why: &dyn std::fmt::Display| GateError::Unavailable(format!("cannot use {}: {why}", path.display()));
    let is_new = !path.exists();
    if is_new {
        let folder = path.parent().unwrap_or(path);
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|error| unusable(&error))?;
        create(path, migrations).map_err(|error| unusable(&error))?;
    }
    let started = Instant::now();
    loop {
        match connect(path, migrations, is_new) {
            // Recovering the write-ahead log takes a lock that the busy handler does not wait for.
            Err(GateError::Store(error))
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && started.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            Err(GateError::Store(error)) => {
                return Err(unusable(&format_args!(
                    "{error}. Free some disk space or, if it is damaged, move it away"
                )));
            }
            Err(other) => return Err(unusable(&other)),
            Ok(connection) => return Ok(connection),
        }
    }
}

/// Builds the file under another name, so that nobody sees it half made.
fn create(path: &Path, migrations: &[&str]) -> Result<(), Box<dyn std::error::Error>> {
    let draft = path.with_extension(format!("new-{}", uuid::Uuid::new_v4().simple()));
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
    let build = || -> Result<(), Box<dyn std::error::Error>> {
        let mut connection = Connection::open(&draft)?;
        // There is nothing in it yet that a power cut could cost.
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")?;
        migrate(&mut connection, migrations)?;
        connection.execute_batch("PRAGMA journal_mode = WAL")?;
        drop(connection);
        match std::fs::hard_link(&draft, path) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error.into()),
            _ => Ok(()),
        }
    };
    let built = build();
    std::fs::remove_file(&draft)?;
    built
}

fn connect(path: &Path, migrations: &[&str], is_new: bool) -> Result<Connection, GateError> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    if is_new {
        // Starting the write-ahead log waits for the disk, to fence off old entries. A new log has none, so start it now.
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA application_id = 0")?;
    }
    // A commit reaches the operating system at once, and the disk at the next checkpoint.
    connection
        .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -1000")?;
    migrate(&mut connection, migrations)?;
    Ok(connection)
}

pub(super) fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<(), GateError> {
    let version =
        |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
    if version(connection)? as usize == migrations.len() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = version(&transaction)?;
    let too_new = || GateError::Unavailable(format!("its format version {found} is from a later Sayso. Upgrade Sayso"));
    for migration in migrations.get(found as usize..).ok_or_else(too_new)? {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    Ok(transaction.commit()?)
}
