//! Takes steps back, unless that would overwrite what came later.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use sayso_policy::is_build_output;

use super::database::bytes_of;
use super::restore::Restorer;
use super::tree::Folder;
use super::{Call, Certainty, Change, Error, Kind, Step, StepKind, Version, Workspace, Writer};

/// What to do with a change that another call may have made.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shared {
    Refuse,
    TakeBack,
}

/// Why a path stands in the way of an undo. Each is from the top of the workspace.
#[derive(Debug, Clone, PartialEq)]
pub enum Conflict {
    ChangedLater(PathBuf),
    Shared(PathBuf),
    /// It has grown too large to keep, so the undo could not be taken back.
    TooLarge(PathBuf),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Undone {
    /// The changes that were taken back.
    pub changes: Vec<Change>,
    /// Those that stay, since what was there before is not covered, or what is there now would be lost.
    pub left: Vec<Change>,
    /// New paths that stay, since what the steps removed of `left` may have been moved or packed into them.
    pub kept: Vec<Change>,
    /// The commit that was checked out before the steps, if they moved `HEAD`. Undo leaves that to the user.
    pub earlier_head: Option<String>,
}

fn is_kind(version: Option<Version>, kind: Kind) -> bool {
    version.is_some_and(|version| version.kind == kind)
}

impl Workspace {
    /// Takes back the steps with these ids, as a new step that `undo` describes and that can be taken back in turn.
    /// If it is cut short, doing it again finishes it, and taking back `undo` reverses it.
    pub fn undo(&mut self, ids: &[String], undo: Call, shared: Shared) -> Result<Undone, Error> {
        self.end_cut_undos()?;
        self.look()?;
        let mut steps = self.steps(|step| ids.contains(&step.id), ids.len())?;
        if let Some(missing) = ids.iter().find(|id| !steps.iter().any(|step| step.id == **id)) {
            return Err(Error::NoSuchStep(missing.clone()));
        }
        steps.reverse();
        let undone = self.cover_paths_of(&steps).and_then(|()| self.take_back(&steps, undo, shared));
        self.pinned.clear();
        undone
    }

    /// A step may have had git ignore the very files that it changed.
    fn cover_paths_of(&mut self, steps: &[Step]) -> Result<(), Error> {
        let Some(tree) = &self.tree else { return Ok(()) };
        let is_ignored = |path: &Path| tree.nearest(path).is_some_and(|(_, node)| is_kind(node.version, Kind::Ignored));
        let changes = steps.iter().flat_map(|step| &step.changes);
        let was_covered = changes.filter(|change| change.old.or(change.new).is_some_and(|it| it.kind.is_covered()));
        let ignored = was_covered.map(|change| &change.path).filter(|path| is_ignored(path));
        self.pinned = ignored.flat_map(|path| path.ancestors()).map(|path| self.root.join(path)).collect();
        if self.pinned.is_empty() {
            return Ok(());
        }
        // A tree that is loaded anew weighs every name anew.
        self.tree = None;
        self.look()
    }

    fn take_back(&mut self, steps: &[Step], undo: Call, shared: Shared) -> Result<Undone, Error> {
        let undone = self.plan(steps, shared)?;
        let paths = undone.changes.iter().map(|change| self.root.join(&change.path)).collect();
        let undo = Call { paths: Some(paths), ..undo };
        self.look_and(|workspace| workspace.add_step(&undo, StepKind::Undo))?;
        // Something may have changed since the plan was made, which that look has seen.
        let restored = self.plan(steps, shared).and_then(|_| Restorer::new(self).restore(&undone.changes));
        if let Err(Error::ChangedMeanwhile(path)) = &restored {
            let disclaim = "DELETE FROM claims WHERE path = ? AND step = (SELECT number FROM steps WHERE id = ?)";
            self.connection.execute(disclaim, (bytes_of(path), &undo.id))?;
        }
        self.end(&undo.id, &Writer::Unwatched)?;
        restored?;
        self.mark_undone(steps, &undo.id)?;
        Ok(undone)
    }

    /// Ends the undos that a kill has cut short. None can be running, since each holds the workspace.
    pub fn end_cut_undos(&mut self) -> Result<(), Error> {
        let select = "SELECT id FROM steps WHERE until IS NULL AND kind = 'undo'";
        let ids: Vec<String> =
            self.connection.prepare(select)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        ids.iter().try_for_each(|id| self.end(id, &Writer::Gone))
    }

