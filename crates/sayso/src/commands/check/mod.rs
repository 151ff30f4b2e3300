//! `sayso check`: a dry run of the gate's own engine.

mod call;
mod expect;
mod files;
mod history;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use sayso_common::one_line;
use sayso_gate::{
    Call, Filter, Home, Mode, PolicyFiles, Store, decide_dry, probe_sandbox, project_of, rule_in_words,
    rule_in_words_for, runs_outside,
};
use sayso_policy::{Basis, Conduct, Confinement, Decision, Judge, Part, Quorum, Verdict, resolve};
use serde::Serialize;

use self::call::call_of;
use self::expect::Expected;
use super::shared::mode_name::ModeName;
use super::shared::replayer::Replayer;
use super::shared::selection::moment;
use super::shared::{Listing, is_digest};
use crate::doors::tools::Folders;
use crate::output::{print_json, say, warn};

const USUAL_TOOL: &str = "Bash";
const MAX_SOURCE_WIDTH: usize = 200;

pub const EXAMPLES: &str = "\
Examples:
  sayso check -- 'cargo test | tail'
  sayso check --tool Edit -- src/lib.rs
  sayso check --mode yolo --expect deny -- 'git push --force'
  sayso check --history --policy new.toml
  sayso check";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listing: Listing,
    /// Use this file in place of your own policy file. The administrator's still holds
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Judge the call as made in this folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// Bash takes a command, Read and Edit a path, WebFetch a URL, as do their other names. Any other tool
    /// takes its arguments as JSON
    #[arg(long, value_name = "NAME", default_value = USUAL_TOOL)]
    tool: String,
    /// Judge the call as made in a session of this mode
    #[arg(long, conflicts_with = "history")]
    mode: Option<ModeName>,
    /// Exit with 1 unless this is the verdict
    #[arg(long, value_name = "VERDICT", conflicts_with = "history")]
    expect: Option<Expected>,
    /// Ask about commands that only read, too
    #[arg(long)]
    strict: bool,
    /// Replay past calls, and list those whose verdict would change
    #[arg(long, conflicts_with = "subject")]
    history: bool,
    /// With --history: only calls since a time such as 2h, 7d or 2027-01-31
    #[arg(long, value_name = "WHEN", requires = "history", value_parser = moment)]
    since: Option<jiff::Timestamp>,
    /// The command, path, URL or arguments. Without one, the files in force are listed
    #[arg(trailing_var_arg = true)]
    subject: Vec<String>,
}

/// A decision, as `--json` prints it.
#[derive(Serialize)]
struct Checked<'a> {
    verdict: Verdict,
    sandboxed: bool,
    reason: &'a str,
    rule: Option<&'a str>,
    origin: Option<&'a str>,
    suggested: &'a [String],
    parts: &'a [Part],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    quorums: &'a [Quorum],
}

impl<'a> Checked<'a> {
    fn of(decision: &'a Decision) -> Self {
        Self {
            verdict: decision.verdict,
            sandboxed: decision.sandboxed,
            reason: &decision.reason,
            rule: decision.rule.as_ref().map(|found| found.rule.as_str()),
            origin: decision.rule.as_ref().map(|found| found.origin.as_str()),
            suggested: &decision.suggested,
            parts: &decision.parts,
            quorums: &decision.quorums,
        }
    }
}

