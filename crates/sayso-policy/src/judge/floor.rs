//! The few things that yolo and afk do not cover.

use std::path::Path;

use super::Case;
use crate::disk;
use crate::effect::{Access, Effect, Kind};
use crate::rules::wildcard_matches;
use crate::run::Run;
use crate::suggest::is_scratch;
use crate::walk::Walk;

/// What git's folder and the files in it are called.
const HISTORY_NAMES: &[&str] = &[".git", "HEAD", "objects", "refs", "packed-refs", "pack-1.pack", "pack-1.idx", "1"];

const DELETES_OUTSIDE: &str = "it deletes a whole folder outside the workspace";
const DELETES_HISTORY: &str = "it deletes the repository's history";
const DELETES_UNTOLD: &str = "it deletes a whole folder, and which one cannot be told";
const SECRET_OUTSIDE: &str = "that file is outside the workspace, and may hold secrets";

impl Case<'_> {
    /// Why a mode does not cover the effect, if so.
    pub(super) fn below_floor(&self, effect: &Effect<'_>) -> Option<&'static str> {
        let place = self.judge.place;
        let is_secret = |path: &Path| place.glossary.is_secret_file(path);
        match &effect.kind {
            Kind::Run(run) if run.is_remote && run.deletes_trees => Some(DELETES_OUTSIDE),
            Kind::Path(Access::List | Access::WorkIn, ..) => None,
            Kind::Path(_, target, _) if !place.contains(&target.real) && target.any(is_secret) => Some(SECRET_OUTSIDE),
            Kind::Path(Access::Write, target, walk) => {
                let deleted = if follows_last_link(self.deleting_run(effect)?) { &target.real } else { &target.entry };
                self.loss_in(deleted, walk.as_ref())
            }
            Kind::UntoldPath(path) if path.access == Access::Write && self.deleting_run(effect).is_some() => {
                Some(DELETES_UNTOLD)
            }
            Kind::UntoldPath(path) if path.access != Access::List => {
                let is_inside = path.folder.as_ref().is_some_and(|folder| place.contains(folder));
                let in_secret_folder = path.folder.as_deref().is_some_and(is_secret);
                (!is_inside && (in_secret_folder || is_secret(path.written.as_ref()))).then_some(SECRET_OUTSIDE)
            }
            _ => None,
        }
    }

    /// The run that deletes the effect's path with all that is under it.
    fn deleting_run(&self, effect: &Effect<'_>) -> Option<&Run> {
        match &self.effects.get(effect.operand_of?)?.kind {
            Kind::Run(run) if run.deletes_trees => Some(run),
            _ => None,
        }
    }

    fn loss_in(&self, path: &Path, walk: Option<&Walk>) -> Option<&'static str> {
        let place = self.judge.place;
        let holds_workspace = place.roots.iter().any(|root| root.starts_with(path));
        if !place.contains(path) && (holds_workspace || !is_scratch(path, place)) {
            return Some(DELETES_OUTSIDE);
        }
        let mut below_roots = place.roots.iter().filter_map(|root| path.strip_prefix(root).ok());
        let in_git_folder =
            below_roots.any(|below| below.iter().next().is_some_and(|top| top.eq_ignore_ascii_case(".git")));
        let takes_history = match walk {
            Some(walk) => in_git_folder || (holds_workspace && may_take_history(walk)),
            // A folder comes without a walk only if a walk has passed it, and that one has been weighed.
            None => in_git_folder && !disk::is_dir(path),
        };
        takes_history.then_some(DELETES_HISTORY)
    }
}

fn may_take_history(walk: &Walk) -> bool {
    let fits = |glob: &String| glob.contains('?') || HISTORY_NAMES.iter().any(|name| wildcard_matches(glob, name));
    walk.globs.is_empty() || walk.globs.iter().any(fits)
}

/// `rm -r link` removes only the link, but `rm -r link/` what it leads to.
fn follows_last_link(run: &Run) -> bool {
    let is_plain = |word: &String| !word.ends_with(['/', '.']) && word != "{}";
    !(run.invocation.is("rm") && run.words.iter().all(is_plain))
}
