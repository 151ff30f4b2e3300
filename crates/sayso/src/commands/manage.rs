//! `sayso grants`, `revoke`, `mode`, `trust` and `info`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use sayso_gate::{Grant, Home, Mode, PolicyFiles, Revocation, SessionInfo, Store, project_of};
use sayso_policy::{Policy, Verdict, digest};
use serde_json::json;

use super::WHO;
use crate::commands::Listing;
use crate::inboxes::view::stored::reach;
use crate::output::{age, print_json, print_table, say};

pub fn grants(listing: &Listing, home: &Home) -> Result<()> {
    let grants = Store::open_or_empty(&home.store_file())?.grants()?;
    if listing.json {
        return grants.iter().try_for_each(print_json);
    }
    if grants.is_empty() {
        say!("There are no grants. Approving for a session, a project or always makes one.");
        return Ok(());
    }
    Ok(print_table(
        ["ID", "AGE", "FOR", "RULE"],
        grants.iter().map(|grant| [grant.id.clone(), age(grant.granted_at), reach(grant), grant.rule.clone()]),
    )?)
}

pub async fn revoke(id: String, home: &Home) -> Result<()> {
    let grant: Grant = crate::daemon::gate(home, WHO).revoke(Revocation::of(id)).await?;
    say!("Revoked {}, which was for {}.", grant.rule, reach(&grant));
    Ok(())
}

#[derive(clap::Args)]
pub struct ModeArgs {
    /// A session's id, or the start of it
    session: Option<String>,
    mode: Option<ModeName>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ModeName {
    /// Ask about what no rule covers
    Manual,
    /// Allow calls unless a rule says to ask or deny
    Yolo,
    /// Like yolo, but deny what would ask
    Afk,
    /// Let only reads run
    Plan,
}

pub async fn mode(args: ModeArgs, home: &Home) -> Result<()> {
    let mut sessions = Store::open_or_empty(&home.store_file())?.sessions()?;
    if let Some(start) = &args.session {
        let is_whole = sessions.iter().any(|info| info.key.session == *start);
        sessions.retain(|info| if is_whole { info.key.session == *start } else { info.key.session.starts_with(start) });
        if sessions.is_empty() {
            bail!("no session starts with {start}. `sayso mode` lists them, and `sayso mode SESSION yolo` sets one");
        }
    }
    if let Some(name) = args.mode {
        let [info] = &mut sessions[..] else { bail!("several sessions start with that. Give more of the id") };
        let (yolo, afk, plan) = (name == ModeName::Yolo, name == ModeName::Afk, name == ModeName::Plan);
        info.mode =
            crate::daemon::gate(home, WHO).set_mode(info.pick(Mode { yolo, afk, plan, ..Mode::default() })).await?;
    }
    if args.listing.json {
        return sessions.iter().try_for_each(print_json);
    }
    if sessions.is_empty() {
        say!("There are no sessions yet. An agent's first call makes one.");
        return Ok(());
    }
    let row = |info: &SessionInfo| {
        [
            info.key.session.clone(),
            info.key.agent.clone(),
            age(info.started_at),
            SessionInfo::mode_name(info.mode),
            info.cwd.display().to_string(),
        ]
    };
    Ok(print_table(["SESSION", "AGENT", "AGE", "MODE", "FOLDER"], sessions.iter().take(30).map(row))?)
}

#[derive(clap::Args)]
pub struct TrustArgs {
    /// A folder in the project
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Stop trusting the project's allow rules
    #[arg(long)]
    revoke: bool,
}

pub fn trust(args: &TrustArgs, home: &Home) -> Result<()> {
    let place = home.place(&args.folder);
    let (file, project) = (PolicyFiles::project_file(&place), project_of(place.root()));
    if args.revoke {
        Store::open(&home.store_file())?.set_trust(&project, None, WHO)?;
        say!("The allow rules in {} no longer hold.", file.display());
        return Ok(());
    }
    let text = PolicyFiles::read(&file)?
        .with_context(|| format!("there is no {} to trust. Run this inside a project that has one", file.display()))?;
    let policy = Policy::parse(&file.to_string_lossy(), &text, home.glossary);
    if let Some(problem) = policy.problems().first() {
        bail!("{problem}. Nothing was trusted");
    }
    Store::open(&home.store_file())?.set_trust(&project, Some(&digest(&text)), WHO)?;
    say!("Trusted {}. These allow rules hold until the file changes:", file.display());
    for rule in policy.rules().iter().filter(|rule| rule.verdict() == Verdict::Allow) {
        say!("  {}", rule.reference().rule);
    }
    Ok(())
}

pub fn info(listing: &Listing, home: &Home) -> Result<()> {
    let (version, wire) = (env!("CARGO_PKG_VERSION"), sayso_wire::PROTOCOL_VERSION);
    let [policy, config, store] =
        [home.policy_file(), home.config_file(), home.store_file()].map(|path| path.display().to_string());
    if listing.json {
        return print_json(
            &json!({ "version": version, "wire_protocol_version": wire, "policy": policy, "config": config, "store": store }),
        );
    }
    say!("sayso {version}\nwire protocol: {wire}\npolicy: {policy}\nconfig: {config}\nstore: {store}");
    Ok(())
}
