//! `sayso daemon`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use sayso_gate::Home;
use sayso_wire::{Line, Lines, rpc};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::Listing;
use crate::daemon::{serve, socket};
use crate::output::say;
use crate::process::block_on;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run it in the foreground
    Run {
        /// The config and data folders. The socket and its lock come as standard input and output
        #[arg(long, hide = true, num_args = 2)]
        started_for: Option<Vec<PathBuf>>,
    },
    /// Show whether it is running. Exits with 1 if not
    Status(Listing),
    /// Stop it. Agents that are waiting start it again, and lose nothing
    Stop,
}

pub fn run(command: Command, home: Home) -> Result<ExitCode> {
    match command {
        Command::Run { started_for } => match started_for.as_deref() {
            Some([config, data]) => {
                let claim = socket::Claim::inherited()?;
                block_on(serve::serve(Home { config: config.clone(), data: data.clone(), ..home }, claim))
            }
            _ => {
                let claim = socket::Claim::take(&home)?
                    .context("the daemon is running already. `sayso daemon stop` ends it")?;
                block_on(serve::serve(home, claim))
            }
        },
        Command::Status(listing) => {
            let status = block_on(ask_if_running(&home, "sayso/status"))?;
            match (&status, listing.json) {
                (Some(status), true) => say!("{status}"),
                (None, true) => say!("{}", json!({ "running": false, "pid": null })),
                (Some(status), false) => {
                    say!("The daemon is running as process {}, with {} waiting.", status["pid"], status["pending"])
                }
                (None, false) => say!("The daemon is not running. It starts by itself when it is needed."),
            }
            Ok(if status.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
        }
        Command::Stop => {
            let was_running = block_on(ask_if_running(&home, "sayso/stop"))?.is_some();
            say!("{}", if was_running { "The daemon has stopped." } else { "The daemon was not running." });
            Ok(ExitCode::SUCCESS)
        }
    }
}

async fn ask_if_running(home: &Home, method: &str) -> Result<Option<Value>> {
    let Ok(mut stream) = tokio::net::UnixStream::connect(socket::path(home)?).await else { return Ok(None) };
    let exchange = async {
        stream.write_all(format!("{}\n", json!(rpc::request(1, method, json!({})))).as_bytes()).await.ok()?;
        let mut lines = Lines::new(stream);
        let Some(Line::Whole(line)) = lines.next().await else { return None };
        // A daemon that is stopping has stopped when the connection ends.
        while method == "sayso/stop" && lines.next().await.is_some() {}
        rpc::Incoming::parse(&line).ok()?.outcome().ok()
    };
    let silent = "the daemon does not answer. End its process, which `pgrep -f 'sayso daemon'` finds";
    tokio::time::timeout(std::time::Duration::from_secs(10), exchange).await.context(silent)
}
