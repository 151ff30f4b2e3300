//! What may change in git's own folder: what everyday work needs, and nothing else.
//!
//! A name that is not listed here is refused, since git or another tool may take settings or code from it.

use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags, open};
use rustix::io::Errno;

use super::guard::Change;
use super::settings::is_plain;
use crate::linux::sys::errno_of;

const SETTINGS_FILES: [&str; 3] = ["config", "config.worktree", "commondir"];
/// Of the names under which git writes in `objects`.
const DRAFT_STARTS: [&str; 3] = ["tmp_", ".tmp-", "bitmap-ref-tips_"];
/// At the top of git's folder, in lower case: what git and its usual companions keep of work in progress.
#[rustfmt::skip]
const WORKING_NAMES: &[&str] = &[
    "sequencer", "rr-cache", "lost-found", "subtree-cache", "auto_merge", "head-name", "edit_description", "description",
    "locked", "gitk.cache",
];
/// How the names of more such start, and end.
#[rustfmt::skip]
const WORKING_STARTS: &[&str] = &[
    "merge_", "bisect_", "notes_", "replace_", "rebase-", "rebased-", "packed-refs.", "shallow_", "gc.",
    "fsmonitor--daemon", "lint-staged", "_git2_",
];
const WORKING_ENDINGS: &[&str] = &["_head", "msg", ".patch", ".diff", ".swp"];
/// How the names start of those in `info`.
const INFO_STARTS: &[&str] = &["exclude", "refs", "sparse-checkout", "lefthook"];

/// `inner` is the path from the top of git's folder.
pub(super) fn may_change(path: &Path, inner: &Path, change: Change) -> bool {
    let inner = inner.to_string_lossy().to_lowercase();
    let names = names_in(&inner);
    // A repository that was made in here could be moved out.
    !names.contains(&".git") && may_change_named(path, &names, change)
}

pub(super) fn names_in(inner: &str) -> Vec<&str> {
    inner.split('/').filter(|name| !name.is_empty()).collect()
}

/// Whether the change is one that a folder needs, and that brings no contents.
fn is_of_folder(change: Change) -> bool {
    matches!(change, Change::MakeFolder | Change::Remove | Change::Attributes)
}

fn may_change_named(path: &Path, names: &[&str], change: Change) -> bool {
    match names[..] {
        ["worktrees"] | ["worktrees", _] | ["modules"] => is_of_folder(change),
        // These tie a worktree to the repository, whose settings then hold in it.
        ["worktrees", _, "commondir" | "gitdir"] => change == Change::Make,
        ["worktrees", _, "modules", ref rest @ ..] => may_change_in_submodule(path, rest, change),
        ["worktrees", _, ref own @ ..] => may_change_own(path, own, change),
        ["modules", ref rest @ ..] => may_change_in_submodule(path, rest, change),
        ref own => may_change_own(path, own, change),
    }
}

/// A submodule's name may have any number of parts, and its own folder follows.
fn may_change_in_submodule(path: &Path, names: &[&str], change: Change) -> bool {
    // `.gitmodules` can name any folder in here as a submodule's own, also one among another's refs.
    if names.last().is_some_and(|name| SETTINGS_FILES.contains(name)) || names.contains(&"hooks") {
        return false;
    }
    // No command can make the settings that mark that folder.
    for start in 1..names.len() {
        if path.ancestors().nth(names.len() - start).is_some_and(|folder| folder.join("config").is_file()) {
            return may_change_named(path, &names[start..], change);
        }
    }
    names.len() == 1 && is_of_folder(change)
}

