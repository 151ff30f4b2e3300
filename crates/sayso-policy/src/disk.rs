//! The one way in which a decision looks at the file system.
//!
//! A look has three results: what is there, that nothing is, or a failure. Functions that return no error answer a
//! failure as they would an absence, and note it for the `watched` work on this thread, which then asks. So no caller
//! can forget a failure.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs::{FileType, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

/// No file system has a longer name for one file.
const MAX_NAME_CHARS: usize = 255;
const MAX_FILE_BYTES: u64 = 1 << 20;
const OUT_OF_TIME: &str = "there was no time left to look";

/// How much looking the work may do.
#[derive(Clone, Copy, Default)]
pub(crate) enum Allowance {
    #[default]
    Unlimited,
    NoListing,
    Until(Instant),
}

/// What work that was [`watched`] did not get to see.
#[derive(Default)]
pub(crate) struct Unseen {
    /// The first look that failed.
    pub failure: Option<Failure>,
    /// It would have listed a folder, had it been allowed to.
    pub needs_listing: bool,
}

#[derive(Clone)]
pub(crate) struct Failure {
    pub kind: ErrorKind,
    pub why: String,
}

#[derive(Default)]
struct Watch {
    allowance: Allowance,
    unseen: Unseen,
    failures: usize,
}

thread_local! {
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
    /// How many operations are still to succeed before one is made to fail.
    static FAULT: RefCell<Option<usize>> = const { RefCell::new(None) };
}

/// Puts the outer watch back, also after a panic.
struct Outer(Option<Watch>);

impl Drop for Outer {
    fn drop(&mut self) {
        WATCH.set(self.0.take());
    }
}

/// Does the work, and tells what it could not see. A watch around this one is not told.
pub(crate) fn watched<T>(allowance: Allowance, work: impl FnOnce() -> T) -> (T, Unseen) {
    let _outer = Outer(WATCH.replace(Some(Watch { allowance, ..Watch::default() })));
    let done = work();
    (done, WATCH.take().unwrap_or_default().unseen)
}

/// Does a part of the watched work, and hands its first failure to the caller instead of noting it.
pub(crate) fn aside<T>(work: impl FnOnce() -> T) -> (T, Option<Failure>) {
    let (done, unseen) = watched(allowance(), work);
    (done, unseen.failure)
}

/// Does a part of the watched work. `None` if it met a folder that is closed to this user, which is then no failure.
pub(crate) fn unless_closed<T>(work: impl FnOnce() -> T) -> Option<T> {
    let (done, failure) = aside(work);
    match failure {
        Some(failure) if failure.kind == ErrorKind::PermissionDenied => return None,
        Some(failure) => note(failure),
        None => {}
    }
    Some(done)
}

/// For tests: does the work with its file operation number `nth` failing. `None` if it made fewer operations.
pub fn with_fault<T>(nth: usize, work: impl FnOnce() -> T) -> Option<T> {
    FAULT.set(Some(nth));
    let done = work();
    FAULT.take().is_none().then_some(done)
}

pub(crate) fn note(failure: Failure) {
    WATCH.with_borrow_mut(|watch| {
        if let Some(watch) = watch {
            watch.failures += 1;
            watch.unseen.failure.get_or_insert(failure);
        }
    });
}

/// The first failure of the work that is being watched.
pub(crate) fn failure() -> Option<Failure> {
    WATCH.with_borrow(|watch| watch.as_ref()?.unseen.failure.clone())
}

/// If this is the same before and after a look, its result is fit to keep.
pub(crate) fn failure_count() -> usize {
    WATCH.with_borrow(|watch| watch.as_ref().map_or(0, |watch| watch.failures))
}

/// Whether the deadline has passed, which is then noted as a failure.
pub(crate) fn is_late() -> bool {
    let is_late = matches!(allowance(), Allowance::Until(deadline) if Instant::now() >= deadline);
    if is_late {
        note(Failure { kind: ErrorKind::TimedOut, why: OUT_OF_TIME.to_owned() });
    }
    is_late
}

/// Whether folders may be listed. If not, it is noted that one had to be.
pub(crate) fn may_list() -> bool {
    WATCH.with_borrow_mut(|watch| match watch {
        Some(Watch { allowance: Allowance::NoListing, unseen, .. }) => {
            unseen.needs_listing = true;
            false
        }
        _ => true,
    })
}

fn allowance() -> Allowance {
    WATCH.with_borrow(|watch| watch.as_ref().map(|watch| watch.allowance).unwrap_or_default())
}

fn is_fault_due() -> bool {
    let Some(left) = FAULT.take() else { return false };
    FAULT.set(left.checked_sub(1));
    left == 0
}

/// Every operation passes here. `None` if there is surely no such file.
fn attempt<T>(path: &Path, operation: impl FnOnce() -> io::Result<T>) -> io::Result<Option<T>> {
    if is_fault_due() {
        return Err(io::Error::other("a fault was injected"));
    }
    if is_late() {
        return Err(io::Error::new(ErrorKind::TimedOut, OUT_OF_TIME));
    }
    match operation() {
        Ok(found) => Ok(Some(found)),
        Err(error) if proves_absence(&error, path) => Ok(None),
        Err(error) => Err(error),
    }
}

fn proves_absence(error: &io::Error, path: &Path) -> bool {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => true,
        // A path that is only too long as a whole can still be reached from a folder on the way.
        ErrorKind::InvalidFilename => path.iter().any(|name| name.to_string_lossy().chars().count() > MAX_NAME_CHARS),
        _ => false,
    }
}

