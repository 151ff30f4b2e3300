//! The folders that an agent's prefix was installed for. It takes no arguments, and a project can set its variables.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::home::Home;

/// It lies beside the prefix, in the data folder.
const FILE: &str = "sayso-prefix.json";

#[derive(Serialize, Deserialize)]
struct Folders {
    user: PathBuf,
    config: PathBuf,
}

impl Home {
    pub fn note_for_prefix(&self) -> io::Result<()> {
        let folders = Folders { user: self.user.clone(), config: self.config.clone() };
        std::fs::write(self.data.join(FILE), serde_json::to_vec(&folders)?)
    }

    /// As it was noted for the prefix in that data folder.
    pub fn of_prefix(data: &Path) -> io::Result<Self> {
        let Folders { user, config } = serde_json::from_slice(&std::fs::read(data.join(FILE))?)?;
        Ok(Self { config, ..Self::in_folder(data, user) })
    }
}
