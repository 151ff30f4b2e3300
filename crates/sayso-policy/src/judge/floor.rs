//! The few things that yolo and afk do not cover.

use std::path::Path;

use super::Case;
use crate::disk;
use crate::effect::{Access, Effect, Kind};
use crate::programs::Value;
use crate::rules::matches_in_any_case;
use crate::run::Run;
use crate::suggest::is_scratch;
use crate::walk::Walk;

/// What git's folder and the files in it are called.
const HISTORY_NAMES: &[&str] =
    &[".git", "HEAD", "config", "index", "objects", "refs", "packed-refs", "pack-1.pack", "pack-1.idx", "1"];

const DELETES_OUTSIDE: &str = "it deletes a whole folder outside the workspace";
const DELETES_HISTORY: &str = "it deletes the repository's history";
const DELETES_UNTOLD: &str = "it deletes a whole folder, and which one cannot be told";
const TAKES_CODE_OUT: &str = "it can run any code outside the sandbox";
const SECRET_OUTSIDE: &str = "that file is outside the workspace, and may hold secrets";

impl Case<'_> {
    /// Why a mode does not cover the effect, if so.
    pub(super) fn below_floor(&self, effect: &Effect<'_>) -> Option<&'static str> {
        let place = self.judge.place;
        let is_secret = |path: &Path| place.is_secret_file(path);
        match &effect.kind {
            Kind::Run(run) if run.is_remote && run.deletes_trees => Some(DELETES_OUTSIDE),
            Kind::Run(run) if self.takes_code_out(run) => Some(TAKES_CODE_OUT),
            Kind::Path(Access::List | Access::WorkIn, ..) => None,
            Kind::Path(_, target, _) if !place.contains(&target.real) && target.any(is_secret) => Some(SECRET_OUTSIDE),
            Kind::Path(Access::Write, target, walk) => {
                let run = self.deleting_run(effect)?;
                let deleted = if follows_last_link(run) { &target.real } else { &target.entry };
                match search_of(run) {
                    // Only what the search finds is deleted, so its own filters count, and at its root.
                    Some(search) if walk.is_some() => self.loss_in(deleted, Some(search)),
                    Some(search) if place.contains(&target.entry) && finds(search, &target.entry) => {
                        self.loss_in(&target.entry, None)
                    }
                    Some(_) => None,
                    None => self.loss_in(deleted, walk.as_ref()),
                }
            }
            Kind::NotUnderstood { hides_program: true, .. } if spells_recursive_delete(&effect.source) => {
                Some(DELETES_UNTOLD)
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
    pub(super) fn deleting_run(&self, effect: &Effect<'_>) -> Option<&Run> {
        effect.owner(self.effects).filter(|run| run.deletes_trees)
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
            Some(walk) => in_git_folder || path.ends_with(".git") || (holds_workspace && may_take_history(walk, path)),
            // A folder comes without a walk only if a walk has passed it, and that one has been weighed.
            None => in_git_folder && !disk::is_dir(path),
        };
        takes_history.then_some(DELETES_HISTORY)
    }
}

fn may_take_history(walk: &Walk, root: &Path) -> bool {
    let root_name = root.file_name().unwrap_or_default().to_string_lossy();
    let fits = |glob: &String| {
        let mut names = HISTORY_NAMES.iter().copied().chain([".", &root_name]);
        glob.contains(['?', '!', '[']) || names.any(|name| matches_in_any_case(glob, name))
    };
    walk.globs.is_empty() || walk.globs.iter().any(fits)
}

/// The search that gives the run its only operand, unless links lead it elsewhere.
fn search_of(run: &Run) -> Option<&Walk> {
    let mut operands = run.invocation.operands();
    let Value::Found(feed) = &operands.next()?.arg.value else { return None };
    (operands.next().is_none() && !feed.walk.follow_links).then_some(&feed.walk)
}

/// Whether the search may find the path or a folder above it.
fn finds(search: &Walk, path: &Path) -> bool {
    path.iter().any(|name| search.globs.iter().any(|glob| matches_in_any_case(glob, &name.to_string_lossy())))
}

/// A tripwire for a command that cannot be followed, such as `eval "rm -rf $DIR"`.
fn spells_recursive_delete(command: &str) -> bool {
    let is_gap = |c: char| c.is_whitespace() || "'\";&|(".contains(c);
    let words: Vec<&str> = command.split(is_gap).filter(|word| !word.is_empty()).collect();
    let is_recursive = |flag: &str| flag == "--recursive" || (!flag.starts_with("--") && flag.contains(['r', 'R']));
    let removes_tree = |at: usize| {
        let mut flags = words[at + 1..].iter().take_while(|word| word.starts_with('-'));
        is_rm(words[at]) && flags.any(|flag| is_recursive(flag))
    };
    let deletes_by_search = words.first() == Some(&"find") && words.contains(&"-delete");
    deletes_by_search || (0..words.len()).any(removes_tree)
}

/// By its name, or by a variable's that says so, as `$RM` does.
fn is_rm(word: &str) -> bool {
    let variable = word.strip_prefix('$').map(|name| name.trim_matches(['{', '}']).to_lowercase());
    let is_named_so = variable.is_some_and(|name| name.split(['_', ':']).any(|part| part == "rm"));
    is_named_so || matches!(word, "rm" | "/bin/rm" | "/usr/bin/rm")
}

/// `rm -r link` removes only the link, but `rm -r link/` what it leads to.
fn follows_last_link(run: &Run) -> bool {
    let is_plain = |word: &String| !word.ends_with(['/', '.']) && word != "{}";
    !(run.invocation.is("rm") && run.words.iter().all(is_plain))
}
