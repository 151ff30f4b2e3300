//! Compares a word of a rule with a word of a command, where either may be a path.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::wildcard::matches;
use crate::place::{Place, lexical};
use crate::run::{PathRole, Run};

/// Where a rule's relative paths start from.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub place: &'a Place,
    /// The folder that the rule names after `cd`.
    pub folder: Option<&'a str>,
    /// A person wrote the rule, and may have meant the folder in which the session started.
    pub is_written: bool,
}

impl Frame<'_> {
    fn any_base(&self, test: impl Fn(&Path) -> bool) -> bool {
        let place = self.place;
        let start = (self.is_written || place.roots.is_empty()).then_some(&place.start);
        place.roots.iter().chain(start).any(|base| match self.folder {
            Some(folder) => test(&place.target(base, &place.expand_home(folder.as_ref())).real),
            None => test(base),
        })
    }

    pub fn is_base(&self, folder: &Path) -> bool {
        self.any_base(|base| base == folder)
    }

    /// Whether the run is surely in the folder that the rule speaks of.
    pub fn holds(&self, run: &Run) -> bool {
        !run.folders.is_empty() && run.folders.iter().all(|folder| self.is_base(folder))
    }

    /// The word as the shell would give it to a program.
    pub(super) fn with_home<'word>(&self, word: &'word str) -> Cow<'word, str> {
        match word.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with(['/', '*']) => {
                Cow::Owned(format!("{}{rest}", self.place.home.display()))
            }
            _ => Cow::Borrowed(word),
        }
    }

    /// Whether the rule's word fits the command's as text.
    pub(super) fn is_same_text(&self, wanted: &str, got: &str) -> bool {
        matches(wanted, got) || matches(&self.with_home(wanted), got)
    }

    /// Whether the rule's word surely names the file that `got`, a path, names to the run.
    pub(super) fn is_same_path(&self, wanted: &str, got: &str, role: PathRole, run: &Run) -> bool {
        // `make` is found on `PATH`, whatever lies in the folder.
        if role == PathRole::Program && !wanted.contains('/') {
            return false;
        }
        let path = Path::new(got);
        if wanted == got && (path.is_absolute() || self.holds(run)) {
            return true;
        }
        let root = [PathBuf::from("/")];
        let folders = if path.is_absolute() { &root[..] } else { &run.folders };
        !folders.is_empty() && folders.iter().all(|folder| self.names(wanted, &self.place.target(folder, path).entry))
    }

    /// Whether the rule's word names this file, whose folder has no link in it.
    pub(super) fn names(&self, wanted: &str, entry: &Path) -> bool {
        let wanted = self.with_home(wanted);
        let wanted = Path::new(wanted.as_ref());
        self.any_base(|base| fits_path(&self.place.target(base, wanted).entry, entry))
    }

    /// Whether a refusal's word may be meant for this word of the run, taking both for paths.
    pub(super) fn may_be_same_path(&self, wanted: &str, got: &str, run: &Run) -> bool {
        if wanted.starts_with('*') || wanted.is_empty() || got.is_empty() {
            return false;
        }
        let is_pattern = wanted.contains('*');
        let wanted = self.with_home(wanted);
        let wanted = Path::new(wanted.as_ref());
        let place = self.place;
        let is_surely_path = run.path_role(got).is_some();
        let fits_from = |folder: &Path| {
            let path = lexical(folder, got.as_ref());
            self.any_base(|base| {
                let pattern = lexical(base, wanted);
                if is_pattern {
                    // Whoever refuses `rm -rf /*` or `~/*` does not mean each file of the project.
                    let is_too_wide = place.contains(&path) && pattern.parent().is_some_and(|up| base.starts_with(up));
                    let is_bare = pattern.file_name().is_some_and(|name| name == "*") || !pattern.starts_with(base);
                    return fits_path(&pattern, &path) && !(is_too_wide && is_bare);
                }
                let leads_there = || place.target(base, wanted).real == place.target(folder, got.as_ref()).real;
                pattern == path || (is_surely_path && leads_there())
            })
        };
        if run.folders.is_empty() {
            fits_from(place.root())
        } else {
            run.folders.iter().any(|folder| fits_from(folder))
        }
    }
}

fn fits_path(pattern: &Path, path: &Path) -> bool {
    match (pattern.to_str(), path.to_str()) {
        (Some(pattern), Some(path)) => matches(pattern, path),
        _ => pattern == path,
    }
}
