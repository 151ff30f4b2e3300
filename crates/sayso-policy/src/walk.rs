//! A bounded look at the files that a recursive command would touch.

use std::path::{Path, PathBuf};

use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};
use ignore::{DirEntry, WalkBuilder};

use crate::disk;
use crate::rules::wildcard_matches;

const MAX_ENTRIES: usize = 50_000;

#[rustfmt::skip]
const BULK_FOLDERS: &[&str] = &[
    ".git", "node_modules", "target", "vendor", "dist", "build", ".venv", "venv", "__pycache__", ".next", ".tox",
    ".gradle", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".turbo", "site-packages", "Pods",
];

/// Which files under a folder a command visits.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Walk {
    pub skip_hidden: bool,
    pub skip_ignored: bool,
    pub follow_links: bool,
    /// Links are not walked into, but each is opened.
    pub opens_links: bool,
    /// As for `rg --glob`: a leading `!` excludes.
    pub globs: Vec<String>,
    /// As for `grep --exclude`, which spares folders.
    pub skipped_files: Vec<String>,
    /// As for `rg --type`.
    pub types: Vec<String>,
    /// The names are split into words on their way, so a space in one could smuggle in another path.
    pub splits_names: bool,
    /// The folder whose files are about to be copied here. It is walked in this one's place.
    pub copy_of: Option<PathBuf>,
}

impl Walk {
    /// Calls `visit` with each path and whether it is a link to be followed. An error says why the look is incomplete.
    /// `visited` counts over all the walks of one call.
    pub fn each(&self, root: &Path, visited: &mut usize, mut visit: impl FnMut(&Path, bool)) -> Result<(), String> {
        let from = self.copy_of.as_deref().unwrap_or(root);
        if !disk::is_dir(from) || !disk::may_list() {
            return Ok(());
        }
        let entries = self.entries(from).map_err(|error| error.to_string())?;
        // The first is the folder itself.
        for entry in entries.skip(1) {
            if disk::is_late() {
                break;
            }
            *visited += 1;
            if *visited > MAX_ENTRIES {
                return Err(format!("there are over {MAX_ENTRIES} files to look through"));
            }
            // What cannot be listed here cannot be listed by the command either.
            let Ok(entry) = entry else { continue };
            let name = entry.file_name().to_string_lossy();
            if self.skipped_files.iter().any(|skipped| wildcard_matches(skipped, &name)) {
                continue;
            }
            if self.splits_names && would_split(&entry) {
                return Err(format!("the name {} would be split into words", entry.path().display()));
            }
            let path = root.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
            let leads_on = (self.follow_links || self.opens_links) && entry.path_is_symlink();
            visit(&path, leads_on);
        }
        Ok(())
    }

    fn entries(&self, root: &Path) -> Result<ignore::Walk, ignore::Error> {
        let mut builder = WalkBuilder::new(root);
        builder.standard_filters(self.skip_ignored).git_global(false).hidden(self.skip_hidden);
        builder.follow_links(self.follow_links).filter_entry(|entry| !is_in_bulk_folder(entry));
        if !self.globs.is_empty() {
            builder.overrides(self.glob_filter(root)?);
        }
        if !self.types.is_empty() {
            builder.types(self.type_filter()?);
        }
        Ok(builder.build())
    }

    fn glob_filter(&self, root: &Path) -> Result<Override, ignore::Error> {
        let mut overrides = OverrideBuilder::new(root);
        for glob in &self.globs {
            // A glob with a folder in it is relative to where the command runs. Leaving it out only widens the look.
            let has_folder = glob.trim_start_matches('!').trim_start_matches("**/").trim_end_matches('/').contains('/');
            let excludes = glob.starts_with('!');
            if !has_folder {
                overrides.add(glob)?;
            } else if !excludes {
                let name = glob.rsplit('/').next().unwrap_or("*");
                overrides.add(name)?;
            }
        }
        overrides.build()
    }

    fn type_filter(&self) -> Result<Types, ignore::Error> {
        let mut types = TypesBuilder::new();
        types.add_defaults();
        for name in &self.types {
            types.select(name);
        }
        types.build()
    }
}

/// The bulk folder itself is visited, so that a rule against it still holds. One that is the root is entered.
fn is_in_bulk_folder(entry: &DirEntry) -> bool {
    let parent_is_below_root = entry.depth() >= 2;
    let parent = entry.path().parent().and_then(Path::file_name);
    parent_is_below_root && parent.is_some_and(|name| BULK_FOLDERS.iter().any(|bulk| name == *bulk))
}

/// Whether the shell or `xargs` would read the name as something other than one word.
fn would_split(entry: &DirEntry) -> bool {
    let name = entry.file_name().as_encoded_bytes();
    name.iter().any(|byte| byte.is_ascii_whitespace() || b"'\"\\*?[".contains(byte))
}
