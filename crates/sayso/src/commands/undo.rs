//! `sayso undo`.

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::{Home, Pick, Undo, Undone, Which};

use super::shared::steps::StepChoice;
use super::shared::{Listing, gate};
use crate::inboxes::terminal::paint::print_lines;
use crate::inboxes::view::changes::undone_lines;
use crate::output::print_json;

pub const EXAMPLES: &str = "\
Examples:
  sayso undo                   The last call that changed files here
  sayso undo 7c12a4c4          That call, or that undo
  sayso undo --session 3f9a    All that a session changed here

It changes nothing and exits with 1 if a file was changed later.";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: StepChoice,
    /// Also take back changes that another call may have made
    #[arg(long)]
    shared: bool,
    #[command(flatten)]
    listing: Listing,
}

pub async fn run(args: &Args, home: &Home) -> Result<ExitCode> {
    let which = args.choice.which(home)?.unwrap_or(Which::Last);
    let pick = Pick { folders: vec![std::env::current_dir()?], which };
    let undone = gate(home).undo(Undo { takes_shared: args.shared, ..Undo::of(pick) }).await?;
    if args.listing.json {
        print_json(&undone)?;
    } else {
        print_lines(undone_lines(&undone))?;
    }
    Ok(match undone {
        Undone::Done { .. } => ExitCode::SUCCESS,
        Undone::Refused { .. } => ExitCode::FAILURE,
    })
}
