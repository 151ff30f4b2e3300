//! `sayso inbox`.

use anyhow::Result;
use sayso_gate::Home;

use crate::daemon;
use crate::inboxes::terminal;

pub const EXAMPLES: &str = "\
Example:
  sayso inbox    Press ? there for the keys";

pub async fn run(home: &Home) -> Result<()> {
    terminal::run(daemon::gate(home, "inbox")).await
}
