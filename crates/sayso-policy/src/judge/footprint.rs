//! Works out a call's [`Footprint`].

use std::path::{Path, PathBuf};

use super::Case;
use crate::bounds::folders;
use crate::call::Call;
use crate::disk;
use crate::effect::{Access, Kind};
use crate::footprint::{Extent, Footprint, Loss};
use crate::place::git_root;
use crate::programs::Invocation;
use crate::run::Run;

/// With one of these, git works on other files than it seems to, or moves a name off its commits.
const UNFORESEEN_FLAGS: &str = "--git-dir --work-tree -c -B";

impl Case<'_> {
    /// `None` if the call changes nothing in the workspace, or is one that no checkpoint is taken for.
    pub(super) fn footprint(&self) -> Option<Footprint> {
        let mut may_write = false;
        let mut reached = Vec::new();
        for effect in self.effects {
            match &effect.kind {
                Kind::Run(run) if run.acts() => reached.extend(&run.folders),
                Kind::Path(access, target, _) if access.changes() => reached.extend([&target.real, &target.entry]),
                Kind::UntoldPath(path) if path.access.changes() => reached.extend(&path.folder),
                Kind::NotUnderstood { .. } => {}
                _ => continue,
            }
            may_write = true;
        }
        if !may_write {
            return None;
        }
        let paths = only_edits(self.call).then(|| reached.iter().copied().cloned().collect());
        let mut folders: Vec<&Path> = reached.into_iter().map(PathBuf::as_path).collect();
        if paths.is_none() {
            folders.extend([self.cwd, self.judge.place.root()]);
        }
        let losses = self.losses();
        let of_losses = losses.iter().map(|loss| loss.root.as_path());
        let mut roots: Vec<&Path> =
            folders.into_iter().filter_map(|path| self.root_of(path)).chain(of_losses).collect();
        roots.sort_unstable();
        roots.dedup();
        let roots: Vec<PathBuf> = roots.into_iter().map(Path::to_owned).collect();
        (!roots.is_empty()).then_some(Footprint { roots, paths, losses })
    }

    /// The innermost part of the workspace that holds a path.
    fn root_of(&self, path: &Path) -> Option<&Path> {
        let holding = self.judge.place.lasting_roots().filter(|root| path.starts_with(root));
        holding.filter(|root| *root != folders::temporary()).max_by_key(|root| root.as_os_str().len())
    }

    fn losses(&self) -> Vec<Loss> {
        if !self.is_command_held() {
            return Vec::new();
        }
        let destroying = (0..self.effects.len()).filter(|at| self.destroys_work(*at));
        destroying.filter_map(|at| self.losses_of(at)).flatten().collect()
    }

    /// What the run or redirect at this index destroys. `None` unless it is known to be only files of the workspace.
    pub(super) fn losses_of(&self, at: usize) -> Option<Vec<Loss>> {
        match &self.effects.get(at)?.kind {
            Kind::Run(run) if run.is_remote => None,
            Kind::Run(run) if run.invocation.program == "git" => self.losses_in_git(run, at),
            Kind::Run(_) => self.deleted_trees(at),
            Kind::Path(_, target, _) => Some(vec![self.loss_of_all(&target.real)?]),
            _ => None,
        }
    }

    /// `None` for the top of a workspace too, since its checkpoints are found by that folder.
    fn loss_of_all(&self, path: &Path) -> Option<Loss> {
        let root = self.root_of(path).filter(|root| *root != path)?;
        Some(Loss { root: root.to_owned(), path: path.to_owned(), extent: Extent::All })
    }

    fn deleted_trees(&self, run: usize) -> Option<Vec<Loss>> {
        // What is moved earlier in the line may be in the trees by then.
        let is_move =
            |at: usize| matches!(&self.effects[at].kind, Kind::Run(other) if other.invocation.program == "mv");
        let counts = |owner: usize| owner == run || (owner < run && is_move(owner));
        let mut losses = Vec::new();
        for effect in self.effects.iter().filter(|effect| effect.operand_of.is_some_and(counts)) {
            let (target, walk) = match &effect.kind {
                Kind::Path(Access::Write, target, walk) => (target, walk),
                Kind::UntoldPath(_) | Kind::NotUnderstood { .. } => return None,
                _ => continue,
            };
            if target.all_reached(Access::Write, |path| self.is_leftover(path)) {
                continue;
            }
            if walk.as_ref().is_some_and(|walk| walk.follow_links) || self.below_floor(effect).is_some() {
                return None;
            }
            losses.push(self.loss_of_all(&target.real)?);
            losses.push(self.loss_of_all(&target.entry)?);
        }
        losses.dedup();
        (!losses.is_empty()).then_some(losses)
    }

    fn losses_in_git(&self, run: &Run, at: usize) -> Option<Vec<Loss>> {
        let call = &run.invocation;
        let has_variables = run.words.first() != Some(&call.program);
        let is_unforeseen = call.may_hide_flags || call.has_unknown_flag() || call.has_any(UNFORESEEN_FLAGS);
        let moves_branch = call.own_flags().any(|flag| flag.name == "-C");
        if has_variables || is_unforeseen || moves_branch || run.folders.is_empty() {
            return None;
        }
        let follows_change = self.effects[..at].iter().any(|effect| match &effect.kind {
            Kind::Run(earlier) => earlier.acts(),
            Kind::Path(access, ..) => *access == Access::Write,
            _ => false,
        });
        let extent = match extent_of(call)? {
            // What is ignored now may no longer be.
            Extent::Untracked if follows_change => Extent::AnyFile,
            // Git writes that commit's files over whatever is there.
            Extent::Tracked if names_other_commit(run) => Extent::AnyFile,
            extent => extent,
        };
        let mut losses = Vec::new();
        for folder in &run.folders {
            let root = self.root_of(folder).filter(|root| git_root(folder) == Some(root))?;
            let paths = match plain_pathspecs(call) {
                Some(names) => names.into_iter().map(|name| self.judge.place.target(folder, name).entry).collect(),
                None => vec![root.to_owned()],
            };
            losses.extend(paths.into_iter().map(|path| Loss { root: root.to_owned(), path, extent }));
        }
        Some(losses)
    }
}

