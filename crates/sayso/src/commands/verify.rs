//! `sayso verify` and `prune`.

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use sayso_gate::{Home, Record, Store};

use crate::commands::Listing;
use crate::daemon::EXPORT_CURSOR;
use crate::output::{local_time, print_json, say};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    /// A head that `verify` printed earlier. The log must still hold it
    #[arg(long, value_name = "HASH")]
    head: Option<String>,
    #[command(flatten)]
    listing: Listing,
}

pub fn run(args: &Args, home: &Home) -> Result<ExitCode> {
    let head = args.head.as_ref().map(|head| head.trim().to_lowercase());
    let found = Store::open_or_empty(&home.store_file())?.verify(head.as_deref())?;
    match &found.fault {
        _ if args.listing.json => print_json(&found)?,
        Some(fault) => say!(
            "The log does not verify: {fault}.\nKeep a copy of {} before anything else changes it.",
            home.store_file().display()
        ),
        None if found.records == 0 => say!("The log is empty."),
        None => {
            let all = if found.records == 1 {
                "The one record verifies".to_owned()
            } else {
                format!("All {} records verify", found.records)
            };
            let pruned =
                if found.pruned > 0 { format!(" Records up to {} were pruned.", found.pruned) } else { String::new() };
            say!("{all}.{pruned}\nhead {}", found.head);
            say!(
                "Keep the head elsewhere. `sayso verify --head HASH` then shows if the log was cut short or rewritten."
            );
        }
    }
    Ok(if found.fault.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[derive(clap::Args)]
pub struct PruneArgs {
    /// Delete the records before a time such as 90d, 6mo or 2027-01-31
    #[arg(long, value_name = "WHEN", value_parser = super::log::moment)]
    before: jiff::Timestamp,
    /// Do not ask first on a terminal
    #[arg(long)]
    yes: bool,
}

pub fn prune(args: &PruneArgs, home: &Home) -> Result<()> {
    let (store, cut_off) = (Store::open_or_empty(&home.store_file())?, local_time(args.before));
    if !args.yes && std::io::stdin().is_terminal() {
        say!("Delete every record from before {cut_off}? Type yes to go on.");
        ensure!(
            std::io::stdin().lines().next().transpose()?.is_some_and(|line| line.trim() == "yes"),
            "nothing was pruned"
        );
    }
    let exported = Settings::read(home)?.otlp.map(|_| store.cursor(EXPORT_CURSOR)).transpose()?;
    let may_go = |record: &Record| record.time < args.before && exported.is_none_or(|last| record.seq <= last);
    say!("Deleted {} records from before {cut_off}. The log still verifies.", store.prune(may_go, super::WHO)?);
    if exported.is_some() {
        say!("Records that are not exported yet were kept.");
    }
    Ok(())
}
