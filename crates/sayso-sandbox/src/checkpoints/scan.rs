//! One look at a workspace. It costs a `stat` for each path, and reads only what has changed since the last.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, Stat, fstat, openat, statat};
use rustix::io::Errno;

use super::focus::Focus;
use super::ignoring::{self, Rules};
use super::restore::DRAFT;
use super::standing::{Parent, Scales};
use super::storing::{Entry, Storer};
use super::tree::{Folder, Node, Standing};
use super::version::{Kind, NANOS, Stamp, Version, is_kind, mode_of, now_in_nanos};
use super::{At, Error, Limits};

/// A second change within one tick of the file system's clock leaves a stamp as it was.
const FINE_TICK: i64 = NANOS / 50;
/// The same where it counts whole seconds.
const COARSE_TICK: i64 = 2 * NANOS;
/// Each level keeps a folder open. What lies deeper is not covered.
const MAX_DEPTH: usize = 100;
/// An ignored folder with more goes out of sight even while a call runs.
const MAX_IGNORED_NAMES: usize = 20_000;

/// A path whose row must be written anew.
pub(super) struct Found {
    pub path: PathBuf,
    pub old: Option<Version>,
    pub new: Option<Version>,
    pub stamp: Option<Stamp>,
    /// It has really changed, and not only come into sight or gone out of it.
    pub is_change: bool,
    pub is_ignored: bool,
}

pub(super) struct Scan<'a> {
    root: &'a Path,
    limits: Limits,
    focus: &'a Focus<'a>,
    scales: Scales<'a>,
    storer: Storer<'a>,
    found: Mutex<Vec<Found>>,
    /// Nanoseconds since 1970.
    started: i64,
    paths: AtomicUsize,
}

/// The folder whose nodes are being looked at.
#[derive(Clone, Copy)]
struct Within<'a> {
    folder: BorrowedFd<'a>,
    rules: &'a Rules<'a>,
    handed: Handed,
    has_new_names: bool,
}

/// What a folder's nodes take over from it.
#[derive(Clone, Copy, Default)]
struct Handed {
    depth: usize,
    rules_have_changed: bool,
    parent: Parent,
    /// It was out of sight at the last look, so nothing in it is known to be new.
    is_newly_seen: bool,
}

pub(super) fn open_folder(parent: impl AsFd, name: impl AsRef<Path>) -> rustix::io::Result<OwnedFd> {
    openat(parent, name.as_ref(), OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
}

impl Within<'_> {
    fn path_of(&self, node: &Node) -> PathBuf {
        self.rules.folder.join(&node.name)
    }

    /// Whether the node's standing can change while its name and the ignore files stay the same.
    fn weighs_each_time(&self, node: &Node) -> bool {
        match node.standing {
            Standing::Tracked | Standing::Excepted => true,
            Standing::Held => self.handed.parent.standing != Standing::Held,
            Standing::Covered | Standing::LeftOut | Standing::Made | Standing::Secret | Standing::History => false,
        }
    }
}

impl<'a> Scan<'a> {
    pub fn new(root: &'a Path, limits: Limits, focus: &'a Focus<'a>, scales: Scales<'a>, storer: Storer<'a>) -> Self {
        let started = now_in_nanos();
        Self { root, limits, focus, scales, storer, found: Mutex::default(), started, paths: AtomicUsize::new(0) }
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
        self.count(folder.nodes.len(), handed.parent.standing)?;
        handed.rules_have_changed |= ignoring::refresh(folder, path);
        let rules = Rules { own: &folder.rules, folder: path, outer };
        handed.parent.is_made |= handed.parent.is_build_folder(&rules);
        handed.parent.is_crowded = folder.nodes.len() > self.limits.ignored_folder.paths;
        let within = Within { folder: opened, rules: &rules, handed, has_new_names };
        folder.nodes.par_iter_mut().try_for_each(|node| self.node(node, within))?;
        folder.nodes.retain(|node| node.version.is_some());
        Ok(())
    }

    fn count(&self, names: usize, folder: Standing) -> Result<(), Error> {
        let limit = if folder.is_ignored() { MAX_IGNORED_NAMES } else { self.limits.paths };
        let earlier = if folder.is_ignored() { 0 } else { self.paths.fetch_add(names, Ordering::Relaxed) };
        if earlier + names > limit { Err(Error::PastLimit(format!("{limit} files"))) } else { Ok(()) }
    }

    /// Nothing that git ignores can make a look fail.
    fn node(&self, node: &mut Node, within: Within<'_>) -> Result<(), Error> {
        match self.look_at(node, within) {
            Err(Error::File { .. } | Error::PastLimit(_)) if node.standing.is_ignored() => {
                self.settle_as(node, within, Kind::Ignored);
                Ok(())
            }
            looked => looked,
        }
    }

    fn look_at(&self, node: &mut Node, within: Within<'_>) -> Result<(), Error> {
        let folder = within.rules.folder;
        let is_unweighed =
            within.has_new_names || within.handed.rules_have_changed || self.scales.is_pinned(folder, node);
        let is_written_unseen = node.standing == Standing::LeftOut && self.focus.names(folder, &node.name);
        let is_out_of_sight = matches!(node.standing, Standing::LeftOut | Standing::Made | Standing::History);
        if !is_unweighed && !is_written_unseen && (is_out_of_sight || !self.focus.includes(folder, &node.name)) {
            return Ok(());
        }
        match statat(within.folder, &node.name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(_) if is_written_unseen => self.note_unseen_write(node, within),
            Ok(found) if is_unweighed || within.weighs_each_time(node) => return self.weigh(node, within, &found),
            Ok(found) => return self.update(node, within, &found),
            Err(Errno::NOENT) => self.settle(node, within, None, None),
            Err(Errno::ACCESS) => self.settle_as(node, within, Kind::Unreadable),
            Err(errno) => return Err(errno).at(&within.path_of(node)),
        }
        Ok(())
    }

