//! Puts past calls to the policy again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_gate::{GateError, Home, Mode, PolicyFiles, PolicySet, Record, Store, project_of};
use sayso_policy::{Basis, Conduct, Confinement, Cover, Decision, Judge, Place, Policy, Verdict, git_root};

const MAX_CACHED: usize = 10_000;

/// Many threads can use it at once.
pub struct Replayer<'a> {
    home: &'a Home,
    user_file: PathBuf,
    gathered: Mutex<Gathered>,
}

/// The rules that were read so far.
struct Gathered {
    /// A connection of its own, since the one that reads the log stays with its thread.
    store: Store,
    files: PolicyFiles,
    /// By the folder that a session is taken to have started in.
    workspaces: HashMap<PathBuf, Arc<Workspace>>,
}

struct Workspace {
    place: Place,
    rules: PolicySet,
}

impl<'a> Replayer<'a> {
    pub fn new(home: &'a Home, user_file: PathBuf) -> Result<Self, GateError> {
        let store = Store::open_or_empty(&home.store_file())?;
        let gathered = Gathered { store, files: PolicyFiles::for_dry_run(home), workspaces: HashMap::new() };
        Ok(Self { home, user_file, gathered: Mutex::new(gathered) })
    }

    /// What today's policy files and `extra` rules say of a recorded call, without grants or modes.
    pub fn decide(&self, record: &Record, extra: Option<&Policy>) -> Result<Option<Decision>, GateError> {
        let Some(call) = &record.call else { return Ok(None) };
        let Workspace { place, rules } = &*self.workspace_of(record)?;
        let mut policies = rules.all();
        policies.extend(extra);
        let judge = Judge { place, policies: &policies, mode: Mode::default() };
        // Extra rules are tried for all that they cover, and in the sandbox most parts would need none.
        let conduct = if extra.is_some() { Conduct::default() } else { conduct_of(record, rules) };
        Ok(Some(judge.decide_for(&conduct, call, &record.cwd)))
    }

    fn workspace_of(&self, record: &Record) -> Result<Arc<Workspace>, GateError> {
        let start = start_of(record);
        let Gathered { store, files, workspaces } = &mut *self.gathered.lock();
        if let Some(known) = workspaces.get(start) {
            return Ok(known.clone());
        }
        if workspaces.len() > MAX_CACHED {
            workspaces.clear();
        }
        let place = self.home.place(start);
        let mut rules = files.gather(store, Some(&self.user_file), &place, &record.project, None)?;
        rules.grants.clear();
        let workspace = Arc::new(Workspace { place, rules });
        workspaces.insert(start.to_owned(), workspace.clone());
        Ok(workspace)
    }
}

/// A call that was confined would be again, while the rules ask for the sandbox.
fn conduct_of(record: &Record, rules: &PolicySet) -> Conduct {
    let mut conduct = Conduct::default();
    let was_confined = record.sandboxed || record.basis == Some(Basis::Sandbox);
    if was_confined && rules.wants_sandbox() {
        conduct.confinement = Confinement::Sayso;
        // Its files are no longer as they were, so only the verdict tells that a checkpoint held them.
        if record.verdict == Some(Verdict::Allow) {
            conduct.cover = Cover::Whole;
        }
    }
    conduct
}

/// A worktree is its own workspace. A folder outside the project, which the agent wandered to, is none.
fn start_of(record: &Record) -> &Path {
    let Record { cwd, project, .. } = record;
    if cwd.starts_with(project) {
        return project;
    }
    let is_in_worktree = project_of(git_root(cwd).unwrap_or(cwd)) == *project;
    if is_in_worktree { cwd } else { project }
}
