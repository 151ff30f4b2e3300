//! A program that may change whatever is in a folder might change the refused files under it.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::Case;
use crate::decision::Verdict;
use crate::disk;
use crate::effect::{Access, Effect, Kind};
use crate::programs::Invocation;
use crate::rules::{PathPattern, Pattern, Shelf};
use crate::walk::{Pathspecs, Source, Visited, Walk};

const WILDCARDS: [char; 3] = ['*', '?', '['];

impl Case<'_> {
    /// Whether the effect might change a file under its path that a rule of this verdict refuses.
    pub(super) fn may_change_refused(&self, verdict: Verdict, effect: &Effect<'_>) -> bool {
        let Kind::Path(access, target, None) = &effect.kind else { return false };
        if !access.changes() || self.edit_patterns(verdict).next().is_none() {
            return false;
        }
        if *access == Access::Mention {
            return self.is_above_refused(verdict, before_wildcards(&target.real));
        }
        let cleaning = effect.owner(self.effects).filter(|run| run.invocation.is("git clean"));
        cleaning.is_some_and(|run| self.may_clean_refused(verdict, &run.invocation, &target.real))
    }

    /// `Read` rules are left out: a linter that is given a folder is not there to change the secrets in it.
    fn edit_patterns(&self, verdict: Verdict) -> impl Iterator<Item = &PathPattern> {
        self.on(verdict, Shelf::Paths).filter_map(|rule| match &rule.pattern {
            Pattern::Path { edit: true, pattern } => Some(pattern),
            _ => None,
        })
    }

    /// The top of the workspace does not count, since nearly every formatter and linter is given it.
    fn is_above_refused(&self, verdict: Verdict, folder: &Path) -> bool {
        let is_top = self.judge.place.roots.iter().any(|root| root == folder);
        !is_top && !self.refused_under(verdict, folder, &Walk::default()).is_empty()
    }

    /// `git clean` takes only what git does not track.
    fn may_clean_refused(&self, verdict: Verdict, call: &Invocation, cwd: &Path) -> bool {
        let as_path = |text: &str| if text.starts_with(':') { cwd.to_owned() } else { cwd.join(text) };
        let mut paths: Vec<PathBuf> = call.operands().map(|word| as_path(word.arg.literal().unwrap_or("."))).collect();
        if paths.is_empty() {
            paths.push(cwd.to_owned());
        }
        let on_disk = Walk { skip_ignored: !call.has_any("-x -X"), ..Walk::default() };
        let in_index = Walk { source: Source::Index(Pathspecs::default()), ..Walk::default() };
        paths.iter().any(|path| {
            let folder = self.judge.place.target(cwd, before_wildcards(path)).real;
            let tracked = self.refused_under(verdict, &folder, &in_index);
            self.refused_under(verdict, &folder, &on_disk).difference(&tracked).any(|file| !disk::is_dir(file))
        })
    }

    /// If the look is cut short, a path that stands for the rest is among them.
    fn refused_under(&self, verdict: Verdict, folder: &Path, walk: &Walk) -> HashSet<PathBuf> {
        let place = self.judge.place;
        let mut refused = HashSet::new();
        if !disk::is_dir(folder) || !self.edit_patterns(verdict).any(|pattern| pattern.may_match_under(folder, place)) {
            return refused;
        }
        let looked = self.with_sieve(Access::Write, |sieve| {
            walk.each(folder, sieve, &mut Visited::default(), |visit| {
                let is_named = self.edit_patterns(verdict).any(|pattern| {
                    pattern.matches(&visit.target.real, place)
                        || pattern.matches_through_links(&visit.target.real, place)
                });
                if is_named && self.refusing_path(verdict, Access::Write, &visit.target).is_some() {
                    refused.insert(visit.target.written);
                }
                ControlFlow::Continue(())
            })
        });
        if looked.is_err() {
            refused.insert(folder.join("*"));
        }
        refused
    }
}

/// The folder under which a pattern such as `web/**/*.ts` matches.
fn before_wildcards(path: &Path) -> &Path {
    let is_plain = |start: &&Path| !start.to_string_lossy().contains(WILDCARDS) || disk::exists(start);
    path.ancestors().find(is_plain).unwrap_or(path)
}
