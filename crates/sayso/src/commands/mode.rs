//! `sayso mode`.

use anyhow::{Result, bail};
use sayso_gate::{Activity, Home, ModeSwitch, SessionInfo, Store};

use super::shared::mode_name::ModeName;
use super::shared::{Listing, gate, only_session, sessions_named};
use crate::output::{age, print_json, print_table, say, time_left};
use crate::span::span_ms;

const SESSIONS_SHOWN: usize = 30;

pub const EXAMPLES: &str = "\
Examples:
  sayso mode
  sayso mode 7c12a4c4 yolo
  sayso mode 7c12a4c4 yolo --for 1h";

#[derive(clap::Args)]
pub struct Args {
    /// A session's id, or the start of it
    session: Option<String>,
    mode: Option<ModeName>,
    /// End yolo or afk after a span such as 1h. A session that was in plan mode goes back to that
    #[arg(long = "for", value_name = "SPAN", value_parser = span_ms, requires = "mode")]
    lasts_ms: Option<u64>,
    #[command(flatten)]
    listing: Listing,
}

pub async fn run(args: &Args, home: &Home) -> Result<()> {
    if let Some(start) = &args.session
        && let Some(name) = args.mode
    {
        let switch = only_session(start, home)?.pick(name.mode());
        gate(home).set_mode(ModeSwitch { lasts_ms: args.lasts_ms, ..switch }).await?;
    }
    let sessions = match &args.session {
        Some(start) => sessions_named(start, home)?,
        None => Store::open_or_empty(&home.store_file())?.sessions()?,
    };
    if let Some(start) = args.session.as_ref().filter(|_| sessions.is_empty()) {
        bail!("no session starts with {start}. `sayso mode` lists them, and `sayso mode SESSION yolo` sets one");
    }
    if args.listing.json {
        for info in &sessions {
            print_json(info)?;
        }
    } else if sessions.is_empty() {
        say!("There are no sessions yet. An agent's first call makes one.");
    } else {
        let count = sessions.len();
        let shown = SessionInfo::shortlist(sessions, SESSIONS_SHOWN);
        print_table(["SESSION", "AGENT", "LAST CALL", "MODE", "FOLDER"], shown.iter().map(row))?;
        if count > shown.len() {
            say!("\nOlder sessions in manual mode are left out. `sayso mode --json` lists more.");
        }
    }
    Ok(())
}

fn row(info: &SessionInfo) -> [String; 5] {
    let last_call = match info.activity {
        Activity::Waiting => "waiting".to_owned(),
        Activity::Active | Activity::Idle => age(info.active_at),
    };
    let mut mode = SessionInfo::mode_name(info.mode);
    if let Some(time) = info.mode_lapses_at {
        mode += &format!(" for {}", time_left(time));
    }
    if info.returns_to_plan {
        mode += ", then plan";
    }
    let title = info.title.as_ref().map(|title| format!(" ({title})")).unwrap_or_default();
    [info.key.session.clone(), info.key.agent.clone(), last_call, mode, format!("{}{title}", info.cwd.display())]
}
