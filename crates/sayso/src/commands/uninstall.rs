//! `sayso uninstall`.

use anyhow::Result;
use sayso_gate::Home;

use super::shared::agent_name;
use crate::doors::agent::{Agent, Surroundings};
use crate::doors::setup;
use crate::output::say;

pub const EXAMPLES: &str = "\
Example:
  sayso uninstall claude";

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = agent_name::parser())]
    agent: &'static Agent,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let name = args.agent.name;
    let changes = setup::uninstall(args.agent, &Surroundings::of_this_process(home))?;
    if changes.is_empty() {
        say!("The hook for {name} was not installed.");
        return Ok(());
    }
    super::install::show(&changes)?;
    say!("The hook for {name} is removed. Restart {name}.");
    say!("The daemon exits by itself once it is idle, or at once with `sayso daemon stop`.");
    if home.config.exists() {
        say!("Your rules stay in {}.", home.config.display());
    }
    say!("Your grants and the audit log stay in {}.", home.data.display());
    Ok(())
}
