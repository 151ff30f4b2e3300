//! Forgets checkpoints by their age, and by the space that all of them take.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::Connection;

use super::workspace::now_in_millis;
use super::{At, Checkpoints, Error, database};

/// The files of one database.
const ENDINGS: [&str; 3] = ["db", "db-wal", "db-shm"];
/// A workspace that was used this recently is never removed whole to make room.
const IN_USE: Duration = Duration::from_secs(24 * 3600);
/// A disk that is short of space lowers the limit, but not below this part of it.
const LEAST_PART: u64 = 10;
/// What could not be removed is tried again once the stores have grown by this part of the limit.
const GROWTH_PART: u64 = 20;

struct Stored {
    file: PathBuf,
    bytes: u64,
    used: SystemTime,
}

impl Stored {
    fn at(file: PathBuf) -> Self {
        let parts: Vec<_> = ENDINGS.iter().filter_map(|ending| file.with_extension(ending).metadata().ok()).collect();
        let used = parts.iter().filter_map(|part| part.modified().ok()).max().unwrap_or(SystemTime::UNIX_EPOCH);
        Self { bytes: parts.iter().map(std::fs::Metadata::len).sum(), used, file }
    }
}

impl Checkpoints {
    /// Quick enough to follow each call, which it must, since a busy file is stored anew at each.
    pub fn expire_if_full(&self) -> Result<(), Error> {
        let Some(mut bytes_left) = self.bytes_after_expiry.try_lock() else { return Ok(()) };
        let bytes = self.stored_bytes();
        let room = self.room_given(bytes);
        if bytes <= room.max(*bytes_left + room / GROWTH_PART) {
            *bytes_left = bytes.min(*bytes_left);
            return Ok(());
        }
        let outcome = self.expire();
        *bytes_left = self.stored_bytes();
        outcome
    }

    fn stored_bytes(&self) -> u64 {
        self.stored().iter().map(|stored| stored.bytes).sum()
    }

    /// Checkpoints take no more of a disk than they leave free.
    fn room_given(&self, stored_bytes: u64) -> u64 {
        let limit = self.limits.total_bytes;
        let half = free_bytes(&self.folder).saturating_add(stored_bytes) / 2;
        half.clamp(limit / LEAST_PART, limit)
    }

    /// Past the total size, the workspaces that were used longest ago go first, and then the older steps of those in
    /// use. Their latest call stays.
    pub fn expire(&self) -> Result<(), Error> {
        let mut all = self.stored();
        all.sort_by_key(|stored| std::cmp::Reverse(stored.used));
        let oldest_kept = now_in_millis() - self.limits.age.as_millis() as i64;
        let mut room = self.room_given(self.stored_bytes());
        let mut outcome = Ok(());
        for Stored { file, bytes, used } in all {
            let unused = used.elapsed().unwrap_or_default();
            let expired = if unused > self.limits.age || (unused > IN_USE && bytes > room) {
                self.remove(&file)
            } else {
                self.with_connection(&file, |connection| {
                    forget_steps(connection, "time < ?", oldest_kept)?;
                    sweep(connection)?;
                    while size_of(connection)? > room && forget_oldest(connection)? {
                        sweep(connection)?;
                    }
                    room = room.saturating_sub(size_of(connection)?);
                    Ok(())
                })
            };
            // One damaged store must not keep the others from expiring.
            outcome = outcome.and(expired);
        }
        outcome
    }

    fn stored(&self) -> Vec<Stored> {
        let files = std::fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter(|file| file.extension().is_some_and(|ending| ending == ENDINGS[0])).map(Stored::at).collect()
    }

    fn with_connection(&self, file: &Path, work: impl FnOnce(&Connection) -> Result<(), Error>) -> Result<(), Error> {
        let workspace = self.open.lock().get(file).cloned();
        match workspace {
            Some(workspace) => work(&workspace.lock().connection),
            None => work(&database::open(file)?),
        }
    }

    fn remove(&self, file: &Path) -> Result<(), Error> {
        let mut open = self.open.lock();
        // One that is in use stays until the next time.
        if open.get(file).is_some_and(|workspace| std::sync::Arc::strong_count(workspace) > 1) {
            return Ok(());
        }
        open.remove(file);
        for part in ENDINGS.map(|ending| file.with_extension(ending)).iter().filter(|part| part.exists()) {
            std::fs::remove_file(part).at(part)?;
        }
        Ok(())
    }
}

/// Of the disk that holds the path. No limit if that cannot be told.
pub(super) fn free_bytes(path: &Path) -> u64 {
    rustix::fs::statvfs(path).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

fn size_of(connection: &Connection) -> rusqlite::Result<u64> {
    let select = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    connection.query_row(select, [], |row| row.get::<_, i64>(0)).map(i64::unsigned_abs)
}

/// Forgets an eighth of the steps, since calls wait while the room is given back. Gives whether there was any.
fn forget_oldest(connection: &Connection) -> rusqlite::Result<bool> {
    let select = "SELECT coalesce(min(number) + (max(number) - min(number)) / 8, 0) FROM steps WHERE until IS NOT NULL";
    let last = connection.query_row(select, [], |row| row.get(0))?;
    let is_older = "until IS NOT NULL AND number <= ?
        AND number < (SELECT max(number) FROM steps WHERE kind = 'call' AND until IS NOT NULL)";
    forget_steps(connection, is_older, last)
}

/// The same, for those that meet a condition on one value.
fn forget_steps(connection: &Connection, condition: &str, value: i64) -> rusqlite::Result<bool> {
    Ok(connection.execute(&format!("DELETE FROM steps WHERE {condition}"), [value])? > 0)
}

/// Removes what no step needs. That includes the versions that ignored files had between calls.
fn sweep(connection: &Connection) -> rusqlite::Result<()> {
    let changes = connection.execute(
        "DELETE FROM changes WHERE look <= coalesce((SELECT min(since) FROM steps), (SELECT look FROM latest))",
        [],
    )?;
    let contents = connection.execute(
        "DELETE FROM contents WHERE hash NOT IN (
           SELECT substr(version, 1, 32) FROM paths
           UNION SELECT substr(old, 1, 32) FROM changes WHERE old IS NOT NULL
           UNION SELECT substr(new, 1, 32) FROM changes WHERE new IS NOT NULL
         )",
        [],
    )?;
    if changes + contents == 0 {
        return Ok(());
    }
    // It frees one page for each row that is asked of it.
    let mut vacuum = connection.prepare("PRAGMA incremental_vacuum")?;
    let mut rows = vacuum.query([])?;
    while rows.next()?.is_some() {}
    connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
}
