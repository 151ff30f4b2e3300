//! `sayso mcp`.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use sayso_gate::Home;

use crate::daemon;
use crate::doors::mcp::{self, Options, Transport};

pub const EXAMPLES: &str = "\
Examples:
  sayso mcp --name files -- npx @modelcontextprotocol/server-filesystem .
  sayso mcp --name docs --url https://example.net/mcp";

#[derive(clap::Args)]
pub struct Args {
    /// The server's name in rules: its tools are mcp__NAME__TOOL
    #[arg(long)]
    name: String,
    /// The address of a streamable HTTP server, in place of a command
    #[arg(long, conflicts_with = "command")]
    url: Option<url::Url>,
    /// A header for that server, as 'Name: value'
    #[arg(long, requires = "url")]
    header: Vec<String>,
    /// The command that starts the server
    #[arg(last = true, required_unless_present = "url")]
    command: Vec<String>,
}

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    ensure!(fits_in_rules(&args.name), "give --name as letters, digits, `-` and single `_`");
    let transport = match args.url {
        Some(url) => {
            let headers = parse_headers(&args.header).context("write each header as 'Name: value'")?;
            Transport::Http { url, headers }
        }
        None => Transport::Stdio { command: args.command },
    };
    mcp::run(Options { name: args.name, transport }, daemon::gate(home, "mcp")).await
}

/// In a rule, `__` parts the server's name from the tool's.
fn fits_in_rules(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    is_plain && !name.is_empty() && !name.contains("__")
}

fn parse_headers(texts: &[String]) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    for text in texts {
        let (name, value) = text.split_once(':')?;
        let name: HeaderName = name.trim().parse().ok()?;
        let value: HeaderValue = value.trim().parse().ok()?;
        headers.append(name, value);
    }
    Some(headers)
}
