//! `sayso log`.

mod fields;
mod team;

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use sayso_common::one_line;
use sayso_gate::{Filter, Home, Record, Store};
use serde::Serialize;

use super::shared::each_converted;
use super::shared::selection::Selection;
use super::shared::team_log::Source;
use crate::inboxes::view::stored::{deciders, place, result_of, what};
use crate::output::{SHORT_ID_BYTES, buffered_stdout, call_line, json_line, local_time, print_table, say};
use crate::process::block_on;

const PAGE: usize = 50;
const FOLLOW_EVERY: Duration = Duration::from_millis(100);
const MAX_CELL_WIDTH: usize = 200;
const MAX_DECIDER_WIDTH: usize = 32;

pub const EXAMPLES: &str = "\
Examples:
  sayso log --since 2h --result denied
  sayso log --text 'git push' --csv
  sayso log 1042
  sayso log --team --since 1d";

#[derive(clap::Args)]
pub struct Args {
    /// Show this one record whole: its number, or its request's id
    record: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    source: Source,
    /// Grants, revocations and mode changes too
    #[arg(long)]
    all: bool,
    /// Only the latest N. The table shows 50 unless told, and JSON and CSV all
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Go on printing records as they come
    #[arg(short, long)]
    follow: bool,
    /// Print one JSON object a line
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV
    #[arg(long)]
    csv: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Table,
    Json,
    Csv,
}

/// A record as it is printed.
struct Line {
    seq: i64,
    bytes: Vec<u8>,
}

/// A record as this machine's log or the team's lists it, in a table of `N` columns.
trait Listed<const N: usize>: Serialize {
    const HEADINGS: [&str; N];
    /// The fields that CSV has after the usual ones.
    const MORE_COLUMNS: &[&str];

    fn record(&self) -> &Record;
    /// One for each of `MORE_COLUMNS`.
    fn more_cells(&self) -> Result<Vec<String>>;
    fn row(&self) -> [String; N];
}

impl Listed<7> for Record {
    const HEADINGS: [&str; 7] = ["#", "TIME", "AGENT", "PROJECT", "RESULT", "BY", "CALL"];
    const MORE_COLUMNS: &[&str] = &[];

    fn record(&self) -> &Record {
        self
    }

    fn more_cells(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn row(&self) -> [String; 7] {
        row(self)
    }
}

impl Args {
    fn format(&self) -> Format {
        if self.json {
            Format::Json
        } else if self.csv {
            Format::Csv
        } else {
            Format::Table
        }
    }

