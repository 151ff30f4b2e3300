//! `sayso exec`.

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::Home;

use crate::daemon;
use crate::doors::exec::{self, Options};

pub const EXAMPLES: &str = "\
Example:
  sayso exec -- terraform apply";

#[derive(clap::Args)]
pub struct Args {
    /// Commands with one name share session grants. By default those of one script or shell do
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

/// Inside the sandbox there is no daemon to reach, so the sandbox asks, and runs the command outside.
pub fn leave_sandbox(args: &Args) -> ExitCode {
    sayso_sandbox::leave(&args.command)
}

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    let options = Options { session: args.session, command: args.command };
    exec::run(options, daemon::gate(home, "terminal"), home).await
}
