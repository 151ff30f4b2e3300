//! `sayso daemon`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use sayso_gate::{Home, Store};
use sayso_relay::pulse::has_ended_a_daemon;
use sayso_relay::socket::Claim;
use serde::Serialize;

use super::shared::{Listing, gate};
use crate::daemon::links;
use crate::daemon::team;
use crate::daemon::{control, serve};
use crate::output::{counted, print_json, say};
use crate::process::block_on;
use crate::settings::Settings;

pub const EXAMPLES: &str = "\
Examples:
  sayso daemon status
  sayso daemon stop";

pub(super) const START_AT_LOGIN: &str =
    "Nothing starts the daemon after a reboot, so put `sayso daemon start` in your login script, such as ~/.profile";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run it in the foreground
    #[command(after_help = "Example:\n  sayso daemon run")]
    Run {
        /// The config and data folders. The socket and its lock come as standard input and output
        #[arg(long, hide = true, num_args = 2)]
        started_for: Option<Vec<PathBuf>>,
    },
    /// Start it, if it is not running. Run this at login, for links and a team
    #[command(after_help = "Example:\n  sayso daemon start")]
    Start,
    /// Show whether it is running. Exits with 1 if not
    #[command(after_help = "Example:\n  sayso daemon status --json")]
    Status(Listing),
    /// Stop it. Agents that are waiting start it again, and lose nothing
    #[command(after_help = "Example:\n  sayso daemon stop")]
    Stop,
}

#[derive(Serialize)]
struct NotRunning {
    running: bool,
    pid: Option<u32>,
}

pub fn run(command: Command, home: Home) -> Result<ExitCode> {
    match command {
        Command::Run { started_for } => serve_here(started_for.as_deref(), home),
        Command::Start => {
            block_on(async { Ok(gate(&home).status().await?) })?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Status(listing) => show_status(&listing, &home),
        Command::Stop => {
            match block_on(control::stop(&home))? {
                Some(_) => say!("The daemon has stopped."),
                None if has_ended_a_daemon() => say!("The daemon gave no sign of life, so it was ended."),
                None => say!("The daemon was not running."),
            }
            if let Ok(count @ 1..) = team::log::backlog(&home) {
                say!("The team's log still lacks {}, which the next daemon sends.", counted(count, "record"));
            }
            Store::make_whole(&home.store_file())?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn serve_here(started_for: Option<&[PathBuf]>, home: Home) -> Result<ExitCode> {
    if let Some([config, data]) = started_for {
        let claim = Claim::inherited()?;
        return block_on(serve::serve(Home { config: config.clone(), data: data.clone(), ..home }, claim));
    }
    let claim = Claim::take(&home)?.context("the daemon is running already. `sayso daemon stop` ends it")?;
    block_on(serve::serve(home, claim))
}

fn show_status(listing: &Listing, home: &Home) -> Result<ExitCode> {
    let Some(status) = block_on(control::status(home))? else {
        if listing.json {
            print_json(&NotRunning { running: false, pid: None })?;
        } else if has_ended_a_daemon() {
            say!("The daemon gave no sign of life, so it was ended. It starts by itself when it is needed.");
        } else if awaits_far_requests(home) {
            say!("The daemon is not running, so no request of another machine reaches you. {START_AT_LOGIN}.");
        } else {
            say!("The daemon is not running. It starts by itself when it is needed.");
        }
        return Ok(ExitCode::FAILURE);
    };
    if listing.json {
        print_json(&status)?;
    } else {
        say!("The daemon is running as process {}, with {} waiting.", status.pid, status.pending);
    }
    Ok(ExitCode::SUCCESS)
}

/// Those cannot start the daemon, as this machine's do.
pub(super) fn awaits_far_requests(home: &Home) -> bool {
    let has_links = links::file::read(home).is_ok_and(|links| !links.is_empty());
    has_links || Settings::read(home).is_ok_and(|settings| settings.team.is_some())
}
