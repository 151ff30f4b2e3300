//! `sayso log`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use crate::inboxes::view::stored::{decider, result_of, what};
use anyhow::{Context, Result, anyhow};
use jiff::{Timestamp, civil, tz::TimeZone};
use sayso_common::{one_line, visible};
use sayso_gate::{Ending, Filter, Home, Record, Store, project_of};
use serde_json::Value;

use crate::output::{folder_name, json_line, local_time, print_json, print_table, say};

const PAGE: usize = 50;
#[rustfmt::skip]
const CSV_COLUMNS: [&str; 24] = [
    "seq", "time", "kind", "request_id", "session", "agent", "agent_id", "project", "cwd", "tool_call_id", "step_no",
    "tool_name", "action", "description", "result", "permission_mode", "approval_mode", "approval_surface",
    "policy_name", "reason", "answered_by", "duration_ms", "session_cache_written", "feedback",
];

/// The conditions that `log` and `stats` share.
#[derive(clap::Args, Default)]
pub struct Selection {
    /// Only since a time such as 2h, 7d, 2027-01-31 or '2027-01-31 14:00'
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    pub since: Option<Timestamp>,
    /// Only before such a time
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    pub until: Option<Timestamp>,
    /// Only the project that this folder is in
    #[arg(long, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// Only this agent, such as claude
    #[arg(long)]
    pub agent: Option<String>,
    /// Only the session whose id is, or starts with, this
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Only this tool, by the agent's name for it
    #[arg(long, value_name = "NAME")]
    pub tool: Option<String>,
    /// approved, approved_for_session, rejected, denied, cancelled, timed_out, error or deferred
    #[arg(long, value_parser = ending)]
    pub result: Option<Ending>,
    /// Only if the description or the feedback holds this, in any case
    #[arg(long, visible_alias = "grep")]
    pub text: Option<String>,
}

pub fn moment(text: &str) -> Result<Timestamp> {
    let ago = || jiff::ZonedDateTime::now().checked_sub(text.parse::<jiff::Span>().ok()?.abs()).ok();
    let local = || text.parse::<civil::DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok();
    let found = text.parse().ok().or_else(|| ago().or_else(local).map(|time| time.timestamp()));
    found.context("give a span such as 2h or 7d, or a date such as 2027-01-31")
}

fn ending(text: &str) -> Result<Ending> {
    text.parse().map_err(|_| anyhow!("use one of {}", <Ending as strum::VariantNames>::VARIANTS.join(", ")))
}

/// `start` itself, unless it is the start of just one session's id.
fn whole_session(start: &str, home: &Home) -> String {
    let sessions = Store::open_or_empty(&home.store_file()).and_then(|store| store.sessions()).unwrap_or_default();
    let mut fitting = sessions.into_iter().map(|info| info.key.session).filter(|id| id.starts_with(start));
    fitting.next().filter(|_| fitting.next().is_none()).unwrap_or_else(|| start.to_owned())
}

impl Selection {
    pub fn filter(&self, home: &Home) -> Filter {
        Filter {
            since: self.since,
            until: self.until,
            project: self.project.as_ref().map(|folder| project_of(home.place(folder).root())),
            agent: self.agent.clone(),
            session: self.session.as_deref().map(|start| whole_session(start, home)),
            tool: self.tool.clone(),
            result: self.result,
            text: self.text.clone(),
            ..Filter::default()
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// Show this one record whole: its number, or its request's id
    record: Option<String>,
    #[command(flatten)]
    selection: Selection,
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

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let store = if args.follow { Store::open(&home.store_file()) } else { Store::open_or_empty(&home.store_file()) }?;
    if let Some(name) = &args.record {
        return show_one(&store, name, args.json);
    }
    let mut filter = Filter { all_kinds: args.all, ..args.selection.filter(home) };
    let is_table = !args.json && !args.csv;
    let mut out = std::io::BufWriter::new(std::io::stdout());
    if args.csv {
        out.write_all(&csv_line(CSV_COLUMNS.map(str::to_owned))?)?;
    }
    if let Some(limit) = args.limit.or(is_table.then_some(PAGE)) {
        let last = store.last_seq()?;
        let page = store.latest(&filter, limit)?;
        filter.after = page.first().map_or(last, |latest| latest.seq.max(last));
        match is_table {
            true if page.is_empty() && !args.follow => say!("No record matches."),
            true => print_table(["#", "TIME", "AGENT", "PROJECT", "RESULT", "BY", "CALL"], page.iter().rev().map(row))?,
            false => page.iter().rev().try_for_each(|record| write_record(&mut out, record, args))?,
        }
        if is_table && args.limit.is_none() && page.len() == PAGE && !args.follow {
            say!("These are the latest {PAGE}. -n shows more, and `sayso log NUMBER` one in full.");
        }
        if !args.follow {
            return Ok(out.flush()?);
        }
    }
    loop {
        let (mut last, mut written) = (store.last_seq()?, Ok(()));
        store.each(&filter, |record| {
            (last, written) = (last.max(record.seq), write_record(&mut out, &record, args));
            written.is_ok()
        })?;
        written?;
        out.flush()?;
        if !args.follow {
            return Ok(());
        }
        filter.after = last;
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn write_record(out: &mut impl Write, record: &Record, args: &Args) -> Result<()> {
    if args.json {
        writeln!(out, "{}", json_line(record)?)?;
    } else if args.csv {
        let fields = serde_json::to_value(record)?;
        out.write_all(&csv_line(CSV_COLUMNS.map(|column| cell(&fields[column])))?)?;
    } else {
        writeln!(out, "{}", row(record).map(|cell| one_line(&cell, 200)).join("  "))?;
    }
    Ok(())
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A spreadsheet would run a cell that starts like a formula.
fn cell(value: &Value) -> String {
    let text = visible(&plain(value)).into_owned();
    if text.starts_with('\t') || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
        format!("'{text}")
    } else {
        text
    }
}

/// Every cell is quoted, so that one cannot be split where `;` is the separator.
fn csv_line(cells: [String; CSV_COLUMNS.len()]) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new()
        .buffer_capacity(1024)
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(Vec::new());
    writer.write_record(cells)?;
    Ok(writer.into_inner()?)
}

fn row(record: &Record) -> [String; 7] {
    [
        record.seq.to_string(),
        local_time(record.time),
        record.agent.clone(),
        folder_name(&record.project),
        result_of(record).to_owned(),
        one_line(&decider(record), 32),
        what(record),
    ]
}

fn show_one(store: &Store, name: &str, as_json: bool) -> Result<()> {
    let mut found = store.decision(name)?;
    if let (None, Ok(seq @ 1..)) = (&found, name.parse::<i64>()) {
        store.each(&Filter { after: seq - 1, all_kinds: true, ..Filter::default() }, |record| {
            found = Some(record).filter(|record| record.seq == seq);
            false
        })?;
    }
    if found.is_none() && name.len() >= 8 {
        found = store.decision_ending_in(name)?;
    }
    let record = found.with_context(|| format!("there is no record {name}. `sayso log` shows their numbers"))?;
    if as_json {
        return print_json(&record);
    }
    for (field, value) in
        serde_json::to_value(&record)?.as_object().into_iter().flatten().filter(|(field, _)| *field != "call")
    {
        let text = if field == "time" { local_time(record.time) } else { plain(value) };
        if !["", "[]", "false"].contains(&text.as_str()) {
            say!("{field:22}{}", text.replace('\n', &format!("\n{:22}", "")));
        }
    }
    Ok(())
}
