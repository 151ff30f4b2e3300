//! Finds steps in the checkpoints, to show them or to take them back.

use std::path::{Path, PathBuf};

use sayso_policy::resolve;
use sayso_sandbox::checkpoints::{self, Certainty, Change, Checkpoints, Conflict, Shared, StepKind, Workspace, Writer};

use super::ApprovalRuntime;
use crate::changes::{Diff, Pick, Step, Undo, Undone, Which, path_text, showing};
use crate::fitness::in_utf8;
use crate::gate::GateError;
use crate::home::project_of;
use crate::record::{Record, RecordKind};

/// How the list of steps names the maker of an undo.
const UNDOER: &str = "sayso";

impl From<checkpoints::Error> for GateError {
    fn from(error: checkpoints::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl ApprovalRuntime {
    pub(super) async fn list_steps(&self, folder: PathBuf, limit: usize) -> Result<Vec<Step>, GateError> {
        self.with_checkpoints(move |checkpoints| {
            let Some(root) = roots(checkpoints, &[folder]).into_iter().next() else { return Ok(Vec::new()) };
            let workspace = checkpoints.of(&root)?;
            let mut workspace = workspace.lock();
            workspace.end_pause();
            workspace.end_cut_undos()?;
            workspace.look()?;
            Ok(workspace.notable_steps(|_| true, limit)?.iter().map(Step::from).collect())
        })
        .await
    }

    pub(super) async fn show_steps(&self, pick: Pick) -> Result<Diff, GateError> {
        let show = |workspace: &mut Workspace, steps: Vec<checkpoints::Step>| {
            Ok(Diff {
                display: showing::blocks(workspace, &steps)?,
                undone_by: steps.first().and_then(|step| step.undone_by.clone()),
                steps: steps.iter().map(Step::from).collect(),
            })
        };
        let diff = self.with_checkpoints(move |checkpoints| with_picked(checkpoints, &pick, show)).await?;
        Ok(diff.unwrap_or_default())
    }

    pub(super) async fn take_back(&self, undo: Undo) -> Result<Undone, GateError> {
        let runtime = self.clone();
        self.with_checkpoints(move |checkpoints| {
            let undone = with_picked(checkpoints, &undo.pick, |workspace, steps| {
                let undone = undo_steps(workspace, &steps, &undo)?;
                runtime.log_undo(&undone, workspace.root(), &undo.by)?;
                Ok(undone)
            })?;
            undone.ok_or_else(|| GateError::Invalid(nothing_found(&undo.pick.which)))
        })
        .await
    }

    fn log_undo(&self, undone: &Undone, root: &Path, by: &str) -> Result<(), GateError> {
        let Undone::Done { id, what, .. } = undone else { return Ok(()) };
        let mut record = Record {
            request_id: id.clone(),
            project: in_utf8(&project_of(root)),
            cwd: in_utf8(root),
            ..Record::change(RecordKind::Undo, format!("Undo {what}"), by)
        };
        let logged = self.state.lock().store.write(|writer| writer.append(&mut record));
        logged.map(drop).map_err(|error| GateError::Unavailable(format!("it is undone, but not in the log: {error}")))
    }

    /// On another thread, so that it delays no decision.
    async fn with_checkpoints<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Checkpoints) -> Result<T, GateError> + Send + 'static,
    ) -> Result<T, GateError> {
        let checkpoints = self.checkpoints.clone().ok_or_else(GateError::no_checkpoints)?;
        let working = tokio::task::spawn_blocking(move || work(&checkpoints));
        working.await.map_err(|error| GateError::Unavailable(error.to_string()))?
    }
}

/// The workspaces with checkpoints at or above the folders, the nearest first.
fn roots(checkpoints: &Checkpoints, folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    for folder in folders.iter().filter(|folder| folder.is_absolute()) {
        let real = resolve(folder);
        roots.extend(real.ancestors().filter(|root| checkpoints.has(root)).map(Path::to_owned));
    }
    roots
}

/// Gives `work` the picked steps, the latest first. `None` if no workspace has any.
fn with_picked<T>(
    checkpoints: &Checkpoints,
    pick: &Pick,
    work: impl FnOnce(&mut Workspace, Vec<checkpoints::Step>) -> Result<T, GateError>,
) -> Result<Option<T>, GateError> {
    // The last call of a workspace further up is not what a person here means.
    let most_roots = if pick.which == Which::Last { 1 } else { usize::MAX };
    for root in roots(checkpoints, &pick.folders).into_iter().take(most_roots) {
        let workspace = checkpoints.of(&root)?;
        let mut workspace = workspace.lock();
        workspace.end_pause();
        workspace.end_cut_undos()?;
        if !workspace.running()?.is_empty() {
            workspace.look()?;
        }
        let steps = picked(&workspace, &pick.which)?;
        if !steps.is_empty() {
            return work(&mut workspace, steps).map(Some);
        }
    }
    Ok(None)
}

