//! What git's own files say of a checkout. No git process is run, since a repository's settings can make one run code.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::place::{git_root, resolve};

/// The branch that is checked out in `folder`. `None` if there is none, or it cannot be told.
pub(crate) fn current_branch(folder: &Path) -> Option<String> {
    let top = git_root(folder)?;
    if is_in_bare_layout(folder) {
        return None;
    }
    let branch = path_in(&git_folder(top)?.join("HEAD"), "ref: refs/heads/")?;
    let branch = branch.to_str()?;
    // A repository that keeps its refs in a reftable has this in place of the name.
    (branch != ".invalid").then(|| branch.to_owned())
}

/// The same for a person, who is told of a detached `HEAD` too.
pub fn checked_out(folder: &Path) -> Option<String> {
    const SHORT_DIGITS: usize = 7;
    current_branch(folder).or_else(|| {
        let head = path_in(&git_folder(git_root(folder)?)?.join("HEAD"), "")?;
        let commit = head.to_str().filter(|text| text.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        Some(format!("detached at {}", commit.get(..SHORT_DIGITS)?))
    })
}

/// Whether git would come upon a folder that is laid out as a bare repository before it finds a `.git`.
pub(crate) fn is_in_bare_layout(folder: &Path) -> bool {
    let mut below_top = folder.ancestors().take_while(|above| !disk::exists(&above.join(".git")));
    below_top.any(|above| disk::is_file(&above.join("HEAD")))
}

/// Where git lists the tracked files of the checkout at `top`.
pub(crate) fn index_file(top: &Path) -> Option<PathBuf> {
    Some(git_folder(top)?.join("index"))
}

pub(crate) fn has_index(top: &Path) -> bool {
    index_file(top).is_some_and(|index| disk::exists(&index))
}

/// The folder that holds the `HEAD` and the index of the checkout at `top`.
pub(crate) fn git_folder(top: &Path) -> Option<PathBuf> {
    let git = top.join(".git");
    if disk::is_dir(&git) {
        return Some(git);
    }
    Some(resolve(&top.join(path_in(&git, "gitdir: ")?)))
}

/// The folder that all the checkouts of a repository share, given the resolved top of one.
pub(crate) fn shared_folder(top: &Path) -> Option<PathBuf> {
    let git = top.join(".git");
    let found = disk::noting(&git, disk::entry_metadata(&git))?;
    if found.is_dir() {
        return Some(git);
    }
    // A folder can claim to be any repository's worktree, so the repository must say so too.
    let own = git_folder(top)?;
    let link_back = resolve(&own.join(path_in(&own.join("gitdir"), "")?));
    let worktrees = own.parent()?;
    if link_back != git || !worktrees.ends_with("worktrees") {
        return None;
    }
    worktrees.parent().map(Path::to_owned)
}

/// Whether a resolved folder is the top of a checkout of the repository with this [`shared_folder`].
///
/// It goes by the `.git` in that very folder, so nothing that is written elsewhere can make it one.
pub(crate) fn is_checkout_of(folder: &Path, shared: &Path) -> bool {
    let git = folder.join(".git");
    let has_git = match disk::entry_metadata(&git) {
        // Nobody works in a folder that is closed to them.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => false,
        looked => disk::noting(&git, looked).is_some(),
    };
    has_git && shared_folder(folder).is_some_and(|its_own| its_own == shared)
}

/// Whether git, at the top of this checkout, takes its settings from the `shared` folder.
pub(crate) fn takes_settings_from(top: &Path, shared: &Path) -> bool {
    let Some(own) = git_folder(top).filter(|_| is_checkout_of(top, shared)) else { return false };
    let common = path_in(&own.join("commondir"), "").map(|common| resolve(&own.join(common)));
    common.unwrap_or(own) == shared
}

/// Git's folder for a checkout that is a submodule. As with a worktree, that folder must name the checkout too.
pub(crate) fn module_folder(top: &Path) -> Option<PathBuf> {
    let own = git_folder(top)?;
    let config = own.join("config");
    let text = String::from_utf8(disk::noting(&config, disk::read(&config))?).ok()?;
    let named = text.lines().find_map(|line| line.trim().strip_prefix("worktree = "))?;
    (resolve(&own.join(named)) == top).then_some(own)
}

/// The `.git` file of each worktree that the repository lists.
pub(crate) fn worktree_links(shared: &Path) -> Vec<PathBuf> {
    let worktrees = shared.join("worktrees");
    let mut links = Vec::new();
    for (name, _) in disk::list(&worktrees) {
        let own = worktrees.join(name);
        links.extend(path_in(&own.join("gitdir"), "").map(|link| resolve(&own.join(link))));
    }
    links
}

/// The path that one of git's files holds after `label`.
pub(crate) fn path_in(file: &Path, label: &str) -> Option<PathBuf> {
    if !disk::is_file(file) {
        return None;
    }
    let text = disk::noting(file, disk::read(file))?;
    let path = text.strip_prefix(label.as_bytes())?.trim_ascii();
    (!path.is_empty()).then(|| OsStr::from_bytes(path).into())
}