    /// `steps` are in the order that they ran.
    fn plan(&self, steps: &[Step], shared: Shared) -> Result<Undone, Error> {
        let empty = Folder::default();
        let tree = self.tree.as_ref().unwrap_or(&empty);
        let mut undone =
            Undone { earlier_head: steps.iter().find_map(|step| step.earlier_head.clone()), ..Undone::default() };
        let mut conflicts = Vec::new();
        let changes = Change::summed(steps.iter().flat_map(|step| step.changes.iter().cloned()));
        let keeps_new = changes.iter().any(removes_only_copy);
        for change in changes {
            let now = tree.version_at(&change.path);
            let makes_uncovered = change.old.is_none() && change.new.is_some_and(|new| !new.kind.is_covered());
            if now == change.old {
                // An undo that was cut short has seen to it.
            } else if makes_uncovered || change.old.is_some_and(|old| !old.kind.is_covered()) {
                undone.left.push(change);
            } else if keeps_new && change.old.is_none() {
                undone.kept.push(change);
            } else if is_kind(now, Kind::TooLarge) && now == change.new {
                conflicts.push(Conflict::TooLarge(change.path));
            } else if now != change.new && !is_moved_away(&change, now) && !is_half_restored(&change, now) {
                conflicts.push(Conflict::ChangedLater(change.path));
            } else if change.certainty == Certainty::Shared && shared == Shared::Refuse {
                conflicts.push(Conflict::Shared(change.path));
            } else {
                undone.changes.push(change);
            }
        }
        conflicts.extend(in_the_way(&undone.changes, tree));
        if conflicts.is_empty() { Ok(undone) } else { Err(Error::Conflicts(conflicts)) }
    }

    /// Taking back an undo brings back the steps that it had taken back.
    fn mark_undone(&self, steps: &[Step], undo: &str) -> Result<(), Error> {
        for step in steps {
            self.connection.execute("UPDATE steps SET undone_by = NULL WHERE undone_by = ?", [&step.id])?;
            self.connection.execute("UPDATE steps SET undone_by = ? WHERE number = ?", (undo, step.number))?;
        }
        Ok(())
    }
}

fn removes_only_copy(change: &Change) -> bool {
    change.new.is_none() && change.old.is_some_and(|old| !old.kind.is_covered()) && !is_build_output(&change.path)
}

/// That is how a person clears a [`Conflict::TooLarge`].
fn is_moved_away(change: &Change, now: Option<Version>) -> bool {
    now.is_none() && is_kind(change.new, Kind::TooLarge)
}

/// An undo clears a path before it puts another kind there, and gives a folder its mode last.
fn is_half_restored(change: &Change, now: Option<Version>) -> bool {
    let was_folder = is_kind(change.old, Kind::Folder);
    let changes_kind = change.old.is_some() && change.new.is_some() && was_folder != is_kind(change.new, Kind::Folder);
    (now.is_none() && changes_kind) || (was_folder && !is_kind(change.new, Kind::Folder) && is_kind(now, Kind::Folder))
}

/// Later changes around the paths: a folder that has gone, or new files in one that must make way for a file.
fn in_the_way(changes: &[Change], tree: &Folder) -> Vec<Conflict> {
    let planned: HashSet<&Path> = changes.iter().map(|change| change.path.as_path()).collect();
    let mut paths = Vec::new();
    for change in changes.iter().filter(|change| change.old.is_some()) {
        let folder = change.path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let is_missing = |folder: &&Path| !planned.contains(folder) && !is_kind(tree.version_at(folder), Kind::Folder);
        paths.extend(folder.filter(is_missing).map(Path::to_owned));
        let node = tree.nearest(&change.path).filter(|(reached, _)| *reached == change.path);
        if let Some(inner) =
            node.and_then(|(_, node)| node.folder.as_deref()).filter(|_| !is_kind(change.old, Kind::Folder))
        {
            inner.each(&change.path, &mut |path, _| paths.extend((!planned.contains(path)).then(|| path.to_owned())));
        }
    }
    paths.dedup();
    paths.into_iter().map(Conflict::ChangedLater).collect()
}
