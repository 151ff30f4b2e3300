//! What may change in git's own folder: all that everyday work needs, but nothing that runs code or loses history.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags, open};
use rustix::io::Errno;

use super::guard::Change;
use crate::linux::sys::errno_of;

/// The settings that git writes by itself in everyday work, by the start of their section's line.
const EVERYDAY_SETTINGS: &[(&str, &[&str])] = &[
    ("[branch \"", &["remote", "merge", "rebase", "vscode-merge-base", "gh-merge-base"]),
    ("[user]", &["name", "email"]),
];
const SETTINGS_FILES: [&str; 3] = ["config", "config.worktree", "commondir"];
/// Of the names under which git writes in `objects`.
const DRAFT_STARTS: [&str; 3] = ["tmp_", ".tmp-", "bitmap-ref-tips_"];

/// `inner` is the path from the top of git's folder.
pub(super) fn may_change(path: &Path, inner: &Path, change: Change) -> bool {
    let inner = inner.to_string_lossy().to_lowercase();
    let names: Vec<&str> = inner.split('/').filter(|name| !name.is_empty()).collect();
    // A repository that was made in here could be moved out.
    !names.contains(&".git") && may_change_named(path, &names, change)
}

fn may_change_named(path: &Path, names: &[&str], change: Change) -> bool {
    match names[..] {
        // These are older ways to say where a remote is.
        ["remotes" | "branches", ..] => false,
        ["worktrees"] | ["worktrees", _] | ["modules"] => {
            matches!(change, Change::MakeFolder | Change::Remove | Change::Attributes)
        }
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
    if names.len() == 1 {
        return matches!(change, Change::MakeFolder | Change::Remove | Change::Attributes);
    }
    (1..names.len()).all(|start| may_change_own(path, &names[start..], change))
}

fn may_change_own(path: &Path, names: &[&str], change: Change) -> bool {
    let is_passing = names.last().is_some_and(|name| name.ends_with(".lock") || is_draft(name));
    let adds = matches!(change, Change::Make | Change::MakeFolder);
    // Git takes a file's lock before it changes or removes it. A stray `rm` does not.
    let is_by_git = is_locked(path) && !matches!(change, Change::Write | Change::Append);
    match names {
        [] => false,
        ["config" | "config.worktree" | "commondir" | "hooks", ..] | ["objects", "info", "alternates"] => false,
        ["info", "attributes", ..] => false,
        ["info"] => matches!(change, Change::MakeFolder | Change::Remove | Change::Attributes),
        _ if change == Change::Attributes => true,
        ["objects" | "refs" | "logs"] => change == Change::MakeFolder,
        ["objects", "info" | "pack"] => change == Change::MakeFolder,
        ["objects", _] if !is_passing => matches!(change, Change::MakeFolder | Change::Remove),
        ["objects", ..] => {
            is_passing || matches!(change, Change::MakeOtherwise | Change::MoveHere { is_taken: false }) || adds
        }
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
        _ => true,
    }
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
    DRAFT_STARTS.iter().any(|start| name.starts_with(start))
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

/// Whether only everyday settings differ.
pub(super) fn may_replace_settings(old: &str, new: &str) -> bool {
    lasting_lines(new).is_some() && lasting_lines(new) == lasting_lines(old)
}

/// Each line that is no everyday setting, with the line of its section. `None` if a line goes on in the next.
pub(super) fn lasting_lines(settings: &str) -> Option<Vec<(&str, &str)>> {
    let mut lasting = Vec::new();
    let mut section = "";
    let remotes = remotes_in(settings);
    for line in settings.split('\n').filter(|line| !line.is_empty()) {
        if line.trim_end().ends_with('\\') {
            return None;
        }
        if line.trim_start().starts_with('[') {
            section = line;
        }
        let keys = everyday_keys(section);
        let is_everyday = (line == section && !keys.is_empty()) || keys.iter().any(|key| is_plain_setting(line, key));
        // Git takes any other name for that of a folder, whose hooks it would run.
        let names_stranger = line.strip_prefix("\tremote = ").is_some_and(|name| !remotes.contains(name));
        if !is_everyday || names_stranger {
            lasting.push((section, line));
        }
    }
    Some(lasting)
}

/// The names of those that have an address, and `.` for the repository itself.
fn remotes_in(settings: &str) -> HashSet<&str> {
    let mut remotes = HashSet::from(["."]);
    let mut remote = None;
    for line in settings.lines().map(str::trim) {
        if line.starts_with('[') {
            remote = line.strip_prefix("[remote \"").and_then(|rest| rest.strip_suffix("\"]"));
        } else if line.starts_with("url") {
            remotes.extend(remote);
        }
    }
    remotes
}

fn everyday_keys(section: &str) -> &'static [&'static str] {
    let is_it = |start: &str| {
        let name = section.strip_prefix(start).and_then(|rest| rest.strip_suffix("\"]"));
        section == start && start.ends_with(']')
            || name.is_some_and(|name| start.ends_with('"') && is_plain(name, "/#',"))
    };
    EVERYDAY_SETTINGS.iter().find(|(start, _)| is_it(start)).map_or(&[], |(_, keys)| keys)
}

/// A remote with a `/` would be a path or a URL.
fn is_plain_setting(line: &str, key: &str) -> bool {
    let value = line.strip_prefix('\t').and_then(|line| line.strip_prefix(key)?.strip_prefix(" = "));
    let Some(value) = value else { return false };
    if key == "remote" {
        return is_plain(value, "");
    }
    // Git quotes a value that holds a `#`.
    let unquoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value);
    is_plain(unquoted, "/ #',")
}

pub(super) fn is_plain(text: &str, also: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "._-+@".contains(c) || also.contains(c))
}