/// Turns an error into a noted failure.
pub(crate) fn noting<T>(path: &Path, looked: io::Result<Option<T>>) -> Option<T> {
    looked.unwrap_or_else(|error| {
        note(Failure { kind: error.kind(), why: format!("{} could not be looked at: {error}", path.display()) });
        None
    })
}

/// What the path leads to, or `None` if there is nothing.
pub fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    attempt(path, || path.metadata())
}

/// The same without following a last link.
pub fn entry_metadata(path: &Path) -> io::Result<Option<Metadata>> {
    attempt(path, || path.symlink_metadata())
}

/// The contents of a small, plain file, or `None` if there is none. Reading any other kind could wait for ever.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    read_at_most(path, MAX_FILE_BYTES)
}

/// The same with another bound.
pub(crate) fn read_at_most(path: &Path, bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let Some(found) = metadata(path)? else { return Ok(None) };
    if !found.is_file() || found.len() > bytes {
        return Err(io::Error::other(format!("it is not a plain file of at most {} MiB", bytes >> 20)));
    }
    attempt(path, || std::fs::read(path))
}

/// Opens a file for reading, unless it is of a kind that could wait for ever or that acts when it is opened.
pub fn open_plain(path: &Path) -> io::Result<std::fs::File> {
    use rustix::fs::{Mode, OFlags};

    let not_plain = || io::Error::other("it is not a plain file");
    if !path.metadata()?.is_file() {
        return Err(not_plain());
    }
    // It may have been replaced since.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = std::fs::File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(not_plain()) }
}

/// When a file or a folder's list of names last changed. Unlike the modification time, no program can set it.
pub fn change_time(found: &Metadata) -> SystemTime {
    let seconds = Duration::from_secs(found.ctime().try_into().unwrap_or_default());
    SystemTime::UNIX_EPOCH + seconds + Duration::from_nanos(found.ctime_nsec().try_into().unwrap_or_default())
}

/// Whether a folder's change time can be relied on. On network, FUSE and FAT volumes and in `/proc` it cannot.
pub(crate) fn keeps_change_times(folder: &Path) -> bool {
    rustix::fs::statfs(folder).is_ok_and(|volume| is_local(&volume))
}

#[cfg(target_os = "linux")]
fn is_local(volume: &rustix::fs::StatFs) -> bool {
    const EXT: i128 = 0xEF53;
    const XFS: i128 = 0x5846_5342;
    const BTRFS: i128 = 0x9123_683E;
    const ZFS: i128 = 0x2FC1_2FC1;
    const F2FS: i128 = 0xF2F5_2010;
    const TMPFS: i128 = 0x0102_1994;
    const OVERLAY: i128 = 0x794C_7630;
    matches!(i128::from(volume.f_type), EXT | XFS | BTRFS | ZFS | F2FS | TMPFS | OVERLAY)
}

#[cfg(not(target_os = "linux"))]
fn is_local(volume: &rustix::fs::StatFs) -> bool {
    let name = volume.f_fstypename.map(|letter| letter as u8);
    name.starts_with(b"apfs\0")
}

pub(crate) fn exists(path: &Path) -> bool {
    noting(path, metadata(path)).is_some()
}

/// Whether there is something by this name, if only a link that leads nowhere.
pub(crate) fn has_entry(path: &Path) -> bool {
    noting(path, entry_metadata(path)).is_some()
}

pub(crate) fn is_dir(path: &Path) -> bool {
    noting(path, metadata(path)).is_some_and(|found| found.is_dir())
}

pub(crate) fn is_file(path: &Path) -> bool {
    noting(path, metadata(path)).is_some_and(|found| found.is_file())
}

/// Where the path leads, if it is a link.
pub(crate) fn read_link(path: &Path) -> Option<PathBuf> {
    match attempt(path, || path.read_link()) {
        Err(error) if error.kind() == ErrorKind::InvalidInput => None,
        looked => noting(path, looked),
    }
}

/// Whether an absolute path leads where it says, by one look in place of one for each name. A no may have any reason.
#[cfg(target_os = "linux")]
pub(crate) fn is_surely_without_links(path: &Path) -> bool {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    use rustix::io::Errno;

    let open = || Ok(openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS));
    // After a name that is missing, `..` could lead back to a link that the look does not get to.
    let is_straight = path.is_absolute() && !path.iter().any(|name| name == "..");
    is_straight && matches!(attempt(path, open), Ok(Some(Ok(_) | Err(Errno::NOENT))))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_surely_without_links(_: &Path) -> bool {
    false
}

/// The names in a folder, and what each is. They end early at a failure.
pub(crate) fn list(folder: &Path) -> impl Iterator<Item = (OsString, FileType)> {
    let mut entries = if may_list() { noting(folder, attempt(folder, || folder.read_dir())) } else { None };
    std::iter::from_fn(move || {
        let entries = entries.as_mut()?;
        let next = attempt(folder, || Ok(next_entry(entries))).and_then(|read| read.flatten().transpose());
        noting(folder, next)
    })
}

fn next_entry(entries: &mut std::fs::ReadDir) -> Option<io::Result<(OsString, FileType)>> {
    Some(entries.next()?.and_then(|entry| Ok((entry.file_name(), entry.file_type()?))))
}
