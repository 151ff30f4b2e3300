//! `sayso acp`.

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::Home;

use crate::daemon;
use crate::doors::acp;
pub use crate::doors::acp::Args;

pub const EXAMPLES: &str = "\
Example:
  sayso acp -- gemini --acp";

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    acp::run(args, daemon::gate(home, "editor")).await
}