fn only_edits(call: &Call) -> bool {
    match call.inner() {
        Call::Several { calls } => calls.iter().all(only_edits),
        other => matches!(other, Call::Edit { .. } | Call::Delete { .. }),
    }
}

/// `None` if what it destroys is no file, or is what git ignores.
fn extent_of(git: &Invocation) -> Option<Extent> {
    if git.is("git clean") {
        return (!git.has_any("-x -X -e")).then_some(Extent::Untracked);
    }
    let subcommand = git.positionals.first()?.arg.literal()?;
    match subcommand {
        "reset" | "checkout" | "switch" | "restore" => Some(Extent::Tracked),
        // A submodule goes with all that is in it.
        "rm" => Some(Extent::All),
        _ => None,
    }
}

fn names_other_commit(run: &Run) -> bool {
    let git = &run.invocation;
    if git.is("git restore") {
        return git.has_any("-s --source");
    }
    let is_file =
        |name: &str| git.is("git checkout") && run.folders.iter().all(|folder| disk::exists(&folder.join(name)));
    let first = git.operands().next();
    first.is_some_and(|word| !word.arg.literal().is_some_and(|name| name == "HEAD" || is_file(name)))
}

/// The paths that git keeps to, if they are given plainly. One may be a revision, which then names no file.
fn plain_pathspecs(git: &Invocation) -> Option<Vec<&Path>> {
    let is_forced_checkout = git.is("git checkout") && git.has_any("-f --discard-changes");
    if git.is("git reset") || is_forced_checkout {
        return None;
    }
    let mut names = Vec::new();
    for word in git.operands() {
        let name = word.arg.literal().filter(|name| !name.contains(['*', '?', '[', ':', '\\']))?;
        names.push(Path::new(name));
    }
    (!names.is_empty()).then_some(names)
}
