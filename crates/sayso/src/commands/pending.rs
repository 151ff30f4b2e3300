//! `sayso pending`.

use std::path::Path;

use anyhow::Result;
use sayso_common::one_line;
use sayso_gate::{Context, DisplayBlock, Home, Machine, PageQuery, Request};
use sayso_policy::Quorum;
use sayso_wire::view::Answers;
use serde::Serialize;

use super::shared::{Listing, away_in_words, gate, outages};
use crate::inboxes::view::{self, far};
use crate::output::{age, print_json, print_table, say, short_id};

pub const EXAMPLES: &str = "\
Examples:
  sayso pending
  sayso pending --json";

const TITLE_WIDTH: usize = 32;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listing: Listing,
}

/// A request, as `--json` prints it.
#[derive(Serialize)]
struct Waiting<'a> {
    id: &'a str,
    session: &'a str,
    agent: &'a str,
    agent_id: Option<&'a str>,
    subagent_type: Option<&'a str>,
    tool_call_id: &'a str,
    tool_name: &'a str,
    action: &'a str,
    description: &'a str,
    display: &'a [DisplayBlock],
    cwd: &'a Path,
    project: &'a Path,
    asked_at: i64,
    reason: &'a str,
    once_only: bool,
    sandboxed: bool,
    runs_outside: &'a [String],
    suggested: &'a [String],
    /// The worst first.
    reasons: Vec<String>,
    /// Only for a request that waits on another machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: Option<&'a Machine>,
    /// The groups that must approve it.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    quorums: &'a [Quorum],
    /// The group that can answer too.
    #[serde(skip_serializing_if = "Option::is_none")]
    also_asks: Option<&'a Quorum>,
    #[serde(flatten)]
    context: &'a Context,
}

impl<'a> Waiting<'a> {
    fn of(request: &'a Request) -> Self {
        let Request { id, session, origin, ask, project, asked_at, decision, runs_outside, context, .. } = request;
        Self {
            id,
            session: &session.key.session,
            agent: &session.key.agent,
            agent_id: origin.agent_id.as_deref(),
            subagent_type: origin.subagent_type.as_deref(),
            tool_call_id: &origin.tool_call_id,
            tool_name: &ask.sender,
            action: &ask.action,
            description: &ask.description,
            display: &ask.display,
            cwd: &session.cwd,
            project,
            asked_at: *asked_at,
            reason: &decision.reason,
            once_only: view::is_once_only(request),
            sandboxed: decision.sandboxed,
            runs_outside,
            suggested: view::suggested(request),
            reasons: view::reasons(request),
            machine: request.machine.as_ref(),
            quorums: &decision.quorums,
            also_asks: request.also_asks.as_ref(),
            context,
        }
    }
}

pub async fn run(args: &Args, home: &Home) -> Result<()> {
    let gate = gate(home);
    let mut rows = Vec::new();
    let mut query = PageQuery::default();
    loop {
        let page = gate.pending_page(query.clone()).await?;
        for request in &page.requests {
            if args.listing.json {
                print_json(&Waiting::of(request))?;
            } else {
                rows.push(row(request));
            }
        }
        query.after = page.next;
        if query.after.is_none() {
            break;
        }
    }
    outages::tell(home).await;
    if args.listing.json {
        return Ok(());
    }
    if let Some(away) = gate.status().await?.away {
        say!("You are {}.", away_in_words(away));
    }
    if rows.is_empty() {
        say!("Nothing is waiting.");
    } else {
        print_rows(rows)?;
        say!("\n`sayso inbox` shows each in full. `sayso approve ID` and `sayso reject ID` answer one.");
    }
    Ok(())
}

struct Row {
    machine: Option<String>,
    cells: [String; 6],
}

/// Machines have a column of their own, which no request's text can reach, once there is a far request.
fn print_rows(rows: Vec<Row>) -> std::io::Result<()> {
    if rows.iter().all(|row| row.machine.is_none()) {
        return print_table(["ID", "AGE", "WHERE", "SESSION", "AGENT", "CALL"], rows.into_iter().map(|row| row.cells));
    }
    let widened = rows.into_iter().map(|Row { machine, cells: [id, age, place, session, agent, call] }| {
        [id, age, machine.unwrap_or_else(|| far::HERE.to_owned()), place, session, agent, call]
    });
    print_table(["ID", "AGE", "MACHINE", "WHERE", "SESSION", "AGENT", "CALL"], widened)
}

fn row(request: &Request) -> Row {
    let needs = match far::quorums(request) {
        Some(quorums) if far::answers(request) == Answers::Any => format!("(also asks {quorums}) "),
        Some(quorums) => format!("(needs {quorums}) "),
        None => String::new(),
    };
    let cells = [
        short_id(&request.id).to_owned(),
        age(request.asked_at),
        view::place(request),
        one_line(&view::title(request).unwrap_or_default(), TITLE_WIDTH),
        view::asker(request),
        needs + &view::summary(request) + &view::confinement_with_exits(request),
    ];
    Row { machine: far::machine(request), cells }
}
