//! `sayso uninstall`.

use anyhow::Result;
use sayso_gate::Home;

use crate::doors::hook::AgentKind;
use crate::doors::setup;

#[derive(clap::Args)]
pub struct Args {
    agent: AgentKind,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    setup::uninstall(args.agent, home)
}
