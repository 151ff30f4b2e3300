//! `sayso exec`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use sayso_gate::Home;

use crate::daemon;
use crate::doors::exec::{self, Options};
use crate::span::span_ms;

pub const EXAMPLES: &str = "\
Examples:
  sayso exec -- terraform apply
  sayso exec --timeout 30m -- ./deploy.sh
  sayso exec -- bash -c 'make && make install'";

#[derive(clap::Args)]
pub struct Args {
    /// Commands with one name share session grants. By default those of one script or shell do
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    /// Refuse if nobody has answered after this long, such as 10m. It does not limit the command itself
    #[arg(long, value_name = "SPAN", value_parser = span_ms)]
    timeout: Option<u64>,
    /// A program and its arguments. For a pipe or a chain, use `bash -c`
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

/// Inside the sandbox there is no daemon to reach, so the sandbox asks, and runs the command outside.
pub fn leave_sandbox(args: &Args) -> Result<ExitCode> {
    ensure!(args.timeout.is_none(), "--timeout does not work inside the sandbox. Leave it out");
    refuse_quoted_line(&args.command)?;
    Ok(sayso_sandbox::leave(&args.command))
}

/// No shell reads the words, so a whole line in quotes could only fail, after somebody had approved it.
fn refuse_quoted_line(command: &[String]) -> Result<()> {
    let [only] = command else { return Ok(()) };
    let is_line = only.contains(' ') && !Path::new(only).exists();
    ensure!(
        !is_line,
        "that is one word, and names no program. Leave out the quotes, or use `sayso exec -- bash -c '…'`"
    );
    Ok(())
}

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    refuse_quoted_line(&args.command)?;
    let options = Options { session: args.session, timeout_ms: args.timeout, command: args.command };
    exec::run(options, daemon::gate(home, "terminal"), home).await
}
