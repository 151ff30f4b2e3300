//! What a walk needs to know of one folder, kept for as long as the folder's list of names stays the same.
//!
//! A listing depends on names alone. No option of the command and no ignore file goes into it.

use std::ffi::{OsStr, OsString};
use std::fs::{FileType, Metadata};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use super::ignores::is_of_note_to_ignoring;
use super::memory::Memory;
use super::{Folder, MAX_ENTRIES, Sieve, Zone};
use crate::disk;

/// A second change within one tick of the file system's clock leaves the change time as it was.
const FINE_TICK: Duration = Duration::from_millis(50);
/// The same where it counts whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);
/// About what an entry, or an empty listing, takes besides its name.
const BYTES_PER_ENTRY: usize = 64;
const BYTES_PER_LISTING: usize = 256;

static LISTINGS: LazyLock<Memory<Key, Listing>> = LazyLock::new(Memory::default);

pub(super) struct Listing {
    stamp: Stamp,
    /// How many names the folder holds.
    pub count: usize,
    /// Its folders and links, and the files that may matter.
    pub entries: Vec<Entry>,
    /// It holds an ignore file, or is the top of a repository.
    pub affects_ignoring: bool,
}

pub(super) struct Entry {
    pub name: OsString,
    pub kind: FileType,
    /// The sieve caught it.
    pub is_caught: bool,
    /// The shell or `xargs` would read its name as something other than one word, and the command lets them.
    pub is_split: bool,
}

/// All that a listing depends on, besides the names.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    sieve: u64,
    zone: Zone,
    splits_names: bool,
    walked: OsString,
    written: OsString,
    real: OsString,
}

/// It differs once a name in the folder has been added, removed or replaced.
#[derive(PartialEq)]
pub(super) struct Stamp {
    device: u64,
    inode: u64,
    changed: SystemTime,
}

impl Stamp {
    pub fn of(found: &Metadata) -> Self {
        Self { device: found.dev(), inode: found.ino(), changed: disk::change_time(found) }
    }
}

impl Listing {
    /// `None` if the folder is gone or cannot be looked at.
    pub fn of(folder: &Folder, sieve: &Sieve<'_>, splits_names: bool) -> Option<Arc<Self>> {
        let found = disk::noting(&folder.walked, disk::metadata(&folder.walked))?;
        let stamp = Stamp::of(&found);
        let key = Key {
            sieve: sieve.identity,
            zone: folder.zone,
            splits_names,
            walked: folder.walked.clone().into(),
            written: folder.target.written.clone().into(),
            real: folder.target.real.clone().into(),
        };
        if let Some(known) = LISTINGS.get(&key)
            && known.stamp == stamp
        {
            return Some(known);
        }
        let shows_next_change = is_tick_over(&found) && disk::keeps_change_times(&folder.walked);
        let failures_before = disk::failure_count();
        let listing = Arc::new(Self::read(folder, stamp, sieve, splits_names));
        let is_whole = disk::failure_count() == failures_before && listing.count <= MAX_ENTRIES;
        if shows_next_change && is_whole {
            let bytes = listing.bytes() + key.walked.len() + key.written.len() + key.real.len();
            LISTINGS.keep(key, listing.clone(), bytes);
        }
        Some(listing)
    }

    fn read(folder: &Folder, stamp: Stamp, sieve: &Sieve<'_>, splits_names: bool) -> Self {
        let mut listing = Self { stamp, count: 0, entries: Vec::new(), affects_ignoring: false };
        for (name, kind) in disk::list(&folder.walked).take(MAX_ENTRIES + 1) {
            listing.count += 1;
            listing.affects_ignoring |= is_of_note_to_ignoring(&name);
            let is_caught = (sieve.catches)(&folder.target.child(&name), folder.zone);
            let is_split = splits_names && folder.zone == Zone::Own && would_split(&name);
            if is_caught || is_split || kind.is_dir() || kind.is_symlink() {
                listing.entries.push(Entry { name, kind, is_caught, is_split });
            }
        }
        listing
    }

    fn bytes(&self) -> usize {
        BYTES_PER_LISTING + self.entries.iter().map(|entry| BYTES_PER_ENTRY + entry.name.len()).sum::<usize>()
    }
}

pub(super) fn is_tick_over(folder: &Metadata) -> bool {
    let tick = if folder.ctime_nsec() == 0 { COARSE_TICK } else { FINE_TICK };
    disk::change_time(folder).elapsed().is_ok_and(|age| age > tick)
}

/// Whether the shell or `xargs` would read the name as something other than one word.
pub(crate) fn would_split(name: &OsStr) -> bool {
    name.as_encoded_bytes().iter().any(|byte| byte.is_ascii_whitespace() || b"'\"\\*?[".contains(byte))
}
