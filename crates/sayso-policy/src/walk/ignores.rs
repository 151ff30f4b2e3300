//! The ignore files in force in a folder, weighed as ripgrep weighs them.
//!
//! The `ignore` crate's own walker passes over a file that it cannot read, so only its matchers are used.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::memory::Memory;
use crate::disk;

/// About how much larger than its text a compiled file is.
const GROWTH: usize = 100;

/// Files are read on every walk, and compiled once for each text.
static COMPILED: LazyLock<Memory<Source, Gitignore>> = LazyLock::new(Memory::default);

#[derive(PartialEq, Eq, Hash)]
struct Source {
    folder: PathBuf,
    text: Vec<u8>,
}

/// The files of each folder that has any, from the outermost.
#[derive(Clone, Default)]
pub(super) struct Ignores(Rc<[Rc<Level>]>);

struct Level {
    rgignore: Option<Arc<Gitignore>>,
    fdignore: Option<Arc<Gitignore>>,
    ignore: Option<Arc<Gitignore>>,
    gitignore: Option<Arc<Gitignore>>,
    exclude: Option<Arc<Gitignore>>,
    is_repository: bool,
}

pub(super) fn is_of_note_to_ignoring(name: &OsStr) -> bool {
    // On some volumes `.GitIgnore` opens as `.gitignore`.
    [".rgignore", ".fdignore", ".ignore", ".gitignore", ".git"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

impl Ignores {
    /// Those of the folders above this one.
    pub fn above(folder: &Path) -> Self {
        let above: Vec<&Path> = folder.ancestors().skip(1).collect();
        Self(above.into_iter().rev().map(Level::of).map(Rc::new).collect())
    }

    pub fn with_those_of(&self, folder: &Path) -> Self {
        Self(self.0.iter().cloned().chain([Rc::new(Level::of(folder))]).collect())
    }

    pub fn matched(&self, path: &Path, is_folder: bool) -> Match<()> {
        let nearest = |file| nearest_match(&self.0, file, path, is_folder);
        // Other programs do not know these files, so they can only bring a path back.
        let for_rg = nearest(|level| level.rgignore.as_deref());
        let for_fd = nearest(|level| level.fdignore.as_deref());
        if for_rg.is_whitelist() || for_fd.is_whitelist() {
            return Match::Whitelist(());
        }
        nearest(|level| level.ignore.as_deref()).or(self.matched_by_git(path, is_folder))
    }

    pub fn matched_by_git(&self, path: &Path, is_folder: bool) -> Match<()> {
        let top = self.0.iter().rposition(|level| level.is_repository);
        let in_repository = &self.0[top.unwrap_or(self.0.len())..];
        let nearest = |file| nearest_match(in_repository, file, path, is_folder);
        nearest(|level| level.gitignore.as_deref()).or(nearest(|level| level.exclude.as_deref()))
    }
}

fn nearest_match(
    levels: &[Rc<Level>],
    file: fn(&Level) -> Option<&Gitignore>,
    path: &Path,
    is_folder: bool,
) -> Match<()> {
    let files = levels.iter().rev().filter_map(|level| file(level));
    let mut matches = files.map(|file| file.matched(path, is_folder).map(drop));
    matches.find(|found| !found.is_none()).unwrap_or(Match::None)
}

impl Level {
    fn of(folder: &Path) -> Self {
        let git = folder.join(".git");
        let is_repository = disk::exists(&git);
        let exclude = if is_repository { exclude_file(&git) } else { None };
        Self {
            rgignore: compiled(folder, &folder.join(".rgignore")),
            fdignore: compiled(folder, &folder.join(".fdignore")),
            ignore: compiled(folder, &folder.join(".ignore")),
            gitignore: compiled(folder, &folder.join(".gitignore")),
            exclude: exclude.and_then(|file| compiled(folder, &file)),
            is_repository,
        }
    }
}

/// A worktree shares that of its main checkout.
fn exclude_file(git: &Path) -> Option<PathBuf> {
    let Some(pointer) = contents(git) else { return Some(git.join("info/exclude")) };
    let admin = git.with_file_name(str::from_utf8(&pointer).ok()?.strip_prefix("gitdir:")?.trim());
    let common = contents(&admin.join("commondir"))?;
    Some(admin.join(str::from_utf8(&common).ok()?.trim()).join("info/exclude"))
}

fn contents(file: &Path) -> Option<Vec<u8>> {
    if disk::is_file(file) { disk::noting(file, disk::read(file)) } else { None }
}

fn compiled(folder: &Path, file: &Path) -> Option<Arc<Gitignore>> {
    let source = Source { text: contents(file)?, folder: folder.to_owned() };
    if let Some(known) = COMPILED.get(&source) {
        return Some(known);
    }
    let mut builder = GitignoreBuilder::new(folder);
    // ripgrep stops at a line that is not UTF-8, and passes over one that is no pattern.
    for line in source.text.split(|byte| *byte == b'\n').map_while(|line| str::from_utf8(line).ok()) {
        builder.add_line(None, line.trim_end_matches('\r')).ok();
    }
    let matcher = Arc::new(disk::noting(file, builder.build().map(Some).map_err(io::Error::other))?);
    let bytes = (source.text.len() + folder.as_os_str().len()) * GROWTH;
    COMPILED.keep(source, matcher.clone(), bytes);
    Some(matcher)
}
