//! `sayso tools`.

use anyhow::Result;
use serde::Serialize;

use super::shared::{Listing, agent_name};
use crate::doors::agent::Agent;
use crate::output::{print_json, print_table, say};

pub const EXAMPLES: &str = "\
Example:
  sayso tools claude";

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = agent_name::parser())]
    agent: &'static Agent,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Serialize)]
struct Listed {
    name: &'static str,
    class: &'static str,
}

pub fn run(args: &Args) -> Result<()> {
    let mut listed = Vec::new();
    for tool in args.agent.tools {
        listed.extend(tool.names.iter().map(|name| Listed { name, class: tool.class.into() }));
    }
    if args.listing.json {
        return listed.iter().try_for_each(print_json);
    }
    print_table(["CLASS", "TOOL"], listed.iter().map(|tool| [tool.class.to_owned(), tool.name.to_owned()]))?;
    say!("\nA tool of the class `other`, and any that is not listed, asks until a rule or a grant names it.");
    Ok(())
}
