//! What plainly destroys work. The bounds do not stop that, so it asks in a sandbox too, unless a checkpoint
//! holds all of it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Case;
use crate::bounds::folders;
use crate::disk;
use crate::effect::{Access, Effect, Kind};
use crate::footprint::{BUILD_OUTPUT, Cover, is_build_output};
use crate::run::Run;
use crate::walk::{is_ignored_by_git, is_ignored_folder};

/// Each riskier form of these discards changes, or moves a name off its commits.
const DISCARDING: &[&str] = &["git checkout", "git restore", "git branch", "git tag", "git reflog"];
const REWRITING: &[&str] = &["filter-branch", "update-ref", "read-tree", "checkout-index"];

impl Case<'_> {
    /// Whether the effect is a run that destroys work for good, or one of its operands.
    pub(super) fn destroys(&self, effect: &Effect<'_>) -> bool {
        let owner = match &effect.kind {
            Kind::Run(_) => self.effects.iter().position(|other| std::ptr::addr_eq(other, effect)),
            Kind::NotUnderstood { .. } => return self.below_floor(effect).is_some(),
            _ => effect.operand_of,
        };
        let Some(at) = owner else { return false };
        self.destroys_work(at) && (self.conduct.cover != Cover::Whole || self.losses_of(at).is_none())
    }

    /// Why a checkpoint does not make up for what this run destroys.
    pub(super) fn lack_of_cover(&self, effect: &Effect<'_>) -> Option<&str> {
        let Cover::Partial(why) = &self.conduct.cover else { return None };
        let at = self.effects.iter().position(|other| std::ptr::addr_eq(other, effect))?;
        (self.destroys_work(at) && self.losses_of(at).is_some()).then_some(why)
    }

    /// Whether the effect at this index is a run that destroys work.
    pub(super) fn destroys_work(&self, at: usize) -> bool {
        let Some(Effect { kind: Kind::Run(run), .. }) = self.effects.get(at) else { return false };
        let deletes_work = run.deletes_trees && !self.deletes_only_leftovers(at);
        let discards_work = run.acts() && discards_in_git(run) && !run.is_in_throwaway_repository(self.judge.place);
        deletes_work || discards_work || self.loses_ignored_work(run, at)
    }

    /// A checkpoint holds any other file that is named.
    fn loses_ignored_work(&self, run: &Run, at: usize) -> bool {
        let call = &run.invocation;
        let overwrites = matches!(call.program.as_str(), "cp" | "mv") && !call.has_any("-n");
        if call.program != "rm" && !overwrites {
            return false;
        }
        let moved = self.moved_by(run);
        let place = self.judge.place;
        let is_ignored_work = |path: &Path| {
            let mut above = path.ancestors().take_while(|folder| place.contains(folder));
            let is_made_anew = is_build_output(path) || self.is_leftover(path);
            disk::is_file(path) && !is_made_anew && above.any(|part| is_ignored_by_git(part, part != path))
        };
        let mut operands = self.effects.iter().filter(|effect| effect.operand_of == Some(at));
        operands.any(|effect| match &effect.kind {
            Kind::Path(Access::Write, target, _) => !moved.contains(&target.entry) && is_ignored_work(&target.entry),
            _ => false,
        })
    }

    /// What `mv` takes elsewhere. That counts as written, but lives on.
    fn moved_by(&self, run: &Run) -> HashSet<PathBuf> {
        let call = &run.invocation;
        let mut moved = HashSet::new();
        if call.program != "mv" {
            return moved;
        }
        let mut sources: Vec<_> = call.operands().collect();
        let ends_in_destination = !call.has_any("-t");
        if ends_in_destination {
            sources.pop();
        }
        for folder in &run.folders {
            moved.extend(sources.iter().map(|source| self.judge.place.target(folder, source.arg.text.as_ref()).entry));
        }
        moved
    }

    fn deletes_only_leftovers(&self, run: usize) -> bool {
        let mut operands = self.effects.iter().filter(|effect| effect.operand_of == Some(run)).peekable();
        operands.peek().is_some()
            && operands.all(|effect| match &effect.kind {
                Kind::Path(Access::Write, target, _) => {
                    target.all_reached(Access::Write, |path| self.is_leftover(path))
                }
                Kind::UntoldPath(path) if path.access == Access::Write => {
                    path.folder.as_ref().is_some_and(|folder| self.is_leftover(folder))
                }
                _ => true,
            })
    }

    pub(super) fn is_leftover(&self, path: &Path) -> bool {
        let place = self.judge.place;
        if place.is_temporary(path) {
            let mut kept = place.lasting_roots().chain([place.home.as_path()]);
            return path != folders::temporary() && !kept.any(|folder| folder.starts_with(path));
        }
        let is_below_root = |folder: &&Path| place.lasting_roots().all(|root| !root.starts_with(folder));
        let is_output = |folder: &Path| BUILD_OUTPUT.iter().any(|name| folder.ends_with(name));
        let mut above = path.ancestors().take_while(is_below_root);
        place.contains(path) && above.any(|folder| is_output(folder) && is_ignored_folder(folder))
    }
}

pub(super) fn discards_in_git(run: &Run) -> bool {
    let call = &run.invocation;
    if call.program != "git" {
        return false;
    }
    let subcommand = call.positionals.first().map_or("", |word| &word.arg.text);
    let is_riskier = !run.risks.is_empty();
    let is_forced = call.has_any("-f") || call.may_hide_flags;
    call.is("git stash drop")
        || call.is("git clean")
        || REWRITING.contains(&subcommand)
        || (is_riskier && DISCARDING.iter().any(|name| call.is(name)))
        || (call.is("git reset") && (call.has_any("--hard --merge") || call.may_hide_flags))
        || (call.is("git rm") && is_forced)
}
