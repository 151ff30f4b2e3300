//! Where an agent keeps its hook, and what can switch that off.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::{Sandboxing, Surroundings};
use crate::text_file::TextFile;

pub struct Settings {
    /// The folder of the person's own settings.
    pub folder: fn(&Surroundings) -> PathBuf,
    /// The files that hold the hook.
    pub hook_files: fn(&Surroundings) -> Vec<PathBuf>,
    /// They are made for the hook, so `uninstall` removes one that holds nothing else.
    pub owns_files: bool,
    /// It is known to read such a file. Any other agent may drop the file, and the hook with it.
    pub reads_byte_order_mark: bool,
    /// Other files of the person's that can switch the hook off. The gate guards these too.
    pub switch_files: fn(&Surroundings) -> Vec<PathBuf>,
    /// How long the agent is told to wait for the hook.
    pub timeout: Duration,
    /// It has no prompt of its own to leave a call to.
    pub always_waits: bool,
    /// It runs the tool if its hook is missing or killed, so the hook's command line must turn that into a refusal.
    pub runs_if_hook_dies: bool,
    /// A file's text with this hook in place of any earlier one of ours, or with none.
    pub with_hook: fn(&str, Option<&Installed>) -> Result<String>,
    /// The command of our hook in a file's text.
    pub hook_in: fn(&str) -> Result<Option<String>>,
    /// What keeps the hook that is in this file from running in the current project.
    pub gaps: fn(&Path, &Surroundings) -> Vec<Gap>,
    /// What the person must still do after `install --wait`.
    pub advice_if_waiting: Option<&'static str>,
    pub sandboxing: Sandboxing,
}

/// The hook as it should stand in the settings.
pub struct Installed {
    pub command: String,
    pub timeout: Duration,
}

impl Installed {
    /// The program in a command that runs our hook for this agent, from wherever it was installed.
    pub fn program_in(command: &str, agent: &str) -> Option<PathBuf> {
        let words = shlex::split(command)?;
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        (0..words.len()).find_map(|at| {
            let name = words[at].rsplit('/').next()?;
            let is_ours = match words[at + 1..] {
                ["hook", next, ..] => name.contains("sayso") && next == agent,
                [next, ..] => name == sayso_relay::PROGRAM && next == agent,
                [] => false,
            };
            is_ours.then(|| words[at].into())
        })
    }
}

/// A reason why an installed hook does not run. Each says what to do.
pub enum Gap {
    Off(String),
    /// It depends on something that cannot be seen from here.
    Maybe(String),
}

/// The default if the file is missing or cannot be read, which its agent ignores as well.
pub fn read_json<T: DeserializeOwned + Default>(file: &Path) -> T {
    let Some(text) = plain_text(file) else { return T::default() };
    jsonc_parser::parse_to_serde_value(&text, &Default::default()).unwrap_or_default()
}

/// As [`read_json`].
pub fn read_toml<T: DeserializeOwned + Default>(file: &Path) -> T {
    let Some(text) = plain_text(file) else { return T::default() };
    sayso_common::parse_config("", &text).unwrap_or_default()
}

/// A project chooses what these files are, and reading a pipe would wait for ever.
fn plain_text(file: &Path) -> Option<String> {
    const MAX_BYTES: u64 = 64 << 20;
    file.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_BYTES)?;
    Some(TextFile::read(file).ok()?.text)
}
