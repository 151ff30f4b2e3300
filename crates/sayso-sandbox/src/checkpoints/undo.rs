//! Takes steps back, unless that would overwrite what came later.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::database::bytes_of;
use super::focus::Focus;
use super::plan::plan;
use super::restore::Restorer;
use super::tree::Folder;
use super::version::is_kind;
use super::{Call, Change, Error, Kind, Step, StepKind, Workspace, Writer, live};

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
    /// Data files that stay, since they or others of their database are in use, or were changed later.
    pub in_use: Vec<PathBuf>,
    /// The commit that was checked out before the steps, if they moved `HEAD`. Undo leaves that to the user.
    pub earlier_head: Option<String>,
}

impl Workspace {
    /// Takes back the steps with these ids, as a new step that `undo` describes and that can be taken back in turn.
    /// If it is cut short, doing it again finishes it, and taking back `undo` reverses it.
    /// Of a step that is undone already, it takes back what was left then.
    pub fn undo(&mut self, ids: &[String], undo: Call, shared: Shared) -> Result<Undone, Error> {
        self.end_cut_undos()?;
        self.look()?;
        let mut steps = self.steps(|step| ids.contains(&step.id), ids.len())?;
        if let Some(missing) = ids.iter().find(|id| !steps.iter().any(|step| step.id == **id)) {
            return Err(Error::NoSuchStep(missing.clone()));
        }
        steps.reverse();
        for step in &mut steps {
            step.changes = self.left_of(step)?;
        }
        self.with_pinned(&self.unseen_paths_of(&steps), |workspace| {
            if !workspace.pinned.is_empty() {
                workspace.look()?;
            }
            workspace.take_back(&steps, undo, shared)
        })
    }

    /// Those changes of a step that no undo has taken back.
    pub fn left_of(&self, step: &Step) -> Result<Vec<Change>, Error> {
        let undos = self.steps(|undo| step.undone_by.as_ref() == Some(&undo.id), 1)?;
        let taken_back: HashSet<&PathBuf> = undos.iter().flat_map(|undo| &undo.changes).map(|it| &it.path).collect();
        Ok(step.changes.iter().filter(|change| !taken_back.contains(&change.path)).cloned().collect())
    }

    /// The whole paths that were covered when the steps changed them, and that looks now leave out.
    fn unseen_paths_of(&self, steps: &[Step]) -> Vec<PathBuf> {
        let is_unseen = |path: &Path| {
            let nearest = self.top().and_then(|top| top.nearest(path));
            nearest.is_some_and(|(_, node)| is_kind(node.version, Kind::Ignored))
        };
        let changes = steps.iter().flat_map(|step| &step.changes);
        let was_covered = changes.filter(|change| change.old.or(change.new).is_some_and(|it| it.kind.is_covered()));
        was_covered.filter(|change| is_unseen(&change.path)).map(|change| self.root.join(&change.path)).collect()
    }

    fn take_back(&mut self, steps: &[Step], undo: Call, shared: Shared) -> Result<Undone, Error> {
        let open = live::open_files(&self.root);
        let plan_now = |workspace: &Self| plan(steps, workspace.top().unwrap_or(&Folder::default()), &open, shared);
        let paths = plan_now(self)?.changes.iter().map(|change| self.root.join(&change.path)).collect();
        let undo = Call { paths: Some(paths), ..undo };
        self.look_and(&Focus::All, |workspace| workspace.add_step(&undo, StepKind::Undo))?;
        // Something may have changed since the plan was made, which that look has seen.
        let restored = plan_now(self).and_then(|undone| Restorer::new(self).restore(&undone.changes).map(|()| undone));
        if let Err(Error::ChangedMeanwhile(path)) = &restored {
            let disclaim = "DELETE FROM claims WHERE path = ? AND step = (SELECT number FROM steps WHERE id = ?)";
            self.connection.execute(disclaim, (bytes_of(path), &undo.id))?;
        }
        self.end(&undo.id, &Writer::Unwatched)?;
        let undone = restored?;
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

    /// Taking back an undo brings back the steps that it had taken back.
    fn mark_undone(&self, steps: &[Step], undo: &str) -> Result<(), Error> {
        for step in steps.iter().filter(|step| step.undone_by.is_none()) {
            self.connection.execute("UPDATE steps SET undone_by = NULL WHERE undone_by = ?", [&step.id])?;
            self.connection.execute("UPDATE steps SET undone_by = ? WHERE number = ?", (undo, step.number))?;
        }
        Ok(())
    }
}
