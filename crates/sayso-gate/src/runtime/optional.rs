//! The checkpoints that `sayso install` turns on. Nobody has asked for them, so a call goes ahead without one that
//! is slow or fails.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A call does not wait longer for such a checkpoint.
pub(super) const OPTIONAL_TIME: Duration = Duration::from_secs(3);
const SET_ASIDE_FOR: Duration = Duration::from_secs(3600);
/// Programs keep their data in these folders of a home, as they do in its hidden ones.
const PROGRAMS_FOLDERS: &[&str] = &["Library", "snap"];

/// The workspaces whose checkpoints are optional. Those that one call reaches count together.
#[derive(Default)]
pub(super) struct Optional {
    workspaces: HashMap<Vec<PathBuf>, State>,
}

enum State {
    Taken,
    SetAsideSince(Instant),
}

impl Optional {
    pub fn has(&self, roots: &[PathBuf]) -> bool {
        self.workspaces.contains_key(roots)
    }

    pub fn is_set_aside(&self, roots: &[PathBuf]) -> bool {
        matches!(self.workspaces.get(roots), Some(State::SetAsideSince(time)) if time.elapsed() < SET_ASIDE_FOR)
    }

    pub fn take_up(&mut self, roots: &[PathBuf]) {
        self.workspaces.insert(roots.to_vec(), State::Taken);
    }

    pub fn set_aside(&mut self, roots: &[PathBuf]) {
        self.workspaces.insert(roots.to_vec(), State::SetAsideSince(Instant::now()));
    }

    pub fn remove(&mut self, roots: &[PathBuf]) {
        self.workspaces.remove(roots);
    }
}

/// Whether a workspace may hold logins and browser profiles, as `~/.config` does even if it is a repository.
/// A repository further down is a project, such as an agent's worktree. Neither path has a link in it.
pub(super) fn holds_programs_data(root: &Path, home: &Path) -> bool {
    let Ok(inner) = root.strip_prefix(home) else { return false };
    let mut names = inner.iter();
    let first = names.next().unwrap_or_default().to_string_lossy();
    let is_programs = first.starts_with('.') || PROGRAMS_FOLDERS.contains(&first.as_ref());
    let is_project = names.next().is_some() && root.join(".git").exists();
    is_programs && !is_project
}
