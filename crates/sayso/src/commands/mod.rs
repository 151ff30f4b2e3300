//! The commands that do one thing and exit.

pub mod answer;
pub mod check;
pub mod exec;
mod history;
pub mod import;
pub mod log;
pub mod manage;
mod policy_file;
pub mod stats;
pub mod suggest;
pub mod verify;

/// How the log names a person at the command line.
const WHO: &str = "command line";
