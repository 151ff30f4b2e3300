//! `sayso verify`.

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::{Home, Store, Verification};

use super::shared::Listing;
use crate::output::{print_json, say};

pub const EXAMPLES: &str = "\
Examples:
  sayso verify
  sayso verify --head HASH";

#[derive(clap::Args)]
pub struct Args {
    /// A head that `verify` printed earlier. The log must still hold it
    #[arg(long, value_name = "HASH")]
    head: Option<String>,
    #[command(flatten)]
    listing: Listing,
}

pub fn run(args: &Args, home: &Home) -> Result<ExitCode> {
    let head = args.head.as_ref().map(|head| head.trim().to_lowercase());
    let found = Store::open_or_empty(&home.store_file())?.verify(head.as_deref())?;
    if args.listing.json {
        print_json(&found)?;
    } else if let Some(fault) = &found.fault {
        say!("The log does not verify: {fault}.");
        say!("Keep a copy of {} before anything else changes it.", home.store_file().display());
    } else {
        show_sound(&found)?;
    }
    Ok(if found.fault.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show_sound(found: &Verification) -> Result<()> {
    let mut summary = match found.records {
        0 => {
            say!("The log is empty.");
            return Ok(());
        }
        1 => "The one record verifies.".to_owned(),
        records => format!("All {records} records verify."),
    };
    if found.pruned > 0 {
        summary += &format!(" Records up to {} were pruned.", found.pruned);
    }
    say!("{summary}\nhead {}", found.head);
    say!("Keep the head elsewhere. `sayso verify --head HASH` then shows if the log was cut short or rewritten.");
    Ok(())
}
