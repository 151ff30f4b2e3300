//! Keeps what an agent can change away from a link's command, which runs unasked and outside the sandbox.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sayso_gate::Home;
use sayso_policy::bounds::{is_installed, is_shared_by_commands};
use sayso_policy::{Place, git_root, resolve};

use super::file::Entry;

/// Variables that name settings, which can name a program to run.
const SETTINGS: [&str; 7] = [
    "XDG_CONFIG_HOME",
    "DOCKER_CONFIG",
    "COMPOSE_FILE",
    "KUBECONFIG",
    "AWS_CONFIG_FILE",
    "CLOUDSDK_CONFIG",
    "AZURE_CONFIG_DIR",
];
/// These show a project that has no repository.
const PROJECT_FOLDERS: [&str; 3] = ["node_modules/.bin", ".venv", "venv"];

/// Tells what an agent may be able to change: projects, `/tmp` and package caches.
pub struct Exposure {
    /// Its workspace counts as a project.
    place: Place,
}

impl Exposure {
    pub fn of(home: &Home) -> Self {
        Self::seen_from(&home.user, home)
    }

    /// The folder that a person works in may be a project that nothing else gives away.
    pub fn seen_from(folder: &Path, home: &Home) -> Self {
        Self { place: Place::new(folder, &home.user) }
    }

    /// The folders of a `PATH` that no agent can put a program in.
    pub fn safe_folders(&self, search_path: &str) -> Vec<PathBuf> {
        std::env::split_paths(search_path).filter(|folder| folder.is_absolute() && !self.covers(folder)).collect()
    }

    /// Those of the files that a link's words and variables name which an agent may be able to change.
    pub fn files_of(&self, entry: &Entry) -> Vec<PathBuf> {
        let home = self.place.home();
        let mut files = Vec::new();
        // Even one that is not there yet.
        if let Some(program) = entry.command.first().filter(|program| program.contains('/')) {
            files.push(home.join(program));
        }
        for word in &entry.command {
            let named = word.split_once('=').map_or(word.as_str(), |(_option, value)| value);
            let file = home.join(named);
            if named.contains('/') && file.is_file() {
                files.push(file);
            }
        }
        for name in SETTINGS {
            let Some(value) = entry.variables.get(name) else { continue };
            // Programs read that folder with no variable too.
            let is_usual = |path: &PathBuf| path.as_os_str().is_empty() || *path == home.join(".config");
            files.extend(std::env::split_paths(value).filter(|path| !is_usual(path)).map(|path| home.join(path)));
        }
        files.retain(|file| self.covers(file));
        files.sort();
        files.dedup();
        files
    }

    /// Refuses a link that would use such a file, unless the gate guards that. `program` is what its `PATH` leads to.
    pub fn check(&self, entry: &Entry, program: Option<PathBuf>) -> Result<()> {
        let program = program.filter(|program| self.covers(program));
        for file in self.files_of(entry).into_iter().chain(program) {
            ensure!(
                entry.guarded.contains(&file),
                "an agent may be able to change {}, and a link runs outside the sandbox. Look at that file, and add \
                 the link again with `sayso link add`, which has the gate guard it",
                file.display()
            );
        }
        Ok(())
    }

    /// A symbolic link counts both where it is and where it leads.
    fn covers(&self, path: &Path) -> bool {
        let entry = path.parent().zip(path.file_name()).map(|(folder, name)| resolve(folder).join(name));
        entry.into_iter().chain([resolve(path)]).any(|real| self.covers_real(&real))
    }

    fn covers_real(&self, real: &Path) -> bool {
        let home = self.place.home();
        if is_shared_by_commands(real, home) {
            return true;
        }
        if is_installed(real, home) {
            return false;
        }
        let is_in_checkout = git_root(real).is_some_and(|root| !home.starts_with(root));
        let is_projects = real.ancestors().any(|folder| PROJECT_FOLDERS.iter().any(|name| folder.ends_with(name)));
        is_in_checkout || is_projects || self.place.contains(real)
    }
}
