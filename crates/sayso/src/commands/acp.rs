//! `sayso acp`.

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::Home;

use crate::daemon;
use crate::doors::acp;
use crate::doors::agent::Surroundings;

pub const EXAMPLES: &str = "\
Example:
  sayso acp -- gemini --acp";

#[derive(clap::Args)]
pub struct Args {
    /// The command that starts the agent
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    acp::run(&args.command, daemon::gate(home, "editor"), Surroundings::of_this_process(home)).await
}
