//! `sayso hook`.

use std::process::ExitCode;

use crate::doors::hook;
pub use crate::doors::hook::Args;

pub fn run(args: &Args) -> ExitCode {
    hook::run(args)
}