    fn page_size(&self) -> Option<usize> {
        match self.format() {
            Format::Table => self.limit.or(Some(PAGE)),
            Format::Json | Format::Csv => self.limit,
        }
    }
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    if args.source.team {
        return block_on(team::run(args, home));
    }
    let file = home.store_file();
    let store = if args.follow { Store::open(&file)? } else { Store::open_or_empty(&file)? };
    let Some(name) = &args.record else { return list(&store, args, home) };
    let record =
        find(&store, name)?.with_context(|| format!("there is no record {name}. `sayso log` shows their numbers"))?;
    show_one(&record, args)
}

fn show_one<const N: usize, T: Listed<N>>(listed: &T, args: &Args) -> Result<()> {
    if args.format() == Format::Table {
        return fields::show(listed.record(), listed);
    }
    let mut out = buffered_stdout();
    write_heading::<N, T>(&mut out, args)?;
    write_record(&mut out, listed, args.format())?;
    Ok(out.flush()?)
}

/// `name` is a request's id, a record's number, or the end of an id.
fn find(store: &Store, name: &str) -> Result<Option<Record>> {
    if let Some(record) = store.decision(name)? {
        return Ok(Some(record));
    }
    if let Ok(seq @ 1..) = name.parse()
        && let Some(record) = numbered(store, seq)?
    {
        return Ok(Some(record));
    }
    if name.len() < SHORT_ID_BYTES {
        return Ok(None);
    }
    Ok(store.decision_ending_in(name)?)
}

fn numbered(store: &Store, seq: i64) -> Result<Option<Record>> {
    let mut first = None;
    store.each(&Filter { after: seq - 1, all_kinds: true, ..Filter::default() }, |record| {
        first = Some(record);
        false
    })?;
    Ok(first.filter(|record| record.seq == seq))
}

fn list(store: &Store, args: &Args, home: &Home) -> Result<()> {
    let mut filter = Filter { all_kinds: args.all, ..args.selection.filter(home)? };
    let mut out = buffered_stdout();
    write_heading::<7, Record>(&mut out, args)?;
    filter.after = match args.page_size() {
        Some(size) => write_latest(&mut out, store, &filter, size, args)?,
        None => write_matching(&mut out, store, &filter, args.format())?,
    };
    out.flush()?;
    if !args.follow {
        return Ok(());
    }
    loop {
        filter.after = write_matching(&mut out, store, &filter, args.format())?;
        out.flush()?;
        std::thread::sleep(FOLLOW_EVERY);
    }
}

/// Returns the number of the last record that it has looked at.
fn write_latest(out: &mut impl Write, store: &Store, filter: &Filter, size: usize, args: &Args) -> Result<i64> {
    let last = store.last_seq()?;
    let mut page = store.latest(filter, size)?;
    page.reverse();
    write_page(out, &page, args)?;
    Ok(page.last().map_or(last, |latest| latest.seq.max(last)))
}

/// Returns the number of the last record that it has looked at.
fn write_matching(out: &mut impl Write, store: &Store, filter: &Filter, format: Format) -> Result<i64> {
    let mut last = store.last_seq()?;
    let convert = |record: Record| Ok(Line { seq: record.seq, bytes: line_of(&record, format)? });
    each_converted(store, filter, convert, |line| {
        last = last.max(line.seq);
        Ok(out.write_all(&line.bytes)?)
    })?;
    Ok(last)
}

fn write_heading<const N: usize, T: Listed<N>>(out: &mut impl Write, args: &Args) -> Result<()> {
    if args.format() == Format::Csv {
        out.write_all(&fields::csv_heading(T::MORE_COLUMNS)?)?;
    }
    Ok(())
}

fn write_page<const N: usize>(out: &mut impl Write, page: &[impl Listed<N>], args: &Args) -> Result<()> {
    if args.format() == Format::Table {
        return show_table(page, args);
    }
    for listed in page {
        write_record(out, listed, args.format())?;
    }
    Ok(())
}

fn show_table<const N: usize, T: Listed<N>>(page: &[T], args: &Args) -> Result<()> {
    if page.is_empty() && !args.follow {
        say!("No record matches.");
        return Ok(());
    }
    print_table(T::HEADINGS, page.iter().map(T::row))?;
    let may_be_cut_short = args.limit.is_none() && page.len() == PAGE;
    if may_be_cut_short && !args.follow {
        let command = if args.source.team { "sayso log --team" } else { "sayso log" };
        say!("These are the latest {PAGE}. -n shows more, and `{command} NUMBER` one in full.");
    }
    Ok(())
}

fn write_record<const N: usize>(out: &mut impl Write, listed: &impl Listed<N>, format: Format) -> Result<()> {
    Ok(out.write_all(&line_of(listed, format)?)?)
}

fn line_of<const N: usize>(listed: &impl Listed<N>, format: Format) -> Result<Vec<u8>> {
    let text = match format {
        Format::Csv => return fields::csv_row(listed.record(), listed.more_cells()?),
        Format::Json => json_line(listed)?,
        Format::Table => listed.row().map(|cell| call_line(&cell, MAX_CELL_WIDTH)).join("  "),
    };
    Ok((text + "\n").into_bytes())
}

fn row(record: &Record) -> [String; 7] {
    [
        record.seq.to_string(),
        local_time(record.time),
        record.agent.clone(),
        place(record),
        result_of(record).to_owned(),
        deciders(record).iter().map(|decider| one_line(decider, MAX_DECIDER_WIDTH)).collect::<Vec<_>>().join(", "),
        what(record),
    ]
}
