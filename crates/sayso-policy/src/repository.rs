//! What git's own files say of a checkout. No git process is run, since a repository's settings can make one run code.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::place::{git_root, resolve};

/// The branch that is checked out in `folder`. `None` if there is none, or it cannot be told.
pub(crate) fn current_branch(folder: &Path) -> Option<String> {
    let top = git_root(folder)?;
    // git would take a folder that is laid out as a bare repository for the nearer one.
    let mut below_top = folder.ancestors().take_while(|above| *above != top);
    if below_top.any(|above| disk::is_file(&above.join("HEAD"))) {
        return None;
    }
    let branch = path_in(&git_folder(top)?.join("HEAD"), "ref: refs/heads/")?;
    let branch = branch.to_str()?;
    // A repository that keeps its refs in a reftable has this in place of the name.
    (branch != ".invalid").then(|| branch.to_owned())
}

/// The folder that holds the `HEAD` and the index of the checkout at `top`.
pub(crate) fn git_folder(top: &Path) -> Option<PathBuf> {
    let git = top.join(".git");
    if disk::is_dir(&git) {
        return Some(git);
    }
    Some(resolve(&top.join(path_in(&git, "gitdir: ")?)))
}

/// The path that one of git's files holds after `label`.
fn path_in(file: &Path, label: &str) -> Option<PathBuf> {
    if !disk::is_file(file) {
        return None;
    }
    let text = disk::noting(file, disk::read(file))?;
    let path = text.strip_prefix(label.as_bytes())?.trim_ascii();
    (!path.is_empty()).then(|| OsStr::from_bytes(path).into())
}
