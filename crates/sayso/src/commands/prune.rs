//! `sayso prune`.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Result, ensure};
use sayso_gate::{Home, Pruning, Store};

use super::doctor::config::has_mistyped_key;
use super::shared::WHO;
use super::shared::selection::moment;
use crate::daemon::exported_through;
use crate::output::{counted, local_time, say};
use crate::settings::Settings;

pub const EXAMPLES: &str = "\
Example:
  sayso prune --before 90d";

#[derive(clap::Args)]
pub struct Args {
    /// Delete the records before a time such as 90d, 6mo or 2027-01-31
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    before: jiff::Timestamp,
    /// Do not ask first on a terminal
    #[arg(long)]
    yes: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let cut_off = local_time(args.before);
    if !args.yes && std::io::stdin().is_terminal() {
        say!("Delete every record from before {cut_off}? Type yes to go on.");
        let mut typed = String::new();
        std::io::stdin().read_line(&mut typed)?;
        ensure!(typed.trim() == "yes", "nothing was pruned. To go on, type the whole word yes");
    }
    ensure!(
        !has_mistyped_key(home)?,
        "nothing was pruned, since config.toml has a section that may be meant for export. `sayso doctor` names it"
    );
    let settings = Settings::read(home)?;
    let file = home.store_file();
    Store::release_reserve(&file);
    let deleted = prune(&file, args.before, &settings);
    if file.exists() {
        Store::keep_reserve(&file);
    }
    let deleted = deleted?;
    say!("Deleted {} from before {cut_off}. The log still verifies.", counted(deleted, "record"));
    if deleted > 0 {
        say!("A head of the deleted records no longer does. `sayso verify` prints a new one to keep.");
    }
    if settings.otlp.is_some() || settings.team.is_some() {
        say!("Only records that are exported can be pruned.");
    }
    Ok(())
}

fn prune(file: &Path, before: jiff::Timestamp, settings: &Settings) -> Result<usize> {
    let store = Store::open_or_empty(file)?;
    let at_most_through = exported_through(&store, settings)?;
    Ok(store.prune(&Pruning { before, at_most_through }, WHO)?)
}
