//! `sayso mcp`.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use sayso_gate::Home;

use crate::daemon;
use crate::doors::mcp::oauth::{Authoriser, Settings};
use crate::doors::mcp::{self, Endpoint, Options, Transport};
use crate::output::say;
use crate::settings::Network;
use crate::span::span_ms;

pub const EXAMPLES: &str = "\
Examples:
  sayso mcp --name files -- npx @modelcontextprotocol/server-filesystem .
  sayso mcp --name docs --url https://example.net/mcp
  sayso mcp --url https://example.net/mcp --login";

#[derive(clap::Args)]
pub struct Args {
    /// The server's name in rules: its tools are mcp__NAME__TOOL
    #[arg(long, required_unless_present_any = ["login", "logout"])]
    name: Option<String>,
    /// The address of a streamable HTTP server, in place of a command
    #[arg(long, conflicts_with = "command", value_parser = web_address)]
    url: Option<url::Url>,
    /// A header for that server, as 'Name: value'
    #[arg(long, requires = "url")]
    header: Vec<String>,
    /// How long that server has for a handshake, or to take a notification
    #[arg(long, value_name = "SPAN", default_value = "30s", value_parser = span_ms, requires = "url")]
    server_timeout: u64,
    /// The command that starts the server
    #[arg(last = true, required_unless_present_any = ["url", "login", "logout"])]
    command: Vec<String>,
    #[command(flatten)]
    oauth: OAuthArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logging in to a server at --url")]
#[group(requires = "url", conflicts_with = "command")]
struct OAuthArgs {
    /// Log in through the browser now, and exit
    #[arg(long)]
    login: bool,
    /// Forget the login, and exit
    #[arg(long, conflicts_with = "login")]
    logout: bool,
    /// An OAuth client that you registered, if Sayso cannot register itself
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The environment variable that holds that client's secret
    #[arg(long, value_name = "VARIABLE", requires_all = ["client_id", "issuer"])]
    client_secret_env: Option<String>,
    /// The only authorisation server to deal with. It may be on a private network
    #[arg(long, value_name = "URL", value_parser = web_address)]
    issuer: Option<url::Url>,
    /// The port in the redirect address http://127.0.0.1:PORT/callback [default: a free one]
    #[arg(long, value_name = "PORT")]
    callback_port: Option<u16>,
    /// How long to wait for you in the browser
    #[arg(long, value_name = "SPAN", default_value = "5m", value_parser = span_ms)]
    login_timeout: u64,
}

impl OAuthArgs {
    fn settings(&self, network: Arc<Network>) -> Result<Settings> {
        Ok(Settings {
            client_id: self.client_id.clone(),
            client_secret: self.client_secret_env.as_deref().map(secret_in).transpose()?,
            issuer: self.issuer.clone(),
            callback_port: self.callback_port,
            time_limit: Duration::from_millis(self.login_timeout),
            network,
        })
    }
}

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    let transport = match args.url {
        Some(url) => {
            let network = Arc::new(Network::read(home)?);
            let authoriser = Authoriser::new(url.clone(), args.oauth.settings(network.clone())?, home);
            if args.oauth.login {
                return log_in(&authoriser).await;
            }
            if args.oauth.logout {
                return log_out(&authoriser).await;
            }
            let headers = parse_headers(&args.header).context("write each header as 'Name: value'")?;
            let time_limit = Duration::from_millis(args.server_timeout);
            Transport::Http(Box::new(Endpoint::new(url, headers, &network, authoriser, time_limit)?))
        }
        None => Transport::Stdio { command: args.command },
    };
    let name = args.name.unwrap_or_default();
    ensure!(fits_in_rules(&name), "give --name as letters, digits, `-` and single `_`");
    mcp::run(Options { name, transport }, daemon::gate(home, "mcp")).await
}

async fn log_in(authoriser: &Authoriser) -> Result<ExitCode> {
    authoriser.log_in().await.context("cannot log in")?;
    say!("Logged in.");
    Ok(ExitCode::SUCCESS)
}

async fn log_out(authoriser: &Authoriser) -> Result<ExitCode> {
    if authoriser.log_out().await? {
        say!("Logged out.");
    } else {
        say!("There was no login for exactly that address.");
    }
    Ok(ExitCode::SUCCESS)
}

/// The error does not repeat the name, in case the secret itself was given.
fn secret_in(variable: &str) -> Result<String> {
    let secret = std::env::var(variable).ok().filter(|secret| !secret.is_empty());
    secret.context("the variable that --client-secret-env names is not set. Set it to the client's secret")
}

/// By itself `localhost:3000/mcp` would parse, with `localhost` for its scheme.
fn web_address(text: &str) -> Result<url::Url> {
    let address = url::Url::parse(text).ok();
    let address = address.filter(|address| matches!(address.scheme(), "http" | "https"));
    address.context("give a whole address that starts with https:// or http://")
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
