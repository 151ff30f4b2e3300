//! `sayso import`: brings in another agent's permission rules.

mod claude;
mod entry;
mod kimi;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sayso_gate::Home;
use sayso_policy::{Verdict, resolve};
use serde::Serialize;

use self::entry::{How, Imported};
use super::shared::Listing;
use super::shared::policy_file::{NewRule, add_rules};
use crate::doors::agent::Surroundings;
use crate::doors::agents;
use crate::output::{print_json, say};
use crate::project_files::Project;
use crate::text_file::TextFile;

pub const EXAMPLES: &str = "\
Examples:
  sayso import claude
  sayso import kimi --write";

#[derive(clap::Args)]
pub struct Args {
    agent: Agent,
    /// Read this file as the agent's user settings, and no other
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
    Kimi,
}

/// One of the agent's settings files.
struct Source {
    settings: PathBuf,
    /// Where its rules go.
    policy_file: PathBuf,
    /// It is the person's own, and not a project's.
    is_users: bool,
}

/// An entry, as `--json` prints it.
#[derive(Serialize)]
struct Row<'a> {
    file: &'a str,
    original: &'a str,
    verdict: Option<Verdict>,
    rule: Option<&'a str>,
    change: Option<How>,
    why: Option<&'a str>,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let sources = sources(args, home)?;
    // All are read first, so that nothing is written if one cannot be.
    let all = sources.iter().map(|source| source.read(args.agent)).collect::<Result<Vec<_>>>()?;
    for (source, entries) in sources.iter().zip(&all) {
        if args.listing.json {
            source.show_json(entries)?;
        } else {
            source.show(entries)?;
        }
        let rules: Vec<&NewRule> = entries.iter().filter_map(|entry| entry.rule.as_ref()).collect();
        if args.write && !rules.is_empty() {
            let edit = add_rules(&source.policy_file, rules)?;
            if !args.listing.json {
                edit.show()?;
            }
        }
    }
    if args.listing.json {
        return Ok(());
    }
    if !args.write {
        say!("Nothing was written. --write adds these rules.");
    } else if sources.iter().any(|source| !source.is_users) {
        say!("The project's allow rules hold once you run `sayso trust`.");
    }
    Ok(())
}

/// The settings files that exist. There is at least one.
fn sources(args: &Args, home: &Home) -> Result<Vec<Source>> {
    let here = Surroundings::of_this_process(home);
    let user_settings = match (&args.from, args.agent) {
        (Some(file), _) => file.clone(),
        (None, Agent::Claude) => (agents::claude::AGENT.settings.folder)(&here).join("settings.json"),
        (None, Agent::Kimi) => (agents::kimi::AGENT.settings.folder)(&here).join("config.toml"),
    };
    let mut sources = vec![Source { settings: user_settings.clone(), policy_file: home.policy_file(), is_users: true }];
    let place = home.place(".".as_ref());
    let is_in_project = place.contains(place.root());
    if args.agent == Agent::Claude && args.from.is_none() && is_in_project {
        let Project { shared_file, private_file, .. } = Project::around(place.root(), home);
        // The local settings are kept out of git, so their rules must be too.
        for (name, policy_file) in [("settings.json", shared_file), ("settings.local.json", private_file)] {
            let settings = place.root().join(".claude").join(name);
            let is_users = settings == user_settings;
            // A project's rules stay the project's, where its allow rules wait for `sayso trust`.
            sources.push(Source { settings, policy_file, is_users });
        }
    }
    sources.retain(|source| source.settings.exists());
    ensure!(!sources.is_empty(), "there is no {}. Name the settings file with --from", user_settings.display());
    Ok(sources)
}

impl Source {
    fn read(&self, agent: Agent) -> Result<Vec<Imported>> {
        let text = TextFile::read(&self.settings)?.text;
        let entries = match agent {
            Agent::Claude if self.is_users => {
                let folder = resolve(self.settings.parent().unwrap_or(Path::new(".")));
                claude::read(&text, Some(&folder))
            }
            Agent::Claude => claude::read(&text, None),
            Agent::Kimi => kimi::read(&text),
        };
        entries.with_context(|| format!("cannot read {}, so nothing was imported", self.settings.display()))
    }

    fn show(&self, entries: &[Imported]) -> Result<()> {
        say!("From {} to {}:", self.settings.display(), self.policy_file.display());
        for Imported { original, rule, change } in entries {
            match rule {
                Some(new) if new.rule == *original => say!("  {:7}  {original}", new.verdict),
                Some(new) => say!("  {:7}  {}  (was {original})", new.verdict, new.rule),
                None => say!("  {}  {original}", How::Dropped),
            }
            match change {
                Some(change) if change.how == How::Dropped => say!("           {}", change.why),
                Some(change) => say!("           {}: {}", change.how, change.why),
                None => {}
            }
        }
        Ok(())
    }

    fn show_json(&self, entries: &[Imported]) -> Result<()> {
        let file = self.settings.to_string_lossy();
        for Imported { original, rule, change } in entries {
            let row = Row {
                file: &file,
                original,
                verdict: rule.as_ref().map(|new| new.verdict),
                rule: rule.as_ref().map(|new| new.rule.as_str()),
                change: change.as_ref().map(|change| change.how),
                why: change.as_ref().map(|change| change.why.as_str()),
            };
            print_json(&row)?;
        }
        Ok(())
    }
}
