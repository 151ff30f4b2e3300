//! The options that pick steps from a workspace's checkpoints.

use anyhow::{Result, bail};
use sayso_gate::{Home, Which};

use super::sessions_named;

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
        match &sessions_named(start, home)?[..] {
            [only] => Ok(Some(Which::Session(only.key.clone()))),
            [] => bail!("no session starts with {start}. `sayso mode` lists them"),
            _ => bail!("several sessions start with {start}. Give more of the id"),
        }
    }
}
