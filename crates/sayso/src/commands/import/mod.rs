//! `sayso import`: brings in another agent's permission rules.

mod claude;
mod codex;
mod entry;
mod kimi;
mod report;
mod sources;
mod starlark;

use std::path::PathBuf;

use anyhow::Result;
use sayso_gate::Home;
use sayso_policy::Verdict;

use self::sources::Batch;
use super::shared::Listing;
use super::shared::policy_file::{NewRule, add_rules};
use crate::output::say;

pub const EXAMPLES: &str = "\
Examples:
  sayso import claude
  sayso import codex --write
  sayso import kimi --from old/config.toml";

#[derive(clap::Args)]
pub struct Args {
    agent: Agent,
    /// Read this file as the agent's user settings, and no other. For Codex it may be a folder of rules
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Add the rules to the policy files
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Agent {
    Claude,
    Codex,
    Kimi,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    // All are read first, so that nothing is written if one cannot be.
    let batches = sources::read(args.agent, args.from.as_deref(), home)?;
    let mut needs_trust = false;
    for batch in &batches {
        if args.listing.json {
            report::show_json(batch)?;
        } else {
            report::show_rules(batch)?;
        }
        if args.write && rules_of(batch).next().is_some() {
            let edit = add_rules(&batch.policy_file, home, rules_of(batch))?;
            needs_trust |= batch.policy_file != home.policy_file() && edit.needs_trust(home);
            if !args.listing.json {
                edit.show()?;
            }
        }
    }
    if args.listing.json {
        return Ok(());
    }
    report::show_summary(&batches)?;
    show_notes(args, &batches)?;
    if needs_trust {
        say!("The project's allow rules hold once you run `sayso trust`.");
    }
    Ok(())
}

fn rules_of(batch: &Batch) -> impl Iterator<Item = &NewRule> {
    batch.entries.iter().filter_map(|entry| entry.rule.as_ref())
}

fn show_notes(args: &Args, batches: &[Batch]) -> Result<()> {
    let rules: Vec<&NewRule> = batches.iter().flat_map(rules_of).collect();
    if args.agent == Agent::Codex && rules.iter().any(|new| new.verdict == Verdict::Allow) {
        say!("{}", codex::SANDBOX_NOTE);
    }
    if rules.iter().any(|new| new.is_exception()) {
        say!("A rule with `!` is also an exception to the rules that its list in the policy file had before.");
    }
    let count = |verdict| rules.iter().filter(|new| new.verdict == verdict).count();
    say!("Kept: {} deny, {} ask, {} allow.", count(Verdict::Deny), count(Verdict::Ask), count(Verdict::Allow));
    if !args.write && !rules.is_empty() {
        say!("Nothing was written. --write adds these rules.");
    }
    Ok(())
}
