//! The options that pick steps from a workspace's checkpoints.

use anyhow::Result;
use sayso_gate::{Home, Which};

use super::only_session;

#[derive(clap::Args)]
pub struct StepChoice {
    /// As `sayso changes` or `sayso log` shows it
    id: Option<String>,
    /// All calls of the session whose id is, or starts with, this
    #[arg(long, value_name = "ID", conflicts_with = "id")]
    session: Option<String>,
}

impl StepChoice {
    /// `None` if neither is given.
    pub fn which(&self, home: &Home) -> Result<Option<Which>> {
        let Some(start) = &self.session else { return Ok(self.id.clone().map(Which::Id)) };
        Ok(Some(Which::Session(only_session(start, home)?.key)))
    }
}
