//! `sayso away`.

use anyhow::Result;
use sayso_gate::{Departure, Home};

use super::shared::{away_in_words, gate};
use crate::output::say;
use crate::span::span_ms;

pub const EXAMPLES: &str = "\
Examples:
  sayso away
  sayso away --for 8h";

#[derive(clap::Args)]
pub struct Args {
    /// End it after a span such as 45m or 8h
    #[arg(long = "for", value_name = "SPAN", value_parser = span_ms)]
    lasts_ms: Option<u64>,
}

pub async fn run(args: &Args, home: &Home) -> Result<()> {
    let away = gate(home).go_away(Departure { lasts_ms: args.lasts_ms, ..Departure::default() }).await?;
    say!("You are {}.", away_in_words(away));
    Ok(())
}
