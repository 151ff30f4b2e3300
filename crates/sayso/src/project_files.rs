//! A project's policy files, and whether their allow rules hold.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use sayso_gate::{Home, PolicyFiles, PolicyTree, Store, project_of};
use sayso_policy::{Place, Policy, Problem, Rule, Verdict};

pub struct Project {
    /// For a worktree, its main checkout.
    pub folder: PathBuf,
    /// The file in the repository.
    pub shared_file: PathBuf,
    /// The person's own file for this project.
    pub private_file: PathBuf,
}

/// A policy file that has no fault, with all that it includes.
pub struct SoundFile {
    pub path: PathBuf,
    pub digest: String,
    pub included: Vec<PathBuf>,
    policy: Policy,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    /// It is trusted, or has neither allow rules nor approvers.
    Holds,
    NeverGiven,
    /// Something in the project was trusted, but not this file as it is now.
    Lapsed,
}

impl Project {
    pub fn around(start: &Path, home: &Home) -> Self {
        let place = home.place(start);
        let folder = project_of(place.root());
        Self { shared_file: PolicyFiles::project_file(&place), private_file: home.private_policy_file(&folder), folder }
    }

    /// Each file that exists, or its fault.
    pub fn files(&self, home: &Home) -> Vec<Result<SoundFile>> {
        let paths = [&self.shared_file, &self.private_file];
        paths.into_iter().filter_map(|path| SoundFile::read(path, home).transpose()).collect()
    }

    pub fn trust_in(&self, file: &SoundFile, home: &Home) -> Result<Trust> {
        if file.allow_rules().next().is_none() && file.policy.groups().is_empty() {
            return Ok(Trust::Holds);
        }
        let store = Store::open_or_empty(&home.store_file())?;
        if store.is_trusted(&self.folder, &file.digest)? {
            return Ok(Trust::Holds);
        }
        Ok(if store.has_any_trust(&self.folder)? { Trust::Lapsed } else { Trust::NeverGiven })
    }

    pub fn has_lapsed(&self, home: &Home) -> bool {
        let mut sound = self.files(home).into_iter().flatten();
        sound.any(|file| matches!(self.trust_in(&file, home), Ok(Trust::Lapsed)))
    }
}

impl SoundFile {
    /// `None` if there is no such file.
    pub fn read(path: &Path, home: &Home) -> Result<Option<Self>> {
        Self::with_home_folder(path, Some(&home.user), home)
    }

    pub fn read_admins(home: &Home) -> Result<Option<Self>> {
        Self::with_home_folder(&PolicyFiles::admin_file(), None, home)
    }

    fn with_home_folder(path: &Path, home_folder: Option<&Path>, home: &Home) -> Result<Option<Self>> {
        let tree = PolicyTree::read(path, home_folder).with_context(|| path.display().to_string())?;
        let Some(tree) = tree else { return Ok(None) };
        let policy = tree.policy(home.glossary);
        if let Some(problem) = policy.problems().first() {
            bail!("{problem}");
        }
        let included = tree.included().map(Path::to_owned).collect();
        Ok(Some(Self { path: path.to_owned(), digest: tree.digest(), included, policy }))
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Of rules that match nothing, as far as this file alone tells.
    pub fn warnings(&self, place: &Place) -> Vec<Problem> {
        self.policy.warnings(&[&self.policy], place)
    }

    pub fn allow_rules(&self) -> impl Iterator<Item = &Rule> {
        self.policy.rules().iter().filter(|rule| rule.verdict() == Verdict::Allow)
    }
}
