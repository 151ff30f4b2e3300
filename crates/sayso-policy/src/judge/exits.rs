//! The ways out of a sandbox that no wildcard and no mode opens.

use std::path::{Path, PathBuf};

use super::Case;
use crate::conduct::Confinement;
use crate::decision::Verdict;
use crate::effect::{Effect, Execution, Kind, Side};
use crate::file::digest;
use crate::programs::{Arg, names_host, runs_anything};
use crate::rules::{Rule, Shelf};
use crate::run::Run;
use crate::suggest::exact;
use crate::{disk, repository};

const LEAVES_SANDBOX: &str = "that leaves the sandbox, which only a person can allow";
const FOREIGN_REPOSITORY: &str =
    "it runs outside the sandbox, with a repository whose settings may have been written inside";

impl<'a> Case<'a> {
    /// Why only a person, or a rule that spells the whole command, can allow the effect.
    pub(super) fn needs_spelled_leave(&self, effect: &Effect<'_>) -> Option<&'static str> {
        if !self.has_exits() {
            return None;
        }
        match (&effect.side, &effect.kind) {
            (Side::Exec(_), _) => Some(LEAVES_SANDBOX),
            (_, Kind::Run(run)) if self.may_obey_inside(run, &effect.side) => Some(FOREIGN_REPOSITORY),
            _ => None,
        }
    }

    /// Whether the run is an exit that would take code of the command's choosing out with it.
    pub(super) fn takes_code_out(&self, run: &Run) -> bool {
        // Only variables that matter are among the words.
        let sets_variable = run.words.first().is_some_and(|word| word.contains('='));
        self.has_exits() && run.exit.is_some() && (sets_variable || runs_anything(&run.invocation))
    }

    fn has_exits(&self) -> bool {
        self.is_in_own_sandbox() || self.confinement == Confinement::Leaving
    }

    pub(super) fn spelling_exit(&self, effect: &Effect<'_>) -> Option<&'a Rule> {
        match effect.side {
            Side::Exec(_) => self.spelling_execution(Verdict::Allow, effect),
            Side::Inside | Side::Outside => self.exact(),
        }
    }

    pub(super) fn rule_for_exit(&self, effect: &Effect<'_>) -> Option<String> {
        match &effect.side {
            Side::Exec(execution) => {
                let Execution { command, folder } = execution.as_deref()?;
                Some(Rule::exact_text("Unsandboxed", &self.with_folder(command, folder)))
            }
            Side::Inside | Side::Outside => exact(self),
        }
    }

    /// The `Unsandboxed` rule that spells the command of the `sayso exec` which has this effect.
    pub(super) fn spelling_execution(&self, verdict: Verdict, effect: &Effect<'_>) -> Option<&'a Rule> {
        let Side::Exec(Some(execution)) = &effect.side else { return None };
        if !self.has_exits() {
            return None;
        }
        let Execution { command, folder } = execution.as_ref();
        let with_folder = digest(&self.with_folder(command, folder));
        let plain = digest(command);
        let from_anywhere = self.on(verdict, Shelf::Digest(&plain)).filter(|rule| self.holds_in(rule, folder));
        self.on(verdict, Shelf::Digest(&with_folder)).chain(from_anywhere).find(|rule| rule.is_unsandboxed())
    }

    /// A repository's settings can name any program for git to run.
    fn may_obey_inside(&self, run: &Run, side: &Side) -> bool {
        let is_outside = matches!(side, Side::Outside) || self.confinement == Confinement::Leaving;
        if !is_outside || !obeys_repository(run) {
            return false;
        }
        let names_repository = run.invocation.has_any("--git-dir --work-tree")
            || run.words.iter().any(|word| word.starts_with("GIT_DIR=") || word.starts_with("GIT_COMMON_DIR="));
        let are_own = !run.folders.is_empty() && run.folders.iter().all(|folder| self.own_top(folder).is_some());
        names_repository || !are_own || self.may_reach_local_repository(run)
    }

    /// A repository on this disk runs its own hooks for whoever pushes to it.
    fn may_reach_local_repository(&self, run: &Run) -> bool {
        let call = &run.invocation;
        if call.flags.iter().any(|flag| flag.name.starts_with("--rep")) {
            return true;
        }
        let is_path = |remote: &Arg| match remote.literal() {
            Some(text) => text.starts_with("file:") || (text.contains('/') && !names_host(text)),
            None => true,
        };
        remotes(run).any(is_path) || self.folders_named_as_remotes(run).iter().any(|folder| disk::has_entry(folder))
    }

    /// Where git looks for a repository, if it has no remote of the name that it is given.
    fn folders_named_as_remotes(&self, run: &Run) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for top in run.folders.iter().filter_map(|folder| self.own_top(folder)) {
            for name in remotes(run).filter_map(Arg::literal).filter(|name| !names_host(name) && *name != ".") {
                folders.extend([top.join(name), top.join(format!("{name}.git"))]);
            }
        }
        folders
    }

    /// The top of the workspace's own checkout, if that is the repository that git finds from this folder.
    fn own_top<'path>(&self, folder: &'path Path) -> Option<&'path Path> {
        let place = self.judge.place;
        if !disk::is_dir(folder) {
            return None;
        }
        for above in folder.ancestors() {
            let has_git = disk::has_entry(&above.join(".git"));
            // Git takes the folder itself for the repository if its `.git` is missing, or has been damaged.
            if disk::has_entry(&above.join("HEAD")) {
                return None;
            }
            // Nothing inside can make or change the `.git` at the top, of whatever kind it is.
            if above == place.root() {
                return Some(above);
            }
            if has_git {
                let shared = place.repository.as_ref()?;
                return repository::takes_settings_from(above, shared).then_some(above);
            }
        }
        None
    }

    /// The names that, if the rest of the line made them, would have a `git` outside find another repository.
    pub(super) fn decoys(&self) -> Vec<PathBuf> {
        let mut decoys = Vec::new();
        for effect in self.effects {
            let Kind::Run(run) = &effect.kind else { continue };
            if !matches!(effect.side, Side::Outside) || !obeys_repository(run) {
                continue;
            }
            decoys.extend(self.folders_named_as_remotes(run).into_iter().filter(|folder| !disk::has_entry(folder)));
            for folder in &run.folders {
                let Some(top) = self.own_top(folder) else { continue };
                for between in folder.ancestors().take_while(|above| *above != top) {
                    decoys.extend([between.join(".git"), between.join("HEAD")]);
                }
                decoys.push(top.join("HEAD"));
            }
        }
        decoys
    }
}

/// The words that may name the repository that it pushes to or fetches from.
fn remotes(run: &Run) -> impl Iterator<Item = &Arg> {
    let call = &run.invocation;
    let words = if call.is("git push") || call.is("git fetch") { &call.positionals[call.first_operand..] } else { &[] };
    let first_sure = words.iter().position(|word| !word.may_be_value).unwrap_or(words.len());
    words.iter().take(first_sure + 1).map(|word| &word.arg)
}

fn obeys_repository(run: &Run) -> bool {
    let call = &run.invocation;
    if run.is_remote {
        return false;
    }
    match call.program.as_str() {
        "git" => !call.is("git clone"),
        // These run git in their turn.
        "gh" | "glab" | "hub" | "gt" => !run.is_query && !call.is("gh api"),
        _ => false,
    }
}
