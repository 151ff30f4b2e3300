//! Puts past calls to the policy again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use sayso_gate::{GateError, Home, Mode, PolicyFiles, PolicySet, Record, Store, project_of};
use sayso_policy::{Basis, Conduct, Confinement, Cover, Decision, Judge, Place, Policy, Verdict, git_root};

const MAX_CACHED: usize = 10_000;

pub struct Replayer<'a> {
    store: &'a Store,
    home: &'a Home,
    user_file: PathBuf,
    files: PolicyFiles,
    /// By the folder that a session is taken to have started in.
    workspaces: HashMap<PathBuf, Workspace>,
}

struct Workspace {
    place: Place,
    rules: PolicySet,
}

impl<'a> Replayer<'a> {
    pub fn new(store: &'a Store, home: &'a Home, user_file: PathBuf) -> Self {
        Self { store, home, user_file, files: PolicyFiles::for_dry_run(home), workspaces: HashMap::new() }
    }

    /// What today's policy files and `extra` rules say of a recorded call, without grants or modes.
    pub fn decide(&mut self, record: &Record, extra: Option<&Policy>) -> Result<Option<Decision>, GateError> {
        let Some(call) = &record.call else { return Ok(None) };
        let Workspace { place, rules } = self.workspace_of(record)?;
        let mut policies = rules.all();
        policies.extend(extra);
        let judge = Judge { place, policies: &policies, mode: Mode::default() };
        // Extra rules are tried for all that they cover, and in the sandbox most parts would need none.
        let conduct = if extra.is_some() { Conduct::default() } else { conduct_of(record, rules) };
        Ok(Some(judge.decide_for(&conduct, call, &record.cwd)))
    }

    fn workspace_of(&mut self, record: &Record) -> Result<&Workspace, GateError> {
        if self.workspaces.len() > MAX_CACHED {
            self.workspaces.clear();
        }
        let start = start_of(record);
        if !self.workspaces.contains_key(start) {
            let place = self.home.place(start);
            let mut rules = self.files.gather(self.store, Some(&self.user_file), &place, &record.project, None)?;
            rules.grants.clear();
            self.workspaces.insert(start.to_owned(), Workspace { place, rules });
        }
        Ok(&self.workspaces[start])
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
