//! A bounded look at the files that a recursive command would touch.
//!
//! Each folder is listed once, and only the few names that a [`Sieve`] catches are kept. A later walk asks each folder
//! for its change time, and lists it again only if that differs.

mod filter;
mod ignores;
mod index;
mod listing;
mod memory;
mod pathspecs;
mod survey;
mod tracked;

use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use filter::Filter;
use ignores::Ignores;
pub use ignores::MAX_IGNORE_FILE_BYTES;
pub use index::is_sound_index;
pub(crate) use index::tracked_names;
pub(crate) use listing::would_split;
use listing::{Entry, Listing};
pub(crate) use pathspecs::Pathspecs;
pub(crate) use survey::{Found, Next, Survey};
pub(crate) use tracked::is_stored;

use crate::disk;
use crate::place::{Place, Target, depends_on_process};
use crate::rules::wildcard_matches;

/// Every name in a folder that is entered counts, whether or not the command skips it.
const MAX_ENTRIES: usize = 1_000_000;
/// The bound outside the workspace, where a root such as `/` would otherwise keep the person waiting for a question.
const MAX_ENTRIES_OUTSIDE: usize = 100_000;

/// How many names the walks of one call have counted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Visited {
    inside: usize,
    outside: usize,
}

#[rustfmt::skip]
const BULK_FOLDERS: &[&str] = &[
    ".git", "node_modules", "target", "vendor", "dist", "build", ".venv", "venv", "__pycache__", ".next", ".tox",
    ".gradle", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".turbo", "site-packages", "Pods",
];

/// Which files under a folder a command visits.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Walk {
    pub skip_hidden: bool,
    pub skip_ignored: bool,
    pub follow_links: bool,
    /// Links are not walked into, but each is opened.
    pub opens_links: bool,
    /// As for `rg --glob`: a leading `!` excludes.
    pub globs: Vec<String>,
    /// The globs match in either case.
    pub ignores_case: bool,
    /// As for `grep --exclude`, which spares folders.
    pub skipped_files: Vec<String>,
    /// As for `rg --type`.
    pub types: Vec<String>,
    /// The names are split into words on their way, so a space in one could smuggle in another path.
    pub splits_names: bool,
    /// The folder whose files are about to be copied here. It is walked in this one's place.
    pub copy_of: Option<PathBuf>,
    /// The command passes on folders too, in which the next may recurse without these filters.
    pub yields_folders: bool,
    pub source: Source,
    pub skipping: Skipping,
}

/// Where a command learns which files there are.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Source {
    #[default]
    Disk,
    /// From git's index, which may hold files that are ignored or gone. The walk's filters do not apply to it.
    Index(Pathspecs),
    /// From the disk, by way of a `git add` that has yet to put them in the index.
    Added(Pathspecs),
    /// It takes the names from the index, and the files from the disk.
    DiskAndIndex,
}

/// How a command can be told to leave out a file.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Skipping {
    #[default]
    Unknown,
    /// As for grep.
    Exclude,
    /// As for ripgrep.
    Glob,
    /// As for git.
    Pathspec,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Zone {
    Own,
    /// In a folder of dependencies or build output below the root. These are full of test keys and certificates, so
    /// only the person's rules count there.
    Bulk,
}

/// Picks out the paths that may matter, by their names alone.
pub(crate) struct Sieve<'a> {
    pub place: &'a Place,
    pub catches: &'a dyn Fn(&Target, Zone) -> bool,
    /// Two sieves with one identity catch the same paths.
    pub identity: u64,
    /// It may catch something in [`Zone::Bulk`].
    pub enters_bulk: bool,
}

/// A path that may matter.
pub(crate) struct Visit {
    pub target: Target,
    pub zone: Zone,
    /// It is a link that the command follows.
    pub leads_on: bool,
}

/// A folder that is entered.
struct Folder {
    /// Where it is listed.
    walked: PathBuf,
    /// What it is judged as.
    target: Target,
    zone: Zone,
    parent: Option<Rc<Folder>>,
}

/// A folder that is still to be listed, with the ignore files of those above it.
struct Waiting {
    folder: Folder,
    ignores: Ignores,
}

struct Walker<'a> {
    walk: &'a Walk,
    sieve: &'a Sieve<'a>,
    filter: Filter,
    waiting: Vec<Waiting>,
}

impl Walk {
    /// Calls `visit` with each path that the sieve catches and each link that is followed, until it breaks.
    /// An error says which bound made the look incomplete. A failure of the disk is noted by [`disk`].
    pub fn each(
        &self,
        root: &Path,
        sieve: &Sieve<'_>,
        visited: &mut Visited,
        mut visit: impl FnMut(Visit) -> ControlFlow<()>,
    ) -> Result<(), String> {
        let tracked = match &self.source {
            Source::Disk | Source::Added(_) => Vec::new(),
            Source::DiskAndIndex => tracked::visits(root, &Pathspecs::default(), sieve),
            Source::Index(pathspecs) => tracked::visits(root, pathspecs, sieve),
        };
        for file in tracked {
            if visit(file).is_break() {
                return Ok(());
            }
        }
        match &self.source {
            Source::Index(_) => Ok(()),
            Source::Added(pathspecs) => self.each_on_disk(root, sieve, visited, |file| {
                if pathspecs.selects(&file.target.real) { visit(file) } else { ControlFlow::Continue(()) }
            }),
            Source::Disk | Source::DiskAndIndex => self.each_on_disk(root, sieve, visited, visit),
        }
    }

