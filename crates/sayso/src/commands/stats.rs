//! `sayso stats`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use sayso_gate::{Census, Home, Stats, Store, Tally};

use super::shared::Listing;
use super::shared::selection::Selection;
use super::shared::team_log::{Source, TeamLog};
use crate::daemon::team::log::Order;
use crate::output::{print_json, print_table, say, span};
use crate::process::block_on;

pub const EXAMPLES: &str = "\
Examples:
  sayso stats --since 7d
  sayso stats --agent claude --project .";

const DAYS_SHOWN: usize = 14;
const ASKERS_SHOWN: usize = 10;
const BAR_WIDTH: u64 = 30;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    listing: Listing,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let stats = if args.source.team {
        block_on(of_team(args, home))?
    } else {
        Store::open_or_empty(&home.store_file())?.stats(&args.selection.filter(home)?)?
    };
    if args.listing.json {
        return print_json(&stats);
    }
    if stats.decisions == 0 {
        say!("No decision matches. `sayso doctor` shows which agents are connected.");
        return Ok(());
    }
    show_totals(&stats)?;
    show_days(&stats)?;
    if stats.prompts > 0 {
        show_askers(&stats)?;
    }
    Ok(())
}

async fn of_team(args: &Args, home: &Home) -> Result<Stats> {
    let mut log = TeamLog::open(&args.source, args.selection.filter_as_typed(home), home).await?;
    let mut census = Census::default();
    log.each(log.extent().await?, Order::OldestFirst, |entry| {
        census.add(&entry.record);
        Ok(ControlFlow::Continue(()))
    })
    .await?;
    Ok(census.finish())
}

fn show_totals(stats: &Stats) -> Result<()> {
    say!("Decisions:        {} {}", stats.decisions, breakdown(&stats.by_result));
    say!("Prompts avoided:  {} {}", stats.prompts_avoided, breakdown(&stats.avoided_by));
    say!("Prompts:          {}", stats.prompts);
    say!("Agents waited:    {} in all\n", span(stats.waited_ms));
    Ok(())
}

/// Such as `(3 approved, 1 timed out)`.
fn breakdown<Kind: Copy + Into<&'static str>>(counts: &BTreeMap<Kind, u64>) -> String {
    if counts.is_empty() {
        return String::new();
    }
    let mut each = Vec::new();
    for (&kind, count) in counts {
        let name: &str = kind.into();
        each.push(format!("{count} {}", name.replace('_', " ")));
    }
    format!("({})", each.join(", "))
}

fn show_days(stats: &Stats) -> Result<()> {
    let mut days: BTreeMap<Date, Tally> = BTreeMap::new();
    for (quarter, tally) in &stats.by_quarter_hour {
        let day = Timestamp::from_millisecond(*quarter)?.to_zoned_datetime(TimeZone::system()).date();
        *days.entry(day).or_default() += *tally;
    }
    while days.len() > DAYS_SHOWN {
        days.pop_first();
    }
    let busiest = days.values().map(total).max().unwrap_or(1).max(1);
    let rows = days.iter().map(|(day, tally)| day_row(*day, tally, busiest));
    Ok(print_table(["DAY", "AUTOMATIC", "APPROVED", "REFUSED", "OTHER", ""], rows)?)
}

fn day_row(day: Date, tally: &Tally, busiest: u64) -> [String; 6] {
    let bar_width = (total(tally) * BAR_WIDTH).div_ceil(busiest);
    [
        day.to_string(),
        tally.automatic.to_string(),
        tally.approved.to_string(),
        tally.refused.to_string(),
        tally.other.to_string(),
        "█".repeat(bar_width as usize),
    ]
}

fn total(tally: &Tally) -> u64 {
    tally.automatic + tally.approved + tally.refused + tally.other
}

fn show_askers(stats: &Stats) -> Result<()> {
    let words = |name: &str| stats.in_words.get(name).cloned().unwrap_or_else(|| name.to_owned());
    let rows = stats.askers().into_iter().take(ASKERS_SHOWN).map(|(name, count)| [count.to_string(), words(name)]);
    say!("");
    print_table(["PROMPTS", "WHAT ASKS MOST"], rows)?;
    say!("\n`sayso suggest` turns what you keep approving into rules.");
    Ok(())
}
