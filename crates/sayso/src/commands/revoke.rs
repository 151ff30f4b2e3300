//! `sayso revoke`.

use anyhow::Result;
use sayso_gate::{Home, Revocation};

use super::shared::gate;
use crate::inboxes::view::stored::reach;
use crate::output::say;

pub const EXAMPLES: &str = "\
Example:
  sayso revoke 5d41402a";

#[derive(clap::Args)]
pub struct Args {
    /// As `sayso grants` shows it
    id: String,
}

pub async fn run(args: Args, home: &Home) -> Result<()> {
    let grant = gate(home).revoke(Revocation::of(args.id)).await?;
    let denial = if grant.denies { "the denial of " } else { "" };
    say!("Revoked {denial}{}, which was for {}.", grant.words(), reach(&grant));
    Ok(())
}