fn picked(workspace: &Workspace, which: &Which) -> Result<Vec<checkpoints::Step>, GateError> {
    match which {
        Which::Last => Ok(workspace.notable_steps(|step| step.kind == StepKind::Call && step.undone_by.is_none(), 1)?),
        Which::Id(end) => {
            let steps = workspace.steps(|step| !end.is_empty() && step.id.ends_with(end), 2)?;
            if steps.len() > 1 {
                return Err(GateError::Invalid(format!("several ids end with {end}. Give more of it")));
            }
            Ok(steps)
        }
        Which::Session(key) => {
            let is_its_call = |step: &checkpoints::Step| {
                step.kind == StepKind::Call && step.agent == key.agent && step.session == key.session
            };
            let mut steps = workspace.steps(is_its_call, usize::MAX)?;
            // Once all are undone, those of the latest undo are left to show. Ids sort by time.
            let is_any_left = steps.iter().any(|step| step.undone_by.is_none());
            let latest_undo = steps.iter().map(|step| step.undone_by.clone()).max().flatten();
            let wanted = if is_any_left { None } else { latest_undo };
            steps.retain(|step| step.undone_by == wanted);
            Ok(steps)
        }
    }
}

fn nothing_found(which: &Which) -> String {
    let what = match which {
        Which::Last => "no call here has changes left to undo".to_owned(),
        Which::Id(id) => format!("no checkpoint here holds a change by {id}"),
        Which::Session(key) => format!("no checkpoint here holds a change by the session {}", key.session),
    };
    format!("{what}. `sayso changes` lists what can be undone")
}

fn undo_steps(workspace: &mut Workspace, steps: &[checkpoints::Step], wish: &Undo) -> Result<Undone, GateError> {
    let id = wish.id.unwrap_or_else(uuid::Uuid::now_v7).to_string();
    check_wish(workspace, steps, wish, &id)?;
    for running in steps.iter().filter(|step| step.is_running) {
        if !wish.takes_shared {
            let advice =
                "Wait for its end. If it is over, `sayso undo --shared` takes back all that changed since it began";
            return Err(GateError::Invalid(format!("that call may still be running. {advice}")));
        }
        workspace.end(&running.id, &Writer::Gone)?;
    }
    let what = match steps {
        [only] => only.description.clone(),
        _ => format!("{} calls of one session", steps.len()),
    };
    let undo = checkpoints::Call {
        id: id.clone(),
        agent: UNDOER.to_owned(),
        description: format!("Undo {what}"),
        ..checkpoints::Call::default()
    };
    let ids: Vec<String> = steps.iter().map(|step| step.id.clone()).collect();
    let shared = if wish.takes_shared { Shared::TakeBack } else { Shared::Refuse };
    match workspace.undo(&ids, undo, shared) {
        Ok(undone) => Ok(Undone::Done {
            id,
            what,
            restored: paths(&undone.changes, |_| true),
            unseen: paths(&undone.changes, |change| change.certainty != Certainty::Own),
            uncovered: paths(&undone.left, |_| true),
            kept: paths(&undone.kept, |_| true),
            in_use: undone.in_use.iter().map(|path| path_text(path)).collect(),
            earlier_head: undone.earlier_head,
        }),
        Err(checkpoints::Error::Conflicts(conflicts)) => Ok(refusal(&conflicts)),
        Err(error) => Err(error.into()),
    }
}

fn check_wish(workspace: &Workspace, steps: &[checkpoints::Step], wish: &Undo, id: &str) -> Result<(), GateError> {
    if !workspace.steps(|step| step.id == id, 1)?.is_empty() {
        let advice = "Run it again to finish it, unless `sayso changes` shows the call as undone";
        return Err(GateError::Invalid(format!("the gate stopped during this undo. {advice}")));
    }
    if let Some(undo) = steps.iter().find_map(|step| step.undone_by.as_ref())
        && !has_data_left(workspace, steps)?
    {
        return Err(GateError::Invalid(format!("that is undone already. `sayso undo {undo}` brings it back")));
    }
    if let Some(shown) = &wish.shown
        && steps.iter().any(|step| !shown.contains(&step.id))
    {
        let problem = "nothing was undone: there may be more changes by now than were shown. Look at them again";
        return Err(GateError::Invalid(problem.to_owned()));
    }
    Ok(())
}

/// Whether an undo has left a file whose earlier version is held.
fn has_data_left(workspace: &Workspace, steps: &[checkpoints::Step]) -> Result<bool, GateError> {
    for step in steps {
        if workspace.left_of(step)?.iter().any(|change| change.old.is_some_and(|old| old.kind.is_covered())) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn paths(changes: &[Change], is_wanted: impl Fn(&Change) -> bool) -> Vec<String> {
    changes.iter().filter(|change| is_wanted(change)).map(|change| path_text(&change.path)).collect()
}

fn refusal(conflicts: &[Conflict]) -> Undone {
    let mut changed_later = Vec::new();
    let mut shared = Vec::new();
    let mut too_large = Vec::new();
    for conflict in conflicts {
        match conflict {
            Conflict::ChangedLater(path) => changed_later.push(path_text(path)),
            Conflict::Shared(path) => shared.push(path_text(path)),
            Conflict::TooLarge(path) => too_large.push(path_text(path)),
        }
    }
    Undone::Refused { changed_later, shared, too_large }
}
