//! What a call may change in its workspace, for whoever takes checkpoints.

use std::path::{Path, PathBuf};

use crate::checkout::Checkout;
use crate::disk::{self, Allowance};
use crate::walk::is_ignored_by_git;

/// Folders that a build or an install makes anew.
#[rustfmt::skip]
pub(crate) const BUILD_OUTPUT: &[&str] = &[
    "target", "node_modules", "dist", "build", "out", "coverage", "htmlcov", "__pycache__", ".venv", "venv", ".next",
    ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".tox", ".gradle", ".mypy_cache", ".pytest_cache", ".ruff_cache",
    "_build", ".build",
];
/// The same for files.
const BUILT_ENDINGS: &[&str] = &[".pyc", ".o", ".class", ".tsbuildinfo", ".DS_Store"];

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
    /// Whether it would take an ignored path that is worth keeping. The path is given from the root.
    pub fn takes_ignored(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_built = path.iter().any(|part| BUILD_OUTPUT.iter().any(|output| part == *output))
            || BUILT_ENDINGS.iter().any(|ending| name.ends_with(ending));
        self.extent == Extent::All && !is_built
    }

    /// The same for any other path. What cannot be told counts as taken.
    pub fn taking(&self) -> impl Fn(&Path) -> bool {
        let read_index = || Checkout::at(&self.root).map(|checkout| checkout.tracked_names()).unwrap_or_default();
        let (tracked, unseen) = match self.extent {
            Extent::All => Default::default(),
            Extent::Tracked | Extent::Untracked => disk::watched(Allowance::Unlimited, read_index),
        };
        let is_tracked = move |path: &Path| {
            let name = path.as_os_str().as_encoded_bytes();
            tracked.iter().any(|other| matches!(other.strip_prefix(name), Some([] | [b'/', ..])))
        };
        move |path| match self.extent {
            Extent::All => true,
            // Git spares its own folder, and that of a submodule.
            _ if path.ends_with(".git") => {
                let is_spared = |top: &Path| top.as_os_str().is_empty() || is_tracked(top);
                self.extent == Extent::Untracked && !path.parent().is_some_and(is_spared)
            }
            Extent::Tracked => unseen.failure.is_some() || is_tracked(path),
            Extent::Untracked => {
                let whole = self.root.join(path);
                let is_folder = whole.is_dir();
                (is_folder || !is_tracked(path)) && !is_ignored_by_git(&whole, is_folder)
            }
        }
    }
}
