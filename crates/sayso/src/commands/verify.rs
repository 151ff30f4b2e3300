//! `sayso verify`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use sayso_gate::{Home, Store, Verification};

use super::shared::Listing;
use crate::output::{print_json, say};

pub const EXAMPLES: &str = "\
Examples:
  sayso verify
  sayso verify --head 2b566c806cf6d83cae2437685ef68a5bcfe32566b3ad3e233cf65b39db28e7a5";

/// Those of a SHA-256, in hexadecimal.
const HEAD_DIGITS: usize = 64;

#[derive(clap::Args)]
pub struct Args {
    /// A head that `verify` printed earlier. The log must still hold it
    #[arg(long, value_name = "HASH", value_parser = whole_head)]
    head: Option<String>,
    #[command(flatten)]
    listing: Listing,
}

/// A head that was copied in part must not pass for a log that was tampered with.
fn whole_head(text: &str) -> Result<String> {
    let head = text.trim().to_lowercase();
    let is_whole = head.len() == HEAD_DIGITS && head.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(is_whole, "give all {HEAD_DIGITS} digits that `sayso verify` printed after \"head\"");
    Ok(head)
}

pub fn run(args: &Args, home: &Home) -> Result<ExitCode> {
    let found = Store::open_or_empty(&home.store_file())?.verify(args.head.as_deref())?;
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