fn may_change_own(path: &Path, names: &[&str], change: Change) -> bool {
    let is_passing = names.last().is_some_and(|name| name.ends_with(".lock") || is_draft(name));
    let adds = matches!(change, Change::Make | Change::MakeFolder);
    // Git takes a file's lock before it changes or removes it. A stray `rm` does not.
    let is_by_git = is_locked(path) && !matches!(change, Change::Write | Change::Append);
    let adds_object = adds || matches!(change, Change::MakeOtherwise | Change::MoveHere { is_taken: false });
    match names {
        [] | ["config" | "config.worktree" | "commondir" | "hooks", ..] => false,
        ["objects", "info", "alternates" | "http-alternates"] => false,
        ["info"] => is_of_folder(change),
        _ if change == Change::Attributes => true,
        // A push is held in such a folder until it has been accepted.
        ["objects", quarantine, ..] if is_draft(quarantine) => true,
        ["objects" | "refs" | "logs"] => change == Change::MakeFolder,
        ["objects", "info" | "pack"] => change == Change::MakeFolder,
        // The list of packs for plain HTTP servers, and its drafts. Git writes it anew from the packs.
        ["objects", "info", name] if name.starts_with("packs") => true,
        ["objects", _] if !is_passing => matches!(change, Change::MakeFolder | Change::Remove),
        ["objects", ..] => is_passing || adds_object,
        ["lfs"] | ["lfs", "objects"] => change == Change::MakeFolder,
        ["lfs", "objects", ..] => adds_object,
        ["lfs", ..] => true,
        // Only an empty folder can be removed.
        ["refs", ..] if path.is_dir() => change == Change::Remove,
        ["refs", ..] => is_passing || change == Change::MakeFolder || is_by_git,
        ["logs", "refs", "sayso-kept"] => false,
        ["logs", "head"] => matches!(change, Change::Make | Change::Append),
        ["logs", ..] if path.is_dir() => true,
        ["logs", ..] => change != Change::Remove || is_ref_locked(path),
        ["head" | "index" | "packed-refs" | "shallow"] => adds || (is_by_git && change != Change::MoveAway),
        ["reftable"] => change == Change::MakeFolder,
        ["reftable", "tables.list"] => adds || (is_by_git && matches!(change, Change::MoveHere { .. })),
        ["reftable", table] => !is_listed_table(path, table),
        ["info", name] => starts_with_any(name, INFO_STARTS),
        [_] if is_passing => true,
        [top, ..] => is_of_work_in_progress(top),
    }
}

fn is_of_work_in_progress(name: &str) -> bool {
    WORKING_NAMES.contains(&name)
        // Scripts keep a second index here too, under a name of their choosing.
        || name.contains("index")
        || starts_with_any(name, WORKING_STARTS)
        || WORKING_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

/// Git removes a table of refs only after it has written the list without it.
fn is_listed_table(path: &Path, name: &str) -> bool {
    match std::fs::read_to_string(path.with_file_name("tables.list")) {
        Ok(list) => list.lines().any(|line| line == name),
        Err(error) => error.kind() != std::io::ErrorKind::NotFound,
    }
}

/// The folder `worktrees/NAME` that the path is in, unless it is part of a submodule's history there.
pub(super) fn worktree_records<'path>(path: &'path Path, inner: &Path) -> Option<&'path Path> {
    let mut names = inner.strip_prefix("worktrees").ok()?.iter().skip(1);
    if names.next()?.eq_ignore_ascii_case("modules") {
        return None;
    }
    path.ancestors().nth(1 + names.count())
}

pub(super) fn is_draft(name: &str) -> bool {
    starts_with_any(name, &DRAFT_STARTS)
}

fn is_locked(path: &Path) -> bool {
    path.with_added_extension("lock").exists()
}

/// Whether git is at work on the ref that this log is for, or that has gone.
fn is_ref_locked(log: &Path) -> bool {
    let Some(logs) = log.ancestors().filter(|folder| folder.ends_with("logs")).last() else { return false };
    let its_ref = log.strip_prefix(logs).map(|name| logs.with_file_name(name));
    its_ref.is_ok_and(|its_ref| is_locked(&its_ref) || !its_ref.exists())
        || log.extension().is_some_and(|it| it == "lock")
}

/// A worktree's `commondir` could name another repository, with settings of the command's choosing.
pub(super) fn fixed_contents(inner: &Path) -> Option<&'static str> {
    let is_tie = inner.starts_with("worktrees") && inner.ends_with("commondir") && inner.iter().count() == 3;
    is_tie.then_some("../..\n")
}

/// What the `.git` file at this path must hold, if the repository lists it as a worktree's. Git writes that list first.
pub(super) fn worktree_link(repository: &Path, path: &Path) -> Option<String> {
    let names_path = |records: &Path| {
        let listed = std::fs::read_to_string(records.join("gitdir"));
        listed.is_ok_and(|listed| sayso_policy::lexical(records, listed.trim_end().as_ref()) == path)
    };
    let mut worktrees = repository.join("worktrees").read_dir().ok()?.flatten();
    let own = worktrees.find(|own| is_plain(&own.file_name().to_string_lossy(), "") && names_path(&own.path()))?;
    Some(format!("gitdir: {}\n", own.path().to_str()?))
}

/// Writes the file, and gives the command one that takes anything in its place.
pub(super) fn fill_in(file: OwnedFd, contents: &str) -> Result<OwnedFd, Errno> {
    File::from(file).write_all(contents.as_bytes()).map_err(|error| errno_of(&error))?;
    open("/dev/null", OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())
}
