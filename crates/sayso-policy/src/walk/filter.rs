//! Which paths a command's own options and the ignore files make it pass over.

use std::path::Path;

use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};

use super::Walk;
use super::ignores::Ignores;

pub(super) struct Filter {
    globs: Override,
    types: Types,
    skip_hidden: bool,
}

impl Filter {
    /// The order is ripgrep's: a glob has the last word, and whatever names a hidden file brings it back.
    pub fn skips(&self, path: &Path, is_folder: bool, ignores: &Ignores) -> bool {
        let by_glob = self.globs.matched(path, is_folder);
        if !by_glob.is_none() {
            return by_glob.is_ignore();
        }
        let by_file = ignores.matched(path, is_folder);
        let by_type = self.types.matched(path, is_folder);
        if by_file.is_ignore() || by_type.is_ignore() {
            return true;
        }
        let is_named = by_file.is_whitelist() || by_type.is_whitelist();
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        self.skip_hidden && is_hidden && !is_named
    }
}

impl Walk {
    pub(super) fn filter(&self, root: &Path) -> Result<Filter, ignore::Error> {
        let globs = if self.globs.is_empty() { Override::empty() } else { self.glob_filter(root)? };
        let types = if self.types.is_empty() { Types::empty() } else { self.type_filter()? };
        Ok(Filter { globs, types, skip_hidden: self.skip_hidden })
    }

    fn glob_filter(&self, root: &Path) -> Result<Override, ignore::Error> {
        let mut overrides = OverrideBuilder::new(root);
        overrides.case_insensitive(self.ignores_case)?;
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
