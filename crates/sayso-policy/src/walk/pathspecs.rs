//! Which files git's pathspecs select. One that is not understood selects more, never fewer.

use std::path::Path;

use crate::place::lexical;
use crate::rules::wildcard_matches;

/// git gives these a meaning too. Only `*` is followed.
const OTHER_WILDCARDS: [char; 3] = ['?', '[', '\\'];

/// Absolute paths, in which `*` matches across folders.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Pathspecs {
    /// If there are none, every file is included.
    included: Vec<String>,
    excluded: Vec<String>,
}

impl Pathspecs {
    /// Adds one as it is written in `cwd`, in the checkout at `top`.
    pub fn add(&mut self, written: &str, cwd: &Path, top: &Path) {
        if let Some(path) = Self::excluded_by(written) {
            let has_more_magic = path.starts_with([':', '/', '!', '^']);
            if !path.is_empty() && !has_more_magic && !path.contains(OTHER_WILDCARDS) {
                self.excluded.push(lexical(cwd, path.as_ref()).to_string_lossy().into_owned());
            }
            return;
        }
        let path = lexical(cwd, written.as_ref());
        // An absolute path may lead into the checkout through a link.
        if written.starts_with(':') || !path.starts_with(top) {
            self.include_all();
            return;
        }
        let path = path.to_string_lossy();
        match path.split_once(OTHER_WILDCARDS) {
            Some((start, _)) if written.contains(OTHER_WILDCARDS) => self.included.push(format!("{start}*")),
            _ => self.included.push(path.into_owned()),
        }
    }

    pub fn include_all(&mut self) {
        self.included.push("*".to_owned());
    }

    /// What a pathspec leaves out, if it is of that kind.
    pub fn excluded_by(written: &str) -> Option<&str> {
        [":!", ":^", ":(exclude)"].iter().find_map(|magic| written.strip_prefix(magic))
    }

    pub(super) fn selects(&self, file: &Path) -> bool {
        let text = file.to_string_lossy();
        let fits = |pathspec: &String| file.starts_with(pathspec) || wildcard_matches(pathspec, &text);
        let is_included = self.included.is_empty() || self.included.iter().any(fits);
        is_included && !self.excluded.iter().any(fits)
    }
}
