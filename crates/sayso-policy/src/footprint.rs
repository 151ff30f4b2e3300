//! What a call may change in its workspace, for whoever takes checkpoints.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::checkout::Checkout;
use crate::disk::{self, Allowance};
use crate::walk::is_ignored_by_git;

/// Folders that a build or an install makes anew.
#[rustfmt::skip]
pub(crate) const BUILD_OUTPUT: &[&str] = &[
    "target", "node_modules", "dist", "build", "out", "coverage", "htmlcov", "__pycache__", ".venv", "venv", ".next",
    ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".tox", ".gradle", ".mypy_cache", ".pytest_cache", ".ruff_cache",
    "_build", ".build", ".cache", ".hypothesis", ".nyc_output", ".angular", ".dart_tool",
];
/// The same for files.
const BUILT_ENDINGS: &[&str] = &[".pyc", ".o", ".class", ".tsbuildinfo", ".DS_Store", ".eslintcache", ".coverage"];
/// No checkpoint holds a larger file.
pub const MAX_COVERED_FILE_BYTES: u64 = 32 << 20;

/// All paths are whole, and have no link in them.
#[derive(Debug, Clone, PartialEq)]
pub struct Footprint {
    /// The top folders of those parts of the workspace that it reaches.
    pub roots: Vec<PathBuf>,
    /// For a file tool, all that it can change.
    pub paths: Option<Vec<PathBuf>>,
    /// What a confined command plainly destroys. That needs no leave once a checkpoint is known to hold it.
    pub losses: Vec<Loss>,
}

/// Files at or under a path that a command destroys.
#[derive(Debug, Clone, PartialEq)]
pub struct Loss {
    /// One of the footprint's roots.
    pub root: PathBuf,
    pub path: PathBuf,
    pub(crate) extent: Extent,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    All,
    Tracked,
    /// Those that git neither tracks nor ignores.
    Untracked,
    /// Any but git's own, since what it will track or ignore by then cannot be told.
    AnyFile,
}

/// Whether its name says that a tool makes it anew.
pub fn is_build_output(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    BUILD_OUTPUT.contains(&name.as_ref()) || BUILT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Whether its name says that it is a log. LevelDB and its kin give the same ending
/// to numbered files that are a part of the database.
pub fn is_log(path: &Path) -> bool {
    let is_numbered = path.file_stem().is_some_and(|stem| stem.as_encoded_bytes().iter().all(u8::is_ascii_digit));
    path.extension().is_some_and(|ending| ending == "log") && !is_numbered
}

/// What the gate has found out about the checkpoint before a call. An asker has no say in it.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Cover {
    #[default]
    Unknown,
    /// It holds all the call's losses.
    Whole,
    /// It does not, for this reason.
    Partial(String),
    /// None could be taken, for this reason.
    Failed(String),
}

impl Loss {
    /// Tells whether it would take a path, which is given from the root. What cannot be told counts as taken.
    pub fn taking(&self) -> impl Fn(&Path) -> bool {
        let read_index = || Checkout::at(&self.root).map(|checkout| checkout.tracked_names()).unwrap_or_default();
        let (names, unseen) = match self.extent {
            Extent::All => Default::default(),
            _ => disk::watched(Allowance::Unlimited, read_index),
        };
        let index = Index { entries: names.into_iter().map(|name| OsString::from_vec(name).into()).collect() };
        move |path| match self.extent {
            Extent::All => true,
            // Git spares its own folder, and that of a submodule.
            _ if path.ends_with(".git") => {
                let is_spared = |top: &Path| top.as_os_str().is_empty() || index.reaches(top);
                self.extent != Extent::Tracked && !path.parent().is_some_and(is_spared)
            }
            Extent::AnyFile => true,
            Extent::Tracked => {
                // A folder that stands where a tracked file should be makes way for it.
                let was_file =
                    |above: &Path| index.entries.contains(above) && !self.root.join(above).join(".git").exists();
                unseen.failure.is_some() || index.reaches(path) || path.ancestors().any(was_file)
            }
            Extent::Untracked => {
                let whole = self.root.join(path);
                let is_folder = whole.is_dir();
                (is_folder || !index.reaches(path)) && !is_ignored_by_git(&whole, is_folder)
            }
        }
    }
}

struct Index {
    entries: BTreeSet<PathBuf>,
}

impl Index {
    /// Whether it has the path, or anything under it.
    fn reaches(&self, path: &Path) -> bool {
        self.entries.range(path.to_owned()..).next().is_some_and(|entry| entry.starts_with(path))
    }
}
