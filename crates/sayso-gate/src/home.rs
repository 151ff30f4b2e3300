//! Where Sayso's files are.

use std::path::{Path, PathBuf};

use sayso_policy::{Glossary, Place, resolve};

use crate::gate::GateError;

/// The name of the small program that only relays a hook. It lies beside `sayso`.
pub const HOOK_PROGRAM: &str = "sayso-hook";

/// One person's Sayso: their settings, and what the gate has stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    /// The person's home folder.
    pub user: PathBuf,
    pub config: PathBuf,
    pub data: PathBuf,
    /// The tool names and files of the agents that this person may use. It starts empty.
    pub glossary: &'static Glossary,
}

impl Home {
    /// `SAYSO_HOME` if it is set, else the XDG folders under `HOME`.
    pub fn from_env() -> Result<Self, GateError> {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let Some(user) = std::env::home_dir().filter(|home| home.is_absolute()) else {
            return Err(GateError::Unavailable("HOME is not set. Set it to your home folder".to_owned()));
        };
        if let Some(folder) = set("SAYSO_HOME") {
            return Ok(Self::in_folder(&resolve(&folder), user));
        }
        let xdg = |name, usual| {
            let base = set(name).filter(|path| path.is_absolute());
            base.unwrap_or_else(|| user.join(usual)).join("sayso")
        };
        let config = xdg("XDG_CONFIG_HOME", ".config");
        let data = xdg("XDG_DATA_HOME", ".local/share");
        Ok(Self { user, config, data, glossary: Glossary::empty() })
    }

    pub fn in_folder(folder: &Path, user: PathBuf) -> Self {
        Self { user, config: folder.to_owned(), data: folder.to_owned(), glossary: Glossary::empty() }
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
        let mut place = Place::new(start, &self.user).with_glossary(self.glossary);
        place.protect(&self.config);
        place.protect(&self.data);
        // It may be a link to somewhere else.
        place.protect(&self.policy_file());
        if let Ok(program) = std::env::current_exe() {
            place.protect(&program);
            place.protect(&program.with_file_name(HOOK_PROGRAM));
        }
        for file in std::fs::read_to_string(self.hooked_list()).unwrap_or_default().lines() {
            place.protect(file.as_ref());
        }
        place
    }
}

/// The project that a workspace belongs to: for a git worktree, its main checkout.
pub fn project_of(root: &Path) -> PathBuf {
    main_checkout(root).unwrap_or_else(|| root.to_owned())
}

fn main_checkout(worktree: &Path) -> Option<PathBuf> {
    let pointer = worktree.join(".git");
    let admin = resolve(&worktree.join(plain_text(&pointer)?.strip_prefix("gitdir:")?.trim()));
    // A folder can claim to be any project's worktree, so the project must say so too.
    let back = plain_text(&admin.join("gitdir"))?;
    if resolve(&admin.join(back.trim())) != pointer {
        return None;
    }
    let common = admin.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?;
    let project = if common.ends_with(".git") { common.parent()? } else { common };
    Some(project.to_owned())
}

/// Reading anything but a plain file could wait for ever.
fn plain_text(path: &Path) -> Option<String> {
    if path.is_file() { std::fs::read_to_string(path).ok() } else { None }
}
