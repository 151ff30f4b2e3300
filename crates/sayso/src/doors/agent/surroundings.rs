//! The folder and the variables of an agent's hook, or of a command that sets one up.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sayso_gate::Home;

use crate::doors::tools::Folders;

#[derive(Clone)]
pub struct Surroundings {
    pub sayso: Home,
    /// The folder that the process was started in.
    pub cwd: PathBuf,
    pub variables: BTreeMap<String, String>,
}

impl Surroundings {
    pub fn of_this_process(home: &Home) -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self {
            sayso: home.clone(),
            cwd: std::env::current_dir().unwrap_or_default(),
            variables: std::env::vars_os().filter_map(text).collect(),
        }
    }

    /// The person's home folder.
    pub fn home(&self) -> &Path {
        &self.sayso.user
    }

    /// `None` if it is empty, too.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The folder that a variable names, or else `usual` in the home folder.
    pub fn folder(&self, variable: &str, usual: &str) -> PathBuf {
        match self.variable(variable) {
            Some(folder) => self.cwd.join(folder),
            None => self.home().join(usual),
        }
    }

    /// The root of the repository that `cwd` is in, or else `cwd`.
    pub fn project(&self) -> &Path {
        sayso_policy::git_root(&self.cwd).unwrap_or(&self.cwd)
    }

    pub fn folders<'a>(&'a self, cwd: &'a Path) -> Folders<'a> {
        Folders { cwd, home: self.home() }
    }

    /// The name of the person's shell.
    pub fn shell(&self) -> &str {
        self.variable("SHELL").and_then(|path| path.rsplit('/').next()).unwrap_or("bash")
    }
}
