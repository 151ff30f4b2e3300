//! `sayso grants`.

use anyhow::Result;
use sayso_gate::{Grant, Home, Store};

use super::shared::Listing;
use crate::inboxes::view::stored::{reach, rule_of};
use crate::output::{age, print_json, print_table, say, time_left};

pub const EXAMPLES: &str = "\
Example:
  sayso grants";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listing: Listing,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let grants = Store::open_or_empty(&home.store_file())?.grants()?;
    if args.listing.json {
        for grant in &grants {
            print_json(grant)?;
        }
    } else if grants.is_empty() {
        say!("There are no grants. Answering for a session, a project or always makes one.");
    } else {
        print_table(["ID", "AGE", "LEFT", "FOR", "RULE"], grants.iter().map(row))?;
    }
    Ok(())
}

fn row(grant: &Grant) -> [String; 5] {
    let left = grant.lapses_at.map_or_else(|| "-".to_owned(), time_left);
    [grant.id.clone(), age(grant.granted_at), left, reach(grant), rule_of(grant)]
}