    fn each_on_disk(
        &self,
        root: &Path,
        sieve: &Sieve<'_>,
        visited: &mut Visited,
        mut visit: impl FnMut(Visit) -> ControlFlow<()>,
    ) -> Result<(), String> {
        let from = self.copy_of.as_deref().unwrap_or(root);
        if !disk::is_dir(from) || !disk::may_list() {
            return Ok(());
        }
        let (count, most) = if sieve.place.contains(root) {
            (&mut visited.inside, MAX_ENTRIES)
        } else {
            (&mut visited.outside, MAX_ENTRIES_OUTSIDE)
        };
        let filter = self.filter(from).map_err(|error| error.to_string())?;
        let folder = Folder { walked: from.to_owned(), target: Target::plain(root), zone: Zone::Own, parent: None };
        let ignores = if self.skip_ignored { Ignores::above(from) } else { Ignores::default() };
        let mut walker = Walker { walk: self, sieve, filter, waiting: vec![Waiting { folder, ignores }] };
        while let Some(Waiting { folder, mut ignores }) = walker.waiting.pop() {
            let Some(listing) = Listing::of(&folder, sieve, self.splits_names) else { continue };
            *count += listing.count;
            if *count > most {
                return Err(format!("there are over {most} files to look through"));
            }
            if self.skip_ignored && listing.affects_ignoring {
                ignores = ignores.with_those_of(&folder.walked);
            }
            let folder = Rc::new(folder);
            for entry in &listing.entries {
                if disk::is_late() {
                    return Ok(());
                }
                let Some(found) = walker.pass(&folder, entry, &ignores)? else { continue };
                if visit(found).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

impl Walker<'_> {
    /// Goes past one entry as the command would. A folder joins those that wait.
    fn pass(&mut self, folder: &Rc<Folder>, entry: &Entry, ignores: &Ignores) -> Result<Option<Visit>, String> {
        let walk = self.walk;
        let walked = folder.walked.join(&entry.name);
        let mut target = folder.target.child(&entry.name);
        let leads_on = entry.kind.is_symlink() && (walk.follow_links || walk.opens_links);
        let mut is_folder = entry.kind.is_dir();
        let mut may_be_anything = false;
        if leads_on {
            target.real = self.sieve.place.target(&folder.target.real, entry.name.as_ref()).real;
            // For the command it may lead to a folder, though for us it leads nowhere.
            may_be_anything = walk.follow_links && depends_on_process(&target.real);
            is_folder = walk.follow_links && !may_be_anything && disk::is_dir(&walked);
        }
        let is_skipped_as = |is_folder| self.filter.skips(&walked, is_folder, ignores);
        if is_skipped_as(is_folder) && (!may_be_anything || is_skipped_as(true)) {
            return Ok(None);
        }
        let is_loop = leads_on && folder.is_within(&target.real);
        if is_folder && !is_loop {
            self.enter(folder, entry, &target, ignores);
        }
        let is_excluded = |pattern: &String| wildcard_matches(pattern, &entry.name.to_string_lossy());
        if !may_be_anything && walk.skipped_files.iter().any(is_excluded) {
            return Ok(None);
        }
        if entry.is_split {
            return Err(format!("the name {} would be split into words", walked.display()));
        }
        Ok((entry.is_caught || leads_on).then_some(Visit { target, zone: folder.zone, leads_on }))
    }

    fn enter(&mut self, parent: &Rc<Folder>, entry: &Entry, target: &Target, ignores: &Ignores) {
        let is_bulk = is_bulk_folder(&entry.name);
        if is_bulk && !self.sieve.enters_bulk {
            return;
        }
        let folder = Folder {
            walked: parent.walked.join(&entry.name),
            target: target.clone(),
            zone: if is_bulk { Zone::Bulk } else { parent.zone },
            parent: Some(parent.clone()),
        };
        self.waiting.push(Waiting { folder, ignores: ignores.clone() });
    }
}

impl Folder {
    /// Whether the walk came through that folder to get here.
    fn is_within(&self, real: &Path) -> bool {
        let mut trail = std::iter::successors(Some(self), |folder| folder.parent.as_deref());
        trail.any(|folder| folder.target.real == real)
    }
}

fn is_bulk_folder(name: &OsStr) -> bool {
    BULK_FOLDERS.iter().any(|bulk| name == *bulk)
}

/// Whether an ignore file names this very folder.
pub(crate) fn is_ignored_folder(folder: &Path) -> bool {
    let is_folder = true;
    Ignores::above(folder).matched(folder, is_folder).is_ignore()
}

pub(crate) fn is_ignored_by_git(path: &Path, is_folder: bool) -> bool {
    Ignores::above(path).matched_by_git(path, is_folder).is_ignore()
}
