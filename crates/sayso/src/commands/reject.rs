//! `sayso reject`.

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::{Answer, Home};

use super::shared::answer;

pub const EXAMPLES: &str = "\
Example:
  sayso reject 3f9a61c2 -m 'Use pnpm'";

#[derive(clap::Args)]
pub struct Args {
    /// As `sayso pending` shows it
    id: String,
    /// Tell the agent what to do instead
    #[arg(short, long)]
    message: Option<String>,
}

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    answer::send(Answer::reject(&args.id, args.message), home).await
}
