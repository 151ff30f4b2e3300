//! What several commands use.

pub mod agent_name;
pub mod answer;
pub mod mode_name;
pub mod policy_file;
pub mod replayer;
pub mod selection;
pub mod steps;

use std::sync::Arc;

use anyhow::Result;
use sayso_gate::{Filter, Gate, Home, Record, SessionInfo, Store};
use sayso_policy::{Rule, Verdict};

use crate::doors::agents::GLOSSARY;

/// How the log names a person at the command line.
pub const WHO: &str = "command line";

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
    let mut sessions = Store::open_or_empty(&home.store_file())?.sessions()?;
    if sessions.iter().any(|info| info.key.session == start) {
        sessions.retain(|info| info.key.session == start);
    } else {
        sessions.retain(|info| info.key.session.starts_with(start));
    }
    Ok(sessions)
}

/// Visits the records that match, oldest first, until one visit fails.
pub fn each_record(store: &Store, filter: &Filter, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
    let mut visited = Ok(());
    store.each(filter, |record| {
        visited = visit(record);
        visited.is_ok()
    })?;
    visited
}

/// Whether a suggested rule gives its command only as a digest.
pub fn is_digest(suggested: &str) -> bool {
    Rule::parse(suggested, Verdict::Allow, &GLOSSARY).is_ok_and(|rule| rule.is_digest())
}
