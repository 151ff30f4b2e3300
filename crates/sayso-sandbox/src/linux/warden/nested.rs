//! What may change in any other `.git` in the workspace.
//!
//! Once the index lists such a repository, a plain `git status` outside obeys its settings and runs its hooks.

use std::path::Path;

use super::git;
use super::guard::Change;

/// What making or cloning a repository sets, and the like, in lower case. None names a program or another folder of git.
#[rustfmt::skip]
const HARMLESS_SETTINGS: &[(&str, &[&str])] = &[
    ("core", &[
        "repositoryformatversion", "filemode", "bare", "logallrefupdates", "ignorecase", "symlinks", "autocrlf",
        "precomposeunicode", "longpaths", "sparsecheckout", "sparsecheckoutcone",
    ]),
    ("extensions", &["objectformat", "refstorage"]),
    ("remote", &["url", "fetch", "tagopt"]),
    ("branch", &["remote", "merge"]),
    ("advice", &["detachedhead"]),
    ("commit", &["gpgsign"]),
    ("tag", &["gpgsign"]),
    ("init", &["defaultbranch"]),
    ("gc", &["auto"]),
];

/// The path from the nearest `.git` that it is or lies in.
pub(super) fn inner_of(path: &Path) -> Option<&Path> {
    let is_git = |above: &&Path| above.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"));
    path.strip_prefix(path.ancestors().find(is_git)?).ok()
}

pub(super) fn may_change(inner: &Path, change: Change) -> bool {
    let inner = inner.to_string_lossy().to_lowercase();
    let names: Vec<&str> = inner.split('/').filter(|name| !name.is_empty()).collect();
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

/// Whether each setting that is new is harmless.
pub(super) fn may_replace_settings(old: &str, new: &str) -> bool {
    let kept = git::lasting_lines(old).unwrap_or_default();
    let Some(lines) = git::lasting_lines(new) else { return false };
    lines.into_iter().all(|(section, line)| kept.contains(&(section, line)) || is_harmless(section, line))
}

fn is_harmless(section: &str, line: &str) -> bool {
    let Some(title) = section.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else { return false };
    let kind = title.split(' ').next().unwrap_or_default();
    let Some((_, keys)) = HARMLESS_SETTINGS.iter().find(|(known, _)| *known == kind) else { return false };
    let is_known = |(key, value): (&str, &str)| {
        keys.contains(&key.trim_start_matches('\t').to_lowercase().as_str()) && git::is_plain(value, "/:*~% ")
    };
    git::is_plain(title, "/ \"") && (line == section || line.split_once(" = ").is_some_and(is_known))
}
