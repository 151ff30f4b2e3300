//! Runs a command within given [`Bounds`]. It knows no rule and no agent.
//!
//! `docs/architecture.md` shows its processes. Only Linux has a sandbox; elsewhere each call fails with that reason.

pub mod checkpoints;
#[cfg(not(target_os = "linux"))]
mod elsewhere;
#[cfg(target_os = "linux")]
mod linux;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[cfg(not(target_os = "linux"))]
pub use elsewhere::{as_shim, is_inside, leave, probe, run};
#[cfg(target_os = "linux")]
pub use linux::{as_shim, is_inside, leave, probe, run};
pub use sayso_policy::bounds::Bounds;

/// What a shell returns for a command that it may not run.
pub const REFUSED: u8 = 126;

/// One command to confine. It starts in this process's folder, with its input and output.
pub struct Job {
    pub bounds: Bounds,
    /// The program, and then its arguments.
    pub words: Vec<OsString>,
    /// The whole environment inside. What runs outside gets that of this process.
    pub variables: Vec<(OsString, OsString)>,
    /// A folder of the sandbox's own, which the bounds must not open.
    pub state: PathBuf,
    /// A person has read the command, so its exits may have any value where it has a word that cannot be told.
    pub is_approved_by_person: bool,
    /// It may not listen on these, since a browser trusts the page that it finds there.
    pub inbox_ports: Vec<u16>,
}

/// Answers for what the bounds leave open. It is called on threads of a process outside, and may take hours.
/// An error is shown to whoever ran the command.
pub trait Gatekeeper: Send + Sync + 'static {
    /// Every address of this machine's loopback is `localhost`. Any other of IPv6 is in brackets.
    fn may_connect(&self, host: &str, port: u16) -> Result<(), String>;

    /// For an exit that the bounds did not foresee word for word.
    fn may_leave(&self, leaving: &Leaving) -> Result<(), String>;

    /// Called in the first process, before its caller hears that the command has ended. `writes` is `None` if the
    /// sandbox cannot tell them all, as when a program has run outside.
    fn ended(&self, _writes: Option<Writes>) {}
}

/// What a command has made, changed or removed. A change of time alone is not among it.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Writes {
    pub paths: HashSet<PathBuf>,
    /// Where folders were moved from or to.
    pub trees: HashSet<PathBuf>,
}

impl Writes {
    pub fn include(&self, path: &Path) -> bool {
        self.paths.contains(path) || path.ancestors().any(|above| self.trees.contains(above))
    }
}

/// A program that asks to run outside.
#[derive(Debug, Clone, PartialEq)]
pub struct Leaving {
    pub words: Vec<String>,
    pub folder: PathBuf,
    /// It comes from `sayso exec`, and so may be any program.
    pub is_exec: bool,
}

/// Why a sandbox could not start.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);
