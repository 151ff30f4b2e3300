//! What plainly destroys work. The bounds do not stop that, so it asks in a sandbox too, unless a checkpoint
//! holds all of it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Case;
use crate::bounds::folders;
use crate::disk;
use crate::effect::{Access, Effect, Kind};
use crate::footprint::{BUILD_OUTPUT, Cover, MAX_COVERED_FILE_BYTES, is_build_output, is_log};
use crate::programs::Invocation;
use crate::run::Run;
use crate::walk::{is_ignored_by_git, is_ignored_folder};

/// Each riskier form of these discards changes, or moves a name off its commits.
const DISCARDING: &[&str] = &["git checkout", "git restore", "git branch", "git tag", "git reflog"];
const REWRITING: &[&str] = &["filter-branch", "update-ref", "read-tree", "checkout-index"];

/// What a program does to a file that it is given.
#[derive(Clone, Copy, PartialEq)]
enum Harm {
    /// Of a link, only the link goes.
    Unlinks,
    Empties,
}

impl Case<'_> {
    /// Whether the effect is a run or a redirect that destroys work for good, or an operand of such a run.
    pub(super) fn destroys(&self, effect: &Effect<'_>) -> bool {
        let owner = match &effect.kind {
            Kind::Run(_) => self.index_of(effect),
            Kind::Path(..) if effect.empties_file => self.index_of(effect),
            Kind::NotUnderstood { .. } => return self.below_floor(effect).is_some(),
            _ => effect.operand_of,
        };
        let Some(at) = owner else { return false };
        self.destroys_work(at) && (self.conduct.cover != Cover::Whole || self.losses_of(at).is_none())
    }

    /// Why a checkpoint does not make up for what this run or redirect destroys.
    pub(super) fn lack_of_cover(&self, effect: &Effect<'_>) -> Option<&str> {
        let Cover::Partial(why) = &self.conduct.cover else { return None };
        let at = self.index_of(effect)?;
        (self.destroys_work(at) && self.losses_of(at).is_some()).then_some(why)
    }

    fn index_of(&self, effect: &Effect<'_>) -> Option<usize> {
        self.effects.iter().position(|other| std::ptr::addr_eq(other, effect))
    }

    /// Whether the effect at this index is a run or a redirect that destroys work.
    pub(super) fn destroys_work(&self, at: usize) -> bool {
        match self.effects.get(at) {
            Some(Effect { kind: Kind::Run(run), .. }) => self.run_destroys_work(run, at),
            Some(Effect { kind: Kind::Path(_, target, _), empties_file: true, .. }) => {
                self.may_lack_cover(&target.real, Harm::Empties)
            }
            _ => false,
        }
    }

    fn run_destroys_work(&self, run: &Run, at: usize) -> bool {
        let deletes_work = run.deletes_trees && !self.deletes_only_leftovers(at);
        let discards_work = run.acts() && discards_in_git(run) && !run.is_in_throwaway_repository(self.judge.place);
        deletes_work || discards_work || self.loses_named_file(run, at)
    }

    fn loses_named_file(&self, run: &Run, at: usize) -> bool {
        let Some(harm) = harm_of(&run.invocation) else { return false };
        let moved = self.moved_by(run);
        let mut operands = self.effects.iter().filter(|effect| effect.operand_of == Some(at));
        operands.any(|effect| match &effect.kind {
            Kind::Path(Access::Write, target, _) => {
                let lost = if harm == Harm::Empties { &target.real } else { &target.entry };
                !moved.contains(&target.entry) && self.may_lack_cover(lost, harm)
            }
            _ => false,
        })
    }

    /// Whether it is a file of work that is large or ignored. A checkpoint surely holds any other.
    /// An ignored log is no work to a command that writes it anew.
    fn may_lack_cover(&self, path: &Path, harm: Harm) -> bool {
        let place = self.judge.place;
        let Some(file) = disk::noting(path, disk::metadata(path)).filter(|found| found.is_file()) else { return false };
        if !place.contains(path) || is_build_output(path) || self.is_leftover(path) {
            return false;
        }
        let parts = || path.ancestors().take_while(|part| place.contains(part));
        // A folder such as `.venv` may not be ignored itself, but ignore all that is in it.
        let is_build_folder = |part: &Path| is_build_output(part) && is_ignored_by_git(&part.join("any"), false);
        if parts().any(is_build_folder) {
            return false;
        }
        if parts().any(|part| is_ignored_by_git(part, part != path)) {
            return harm == Harm::Unlinks || !is_log(path);
        }
        file.len() > MAX_COVERED_FILE_BYTES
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

fn harm_of(call: &Invocation) -> Option<Harm> {
    match call.program.as_str() {
        "rm" | "unlink" => Some(Harm::Unlinks),
        "mv" if !call.has_any("-n") => Some(Harm::Unlinks),
        "cp" if !call.has_any("-n") => Some(Harm::Empties),
        "tee" if !call.has_any("-a") => Some(Harm::Empties),
        "truncate" | "shred" => Some(Harm::Empties),
        _ => None,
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
