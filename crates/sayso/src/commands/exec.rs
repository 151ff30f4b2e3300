//! `sayso exec`.

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::Home;

use crate::daemon;
use crate::doors::exec;
pub use crate::doors::exec::Args;

pub const EXAMPLES: &str = "\
Example:
  sayso exec -- terraform apply";

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    exec::run(args, daemon::gate(home, "terminal")).await
}
