//! The `Read` or `Edit` rule to suggest for a file.

use std::path::Path;

use crate::disk;
use crate::effect::Access;
use crate::judge::Case;
use crate::place::{Place, Target, resolve};
use crate::shell::FRESH_PATH;

const PROJECT_MARKS: &[&str] = &[".git", "Cargo.toml", "package.json", "go.mod", "pyproject.toml", "pom.xml"];

/// What a rule covers.
#[derive(Clone, Copy)]
enum Reach<'path> {
    File(&'path Path),
    /// The files right in a folder.
    FilesIn(&'path Path),
    /// A folder, and all that is under it.
    Tree(&'path Path),
}

pub(super) fn rule_for(access: Access, target: &Target, case: &Case<'_>) -> Option<String> {
    let place = case.judge.place;
    let tool = if access.changes() { "Edit" } else { "Read" };
    let path = target.real.as_path();
    // That is no real path, so a rule for it would say nothing.
    if path.starts_with(resolve(FRESH_PATH.as_ref())) {
        return None;
    }
    let is_link = target.entry != target.real;
    let stays_inside = place.contains(&target.entry) && place.contains(path);
    if access.changes() && is_link && !stays_inside {
        return None;
    }
    let is_folder = access == Access::WorkIn || disk::is_dir(path);
    let nearest_folder = if is_folder { Some(path) } else { path.parent() };
    let reach = if case.needs_naming(access, target) {
        // A link with a secret's name: no rule for the file that it leads to would name a secret.
        if !case.needs_naming(access, &Target::plain(path)) {
            return None;
        }
        Reach::File(path)
    } else if place.contains(path) {
        return Some(format!("{tool}(**)"));
    } else if is_scratch(path, place) {
        let folder = nearest_folder?;
        if is_narrow(folder, place) { Reach::Tree(folder) } else { Reach::FilesIn(folder) }
    } else if access.changes() {
        Reach::File(path)
    } else {
        let folder = project_of(path, place).or(nearest_folder.filter(|folder| is_narrow(folder, place)));
        folder.map_or(Reach::File(path), Reach::Tree)
    };
    let pattern = match reach {
        Reach::Tree(folder) => spelled(folder, place)? + "/**",
        // A rule for a folder would cover all that is under it.
        Reach::File(_) | Reach::FilesIn(_) if is_folder => return None,
        Reach::FilesIn(folder) => spelled(folder, place)? + "/*",
        Reach::File(file) => spelled(file, place)?,
    };
    Some(format!("{tool}({pattern})"))
}

/// The deny rule for just this file or folder. `None` if it would take the workspace or a home with it.
pub(super) fn denial_for(access: Access, target: &Target, place: &Place) -> Option<String> {
    let tool = if access.changes() { "Edit" } else { "Read" };
    let path = target.real.as_path();
    if path.starts_with(resolve(FRESH_PATH.as_ref())) {
        return None;
    }
    if !disk::is_dir(path) {
        return Some(format!("{tool}({})", spelled(path, place)?));
    }
    if !is_narrow(path, place) || place.roots.iter().any(|root| root.starts_with(path)) {
        return None;
    }
    Some(format!("{tool}({}/**)", spelled(path, place)?))
}

/// The project or package that a file is in.
fn project_of<'path>(path: &'path Path, place: &Place) -> Option<&'path Path> {
    let mut folders = path.ancestors().take_while(|folder| is_narrow(folder, place));
    folders.find(|folder| PROJECT_MARKS.iter().any(|mark| disk::exists(&folder.join(mark))))
}

/// Whether a folder is about one thing, unlike a home or `~/.config`.
fn is_narrow(folder: &Path, place: &Place) -> bool {
    let in_home = folder.strip_prefix(&place.home).ok().and_then(Path::to_str).unwrap_or_default();
    let holds_all_settings = match in_home.matches('/').count() {
        0 => in_home.starts_with('.'),
        1 => in_home.starts_with(".local/"),
        _ => false,
    };
    let is_a_home = folder.parent().is_some_and(|parent| parent == "/home" || parent == "/Users");
    let is_near_root = folder.components().count() <= 2;
    !place.home.starts_with(folder) && !holds_all_settings && !is_a_home && !is_near_root
}

/// A path as a rule gives it: from the workspace, from home or from the root.
fn spelled(path: &Path, place: &Place) -> Option<String> {
    let in_workspace = place.roots.first().and_then(|root| path.strip_prefix(root).ok());
    let (anchor, rest) = if let Some(rest) = in_workspace {
        ("/", rest)
    } else if let Ok(rest) = path.strip_prefix(&place.home) {
        ("~/", rest)
    } else {
        ("//", path.strip_prefix("/").ok()?)
    };
    let rest = rest.to_str()?;
    if rest.contains(|c: char| c == '\\' || c.is_control()) || rest.trim() != rest {
        return None;
    }
    Some(format!("{anchor}{}", globset::escape(rest)))
}

/// Under the temporary folder, and not in a home that happens to be there.
pub(crate) fn is_scratch(path: &Path, place: &Place) -> bool {
    if path.starts_with(&place.home) || place.home.starts_with(path) {
        return false;
    }
    let folders = [std::env::temp_dir(), "/tmp".into(), "/var/folders".into()].map(|folder| resolve(&folder));
    folders.iter().any(|folder| path.starts_with(folder) && path != folder)
}
