//! `sayso team`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use sayso_common::one_line;
use sayso_gate::{Home, Request, masked_description};
use sayso_policy::Quorum;
use serde::Serialize;

use super::shared::{Listing, gate};
use crate::daemon::calling::DaemonClient;
use crate::daemon::team::key::Key;
use crate::daemon::team::standing::{Fate, METHOD, Report};
use crate::daemon::team::{log, user_at_host};
use crate::output::{counted, print_json, print_table, say, short_id, warn};
use crate::process::block_on;
use crate::settings::Settings;

pub const EXAMPLES: &str = "\
Examples:
  sayso team key
  sayso team status";

/// So much of the key ends a machine's name, since many people are `root@localhost`, and one name is one person.
const KEY_IN_NAME: usize = 4;
const TROUBLE_WIDTH: usize = 600;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print your public key and a name, for a group under `[approvers]`. The key is made on first use
    #[command(after_help = "Example:\n  sayso team key")]
    Key,
    /// Show whether the broker is reached, and what waits for the team. Exits with 1 if something is wrong
    #[command(after_help = "Example:\n  sayso team status")]
    Status(Listing),
}

#[derive(Serialize)]
struct Status {
    key: String,
    broker: String,
    connected: bool,
    trouble: Option<String>,
    may_read_requests: bool,
    waiting: Vec<Ours>,
    /// How many records have not reached the team's log.
    unexported: usize,
}

/// A request of this gate that waits for the team.
#[derive(Serialize)]
struct Ours {
    id: String,
    description: String,
    /// Such as "2 of ops".
    needs: String,
    #[serde(flatten)]
    fate: Fate,
}

impl Ours {
    fn of(request: &Request, fate: Fate) -> Self {
        let quorums: Vec<Quorum> = request.quorums().cloned().collect();
        let description = masked_description(&request.ask);
        Self { id: request.id.clone(), description, needs: Quorum::in_words(&quorums), fate }
    }
}

pub fn run(command: Command, home: &Home) -> Result<ExitCode> {
    match command {
        Command::Key => {
            let key = Key::of(home)?;
            let key = key.public();
            let of_machine = || format!("{}-{}", user_at_host(), key[key.len() - KEY_IN_NAME..].to_lowercase());
            say!("{key} {}", email_in_git().unwrap_or_else(of_machine));
            warn("give all of one person's keys the same name. Keys with two names are two people");
            Ok(ExitCode::SUCCESS)
        }
        Command::Status(listing) => block_on(show_status(&listing, home)),
    }
}

/// It is the same on all of a person's machines.
fn email_in_git() -> Option<String> {
    let output = std::process::Command::new("git").args(["config", "--global", "user.email"]).output().ok()?;
    let email = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    let is_plain = email.chars().all(|c| c.is_ascii_alphanumeric() || "@.+-_".contains(c));
    (is_plain && email.contains('@')).then_some(email)
}

async fn show_status(listing: &Listing, home: &Home) -> Result<ExitCode> {
    let no_team = || {
        format!(
            "no team is set up: {} has no section spelled [team], with the broker's `url`",
            home.config_file().display()
        )
    };
    let team = Settings::read(home)?.team.with_context(no_team)?;
    let key = Key::of(home)?.public().to_owned();
    // A daemon that has just started gives this once it has tried the broker.
    let mut pending = gate(home).pending().await?;
    pending.retain(|request| request.machine.is_none() && request.goes_to_team());
    let report = DaemonClient::connect(home).await?.call(METHOD, serde_json::Map::new()).await?;
    let Report { connected, trouble, may_read_requests, mut ours } = report;
    let waiting = pending.iter().map(|request| Ours::of(request, ours.remove(&request.id).unwrap_or_default()));
    let status = Status {
        key,
        broker: team.servers.to_string(),
        connected,
        trouble,
        may_read_requests,
        waiting: waiting.collect(),
        unexported: log::backlog(home)?,
    };
    if listing.json {
        print_json(&status)?;
    } else {
        describe(&status)?;
    }
    let is_well = status.connected && status.trouble.is_none();
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn describe(status: &Status) -> Result<()> {
    let Status { key, broker, unexported, .. } = status;
    let state = if status.connected { "Connected" } else { "Not connected" };
    say!("{state} to {broker}, as {key}.");
    match &status.trouble {
        Some(trouble) => say!("The daemon keeps trying: {}.", one_line(trouble, TROUBLE_WIDTH)),
        None if !status.connected => say!("The broker has not replied yet."),
        None => {}
    }
    if !status.may_read_requests {
        say!("The broker lets this gate ask, but not see the requests of others.");
    }
    if *unexported > 0 {
        say!("The team's log still lacks {} of this gate.", counted(*unexported, "record"));
    }
    if status.waiting.is_empty() {
        say!("Nothing of this gate waits for the team.");
        return Ok(());
    }
    Ok(print_table(["ID", "NEEDS", "APPROVED BY", "SENT", "CALL"], status.waiting.iter().map(row))?)
}

fn row(ours: &Ours) -> [String; 5] {
    let names: Vec<&str> = ours.fate.approved_by.iter().map(|who| who.name.as_deref().unwrap_or(&who.key)).collect();
    let approved_by = if names.is_empty() { "nobody".to_owned() } else { names.join(", ") };
    let sent = if ours.fate.is_sent { "yes" } else { "not yet" };
    [short_id(&ours.id).to_owned(), ours.needs.clone(), approved_by, sent.to_owned(), ours.description.clone()]
}
