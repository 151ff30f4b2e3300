//! Works out what an undo takes back, what it leaves, and what stands in its way.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use sayso_policy::{is_build_output, is_log};

use super::groups::{Group, Groups};
use super::tree::Folder;
use super::version::is_kind;
use super::{Certainty, Change, Conflict, Error, Kind, Shared, Step, Undone, Version};

struct Planner<'a> {
    top: &'a Folder,
    changes: &'a [Change],
    groups: Groups<'a>,
    shared: Shared,
    /// What an earlier undo has left is all data.
    is_repeat: bool,
    keeps_new: bool,
}

#[derive(PartialEq)]
enum Fate {
    /// An undo that was cut short has seen to it.
    Done,
    TakenBack,
    Uncovered,
    Kept,
    Refused(Conflict),
}

/// `steps` are in the order that they ran. `open` are the files that are open for writing.
pub(super) fn plan(steps: &[Step], top: &Folder, open: &HashSet<PathBuf>, shared: Shared) -> Result<Undone, Error> {
    let changes = &Change::summed(steps.iter().flat_map(|step| step.changes.iter().cloned()));
    let planner = Planner {
        top,
        changes,
        groups: Groups::new(changes, top, open),
        shared,
        is_repeat: steps.iter().all(|step| step.undone_by.is_some()),
        keeps_new: changes.iter().any(removes_only_copy),
    };
    let earlier_head = steps.iter().find_map(|step| step.earlier_head.clone());
    Ok(Undone { earlier_head, ..planner.sort_changes()? })
}

impl Planner<'_> {
    fn sort_changes(&self) -> Result<Undone, Error> {
        let held_back = self.groups_held_back();
        let mut undone = Undone::default();
        let mut conflicts = Vec::new();
        for change in self.changes {
            let is_held_back = self.is_data(change) && held_back.contains(&self.groups.of(&change.path));
            match self.fate_of(change) {
                Fate::Done => {}
                Fate::Uncovered => undone.left.push(change.clone()),
                Fate::Kept => undone.kept.push(change.clone()),
                Fate::TakenBack | Fate::Refused(_) if is_held_back => undone.in_use.extend(self.named_in_use(change)),
                Fate::TakenBack => undone.changes.push(change.clone()),
                Fate::Refused(conflict) => conflicts.push(conflict),
            }
        }
        undone.in_use.sort();
        undone.in_use.dedup();
        let planned = undone.changes.iter().map(|change| change.path.as_path()).collect();
        let mut obstacles: Vec<_> = undone.changes.iter().flat_map(|change| self.obstacles(change, &planned)).collect();
        obstacles.dedup();
        conflicts.extend(obstacles.into_iter().map(Conflict::ChangedLater));
        if conflicts.is_empty() { Ok(undone) } else { Err(Error::Conflicts(conflicts)) }
    }

    fn is_data(&self, change: &Change) -> bool {
        self.is_repeat || self.groups.is_data(&change.path)
    }

    /// Data that cannot be taken back safely stays, and the rest of the undo goes ahead.
    fn groups_held_back(&self) -> HashSet<Group> {
        let all = self.changes.iter().map(|change| change.path.as_path()).collect();
        let mut held_back = self.groups.in_use();
        for change in self.changes.iter().filter(|change| self.is_data(change)) {
            let is_stuck = match self.fate_of(change) {
                Fate::Done | Fate::Kept => false,
                Fate::TakenBack => !self.obstacles(change, &all).is_empty(),
                // Its earlier side files would not fit it.
                Fate::Uncovered => self.groups.is_database(&change.path) && self.top.has_file(&change.path),
                Fate::Refused(_) => true,
            };
            if is_stuck || !self.groups.side_files_of(&change.path).is_empty() {
                held_back.insert(self.groups.of(&change.path));
            }
        }
        held_back
    }

    /// A log that a server wrote while the call ran is not worth a word.
    fn named_in_use(&self, change: &Change) -> Vec<PathBuf> {
        if change.is_background() && is_log(&change.path) {
            return Vec::new();
        }
        let mut paths = self.groups.side_files_of(&change.path);
        paths.push(change.path.clone());
        paths
    }

    fn fate_of(&self, change: &Change) -> Fate {
        let now = self.top.version_at(&change.path);
        // Nothing is known of what is ignored, so it may look the same and not be.
        if now == change.old && !is_kind(now, Kind::Ignored) {
            return Fate::Done;
        }
        if change.old.or(change.new).is_some_and(|version| !version.kind.is_covered()) {
            return Fate::Uncovered;
        }
        if self.keeps_new && change.old.is_none() {
            return Fate::Kept;
        }
        if is_kind(now, Kind::TooLarge) && now == change.new {
            return Fate::Refused(Conflict::TooLarge(change.path.clone()));
        }
        // That is how a person makes way for the earlier version.
        let is_moved_away = now.is_none() && (is_kind(change.new, Kind::TooLarge) || self.is_data(change));
        if now != change.new && !is_moved_away && !is_half_restored(change, now) {
            return Fate::Refused(Conflict::ChangedLater(change.path.clone()));
        }
        if change.certainty == Certainty::Shared && self.shared == Shared::Refuse {
            return Fate::Refused(Conflict::Shared(change.path.clone()));
        }
        Fate::TakenBack
    }

    /// Later changes around the path: a folder that has gone, or new files in one that must make way for a file.
    fn obstacles(&self, change: &Change, planned: &HashSet<&Path>) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        let Some(old) = change.old else { return paths };
        if let Some(folder) = change.path.parent().filter(|folder| !folder.as_os_str().is_empty())
            && !is_kind(self.top.version_at(folder), Kind::Folder)
        {
            paths.push(folder.to_owned());
        }
        if old.kind != Kind::Folder
            && let Some(inner) = self.top.node_at(&change.path).and_then(|node| node.folder.as_deref())
        {
            inner.each(&change.path, &mut |path, _| paths.push(path.to_owned()));
        }
        paths.retain(|path| !planned.contains(path.as_path()));
        paths
    }
}

fn removes_only_copy(change: &Change) -> bool {
    let was_uncovered = change.old.is_some_and(|old| !old.kind.is_covered());
    change.new.is_none() && was_uncovered && !is_build_output(&change.path)
}

/// An undo clears a path before it puts another kind there, and gives a folder its mode last.
fn is_half_restored(change: &Change, now: Option<Version>) -> bool {
    let was_folder = is_kind(change.old, Kind::Folder);
    let became_folder = is_kind(change.new, Kind::Folder);
    let changes_kind = change.old.is_some() && change.new.is_some() && was_folder != became_folder;
    (now.is_none() && changes_kind) || (was_folder && !became_folder && is_kind(now, Kind::Folder))
}
