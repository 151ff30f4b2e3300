//! `sayso back`.

use anyhow::Result;
use sayso_gate::{Home, Missed, Record, Return};

use super::shared::{Listing, gate};
use crate::inboxes::view::stored::{place, what};
use crate::output::{age, counted, print_json, print_table, say, warn};

pub const EXAMPLES: &str = "\
Example:
  sayso back";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listing: Listing,
}

pub async fn run(args: &Args, home: &Home) -> Result<()> {
    let Missed { count, records } = gate(home).come_back(Return::default()).await?;
    if args.listing.json {
        for record in records.iter().rev() {
            print_json(record)?;
        }
    } else if records.is_empty() {
        say!("You are back. Nothing was refused.");
    } else {
        say!("You are back. Sayso refused {} while you were away:\n", counted(count, "call"));
        print_table(["SEQ", "AGE", "PROJECT", "AGENT", "CALL"], records.iter().rev().map(row))?;
        say!("\n`sayso log SEQ` shows one in full.");
    }
    if count > records.len() {
        warn(format_args!("these are the latest {} of {count}. `sayso log --result denied` has all", records.len()));
    }
    Ok(())
}

fn row(record: &Record) -> [String; 5] {
    [record.seq.to_string(), age(record.time.as_millisecond()), place(record), record.agent.clone(), what(record)]
}
