//! Expands a glob against the file system, as bash would.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::Analysis;
use super::state::State;
use crate::disk;
use crate::effect::{Access, Kind};
use crate::place::depends_on_process;
use crate::programs::{Arg, Feed};
use crate::rules::wildcard_matches;
use crate::walk::Walk;

pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];
const MAX_MATCHES: usize = 1000;
/// How many of a folder's names one unit of fuel looks at.
const NAMES_PER_FUEL: usize = 16;

impl Analysis<'_, '_> {
    /// The matches, or none if the word stays as it is.
    pub(super) fn glob(&mut self, pattern: &str, state: &State) -> Vec<Arg> {
        let is_unclosed_bracket = pattern.contains('[') && !pattern.contains(['*', '?', ']']);
        if is_unclosed_bracket {
            return Vec::new();
        }
        // A file made earlier in this command could have a name that passes for a flag.
        let may_be_flag = self.disk_may_differ && pattern.starts_with(['*', '?', '[', '-']);
        if may_be_flag {
            return unknown_matches(pattern);
        }
        let segments: Vec<&str> = pattern.split('/').collect();
        let first_wild = segments.iter().position(|segment| is_wild(segment)).unwrap_or(segments.len());
        let (fixed, wild) = segments.split_at(first_wild);
        let prefix: String = fixed.iter().map(|segment| unescaped(segment) + "/").collect();
        let cwd = match state.only_folder() {
            Some(folder) => folder.real.as_path(),
            None if prefix.starts_with('/') => Path::new("/"),
            None => return unknown_matches(pattern),
        };
        let base = self.place.target(cwd, prefix.as_ref());
        let root = base.real.clone();
        if depends_on_process(&root) {
            self.no_ordinary_file(&root);
            return unknown_matches(pattern);
        }
        if !self.place.contains(&root) && disk::is_dir(&root) {
            self.push(Kind::Path(Access::List, base, None), None);
        }
        // `**` and `***` reach any depth in zsh.
        let reaches_any_depth = wild.contains(&"**") || wild.contains(&"***");
        match self.matches(cwd, prefix, wild) {
            Some(matches) if !reaches_any_depth => matches.into_iter().map(Arg::known).collect(),
            _ if wild.iter().any(|segment| segment.starts_with('.')) => unknown_matches(pattern),
            _ => vec![anywhere_under(root, cwd, wild.last().unwrap_or(&"*"))],
        }
    }

    /// `None` if there are too many, or the pattern is not understood.
    fn matches(&mut self, cwd: &Path, prefix: String, segments: &[&str]) -> Option<Vec<String>> {
        let mut found = vec![prefix];
        for (n, segment) in segments.iter().enumerate() {
            let slash = if n + 1 < segments.len() { "/" } else { "" };
            // `glob` has looked at the prefix already.
            if n > 0 {
                self.check_folders(cwd, &found);
            }
            if is_wild(segment) {
                found = self.matches_in(cwd, &found, segment, slash)?;
            } else {
                for path in &mut found {
                    *path += &unescaped(segment);
                    *path += slash;
                }
                found.retain(|path| disk::has_entry(&cwd.join(path)));
            }
        }
        found.sort();
        Some(found)
    }

    /// A wildcard may have matched a link to a folder in which the shell sees other files than we do.
    fn check_folders(&mut self, cwd: &Path, folders: &[String]) {
        for folder in folders {
            let Some(target) = self.resolve(cwd, folder.as_ref()) else { return };
            if depends_on_process(&target.real) {
                self.no_ordinary_file(&target.real);
                return;
            }
        }
    }

    /// The paths in these folders whose names fit one segment, each followed by `slash`.
    fn matches_in(&mut self, cwd: &Path, folders: &[String], segment: &str, slash: &str) -> Option<Vec<String>> {
        let matcher = Matcher::new(segment)?;
        let mut found = Vec::new();
        for folder in folders {
            let path = cwd.join(folder);
            let names = disk::list(&path).map(|(name, _)| name).chain(["..".into()]);
            for (count, name) in names.enumerate() {
                let name = name.to_str()?;
                let stays_hidden = name.starts_with('.') && !segment.starts_with('.');
                if !stays_hidden && matcher.fits(name) {
                    found.push(format!("{folder}{name}{slash}"));
                }
                if found.len() > MAX_MATCHES {
                    return None;
                }
                if count % NAMES_PER_FUEL == 0 {
                    self.spend(1);
                }
                if self.is_out_of_fuel() {
                    return None;
                }
            }
        }
        Some(found)
    }
}

/// Tells which names one segment of a glob may fit.
enum Matcher<'segment> {
    /// It has no wildcard but `*`, and needs no compiling.
    Stars(&'segment str),
    /// Ranges and classes depend on the locale, so every name is taken to fit them.
    Anything,
    Compiled(GlobMatcher),
}

impl<'segment> Matcher<'segment> {
    fn new(segment: &'segment str) -> Option<Self> {
        if !segment.contains(['?', '[', '\\']) {
            return Some(Self::Stars(segment));
        }
        let may_have_range = segment.contains('[') && segment.contains('-');
        let may_have_class = segment.matches('[').count() > 1;
        if may_have_range || may_have_class {
            return Some(Self::Anything);
        }
        let glob = GlobBuilder::new(segment).allow_unclosed_class(true).build().ok()?;
        Some(Self::Compiled(glob.compile_matcher()))
    }

    fn fits(&self, name: &str) -> bool {
        match self {
            Self::Stars(segment) => wildcard_matches(segment, name),
            Self::Anything => true,
            Self::Compiled(matcher) => matcher.is_match(name) || !name.is_ascii(),
        }
    }
}

fn is_wild(segment: &str) -> bool {
    let mut is_escaped = false;
    for c in segment.chars() {
        if !is_escaped && WILDCARDS.contains(&c) {
            return true;
        }
        is_escaped = !is_escaped && c == '\\';
    }
    false
}

fn unescaped(segment: &str) -> String {
    segment.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\")
}

fn unknown_matches(pattern: &str) -> Vec<Arg> {
    vec![Arg::unknown_words(unescaped(pattern))]
}

/// Stands for every path under `root` whose last segment may fit `name`.
fn anywhere_under(root: PathBuf, cwd: &Path, name: &str) -> Arg {
    let is_plain = !name.is_empty() && !name.contains(['[', '\\', '!', '#']);
    let globs = if is_plain { vec![name.to_owned()] } else { Vec::new() };
    let walk = Walk { globs, follow_links: true, ..Walk::default() };
    Arg::found(&Feed { roots: vec![root], cwd: cwd.to_owned(), walk, null_separated: false })
}
