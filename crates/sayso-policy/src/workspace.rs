//! The folders that join the workspace for one call. They come and go during a session, so no [`Place`] keeps them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::effect::{Effect, Kind};
use crate::place::Place;
use crate::repository;
use crate::shell::fresh_path;

/// The place with the folders that these effects reach and that belong to its workspace. `None` if there are none.
pub(crate) fn widened(place: &Place, cwd: &Path, effects: &[Effect<'_>]) -> Option<Place> {
    let mut folders = worktrees_reached(place, cwd, effects);
    folders.extend(fresh_path(effects));
    if folders.is_empty() {
        return None;
    }
    let mut place = place.clone();
    place.roots.extend(folders.into_iter().filter(|folder| !place.home.starts_with(folder)));
    Some(place)
}

/// The repository's other checkouts in which the call works or touches a path.
fn worktrees_reached(place: &Place, cwd: &Path, effects: &[Effect<'_>]) -> Vec<PathBuf> {
    let mut worktrees: Vec<PathBuf> = Vec::new();
    let Some(shared) = &place.repository else { return worktrees };
    let mut paths = Vec::new();
    for effect in effects {
        if let Kind::Path(_, target, _) = &effect.kind {
            paths.push(target.real.as_path());
        }
    }
    // Most repositories have one checkout.
    if paths.is_empty() || !disk::is_dir(&shared.join("worktrees")) {
        return worktrees;
    }
    let mut seen = HashSet::from([place.root()]);
    for path in paths.into_iter().chain([cwd]) {
        for folder in path.ancestors().take_while(|folder| seen.insert(folder)) {
            if repository::is_checkout_of(folder, shared) {
                worktrees.push(folder.to_owned());
            }
        }
    }
    worktrees
}
