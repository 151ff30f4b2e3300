//! Tells how a search could leave out the files that stop it.

use std::path::Path;

use crate::disk;
use crate::place::git_root;
use crate::walk::Skipping;

/// More options than this are no help to anybody.
const MOST_OPTIONS: usize = 4;
const NARROWER: &str = "a narrower folder or file pattern would leave it out";

/// `stopping` are the files and folders under `root` that ask or are denied.
pub(super) fn way_round(skipping: Skipping, root: &Path, stopping: &[&Path]) -> String {
    let mut options = Vec::new();
    for path in stopping {
        let goes_with_its_folder = stopping.iter().any(|other| other != path && path.starts_with(other));
        if goes_with_its_folder {
            continue;
        }
        let Some(option) = option_to_skip(skipping, root, path) else { return NARROWER.to_owned() };
        if !options.contains(&option) {
            options.push(option);
        }
        if options.len() > MOST_OPTIONS {
            return NARROWER.to_owned();
        }
    }
    options.sort();
    let options = options.join(" ");
    match skipping {
        Skipping::Exclude => {
            format!("to leave it out add `{options}`, or use `rg`, which skips hidden and ignored files")
        }
        Skipping::Pathspec => {
            format!("to leave it out name other paths, or add `-- {options}` at the repository's top")
        }
        Skipping::Glob | Skipping::Unknown => format!("to leave it out add `{options}`"),
    }
}

fn option_to_skip(skipping: Skipping, root: &Path, path: &Path) -> Option<String> {
    let under_root = path.strip_prefix(root).ok()?.to_str()?;
    let name = path.file_name()?.to_str()?;
    // The model may copy this into a command.
    if !under_root.chars().all(|c| c.is_alphanumeric() || "._-/@+".contains(c)) {
        return None;
    }
    match skipping {
        Skipping::Exclude if disk::is_dir(path) => Some(format!("--exclude-dir={name}")),
        Skipping::Exclude => Some(format!("--exclude={name}")),
        Skipping::Glob => Some(format!("-g '!{name}'")),
        Skipping::Pathspec => Some(format!("':!{}'", path.strip_prefix(git_root(root)?).ok()?.display())),
        Skipping::Unknown => None,
    }
}
