//! Which of a repository's settings a command may change.

use std::collections::HashSet;

/// The settings that git writes by itself in everyday work, by the start of their section's line.
const EVERYDAY_SETTINGS: &[(&str, &[&str])] = &[
    ("[branch \"", &["remote", "merge", "rebase", "vscode-merge-base", "gh-merge-base"]),
    ("[user]", &["name", "email"]),
];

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

/// Whether only everyday settings differ.
pub(super) fn may_replace_own(old: &str, new: &str) -> bool {
    lasting_lines(new).is_some_and(|lines| Some(lines) == lasting_lines(old))
}

/// Each line that is no everyday setting, with the line of its section. `None` if a line goes on in the next.
fn lasting_lines(settings: &str) -> Option<Vec<(&str, &str)>> {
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
        let takes_name = start.ends_with('"');
        if takes_name { name.is_some_and(|name| is_plain(name, "/#',")) } else { section == start }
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

/// Whether each setting that is new is harmless.
pub(super) fn may_replace_nested(old: &str, new: &str) -> bool {
    let kept = lasting_lines(old).unwrap_or_default();
    let Some(lines) = lasting_lines(new) else { return false };
    lines.into_iter().all(|(section, line)| kept.contains(&(section, line)) || is_harmless(section, line))
}

fn is_harmless(section: &str, line: &str) -> bool {
    let Some(title) = section.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else { return false };
    let kind = title.split(' ').next().unwrap_or_default();
    let Some((_, keys)) = HARMLESS_SETTINGS.iter().find(|(known, _)| *known == kind) else { return false };
    let is_known = |(key, value): (&str, &str)| {
        keys.contains(&key.trim_start_matches('\t').to_lowercase().as_str()) && is_plain(value, "/:*~% ")
    };
    is_plain(title, "/ \"") && (line == section || line.split_once(" = ").is_some_and(is_known))
}