pub fn run(args: &Args, home: &Home) -> Result<ExitCode> {
    expect::refuse_late_options(&args.subject)?;
    if let Some(file) = &args.policy {
        ensure!(file.exists(), "there is no file {}. Give --policy the path of a policy file", file.display());
    }
    let user_file = args.policy.clone().unwrap_or_else(|| home.policy_file());
    let store = Store::open_or_empty(&home.store_file())?;
    if args.history {
        let filter = Filter { since: args.since, ..Filter::default() };
        history::list_changes(&store, &filter, &Replayer::new(home, user_file)?, &args.listing)?;
        return Ok(ExitCode::SUCCESS);
    }
    let cwd = resolve(&args.cwd);
    ensure!(cwd.is_dir(), "there is no folder {}. Give --cwd one that exists", args.cwd.display());
    let place = home.place(&cwd);
    let project = project_of(place.root());
    let rules = PolicyFiles::for_dry_run(home).gather(&store, Some(&user_file), &place, &project, None)?;
    if args.subject.is_empty() && args.tool == USUAL_TOOL {
        ensure!(args.expect.is_none() && args.mode.is_none(), "--expect and --mode need a call to judge, after `--`");
        return files::list(&rules, &place, &user_file, home, &args.listing);
    }
    let mode = Mode { strict: args.strict, ..args.mode.unwrap_or(ModeName::Manual).mode() };
    let call = call_of(&args.tool, &args.subject, Folders { cwd: &cwd, home: &home.user })?;
    let confinement = if rules.wants_sandbox() { confinement_here(home) } else { Confinement::None };
    let conduct = Conduct { confinement, tool_names: vec![args.tool.clone()], ..Conduct::default() };
    let policies = rules.all();
    let decision = decide_dry(home, &Judge { place: &place, policies: &policies, mode }, &conduct, &call, &cwd);
    show(&decision, &call, &args.listing)?;
    if let Some(expected) = args.expect {
        expected.check(&decision, &policies, &args.subject.join(" "))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// As the daemon would find it, for a door that can confine.
fn confinement_here(home: &Home) -> Confinement {
    match probe_sandbox(home) {
        Ok(()) => Confinement::Sayso,
        Err(why) => {
            warn(format_args!("no sandbox can start here, so this is judged as under `default = \"ask\"`: {why}"));
            Confinement::None
        }
    }
}

fn show(decision: &Decision, call: &Call, listing: &Listing) -> Result<()> {
    if listing.json {
        print_json(&Checked::of(decision))?;
        return Ok(());
    }
    explain(decision, call)
}

fn name_approvers(quorums: &[Quorum]) -> Result<()> {
    if let Some(why) = Quorum::obstacle(quorums) {
        say!("\nNobody can approve it: {why}.");
        return Ok(());
    }
    for Quorum { group, approvals, approvers } in quorums {
        say!("\nIt needs the approval of {approvals} of {group}:");
        for approver in approvers {
            say!("  {approver}");
        }
    }
    Ok(())
}

fn explain(decision: &Decision, call: &Call) -> Result<()> {
    say!("{}: {}\n", decision.verdict, decision.reason);
    let mut last_source = "";
    for part in &decision.parts {
        if part.source != last_source {
            last_source = &part.source;
            say!("  {}", one_line(last_source, MAX_SOURCE_WIDTH));
        }
        let rule = match &part.rule {
            Some(rule) => format!(": {} ({})", rule_in_words(&rule.rule, None), rule.origin),
            None => String::new(),
        };
        say!("    {:5}  {}: {}{rule}", part.verdict, part.effect, part.reason);
    }
    name_approvers(&decision.quorums)?;
    if decision.bounds.is_some() && decision.verdict != Verdict::Deny {
        say!("\nIt runs in the sandbox.");
        for exit in runs_outside(decision) {
            say!("This runs outside: {}", one_line(&exit, MAX_SOURCE_WIDTH));
        }
    }
    if decision.basis == Basis::BrokenPolicy {
        say!("\nUntil the policy file is fixed, nothing is allowed unasked.");
    }
    if !decision.suggested.is_empty() {
        let rules: Vec<String> = decision.suggested.iter().map(|rule| rule_in_words_for(rule, call)).collect();
        say!("\nThese rules would allow it: {}", rules.join(", "));
    }
    if decision.suggested.iter().any(|rule| is_digest(rule)) {
        say!("With --json you get the exact rule, to put in a policy file.");
    }
    Ok(())
}
