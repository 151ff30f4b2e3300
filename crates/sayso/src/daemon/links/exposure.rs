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

    /// Refuses a link whose words or variables name such a file.
    pub fn check(&self, entry: &Entry) -> Result<()> {
        let home = self.place.home();
        // Even one that is not there yet.
        if let Some(program) = entry.command.first().filter(|program| program.contains('/')) {
            self.check_file(&home.join(program))?;
        }
        for word in &entry.command {
            let named = word.split_once('=').map_or(word.as_str(), |(_option, value)| value);
            let file = home.join(named);
            if named.contains('/') && file.is_file() {
                self.check_file(&file)?;
            }
        }
        for name in SETTINGS {
            let Some(value) = entry.variables.get(name) else { continue };
            for path in std::env::split_paths(value) {
                // Programs read that folder with no variable too.
                let is_usual = path.as_os_str().is_empty() || path == home.join(".config");
                ensure!(
                    is_usual || (path.is_absolute() && !self.covers(&path)),
                    "{name} leads to {}, which an agent may be able to change, and a link runs outside the sandbox. \
                     Add the link without that variable, or with a copy outside projects and /tmp",
                    path.display()
                );
            }
        }
        Ok(())
    }

    pub fn check_file(&self, file: &Path) -> Result<()> {
        ensure!(
            !self.covers(file),
            "an agent may be able to change {}, and a link runs outside the sandbox. Use a copy outside projects \
             and /tmp",
            file.display()
        );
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
