//! `sayso log --team`.

use std::io::Write;
use std::ops::{ControlFlow, Range};

use anyhow::{Context, Result};
use sayso_gate::{Filter, Home, Record};
use tokio::time::sleep;

use super::{Args, FOLLOW_EVERY, Listed, row, show_one, write_heading, write_page, write_record};
use crate::commands::shared::team_log::TeamLog;
use crate::daemon::team::log::{Entry, Order, Position};
use crate::output::{SHORT_ID_BYTES, buffered_stdout, warn};

/// Any gate can give any name, so the name comes with the start of its key.
const KEY_START: usize = 8;
/// What one look of `--follow` holds in memory.
const MOST_NEW_MESSAGES: u64 = 128;

impl Listed<8> for Entry {
    const HEADINGS: [&str; 8] = ["#", "TIME", "MACHINE", "AGENT", "PROJECT", "RESULT", "BY", "CALL"];
    const MORE_COLUMNS: &[&str] = &["machine", "gate", "position", "approvers"];

    fn record(&self) -> &Record {
        &self.record
    }

    fn more_cells(&self) -> Result<Vec<String>> {
        let approvers = &self.record.approvers;
        let approvers = if approvers.is_empty() { String::new() } else { serde_json::to_string(approvers)? };
        Ok(vec![self.machine.clone(), self.gate.clone(), self.position.to_string(), approvers])
    }

    fn row(&self) -> [String; 8] {
        let [_seq, time, agent, project, result, by, call] = row(&self.record);
        let machine = format!("{} ({:.KEY_START$})", self.machine, self.gate);
        [self.position.to_string(), time, machine, agent, project, result, by, call]
    }
}

pub(super) async fn run(args: &Args, home: &Home) -> Result<()> {
    let Some(name) = &args.record else {
        let filter = Filter { all_kinds: args.all, ..args.selection.filter_as_typed(home) };
        return list(TeamLog::open(&args.source, filter, home).await?, args).await;
    };
    let mut log = TeamLog::open(&args.source, Filter { all_kinds: true, ..Filter::default() }, home).await?;
    let found = find(&mut log, name).await?;
    let entry = found.with_context(|| format!("there is no record {name}. `sayso log --team` shows their numbers"))?;
    show_one(&entry, args)
}

/// `name` is a position, a request's id, or the end of one.
async fn find(log: &mut TeamLog, name: &str) -> Result<Option<Entry>> {
    let position = name.parse::<Position>().ok();
    let messages = match position {
        Some(Position { message, .. }) => message..message.saturating_add(1),
        None => log.extent().await?,
    };
    let is_meant = |entry: &Entry| {
        let id = &entry.record.request_id;
        let is_end_of_id = name.len() >= SHORT_ID_BYTES && id.ends_with(name);
        let is_its_decision = entry.record.result.is_some() && (id == name || is_end_of_id);
        position == Some(entry.position) || is_its_decision
    };
    let mut found = None;
    log.each(messages, Order::LatestFirst, |entry| {
        if !is_meant(&entry) {
            return Ok(ControlFlow::Continue(()));
        }
        found = Some(entry);
        Ok(ControlFlow::Break(()))
    })
    .await?;
    Ok(found)
}

async fn list(mut log: TeamLog, args: &Args) -> Result<()> {
    let messages = log.extent().await?;
    let end = messages.end;
    let mut out = buffered_stdout();
    write_heading::<8, Entry>(&mut out, args)?;
    match args.page_size() {
        Some(size) => write_page(&mut out, &latest(&mut log, messages, size).await?, args)?,
        None => write_matching(&mut out, &mut log, messages, args).await?,
    }
    out.flush()?;
    if args.follow { follow(&mut out, &mut log, end, args).await } else { Ok(()) }
}

/// Oldest first.
async fn latest(log: &mut TeamLog, messages: Range<u64>, size: usize) -> Result<Vec<Entry>> {
    let mut page = Vec::new();
    if size > 0 {
        log.each(messages, Order::LatestFirst, |entry| {
            page.push(entry);
            Ok(if page.len() < size { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })
        .await?;
    }
    page.reverse();
    Ok(page)
}

async fn write_matching(out: &mut impl Write, log: &mut TeamLog, messages: Range<u64>, args: &Args) -> Result<()> {
    let write = |entry| write_record(out, &entry, args.format()).map(ControlFlow::Continue);
    log.each(messages, Order::OldestFirst, write).await
}

/// Goes on from the message numbered `next`, also when the broker has been away.
async fn follow(out: &mut impl Write, log: &mut TeamLog, mut next: u64, args: &Args) -> Result<()> {
    let mut is_cut_off = false;
    loop {
        sleep(FOLLOW_EVERY).await;
        match news(log, next).await {
            Ok(News { entries, end }) => {
                for entry in &entries {
                    write_record(out, entry, args.format())?;
                }
                out.flush()?;
                next = end;
                is_cut_off = false;
            }
            Err(_) if is_cut_off => {}
            Err(why) => {
                warn(format_args!("{why:#}. Trying again"));
                is_cut_off = true;
            }
        }
    }
}

struct News {
    entries: Vec<Entry>,
    /// The number of the first message that is not read yet.
    end: u64,
}

/// All or nothing, so that a failure neither repeats a record nor drops one.
async fn news(log: &mut TeamLog, next: u64) -> Result<News> {
    let there = log.reader.extent().await?;
    let start = there.start.max(next);
    let end = there.end.clamp(start, start.saturating_add(MOST_NEW_MESSAGES));
    Ok(News { entries: latest(log, start..end, usize::MAX).await?, end })
}
