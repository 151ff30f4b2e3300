//! `sayso install`.

use anyhow::Result;
use sayso_gate::{Home, probe_sandbox};

use super::shared::{agent_name, policy_file};
use crate::doors::agent::{Agent, Sandboxing, Surroundings};
use crate::doors::setup::{self, Change, Prefix, Style};
use crate::inboxes::terminal::paint::print_change;
use crate::output::say;

pub const EXAMPLES: &str = "\
Examples:
  sayso install claude --sandbox
  sayso install gemini --wait";

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = agent_name::parser())]
    agent: &'static Agent,
    /// Make Sayso the only approver: a call that needs a person waits in the inbox. So it is anyway for an agent with
    /// no prompt of its own
    #[arg(long)]
    wait: bool,
    /// Run commands in the sandbox, and ask only when one would cross its bounds. This sets `default = "sandbox"` in
    /// your policy
    #[arg(long)]
    sandbox: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let Agent { name, settings, .. } = args.agent;
    // Its hook cannot make it ask a person, and only a person may open the bounds.
    let must_wait = args.sandbox && matches!(settings.sandboxing, Sandboxing::Rewriting);
    let style = if args.wait || settings.always_waits || must_wait { Style::Wait } else { Style::Cooperate };
    let around = Surroundings::of_this_process(home);
    let link = home.prefix_link();
    let prefix = if args.sandbox { Prefix::Set(&link) } else { Prefix::Keep };
    // It is worked out first and written last, so that nothing changes unless all can.
    let policy = if args.sandbox { Some(policy_file::with_sandbox(&home.policy_file(), home)?) } else { None };
    let changes = setup::install(args.agent, style, prefix, &around)?;
    if let Some(policy) = policy {
        policy.save_and_show()?;
    }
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
    if args.sandbox {
        tell_of_sandbox(args.agent, home)?;
    }
    Ok(())
}

fn tell_of_sandbox(agent: &Agent, home: &Home) -> Result<()> {
    if matches!(agent.settings.sandboxing, Sandboxing::Own) {
        say!("Commands run unasked while the sandbox of {} itself holds them.", agent.name);
        return Ok(());
    }
    match probe_sandbox(home) {
        Ok(()) => say!("Commands run in the sandbox. One that connects to a new host asks in `sayso inbox`."),
        Err(why) => say!("No sandbox can start here, so commands ask as before: {why}"),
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
