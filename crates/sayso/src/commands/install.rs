//! `sayso install`.

use anyhow::Result;
use sayso_gate::Home;

use crate::doors::setup;
pub use crate::doors::setup::InstallArgs as Args;

pub const EXAMPLES: &str = "\
Examples:
  sayso install claude
  sayso install gemini --wait";

pub fn run(args: &Args, home: &Home) -> Result<()> {
    setup::install(args, home)
}
