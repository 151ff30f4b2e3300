//! `sayso grants`.

use anyhow::Result;
use sayso_gate::{Grant, Home, Store};

use super::shared::Listing;
use crate::inboxes::view::stored::reach;
use crate::output::{age, print_json, print_table, say};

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
        say!("There are no grants. Approving for a session, a project or always makes one.");
    } else {
        print_table(["ID", "AGE", "FOR", "RULE"], grants.iter().map(row))?;
    }
    Ok(())
}

fn row(grant: &Grant) -> [String; 4] {
    [grant.id.clone(), age(grant.granted_at), reach(grant), grant.rule.clone()]
}
