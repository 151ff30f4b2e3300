//! `sayso-run`: runs one command in the sandbox, on a ticket from a door. It starts before each command, so it does
//! little else, and it has one thread until it calls the sandbox.

mod claude;
mod gatekeeper;
mod sharing;
mod unhooked;

use std::convert::Infallible;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use gatekeeper::Asker;
use sayso_gate::{Home, PREFIX_LINK, Ticket, TicketName, Tickets};
use sayso_policy::bounds::Bounds;
use sayso_sandbox::{Gatekeeper, Job, REFUSED, Writes};

const USAGE: &str = "usage: sayso-run [--data FOLDER] (--ticket NAME [--shell PROGRAM] | --probe)";

#[derive(Default)]
struct Options {
    /// Sayso's data folder, in place of the one that the environment names.
    data: Option<PathBuf>,
    ticket: Option<TicketName>,
    /// In place of the ticket's first word, for an agent whose shell the door cannot know.
    shell: Option<OsString>,
    probes: bool,
}

fn main() -> ExitCode {
    sayso_gate::note_own_program();
    if let Some(status) = sayso_sandbox::as_shim() {
        return status;
    }
    let mut words = std::env::args_os();
    let called = PathBuf::from(words.next().unwrap_or_default());
    if let Some(data) = called.parent()
        && called.ends_with(PREFIX_LINK)
    {
        return refuse(claude::run_as_prefix(data, words));
    }
    match options(words) {
        Some(options) if options.probes => probe(&options),
        Some(options) => refuse(run_ticket(options)),
        None => refuse(Err(anyhow::anyhow!(USAGE))),
    }
}

fn options(mut words: impl Iterator<Item = OsString>) -> Option<Options> {
    let mut options = Options::default();
    while let Some(word) = words.next() {
        match word.to_str()? {
            "--data" => options.data = Some(words.next()?.into()),
            "--ticket" => options.ticket = Some(TicketName::parse(words.next()?.to_str()?)?),
            "--shell" => options.shell = Some(words.next()?),
            "--probe" => options.probes = true,
            _ => return None,
        }
    }
    Some(options)
}

impl Options {
    fn data(&self) -> Result<PathBuf> {
        match &self.data {
            Some(data) => Ok(data.clone()),
            None => Ok(Home::from_env()?.data),
        }
    }
}

/// A command that starts takes this process over, so only a failure comes back.
fn refuse(started: Result<Infallible>) -> ExitCode {
    let Err(error) = started;
    eprintln!("sayso: not run: {error:#}");
    ExitCode::from(REFUSED)
}

fn probe(options: &Options) -> ExitCode {
    match start_empty_sandbox(options) {
        Ok(()) => ExitCode::SUCCESS,
        Err(why) => {
            eprintln!("{why:#}");
            ExitCode::FAILURE
        }
    }
}

fn start_empty_sandbox(options: &Options) -> Result<()> {
    let home = Home::in_folder(&options.data()?, PathBuf::new());
    Ok(sayso_sandbox::probe(&home.sandbox_folder())?)
}

fn run_ticket(options: Options) -> Result<Infallible> {
    let data = options.data()?;
    let ticket = Tickets::in_folder(&data).take(&options.ticket.context(USAGE)?)?;
    let mut words: Vec<OsString> = ticket.words.iter().map(OsString::from).collect();
    let (Some(program), Some(bounds)) = (words.first_mut(), &ticket.bounds) else {
        bail!("its ticket is not for the sandbox");
    };
    if let Some(shell) = options.shell {
        *program = shell;
    }
    let job = job(&data, &ticket, Bounds::clone(bounds), words)?;
    confine(&data, ticket, job)
}

fn home(data: &Path, ticket: &Ticket) -> Home {
    Home { config: ticket.config.clone(), ..Home::in_folder(data, ticket.user.clone()) }
}

/// Only this process has the user's environment, so here the bounds get what depends on that.
fn job(data: &Path, ticket: &Ticket, mut bounds: Bounds, words: Vec<OsString>) -> Result<Job> {
    let outside: Vec<(OsString, OsString)> = std::env::vars_os().collect();
    let variables = bounds.complete(&outside);
    let home = home(data, ticket);
    let state = home.sandbox_folder();
    let inbox_ports =
        home.web_ports().with_context(|| format!("cannot read {}", home.web_addresses_folder().display()))?;
    Ok(Job { bounds, words, variables, state, is_approved_by_person: ticket.is_approved_by_person, inbox_ports })
}

fn confine(data: &Path, ticket: Ticket, job: Job) -> Result<Infallible> {
    let asker = Asker { home: home(data, &ticket), ticket };
    let error = sayso_sandbox::run(job, asker.clone());
    asker.ended(Some(Writes::default()));
    Err(error).context("the sandbox did not start")
}
