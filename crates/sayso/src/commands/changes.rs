//! `sayso changes`.

use anyhow::{Result, ensure};
use sayso_gate::{Home, Pick, Step};

use super::shared::steps::StepChoice;
use super::shared::{Listing, gate};
use crate::inboxes::terminal::paint::print_lines;
use crate::inboxes::view::block_lines;
use crate::inboxes::view::changes::step_id;
use crate::output::{age, print_json, print_table, say};

pub const EXAMPLES: &str = "\
Examples:
  sayso changes
  sayso changes 7c12a4c4
  sayso changes --session 3f9a";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: StepChoice,
    /// How many to list
    #[arg(short = 'n', long, default_value_t = 30)]
    limit: usize,
    #[command(flatten)]
    listing: Listing,
}

pub async fn run(args: &Args, home: &Home) -> Result<()> {
    let folder = std::env::current_dir()?;
    if let Some(which) = args.choice.which(home)? {
        return show(Pick { folders: vec![folder], which }, args, home).await;
    }
    let steps = gate(home).changes(folder, args.limit).await?;
    if args.listing.json {
        for step in &steps {
            print_json(step)?;
        }
    } else if steps.is_empty() {
        say!(
            "No checkpoint holds a change here. They are taken after `sayso install`, or with `checkpoints = true` in config.toml."
        );
    } else {
        print_table(["ID", "AGE", "AGENT", "PATHS", "STATE", "WHAT"], steps.iter().map(row))?;
    }
    Ok(())
}

async fn show(pick: Pick, args: &Args, home: &Home) -> Result<()> {
    let diff = gate(home).diff(pick).await?;
    ensure!(!diff.steps.is_empty(), "no checkpoint here holds a change with that id. `sayso changes` lists them");
    if args.listing.json {
        return print_json(&diff);
    }
    print_lines(block_lines(&diff.display, None))?;
    if let Some(undo) = &diff.undone_by {
        say!("This is undone. `sayso undo {}` brings it back.", step_id(undo));
    }
    Ok(())
}

fn row(step: &Step) -> [String; 6] {
    let state = match step {
        Step { undone_by: Some(_), .. } => "undone",
        Step { is_running: true, .. } => "running",
        _ => "",
    };
    [
        step_id(&step.id).to_owned(),
        age(step.time),
        step.agent.clone(),
        step.paths.to_string(),
        state.to_owned(),
        step.description.clone(),
    ]
}
