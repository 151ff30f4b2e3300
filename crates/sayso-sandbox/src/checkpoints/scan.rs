//! One look at a workspace. It costs a `stat` for each path, and reads only what has changed since the last.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;
use rayon::prelude::*;
use rusqlite::Connection;
use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, Stat, fstat, openat, readlinkat, statat};
use rustix::io::Errno;

use super::focus::Focus;
use super::ignoring::{self, Rules};
use super::restore::DRAFT;
use super::secrets::Secrets;
use super::tree::{Folder, Node, Standing};
use super::version::{Kind, NANOS, Stamp, Version};
use super::{At, Error, Limits, database};

/// A second change within one tick of the file system's clock leaves a stamp as it was.
const FINE_TICK: i64 = NANOS / 50;
/// The same where it counts whole seconds.
const COARSE_TICK: i64 = 2 * NANOS;
/// Each level keeps a folder open. What lies deeper is not covered.
const MAX_DEPTH: usize = 100;

/// A path whose row must be written anew.
pub(super) struct Found {
    pub path: PathBuf,
    pub old: Option<Version>,
    pub new: Option<Version>,
    pub stamp: Option<Stamp>,
    /// It has really changed, and not only come into sight or gone out of it.
    pub is_change: bool,
}

pub(super) struct Scan<'a> {
    root: &'a Path,
    limits: Limits,
    secrets: &'a Secrets,
    /// A call is running, so what was covered stays so, whatever the call does to the ignore files.
    keeps_covered: bool,
    /// Files are opened, and not read.
    is_dry: bool,
    focus: &'a Focus<'a>,
    /// Whole paths to cover although they are ignored.
    pinned: &'a HashSet<PathBuf>,
    connection: Mutex<&'a mut Connection>,
    found: Mutex<Vec<Found>>,
    /// Nanoseconds since 1970.
    started: i64,
    paths: AtomicUsize,
    new_bytes: AtomicU64,
}

/// The folder whose nodes are being looked at.
#[derive(Clone, Copy)]
struct Within<'a> {
    folder: BorrowedFd<'a>,
    rules: &'a Rules<'a>,
    handed: Handed,
}

/// What a folder's nodes take over from it.
#[derive(Clone, Copy, Default)]
struct Handed {
    depth: usize,
    rules_have_changed: bool,
    is_ignored: bool,
    /// It was out of sight at the last look, so nothing in it is known to be new.
    is_newly_seen: bool,
}

