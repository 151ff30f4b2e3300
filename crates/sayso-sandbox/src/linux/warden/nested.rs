//! What may change in any other `.git` in the workspace.
//!
//! Once the index lists such a repository, a plain `git status` outside obeys its settings and runs its hooks.

use std::path::Path;

use super::git;
use super::guard::Change;

/// The path from the nearest `.git` that it is or lies in.
pub(super) fn inner_of(path: &Path) -> Option<&Path> {
    let is_git = |above: &&Path| above.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"));
    path.strip_prefix(path.ancestors().find(is_git)?).ok()
}

pub(super) fn may_change(inner: &Path, change: Change) -> bool {
    let inner = inner.to_string_lossy().to_lowercase();
    let names = git::names_in(&inner);
    let brings_nothing = matches!(change, Change::MakeFolder | Change::Remove | Change::MoveAway);
    match names[..] {
        _ if brings_nothing => true,
        // A file or a link by this name could lead to any folder.
        [] => change == Change::Attributes,
        ["refs" | "logs", ..] => true,
        [.., "config" | "config.worktree" | "commondir"] => change == Change::Attributes,
        [.., name] if names.contains(&"hooks") => name.ends_with(".sample") || name == "hooks",
        _ => true,
    }
}

/// A new repository tries whether it can hold a link, under a passing name that git never reads.
pub(super) fn is_trial_link(inner: &Path) -> bool {
    let name = inner.to_string_lossy();
    !name.contains('/') && (name.starts_with('t') || name.starts_with("_git2_"))
}
