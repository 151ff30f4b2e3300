//! What several commands use.

pub mod agent_name;
pub mod answer;
pub mod mode_name;
pub mod outages;
pub mod policy_file;
pub mod replayer;
pub mod selection;
pub mod steps;
pub mod team_log;
pub mod term;

use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use sayso_gate::{Away, Filter, Gate, Home, Record, SessionInfo, Store};
use sayso_policy::{Rule, Verdict};

use crate::doors::agents::GLOSSARY;
pub use crate::inboxes::view::SHELL_USER as WHO;
use crate::output::time_left;

#[derive(clap::Args)]
pub struct Listing {
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

/// The daemon's gate, for a person at the command line.
pub fn gate(home: &Home) -> Arc<dyn Gate> {
    crate::daemon::gate(home, WHO)
}

/// The sessions whose id starts with `start`. A whole id means that session, even if others start with it.
pub fn sessions_named(start: &str, home: &Home) -> Result<Vec<SessionInfo>> {
    ensure!(!start.is_empty(), "the session's id is empty. `sayso mode` lists the sessions");
    let mut sessions = Store::open_or_empty(&home.store_file())?.sessions_starting_with(start)?;
    if sessions.iter().any(|info| info.key.session == start) {
        sessions.retain(|info| info.key.session == start);
    }
    Ok(sessions)
}

/// The one session whose id is, or starts with, `start`.
pub fn only_session(start: &str, home: &Home) -> Result<SessionInfo> {
    let mut sessions = sessions_named(start, home)?;
    match sessions.len() {
        0 => bail!("no session starts with {start}. `sayso mode` lists them"),
        1 => Ok(sessions.remove(0)),
        _ => Err(several_sessions(start)),
    }
}

fn several_sessions(start: &str) -> anyhow::Error {
    anyhow!("several sessions start with {start}. Give more of the id, which `sayso mode` shows")
}

/// What follows "You are".
pub fn away_in_words(away: Away) -> String {
    let span = away.until.map(|until| format!(" for {}", time_left(until))).unwrap_or_default();
    format!("away{span}, so what would ask is refused. `sayso back` ends that, and lists what was refused")
}

/// Visits what `convert` makes of the records that match, oldest first, until either fails. It converts on all cores.
pub fn each_converted<T: Send>(
    store: &Store,
    filter: &Filter,
    convert: impl Fn(Record) -> Result<T> + Sync,
    mut visit: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut visited = Ok(());
    store.each_converted(filter, convert, |converted| {
        visited = converted.and_then(&mut visit);
        visited.is_ok()
    })?;
    visited
}

/// Whether a suggested rule gives its command only as a digest.
pub fn is_digest(suggested: &str) -> bool {
    Rule::parse(suggested, Verdict::Allow, &GLOSSARY).is_ok_and(|rule| rule.is_digest())
}
