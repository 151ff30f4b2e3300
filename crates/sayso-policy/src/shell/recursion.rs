//! Which files under a folder operand a program visits.

use super::state::Folder;
use crate::place::{git_root, lexical};
use crate::programs::{Arg, Entry, Invocation, Role, Walks};
use crate::repository::has_index;
use crate::walk::{Skipping, Walk};

/// `None` if the program does not recurse.
pub(super) fn walk_of(call: &Invocation, operands: &[&Arg], folders: &[Folder]) -> Option<Walk> {
    let entry = call.entry?;
    // Given a path outside the repository, `git diff` compares any two trees.
    if entry.is("git diff") && operands.iter().any(|arg| may_leave_repository(arg, folders)) {
        return Some(Walk::default());
    }
    let walks = files_walked(call, entry)?;
    // git's index tells exactly, and `patches` looks there.
    let is_indexed = |folder: &Folder| git_root(&folder.real).is_some_and(has_index);
    if walks == Walks::Tracked && !folders.is_empty() && folders.iter().all(is_indexed) {
        return None;
    }
    let mut walk = Walk {
        skipping: skipping_of(entry),
        skip_hidden: walks == Walks::Visible,
        skip_ignored: walks != Walks::All,
        follow_links: call.has_any(&entry.follows),
        ..Walk::default()
    };
    add_filters(call, &mut walk);
    Some(walk)
}

fn skipping_of(entry: &Entry) -> Skipping {
    let has_flag = |spelling, role| entry.flag(spelling).is_some_and(|flag| flag.value == Some(role));
    if has_flag("--exclude", Role::Exclude) {
        Skipping::Exclude
    } else if has_flag("-g", Role::Glob) {
        Skipping::Glob
    } else {
        Skipping::Unknown
    }
}

fn may_leave_repository(path: &Arg, folders: &[Folder]) -> bool {
    folders.iter().any(|folder| match git_root(&folder.real) {
        Some(root) => !lexical(&folder.real, path.text.as_ref()).starts_with(root),
        None => true,
    })
}

fn files_walked(call: &Invocation, entry: &Entry) -> Option<Walks> {
    let usual = match entry.walks {
        Some(walks) => walks,
        None if call.has_any(&entry.recursive) => Walks::All,
        None => return None,
    };
    Some(if call.has_any(&entry.unskips) { Walks::All } else { usual })
}

/// Narrows the walk by flags such as `--include`.
fn add_filters(call: &Invocation, walk: &mut Walk) {
    let mut excludes_first = false;
    for flag in call.own_flags() {
        let Some(role) = flag.role() else { continue };
        let Some(value) = &flag.value else { continue };
        // grep reads braces and `!` as plain text, so a pattern with those is not trusted to exclude.
        let plain = value.literal().filter(|glob| !glob.contains(['{', '[', '\\', '!', '#', ' ', '/']));
        match role {
            Role::Glob if value.is_known() => walk.globs.push(value.text.clone()),
            Role::Type if value.is_known() => walk.types.push(value.text.clone()),
            Role::Glob | Role::Type | Role::Include => {
                // A later include wins over an earlier exclude.
                walk.skipped_files.clear();
                let glob = match plain {
                    Some(glob) if !excludes_first => glob,
                    _ => "*",
                };
                walk.globs.push(glob.to_owned());
            }
            Role::ExcludeDir => {
                if let Some(glob) = plain {
                    walk.globs.push(format!("!{glob}/"));
                }
            }
            Role::Exclude => {
                // If an exclude comes first, grep also reads the files that no filter names.
                excludes_first |= walk.globs.iter().all(|glob| glob.ends_with('/'));
                if let Some(glob) = plain {
                    walk.skipped_files.push(glob.to_owned());
                }
            }
            _ => {}
        }
    }
}
