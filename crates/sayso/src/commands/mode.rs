//! `sayso mode`.

use anyhow::{Result, bail};
use sayso_gate::{Home, SessionInfo, Store};

use super::shared::mode_name::ModeName;
use super::shared::{Listing, gate, sessions_named};
use crate::output::{age, print_json, print_table, say};

const SESSIONS_SHOWN: usize = 30;

pub const EXAMPLES: &str = "\
Examples:
  sayso mode
  sayso mode 7c12a4c4 yolo";

#[derive(clap::Args)]
pub struct Args {
    /// A session's id, or the start of it
    session: Option<String>,
    mode: Option<ModeName>,
    #[command(flatten)]
    listing: Listing,
}

pub async fn run(args: &Args, home: &Home) -> Result<()> {
    let mut sessions = match &args.session {
        Some(start) => sessions_named(start, home)?,
        None => Store::open_or_empty(&home.store_file())?.sessions()?,
    };
    if let Some(start) = args.session.as_ref().filter(|_| sessions.is_empty()) {
        bail!("no session starts with {start}. `sayso mode` lists them, and `sayso mode SESSION yolo` sets one");
    }
    if let Some(name) = args.mode {
        let [info] = &mut sessions[..] else { bail!("several sessions start with that. Give more of the id") };
        info.mode = gate(home).set_mode(info.pick(name.mode())).await?;
    }
    if args.listing.json {
        for info in &sessions {
            print_json(info)?;
        }
    } else if sessions.is_empty() {
        say!("There are no sessions yet. An agent's first call makes one.");
    } else {
        print_table(["SESSION", "AGENT", "AGE", "MODE", "FOLDER"], sessions.iter().take(SESSIONS_SHOWN).map(row))?;
    }
    Ok(())
}

fn row(info: &SessionInfo) -> [String; 5] {
    [
        info.key.session.clone(),
        info.key.agent.clone(),
        age(info.started_at),
        SessionInfo::mode_name(info.mode),
        info.cwd.display().to_string(),
    ]
}
