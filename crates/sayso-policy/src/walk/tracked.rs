//! The tracked files that may matter, kept for as long as git's index stays the same.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::index::{has_contents, tracked_names};
use super::listing::{Stamp, is_tick_over};
use super::memory::Memory;
use super::{Pathspecs, Sieve, Visit, Zone, is_bulk_folder};
use crate::disk;
use crate::place::{Target, git_root};
use crate::repository::index_file;

/// About what a file, or an empty list, takes besides its path.
const BYTES_PER_FILE: usize = 128;

static CAUGHT: LazyLock<Memory<Key, Caught>> = LazyLock::new(Memory::default);

#[derive(PartialEq, Eq, Hash)]
struct Key {
    sieve: u64,
    top: PathBuf,
}

/// What a sieve catches in one index.
struct Caught {
    stamp: Stamp,
    files: Vec<File>,
}

struct File {
    path: PathBuf,
    zone: Zone,
}

/// The tracked files under `root` that the sieve catches and the pathspecs select.
pub(super) fn visits(root: &Path, pathspecs: &Pathspecs, sieve: &Sieve<'_>) -> Vec<Visit> {
    let Some(caught) = git_root(root).and_then(|top| caught_in(top, sieve)) else { return Vec::new() };
    let selected = caught.files.iter().filter(|file| file.path.starts_with(root) && pathspecs.selects(&file.path));
    selected.map(|file| Visit { target: Target::plain(&file.path), zone: file.zone, leads_on: false }).collect()
}

/// Whether a file that the sieve catches is tracked, and git has stored just what it now holds.
pub(crate) fn is_stored(path: &Path, sieve: &Sieve<'_>) -> Option<bool> {
    let top = git_root(path.parent()?)?;
    let is_tracked = caught_in(top, sieve)?.files.iter().any(|file| file.path == path);
    Some(is_tracked && has_contents(&index_file(top)?, &disk::read(path).ok()??))
}

fn caught_in(top: &Path, sieve: &Sieve<'_>) -> Option<Arc<Caught>> {
    let index = index_file(top)?;
    let found = disk::noting(&index, disk::metadata(&index))?;
    let stamp = Stamp::of(&found);
    let key = Key { sieve: sieve.identity, top: top.to_owned() };
    if let Some(known) = CAUGHT.get(&key)
        && known.stamp == stamp
    {
        return Some(known);
    }
    // Reading an index takes as long as listing a folder.
    if !disk::may_list() {
        return None;
    }
    let shows_next_change = is_tick_over(&found) && disk::keeps_change_times(&index);
    let failures_before = disk::failure_count();
    let caught = Arc::new(Caught { stamp, files: sift(top, &index, sieve) });
    if shows_next_change && disk::failure_count() == failures_before {
        let bytes: usize = caught.files.iter().map(|file| BYTES_PER_FILE + file.path.as_os_str().len()).sum();
        CAUGHT.keep(key, caught.clone(), BYTES_PER_FILE + bytes);
    }
    Some(caught)
}

fn sift(top: &Path, index: &Path, sieve: &Sieve<'_>) -> Vec<File> {
    let mut files = Vec::new();
    for name in tracked_names(index) {
        if disk::is_late() {
            break;
        }
        let name = Path::new(OsStr::from_bytes(&name));
        let mut folders = name.parent().into_iter().flatten();
        let is_bulk = folders.any(is_bulk_folder);
        let zone = if is_bulk { Zone::Bulk } else { Zone::Own };
        let path = top.join(name);
        if (sieve.catches)(&Target::plain(&path), zone) {
            files.push(File { path, zone });
        }
    }
    files
}
