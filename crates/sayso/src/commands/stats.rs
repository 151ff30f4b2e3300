//! `sayso stats`.

use std::collections::BTreeMap;

use anyhow::Result;
use sayso_gate::{Home, Store, Tally};

use super::log::Selection;
use crate::commands::Listing;
use crate::output::{local_time, print_json, print_table, say, span};

const DAYS_SHOWN: usize = 14;
const BAR_WIDTH: u64 = 30;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    listing: Listing,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let stats = Store::open_or_empty(&home.store_file())?.stats(&args.selection.filter(home))?;
    if args.listing.json {
        return print_json(&stats);
    }
    if stats.decisions == 0 {
        say!("No decision matches. `sayso doctor` shows which agents are connected.");
        return Ok(());
    }
    let listed = |counts: Vec<(&str, &u64)>| {
        let each: Vec<String> =
            counts.iter().map(|(name, count)| format!("{count} {}", name.replace('_', " "))).collect();
        if each.is_empty() { String::new() } else { format!("({})", each.join(", ")) }
    };
    say!(
        "Decisions:        {} {}",
        stats.decisions,
        listed(stats.by_result.iter().map(|(result, count)| (result.name(), count)).collect())
    );
    say!(
        "Prompts avoided:  {} {}",
        stats.prompts_avoided,
        listed(stats.avoided_by.iter().map(|(mode, count)| (mode.name(), count)).collect())
    );
    say!("Prompts:          {}\nAgents waited:    {} in all\n", stats.prompts, span(stats.waited_ms));

    let mut days: BTreeMap<String, Tally> = BTreeMap::new();
    for (hour, tally) in &stats.by_hour {
        *days.entry(local_time(jiff::Timestamp::from_millisecond(*hour)?).chars().take(10).collect()).or_default() +=
            *tally;
    }
    let total = |tally: &Tally| tally.automatic + tally.approved + tally.refused + tally.other;
    let shown: Vec<_> = days.iter().skip(days.len().saturating_sub(DAYS_SHOWN)).collect();
    let busiest = shown.iter().map(|(_, tally)| total(tally)).max().unwrap_or(1).max(1);
    let row = |(day, tally): (&String, &Tally)| {
        let [automatic, approved, refused, other] =
            [tally.automatic, tally.approved, tally.refused, tally.other].map(|count| count.to_string());
        [
            day.clone(),
            automatic,
            approved,
            refused,
            other,
            "█".repeat((total(tally) * BAR_WIDTH).div_ceil(busiest) as usize),
        ]
    };
    print_table(["DAY", "AUTOMATIC", "APPROVED", "REFUSED", "OTHER", ""], shown.into_iter().map(row))?;
    if stats.prompts > 0 {
        say!("");
        print_table(
            ["PROMPTS", "WHAT ASKS MOST"],
            stats.askers().into_iter().take(10).map(|(name, count)| [count.to_string(), name.to_owned()]),
        )?;
        say!("\n`sayso suggest` turns what you keep approving into rules.");
    }
    Ok(())
}
