//! Which paths git ignores. A tracked file is never among them.
//!
//! The policy reads ignore files too, but as a search does, and only to learn what is surely skipped.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustix::fs::{Mode, OFlags};
use sayso_policy::{Checkout, MAX_IGNORE_FILE_BYTES};

use super::database::bytes_of;
use super::tree::Folder;
use super::version::Stamp;

/// Outside a repository nothing says what is ignored, and these are surely made by tools.
const ALWAYS_MADE: &[&str] = &["node_modules", "__pycache__", ".venv"];

static USERS_OWN: LazyLock<Gitignore> = LazyLock::new(|| GitignoreBuilder::new("/").build_global().0);

/// The rules that a folder adds.
#[derive(Default)]
pub(super) struct OwnRules {
    gitignore: RuleFile,
    repository: Option<Repository>,
}

#[derive(Default)]
struct RuleFile {
    stamp: Option<Stamp>,
    rules: Option<Gitignore>,
}

struct Repository {
    checkout: Checkout,
    exclude: RuleFile,
    index: Option<Stamp>,
    /// Sorted.
    tracked: Vec<Vec<u8>>,
}

/// The rules of a folder, and of those above it.
pub(super) struct Rules<'a> {
    pub own: &'a OwnRules,
    /// The folder's whole path.
    pub folder: &'a Path,
    pub outer: Option<&'a Rules<'a>>,
}

fn stamp_of(file: &Path) -> Option<Stamp> {
    // Git follows no link to an ignore file, and a pipe would never open.
    let found = rustix::fs::lstat(file).ok()?;
    rustix::fs::FileType::from_raw_mode(found.st_mode).is_file().then(|| Stamp::of(&found))
}

/// A file or a line that cannot be read ignores nothing, so more is covered and not less.
fn rules_in(file: &Path, folder: &Path) -> Option<Gitignore> {
    let opened = rustix::fs::open(file, OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let mut bytes = Vec::new();
    File::from(opened).take(MAX_IGNORE_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
    if bytes.len() > MAX_IGNORE_FILE_BYTES {
        return None;
    }
    let mut builder = GitignoreBuilder::new(folder);
    for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
        // The library would expand braces, which git takes as they are.
        builder.add_line(None, &line.replace('{', "\\{").replace('}', "\\}")).ok();
    }
    builder.build().ok()
}

impl Repository {
    fn at(top: &Path) -> Option<Self> {
        Some(Self { checkout: Checkout::at(top)?, exclude: RuleFile::default(), index: None, tracked: Vec::new() })
    }
}

impl RuleFile {
    /// Gives whether it has changed.
    fn refresh(&mut self, file: Option<PathBuf>, folder: &Path) -> bool {
        let stamp = file.as_deref().and_then(stamp_of);
        if stamp == self.stamp {
            return false;
        }
        self.stamp = stamp;
        self.rules = file.filter(|_| stamp.is_some()).and_then(|file| rules_in(&file, folder));
        true
    }

    fn matched(&self, path: &Path, is_folder: bool) -> Match<()> {
        self.rules.as_ref().map_or(Match::None, |rules| rules.matched(path, is_folder).map(drop))
    }
}

/// Reads the folder's own rules again where they have changed. Gives whether that may change what is ignored.
pub(super) fn refresh(folder: &mut Folder, path: &Path) -> bool {
    let gitignore = folder.named(".gitignore").map(|node| path.join(&node.name));
    let mut has_changed = folder.rules.gitignore.refresh(gitignore, path);
    let known = folder.rules.repository.take();
    if folder.named(".git").is_none() {
        return has_changed || known.is_some();
    }
    has_changed |= known.is_none();
    let Some(mut repository) = known.or_else(|| Repository::at(path)) else { return true };
    has_changed |= repository.exclude.refresh(Some(repository.checkout.exclude_file()), path);
    let index = stamp_of(&repository.checkout.index_file());
    if index != repository.index {
        repository.index = index;
        repository.tracked = repository.checkout.tracked_names();
        repository.tracked.sort_unstable();
        has_changed = has_changed || repository.tracked.iter().any(|name| is_passed_over(folder, name));
    }
    folder.rules.repository = Some(repository);
    has_changed
}

/// Whether a tracked name lies in what has been taken for ignored.
fn is_passed_over(top: &Folder, name: &[u8]) -> bool {
    let mut folder = Some(top);
    for part in name.split(|byte| *byte == b'/') {
        let Some(node) = folder.and_then(|folder| folder.named(OsStr::from_bytes(part))) else { return false };
        if node.standing.is_ignored() {
            return true;
        }
        folder = node.folder.as_deref();
    }
    false
}

impl Rules<'_> {
    /// From this folder out to the top of its repository.
    fn levels(&self) -> impl Iterator<Item = &Rules<'_>> {
        std::iter::successors(Some(self), |level| level.outer.filter(|_| level.own.repository.is_none()))
    }

    fn repository(&self) -> Option<(&Path, &Repository)> {
        self.levels().find_map(|level| Some((level.folder, level.own.repository.as_ref()?)))
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.levels().map(|level| level.own.gitignore.matched(path, is_folder));
        let nearest = matches.find(|found| !found.is_none()).unwrap_or(Match::None);
        let Some((top, repository)) = self.repository() else {
            return nearest.is_ignore() || (is_folder && ALWAYS_MADE.iter().any(|name| path.ends_with(name)));
        };
        let by_user = || USERS_OWN.matched(path.strip_prefix(top).unwrap_or(path), is_folder).map(drop);
        nearest.or(repository.exclude.matched(path, is_folder)).or(by_user()).is_ignore()
    }

    /// Whether git tracks the path, or anything under it.
    pub fn track(&self, path: &Path) -> bool {
        let Some((top, Repository { tracked, .. })) = self.repository() else { return false };
        let name = bytes_of(path.strip_prefix(top).unwrap_or(path));
        let as_folder = [name, b"/"].concat();
        let first_from = |start: &[u8]| tracked.get(tracked.partition_point(|other| other.as_slice() < start));
        first_from(name).is_some_and(|first| first == name)
            || first_from(&as_folder).is_some_and(|first| first.starts_with(&as_folder))
    }
}
