//! Where Sayso's files are.

use std::path::{Path, PathBuf};

use sayso_policy::{Place, resolve};

use crate::gate::GateError;

/// One person's Sayso: their settings, and what the gate has stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    /// The person's home folder.
    pub user: PathBuf,
    pub config: PathBuf,
    pub data: PathBuf,
}

impl Home {
    /// `SAYSO_HOME` if it is set, else the XDG folders under `HOME`.
    pub fn from_env() -> Result<Self, GateError> {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let user = std::env::home_dir().filter(|home| home.is_absolute());
        let user =
            user.ok_or_else(|| GateError::Unavailable("HOME is not set. Set it to your home folder".to_owned()))?;
        let xdg = |name, default| {
            set(name).filter(|path| path.is_absolute()).unwrap_or_else(|| user.join(default)).join("sayso")
        };
        Ok(match set("SAYSO_HOME") {
            Some(folder) => Self::in_folder(&resolve(&folder), user),
            None => {
                Self { config: xdg("XDG_CONFIG_HOME", ".config"), data: xdg("XDG_DATA_HOME", ".local/share"), user }
            }
        })
    }

    pub fn in_folder(folder: &Path, user: PathBuf) -> Self {
        Self { user, config: folder.to_owned(), data: folder.to_owned() }
    }

    pub fn policy_file(&self) -> PathBuf {
        self.config.join("policy.toml")
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn store_file(&self) -> PathBuf {
        self.data.join("sayso.db")
    }

    /// Lists the settings files that hold a hook, one a line. An agent can keep them anywhere.
    pub fn hooked_list(&self) -> PathBuf {
        self.data.join("hooked-files")
    }

    /// The place of a session that started in `start`, with Sayso's own files protected.
    pub fn place(&self, start: &Path) -> Place {
        let mut place = Place::new(start, &self.user);
        let own = [&self.config, &self.data, &self.policy_file()];
        own.into_iter().chain(&std::env::current_exe()).for_each(|path| place.protect(path));
        std::fs::read_to_string(self.hooked_list())
            .unwrap_or_default()
            .lines()
            .for_each(|file| place.protect(file.as_ref()));
        place
    }
}

/// The project that a workspace belongs to: for a git worktree, its main checkout.
pub fn project_of(root: &Path) -> PathBuf {
    let main_checkout = || {
        let pointer = root.join(".git");
        let text = pointer.is_file().then(|| std::fs::read_to_string(&pointer).ok())??;
        let admin = resolve(&root.join(text.strip_prefix("gitdir:")?.trim()));
        // A folder can claim to be any project's worktree, so the project must say so too.
        let back = admin.join("gitdir");
        let back = back.is_file().then(|| std::fs::read_to_string(back).ok())??;
        let common = admin.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?;
        let project = if common.ends_with(".git") { common.parent()? } else { common };
        (resolve(&admin.join(back.trim())) == pointer).then(|| project.to_owned())
    };
    main_checkout().unwrap_or_else(|| root.to_owned())
}
