//! `sayso mcp`.

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::Home;

use crate::daemon;
use crate::doors::mcp;
pub use crate::doors::mcp::Args;

pub const EXAMPLES: &str = "\
Examples:
  sayso mcp --name files -- npx @modelcontextprotocol/server-filesystem .
  sayso mcp --name docs --url https://example.net/mcp";

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    mcp::run(args, daemon::gate(home, "mcp")).await
}