pub(super) fn open_folder(parent: impl AsFd, name: impl AsRef<Path>) -> rustix::io::Result<OwnedFd> {
    openat(parent, name.as_ref(), OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
}

impl<'a> Scan<'a> {
    pub fn new(
        root: &'a Path,
        limits: Limits,
        secrets: &'a Secrets,
        pinned: &'a HashSet<PathBuf>,
        connection: &'a mut Connection,
    ) -> Self {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            root,
            limits,
            secrets,
            keeps_covered: false,
            is_dry: false,
            focus: &Focus::All,
            pinned,
            connection: Mutex::new(connection),
            found: Mutex::default(),
            started: since_1970.as_nanos() as i64,
            paths: AtomicUsize::new(0),
            new_bytes: AtomicU64::new(0),
        }
    }

    pub fn keeping_covered(self, keeps_covered: bool) -> Self {
        Self { keeps_covered, ..self }
    }

    pub fn dry(self, is_dry: bool) -> Self {
        Self { is_dry, ..self }
    }

    pub fn with_focus(self, focus: &'a Focus<'a>) -> Self {
        Self { focus, ..self }
    }

    /// Brings the tree up to date, and stores new contents. After an error the tree is of no use.
    pub fn run(self, top: &mut Folder) -> Result<Vec<Found>, Error> {
        let opened = open_folder(CWD, self.root).at(self.root)?;
        self.folder(top, opened.as_fd(), self.root, None, Handed::default())?;
        Ok(self.found.into_inner())
    }

    /// `None` if a change could still come that leaves it the same.
    fn settled(&self, found: &Stat) -> Option<Stamp> {
        let stamp = Stamp::of(found);
        let tick = if stamp.changed % NANOS == 0 { COARSE_TICK } else { FINE_TICK };
        (stamp.changed + tick < self.started).then_some(stamp)
    }

    fn folder(
        &self,
        folder: &mut Folder,
        opened: BorrowedFd<'_>,
        path: &Path,
        outer: Option<&Rules<'_>>,
        mut handed: Handed,
    ) -> Result<(), Error> {
        let stamp = self.settled(&fstat(opened).at(path)?);
        let has_new_names = stamp.is_none() || stamp != folder.listed;
        if has_new_names {
            add_names(folder, opened).at(path)?;
            folder.listed = stamp;
        }
        if self.paths.fetch_add(folder.nodes.len(), Ordering::Relaxed) + folder.nodes.len() > self.limits.paths {
            return Err(Error::PastLimit(format!("{} files", self.limits.paths)));
        }
        handed.rules_have_changed |= ignoring::refresh(folder, path);
        let rules = Rules { own: &folder.rules, folder: path, outer };
        let within = Within { folder: opened, rules: &rules, handed };
        let is_unweighed = has_new_names || handed.rules_have_changed;
        folder.nodes.par_iter_mut().try_for_each(|node| self.node(node, within, is_unweighed))?;
        folder.nodes.retain(|node| node.version.is_some());
        Ok(())
    }

    /// `is_unweighed` if what its name says of it may have changed.
    fn node(&self, node: &mut Node, within: Within<'_>, is_unweighed: bool) -> Result<(), Error> {
        if !is_unweighed && matches!(node.standing, Standing::Ignored | Standing::History) {
            return Ok(());
        }
        if !is_unweighed && !self.focus.includes(within.rules.folder, &node.name) {
            return Ok(());
        }
        let path = || within.rules.folder.join(&node.name);
        let found = match statat(within.folder, &node.name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(found) => found,
            Err(Errno::NOENT) => return self.settle(node, within, None, None),
            Err(Errno::ACCESS) => return self.settle(node, within, Some(Version::bare(Kind::Unreadable)), None),
            Err(errno) => return Err(errno).at(&path()),
        };
        let kind = FileType::from_raw_mode(found.st_mode);
        let stamp = self.settled(&found);
        if is_unweighed || node.standing == Standing::Excepted {
            let standing = self.standing_of(node, &path(), kind.is_dir(), within);
            if std::mem::replace(&mut node.standing, standing) != standing {
                node.stamp = None;
            }
        }
        if !kind.is_dir() && stamp.is_some() && stamp == node.stamp {
            return Ok(());
        }
        let path = within.rules.folder.join(&node.name);
        let version = match (node.standing, kind) {
            (Standing::History, _) => Version::bare(Kind::History),
            (Standing::Secret, FileType::Directory) => Version::bare(Kind::Secret),
            (Standing::Secret, _) => Version::uncovered(Kind::Secret, Stamp::of(&found)),
            (Standing::Ignored, _) => Version::bare(Kind::Ignored),
            (_, FileType::Directory) => return self.subfolder(node, within, &path, &found),
            (_, FileType::RegularFile) => self.file(&node.name, within, &path, &found)?,
            (_, FileType::Symlink) => match readlinkat(within.folder, &node.name, Vec::new()) {
                Ok(text) => self.stored(Kind::Link, 0, text.as_bytes(), &path)?,
                Err(_) => Version::bare(Kind::Unreadable),
            },
            _ => Version::bare(Kind::Ignored),
        };
        let stamp = stamp.filter(|_| !kind.is_dir() && version.kind != Kind::Ignored);
        self.settle(node, within, Some(version), stamp)
    }

    fn standing_of(&self, node: &Node, path: &Path, is_folder: bool, within: Within<'_>) -> Standing {
        if node.name == ".git" {
            return Standing::History;
        }
        if self.secrets.hold(path, is_folder) {
            return Standing::Secret;
        }
        if !within.handed.is_ignored && !within.rules.ignore(path, is_folder) {
            return Standing::Covered;
        }
        let was_covered = node.version.is_some_and(|version| version.kind.is_covered());
        if (was_covered && self.keeps_covered) || within.rules.track(path) || self.pinned.contains(path) {
            Standing::Excepted
        } else {
            Standing::Ignored
        }
    }

    fn subfolder(&self, node: &mut Node, within: Within<'_>, path: &Path, found: &Stat) -> Result<(), Error> {
        if within.handed.depth == MAX_DEPTH {
            return self.settle(node, within, Some(Version::bare(Kind::Unreadable)), None);
        }
        let opened = match open_folder(within.folder, &node.name) {
            Ok(opened) => opened,
            Err(Errno::NOENT) => return self.settle(node, within, None, None),
            Err(Errno::ACCESS | Errno::NOTDIR | Errno::LOOP) => {
                return self.settle(node, within, Some(Version::bare(Kind::Unreadable)), None);
            }
            Err(errno) => return Err(errno).at(path),
        };
        let handed = Handed {
            depth: within.handed.depth + 1,
            is_ignored: node.standing == Standing::Excepted,
            is_newly_seen: within.handed.is_newly_seen || node.version.is_some_and(|old| !old.kind.is_covered()),
            // An exception may have begun or ended.
            rules_have_changed: within.handed.rules_have_changed || node.standing == Standing::Excepted,
        };
        self.settle(node, within, Some(Version { mode: mode_of(found), ..Version::bare(Kind::Folder) }), None)?;
        self.folder(node.folder.get_or_insert_default(), opened.as_fd(), path, Some(within.rules), handed)
    }

    fn file(&self, name: &OsStr, within: Within<'_>, path: &Path, found: &Stat) -> Result<Version, Error> {
        let limit = self.limits.file_bytes;
        let mut contents = Vec::new();
        if found.st_size as u64 <= limit {
            // It may have become a link or a pipe by now.
            let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
            let file = match openat(within.folder, name, flags, Mode::empty()) {
                Err(Errno::ACCESS | Errno::NOENT | Errno::LOOP) => {
                    return Ok(Version::uncovered(Kind::Unreadable, Stamp::of(found)));
                }
                opened => File::from(opened.at(path)?),
            };
            if self.is_dry {
                return Ok(Version::bare(Kind::File));
            }
            contents.reserve(found.st_size as usize);
            file.take(limit + 1).read_to_end(&mut contents).at(path)?;
        }
        if found.st_size as u64 > limit || contents.len() as u64 > limit {
            return Ok(Version::uncovered(Kind::TooLarge, Stamp::of(found)));
        }
        self.stored(Kind::File, mode_of(found), &contents, path)
    }

    fn stored(&self, kind: Kind, mode: u16, contents: &[u8], path: &Path) -> Result<Version, Error> {
        let version = Version::of_contents(kind, mode, contents);
        if database::has_contents(&self.connection.lock(), &version.hash)? {
            return Ok(version);
        }
        let bytes = contents.len() as u64;
        if self.new_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > self.limits.new_bytes {
            return Err(Error::PastLimit(format!(
                "{} MiB of new files that can be stored",
                self.limits.new_bytes >> 20
            )));
        }
        let packed = database::pack(contents).at(path)?;
        database::keep_packed(&self.connection.lock(), &version.hash, &packed)?;
        Ok(version)
    }

    /// Gives the node its version, and notes how that differs.
    fn settle(
        &self,
        node: &mut Node,
        within: Within<'_>,
        new: Option<Version>,
        stamp: Option<Stamp>,
    ) -> Result<(), Error> {
        if node.version == new && node.stamp == stamp {
            return Ok(());
        }
        let whole_path = within.rules.folder.join(&node.name);
        let path = whole_path.strip_prefix(self.root).unwrap_or(&whole_path);
        let old = std::mem::replace(&mut node.version, new);
        node.stamp = stamp;
        let is = |version: Option<Version>, kind| version.is_some_and(|version| version.kind == kind);
        // Of what is ignored, only its going is a change.
        let is_out_of_sight = is(new, Kind::Ignored) || (is(old, Kind::Ignored) && new.is_some());
        let is_change = old != new && !is_out_of_sight && !within.handed.is_newly_seen;
        let mut found = self.found.lock();
        if !is(new, Kind::Folder)
            && let Some(folder) = node.folder.take()
        {
            folder.each(path, &mut |path, gone| {
                found.push(Found { path: path.to_owned(), old: gone.version, new: None, stamp: None, is_change });
            });
        }
        found.push(Found { path: path.to_owned(), old, new, stamp, is_change });
        Ok(())
    }
}

#[allow(clippy::unnecessary_cast, reason = "its type differs between systems")]
fn mode_of(found: &Stat) -> u16 {
    (found.st_mode & 0o7777) as u16
}

/// Adds a node for each new name. One that has gone is found by its own `stat`.
fn add_names(folder: &mut Folder, opened: BorrowedFd<'_>) -> rustix::io::Result<()> {
    let mut new_names: Vec<OsString> = Vec::new();
    for entry in Dir::read_from(opened)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name != "." && name != ".." && name != DRAFT && folder.named(name).is_none() {
            new_names.push(name.to_owned());
        }
    }
    folder.nodes.extend(new_names.into_iter().map(|name| Node { name, ..Node::default() }));
    folder.nodes.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(())
}
