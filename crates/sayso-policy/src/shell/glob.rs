//! Expands a glob against the file system, as bash would.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::Analysis;
use super::state::State;
use crate::effect::{Access, Kind};
use crate::programs::{Arg, Feed};
use crate::rules::wildcard_matches;
use crate::walk::Walk;

const MAX_MATCHES: usize = 1000;

fn is_wild(segment: &str) -> bool {
    let mut escaped = false;
    segment.chars().any(|c| {
        let is_active = !escaped && "*?[".contains(c);
        escaped = !escaped && c == '\\';
        is_active
    })
}

fn unescaped(segment: &str) -> String {
    segment.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\")
}

impl Analysis<'_, '_> {
    /// The matches, or none if the word stays as it is.
    pub(super) fn glob(&mut self, pattern: &str, state: &State) -> Vec<Arg> {
        let unknown = || vec![Arg::unknown(unescaped(pattern), true)];
        if pattern.contains('[') && !pattern.contains(['*', '?', ']']) {
            return Vec::new();
        }
        let segments: Vec<&str> = pattern.split('/').collect();
        let (fixed, wild) = segments.split_at(segments.iter().position(|s| is_wild(s)).unwrap_or(segments.len()));
        let prefix: String = fixed.iter().map(|segment| unescaped(segment) + "/").collect();
        let cwd = state.only_folder().map(|folder| folder.real.as_path());
        // A file made earlier in this command could have a name that passes for a flag.
        let may_be_flag = self.disk_may_differ && pattern.starts_with(['*', '?', '[', '-']);
        let Some(cwd) = cwd.or(prefix.starts_with('/').then_some("/".as_ref())).filter(|_| !may_be_flag) else {
            return unknown();
        };
        let base = self.place.target(cwd, prefix.as_ref());
        let (root, is_inside) = (base.real.clone(), self.place.contains(&base.real));
        if !is_inside && root.is_dir() {
            self.push(Kind::Path(Access::List, base, None), None);
        }
        // `**` reaches any depth in zsh.
        match self.matches(cwd, prefix, wild).filter(|_| !wild.contains(&"**")) {
            Some(matches) => matches.into_iter().map(Arg::known).collect(),
            None if wild.iter().any(|segment| segment.starts_with('.')) => unknown(),
            None => vec![anywhere_under(root, cwd, wild.last().unwrap_or(&"*"))],
        }
    }

    /// `None` if there are too many, or the pattern is not understood.
    fn matches(&mut self, cwd: &Path, prefix: String, segments: &[&str]) -> Option<Vec<String>> {
        let mut found = vec![prefix];
        for (n, segment) in segments.iter().enumerate() {
            let slash = if n + 1 < segments.len() { "/" } else { "" };
            if !is_wild(segment) {
                found.iter_mut().for_each(|path| *path += &(unescaped(segment) + slash));
                found.retain(|path| cwd.join(path).symlink_metadata().is_ok());
                continue;
            }
            let is_simple = !segment.contains(['?', '[', '\\']);
            // Ranges and classes depend on the locale, so every name is taken to fit them.
            let is_loose = segment.contains('[') && (segment.contains('-') || segment.matches('[').count() > 1);
            let build = || GlobBuilder::new(segment).allow_unclosed_class(true).build().ok();
            let matcher = if is_simple || is_loose { None } else { Some(build()?.compile_matcher()) };
            let fits = |name: &str| match &matcher {
                Some(matcher) => matcher.is_match(name) || !name.is_ascii(),
                None => is_loose || wildcard_matches(segment, name),
            };
            let mut next = Vec::new();
            for folder in &found {
                let entries = cwd.join(folder).read_dir().into_iter().flatten().flatten();
                let names = entries.map(|entry| entry.file_name().into_string()).chain([Ok("..".to_owned())]);
                for (count, name) in names.enumerate() {
                    let name = name.ok()?;
                    if (segment.starts_with('.') || !name.starts_with('.')) && fits(&name) {
                        next.push(format!("{folder}{name}{slash}"));
                    }
                    (next.len() <= MAX_MATCHES && self.spend(usize::from(count % 16 == 0))).then_some(())?;
                }
            }
            found = next;
        }
        found.sort();
        Some(found)
    }
}

fn anywhere_under(root: PathBuf, cwd: &Path, name: &str) -> Arg {
    let globs =
        if name.is_empty() || name.contains(['[', '\\', '!', '#']) { Vec::new() } else { vec![name.to_owned()] };
    let walk = Walk { globs, follow_links: true, ..Walk::default() };
    Arg::found(&Feed { roots: vec![root], cwd: cwd.to_owned(), walk, null_separated: false }, false)
}
