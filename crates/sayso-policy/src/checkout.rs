//! A git checkout, for those who record its files.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::repository::{git_folder, path_in};
use crate::walk::tracked_names;

/// It reads git's own files, and runs no git.
pub struct Checkout {
    /// The folder with its `HEAD` and its index.
    own: PathBuf,
    /// The folder that it shares with other worktrees.
    shared: PathBuf,
}

impl Checkout {
    /// `None` unless `top` holds a `.git`.
    pub fn at(top: &Path) -> Option<Self> {
        let own = git_folder(top)?;
        let shared = path_in(&own.join("commondir"), "").map_or_else(|| own.clone(), |shared| own.join(shared));
        Some(Self { own, shared })
    }

    pub fn index_file(&self) -> PathBuf {
        self.own.join("index")
    }

    pub fn exclude_file(&self) -> PathBuf {
        self.shared.join("info/exclude")
    }

    /// The tracked paths, from the top. Empty if the index cannot be read.
    pub fn tracked_names(&self) -> Vec<Vec<u8>> {
        if disk::is_file(&self.index_file()) { tracked_names(&self.index_file()) } else { Vec::new() }
    }

    /// The hash of the commit that is checked out.
    pub fn head_commit(&self) -> Option<String> {
        let text_of = |file: &Path| Some(path_in(file, "")?.to_str()?.to_owned());
        let head = text_of(&self.own.join("HEAD"))?;
        let commit = match head.strip_prefix("ref: ") {
            Some(branch) => text_of(&self.shared.join(branch)).or_else(|| {
                let packed = text_of(&self.shared.join("packed-refs"))?;
                packed.lines().find_map(|line| Some(line.strip_suffix(branch)?.strip_suffix(' ')?.to_owned()))
            })?,
            None => head,
        };
        commit.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(commit)
    }
}
