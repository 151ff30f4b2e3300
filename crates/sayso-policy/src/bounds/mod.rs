//! What a confined command may reach. This is plain data: the sandbox that enforces it knows no rule.

mod environment;
pub(crate) mod folders;
mod reach;
pub(crate) mod settings;
mod tools;
mod variables;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use folders::{is_cache_of_programs, is_installed, is_shared_by_commands};
pub(crate) use variables::is_secret_variable;
pub use variables::leads_outside;

/// How the words of an [`Exit`] start if it is by way of `sayso exec`.
pub const EXEC_WORDS: [&str; 3] = ["sayso", "exec", "--"];

/// The bounds of one command. Nothing that they do not name is there. Every path is absolute and has no link in it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Bounds {
    /// It is empty but for what the other fields name, even if it lies in a folder that they open.
    pub home: PathBuf,
    /// Commands of one project see one another's processes and servers.
    pub project: PathBuf,
    /// Folders and files to read. Those that do not exist are passed over.
    pub read: Vec<PathBuf>,
    /// Folders in which to read and write.
    pub write: Vec<PathBuf>,
    /// Files or folders to make, change or remove, in a folder that stays closed otherwise.
    pub entries: Vec<PathBuf>,
    /// Folders like those of `write`. Where one does not exist, the sandbox keeps one of its own in that place.
    pub caches: Vec<PathBuf>,
    /// Folders in the home that start empty, and whose contents end with the command.
    pub scratch: Vec<PathBuf>,
    /// Links outside the open folders that lead into them, such as `/bin`.
    pub links: Vec<Link>,
    /// Files and folders among all those that can be neither read nor changed, nor moved with their folder.
    pub hidden: Vec<PathBuf>,
    /// Files that are read with other contents, such as settings without their passwords.
    pub stand_ins: Vec<StandIn>,
    /// What cannot be made, changed or removed, whether or not it exists.
    pub protected: Vec<Protected>,
    /// Folders of git in which git can work, but whose history, hooks and settings stay as they are.
    pub repositories: Vec<PathBuf>,
    /// Folders in which any other repository can be given only settings that run no code, and no hooks.
    pub checkouts: Vec<PathBuf>,
    /// Variables that are passed in although they may hold a secret. A `*` stands for any characters.
    pub variables: Vec<String>,
    /// Variables that are kept out whatever they hold, unless `variables` has their very name.
    pub withheld: Vec<String>,
    /// Hosts that the command plainly names, so that whoever allows it allows these. One may end in `:PORT`.
    pub hosts: Vec<String>,
    /// The programs of the command that run outside.
    pub exits: Vec<Exit>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub path: PathBuf,
    pub leads_to: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StandIn {
    pub path: PathBuf,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Protected {
    /// Case is ignored in these, but not in the exceptions.
    pub paths: Paths,
    pub except: Vec<Paths>,
}

/// A path and all that is under it, or the part of that which some globs match.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Paths {
    pub start: PathBuf,
    /// For the rest of the path. `*` stays within a name, and `**` does not. With none, all is meant.
    pub globs: Vec<String>,
}

/// One run of a program that acts as the user, such as `git push`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Exit {
    /// The program's name as it is found on `PATH`, and then its arguments.
    pub words: Vec<ExitWord>,
    /// Each folder that it may be started in, before any option such as `git -C`.
    pub folders: Vec<PathBuf>,
    /// The variables that the command line sets for it, each as `NAME=value`.
    pub variables: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExitWord {
    Known(String),
    /// Its value cannot be told, but it is one word.
    One,
    /// It may become any number of words.
    Many,
}

impl Protected {
    pub fn path(start: impl Into<PathBuf>) -> Self {
        Self { paths: Paths { start: start.into(), globs: Vec::new() }, except: Vec::new() }
    }

    /// The path, if all at and under it is meant.
    pub fn whole_path(&self) -> Option<&Path> {
        (self.paths.globs.is_empty() && self.except.is_empty()).then_some(&self.paths.start)
    }
}
