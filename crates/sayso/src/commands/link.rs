//! `sayso link`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use sayso_gate::Home;
use sayso_relay::VERSION;

use super::daemon::START_AT_LOGIN;
use super::shared::Listing;
use crate::daemon::links::exposure::Exposure;
use crate::daemon::links::file::{self, Entry};
use crate::daemon::links::{Report, State, asking, environment, minder, serving};
use crate::output::{local_time, print_json, print_table, say, warn};
use crate::span::span_ms;

pub const EXAMPLES: &str = "\
Examples:
  sayso link add box -- ssh box
  sayso link add dev -- docker exec -i dev
  sayso link add pod -- kubectl exec -i my-pod --";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show another machine's requests here. Exits with 1 if the link does not work yet
    #[command(after_help = EXAMPLES)]
    Add(Add),
    /// Show each link, and why it is down
    #[command(after_help = "Example:\n  sayso link list")]
    List(Listing),
    /// End a link. Its requests go on waiting on their own machine
    #[command(after_help = "Example:\n  sayso link remove box")]
    Remove {
        /// As `sayso link list` shows it
        name: String,
    },
    /// What a link runs on the other machine
    #[command(after_help = "Example:\n  sayso link serve")]
    Serve,
    /// Run a link's command for the daemon
    #[command(hide = true)]
    Mind {
        daemon: u32,
        #[arg(last = true)]
        command: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct Add {
    /// What inboxes call that machine. A link that has this name is replaced
    name: String,
    /// Count the link as down when a reply takes longer than this [default: 20s]
    #[arg(long = "timeout", value_name = "SPAN", value_parser = span_ms)]
    timeout_ms: Option<u64>,
    /// What runs a program there. It runs in your home folder, with `sayso link serve` appended
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub async fn run(command: Command, home: &Home) -> Result<ExitCode> {
    match command {
        Command::Add(args) => return add(args, home).await,
        Command::List(listing) => list(&listing, home).await?,
        Command::Remove { name } => {
            file::remove(home, &name)?;
            asking::reload(home).await?;
            say!("The link {name} is removed.");
        }
        Command::Serve => serving::run(home).await?,
        Command::Mind { daemon, command } => minder::run(daemon, &command).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn add(Add { name, timeout_ms, command }: Add, home: &Home) -> Result<ExitCode> {
    let mut entry = Entry {
        command: environment::with_whole_paths(command)?,
        timeout_seconds: timeout_ms.map(|span| span.div_ceil(1000).try_into().unwrap_or(u32::MAX)),
        variables: environment::to_keep(),
        guarded: Vec::new(),
    };
    entry.guarded = Exposure::seen_from(&std::env::current_dir()?, home).files_of(&entry);
    let before = file::add(home, &name, &entry)?;
    let report = asking::try_out(&name, home).await?;
    if report.is_own_gate {
        put_back(&name, before.as_ref(), home).await?;
        bail!("that command leads to this machine's own gate, whose requests show here already. Nothing is changed");
    }
    if let Some(before) = before.filter(|before| before.command != entry.command) {
        say!("This replaces `{}`.", before.command_line());
    }
    for file in &entry.guarded {
        say!("The link uses {}, so an agent must now ask before it changes that.", file.display());
    }
    if report.state != State::Up {
        warn(format_args!("the link {name} does not work: {}.", trouble(&report)));
        warn(format_args!("it is kept, and tried again. Add it again to change it, or run `sayso link remove {name}`"));
        return Ok(ExitCode::FAILURE);
    }
    say!("The link {name} works. Its requests show in every inbox here.");
    say!("{START_AT_LOGIN}.");
    if let Some(words) = other_version(&report) {
        say!("{words}.");
    }
    Ok(ExitCode::SUCCESS)
}

async fn put_back(name: &str, before: Option<&Entry>, home: &Home) -> Result<()> {
    if let Some(before) = before {
        file::add(home, name, before)?;
    } else {
        file::remove(home, name)?;
    }
    asking::reload(home).await
}

async fn list(listing: &Listing, home: &Home) -> Result<()> {
    let reports = reports(home).await?;
    if listing.json {
        return reports.iter().try_for_each(print_json);
    }
    if reports.is_empty() {
        say!("There are no links. `sayso link add NAME -- ssh HOST` makes one.");
        return Ok(());
    }
    let row = |report: &Report| {
        let Report { name, state, since, waiting, command, .. } = report;
        [name.clone(), state.to_string(), local_time(*since), waiting.to_string(), command.clone()]
    };
    print_table(["NAME", "STATE", "SINCE", "WAITING", "COMMAND"], reports.iter().map(row))?;
    for report in &reports {
        if report.last_error.is_some() {
            let verb = if report.state == State::Up { "was last" } else { "is" };
            say!("{} {verb} down: {}.", report.name, trouble(report));
        }
        if let Some(words) = other_version(report) {
            say!("{words}.");
        }
    }
    Ok(())
}

/// It starts no daemon if there are no links.
pub(super) async fn reports(home: &Home) -> Result<Vec<Report>> {
    if file::read(home)?.is_empty() {
        return Ok(Vec::new());
    }
    asking::reports(home).await
}

/// Why it was last down, and what to do.
pub(super) fn trouble(report: &Report) -> String {
    let sentences: Vec<&str> = report.last_error.iter().chain(&report.advice).map(String::as_str).collect();
    sentences.join(". ")
}

pub(super) fn other_version(report: &Report) -> Option<String> {
    let version = report.version.as_ref().filter(|version| *version != VERSION)?;
    Some(format!("{} has Sayso {version}, and this machine {VERSION}. Upgrade the earlier one", report.name))
}
