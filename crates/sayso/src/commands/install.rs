//! `sayso install`.

use anyhow::Result;
use sayso_gate::Home;

use super::shared::agent_name;
use crate::doors::agent::{Agent, Surroundings};
use crate::doors::setup::{self, Change, Style};
use crate::inboxes::terminal::paint::print_change;
use crate::output::say;

pub const EXAMPLES: &str = "\
Examples:
  sayso install claude
  sayso install gemini --wait";

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = agent_name::parser())]
    agent: &'static Agent,
    /// Make Sayso the only approver: a call that needs a person waits in the inbox. So it is anyway for an agent with
    /// no prompt of its own
    #[arg(long)]
    wait: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let Agent { name, settings, .. } = args.agent;
    let style = if args.wait || settings.always_waits { Style::Wait } else { Style::Cooperate };
    let around = Surroundings::of_this_process(home);
    let changes = setup::install(args.agent, style, &around)?;
    if changes.is_empty() {
        say!("The hook for {name} is installed already.");
    } else {
        show(&changes)?;
        say!("Installed. Restart {name}, and run `sayso doctor` to test it.");
    }
    for why in setup::switches_off(args.agent, &around) {
        say!("It does not run here yet: {why}.");
    }
    if let Some(advice) = settings.advice_if_waiting.filter(|_| style == Style::Wait) {
        say!("{advice}");
    }
    if style == Style::Wait {
        say!("Calls that need you wait in `sayso inbox` or `sayso web`.");
    }
    Ok(())
}

pub(super) fn show(changes: &[Change]) -> Result<()> {
    for Change { before, after } in changes {
        if after.as_ref() == Some(&before.text) {
            say!("Removed the byte-order mark from {}.", before.path.display());
            continue;
        }
        print_change(&before.path, &before.text, after.as_deref().unwrap_or_default())?;
    }
    Ok(())
}