    /// Finds the node's standing anew, and then updates it.
    fn weigh(&self, node: &mut Node, mut within: Within<'_>, found: &Stat) -> Result<(), Error> {
        let standing = self.scales.weigh(node, found, within.handed.parent, within.rules);
        if standing != node.standing {
            node.standing = standing;
            within.handed.rules_have_changed = true;
            let stays_stored = node.is_covered() && standing.is_stored();
            node.stamp = node.stamp.filter(|_| stays_stored);
        }
        // An exception in it may have begun or ended.
        within.handed.rules_have_changed |= matches!(standing, Standing::Tracked | Standing::Excepted);
        self.update(node, within, found)
    }

    fn update(&self, node: &mut Node, within: Within<'_>, found: &Stat) -> Result<(), Error> {
        let kind = FileType::from_raw_mode(found.st_mode);
        let stamp = self.settled(found).filter(|_| !kind.is_dir());
        if stamp.is_some() && stamp == node.stamp {
            return Ok(());
        }
        let path = &within.path_of(node);
        let entry = Entry { folder: within.folder, name: &node.name, path, is_ignored: node.standing.is_ignored() };
        let version = match (node.standing, kind) {
            (Standing::History, _) => Version::bare(Kind::History),
            (Standing::Secret, FileType::Directory) => Version::bare(Kind::Secret),
            (Standing::Secret, _) => Version::uncovered(Kind::Secret, Stamp::of(found)),
            (Standing::LeftOut | Standing::Made, _) => Version::bare(Kind::Ignored),
            (_, FileType::Directory) => return self.subfolder(node, within, path, found),
            (_, FileType::RegularFile) => self.storer.file(&entry, found)?,
            (_, FileType::Symlink) => self.storer.link(&entry)?,
            _ => Version::bare(Kind::Ignored),
        };
        self.settle(node, within, Some(version), stamp.filter(|_| version.kind != Kind::Ignored));
        Ok(())
    }

    fn subfolder(&self, node: &mut Node, within: Within<'_>, path: &Path, found: &Stat) -> Result<(), Error> {
        let is_too_deep = within.handed.depth == MAX_DEPTH;
        match open_folder(within.folder, &node.name) {
            Ok(opened) if !is_too_deep => {
                let handed = Handed {
                    depth: within.handed.depth + 1,
                    parent: Parent { standing: node.standing, ..within.handed.parent },
                    is_newly_seen: within.handed.is_newly_seen || (node.version.is_some() && !node.is_covered()),
                    ..within.handed
                };
                self.settle(node, within, Some(Version { mode: mode_of(found), ..Version::bare(Kind::Folder) }), None);
                let folder = node.folder.get_or_insert_default();
                return self.folder(folder, opened.as_fd(), path, Some(within.rules), handed);
            }
            Ok(_) | Err(Errno::ACCESS | Errno::NOTDIR | Errno::LOOP) => self.settle_as(node, within, Kind::Unreadable),
            Err(Errno::NOENT) => self.settle(node, within, None, None),
            Err(errno) => return Err(errno).at(path),
        }
        Ok(())
    }

    /// So that an undo can name what it has no earlier version of.
    fn note_unseen_write(&self, node: &Node, within: Within<'_>) {
        self.found.lock().push(Found {
            path: self.inner_path_of(node, within),
            old: Some(Version::bare(Kind::Ignored)),
            new: Some(Version::of_contents(Kind::Ignored, 0, b"written")),
            stamp: None,
            is_change: true,
            is_ignored: true,
        });
    }

    fn inner_path_of(&self, node: &Node, within: Within<'_>) -> PathBuf {
        let folder = within.rules.folder;
        folder.strip_prefix(self.root).unwrap_or(folder).join(&node.name)
    }

    fn settle_as(&self, node: &mut Node, within: Within<'_>, kind: Kind) {
        self.settle(node, within, Some(Version::bare(kind)), None);
    }

    /// Gives the node its version, and notes how that differs.
    fn settle(&self, node: &mut Node, within: Within<'_>, new: Option<Version>, stamp: Option<Stamp>) {
        if node.version == new && node.stamp == stamp {
            return;
        }
        let path = self.inner_path_of(node, within);
        let old = std::mem::replace(&mut node.version, new);
        node.stamp = stamp;
        // Of what is not looked at, only its going is a change.
        let is_out_of_sight = is_kind(new, Kind::Ignored) || (is_kind(old, Kind::Ignored) && new.is_some());
        let is_change = old != new && !is_out_of_sight && !within.handed.is_newly_seen;
        let mut found = self.found.lock();
        if !is_kind(new, Kind::Folder)
            && let Some(folder) = node.folder.take()
        {
            folder.each(&path, &mut |path, gone| {
                let is_ignored = gone.standing.is_ignored();
                found.push(Found {
                    path: path.to_owned(),
                    old: gone.version,
                    new: None,
                    stamp: None,
                    is_change,
                    is_ignored,
                });
            });
        }
        found.push(Found { path, old, new, stamp, is_change, is_ignored: node.standing.is_ignored() });
    }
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
