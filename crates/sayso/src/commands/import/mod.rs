//! `sayso import`: brings in another agent's permission rules.

mod claude;
mod kimi;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sayso_gate::{Home, PolicyFiles};
use sayso_policy::{Rule, Verdict};
use serde_json::{Value, json};

use super::policy_file::{NewRule, add_rules};
use crate::commands::Listing;
use crate::doors::hook::AgentKind;
use crate::doors::setup::settings_folder;
use crate::output::{print_json, say};
use crate::text_file::TextFile;

#[derive(clap::Args)]
pub struct Args {
    agent: Source,
    /// Read this file as the agent's user settings, and no other
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Add the rules to the policy files
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Source {
    Claude,
    Kimi,
}

/// What becomes of one entry.
struct Imported {
    original: String,
    rule: Option<NewRule>,
    /// `narrowed`, `widened` or `dropped`, and why.
    change: Option<(&'static str, String)>,
}

impl Imported {
    fn dropped(original: impl Into<String>, why: impl Into<String>) -> Self {
        Self { original: original.into(), rule: None, change: Some(("dropped", why.into())) }
    }

    fn as_rule(original: &str, verdict: Verdict, rule: String, change: Option<(&'static str, &str)>) -> Self {
        match Rule::parse(&rule, verdict, &crate::doors::GLOSSARY).map(|parsed| parsed.never_matches()) {
            Err(why) => Self::dropped(original, why.to_string()),
            Ok(Some(why)) => Self::dropped(original, why),
            Ok(None) => {
                let change = change.map(|(how, why)| (how, why.to_owned()));
                Self { original: original.to_owned(), rule: Some(NewRule { verdict, rule, reason: None }), change }
            }
        }
    }
}

/// A setting that should be a list. One value by itself counts as a list of one.
fn entries(setting: &Value) -> &[Value] {
    match setting {
        Value::Null => &[],
        Value::Array(entries) => entries,
        one => std::slice::from_ref(one),
    }
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let place = home.place(".".as_ref());
    let (agent, name) = match args.agent {
        Source::Claude => (AgentKind::Claude, "settings.json"),
        Source::Kimi => (AgentKind::Kimi, "config.toml"),
    };
    let user_settings = args.from.clone().unwrap_or_else(|| settings_folder(agent, home).join(name));
    // A project's rules stay the project's, where its allow rules wait for `sayso trust`.
    let mut sources = vec![(user_settings.clone(), home.policy_file())];
    if agent == AgentKind::Claude && args.from.is_none() && place.contains(place.root()) {
        let of_project = ["settings.json", "settings.local.json"].map(|name| place.root().join(".claude").join(name));
        sources.extend(of_project.map(|settings| (settings, PolicyFiles::project_file(&place))));
    }
    sources.retain(|(settings, _)| settings.exists());
    ensure!(!sources.is_empty(), "there is no {}. Name the settings file with --from", user_settings.display());

    let read = |(settings, _): &(PathBuf, PathBuf)| {
        let text = TextFile::read(settings)?.text;
        let folder = sayso_policy::resolve(settings.parent().unwrap_or(Path::new(".")));
        let imported = match args.agent {
            Source::Claude => claude::read(&text, (*settings == user_settings).then_some(&folder)),
            Source::Kimi => kimi::read(&text),
        };
        imported.with_context(|| format!("cannot read {}, so nothing was imported", settings.display()))
    };
    let all = sources.iter().map(read).collect::<Result<Vec<_>>>()?;
    for ((settings, policy_file), imported) in sources.iter().zip(&all) {
        show(settings, policy_file, imported, args.listing.json)?;
        if args.write && imported.iter().any(|entry| entry.rule.is_some()) {
            add_rules(policy_file, imported.iter().filter_map(|entry| entry.rule.as_ref()), args.listing.json)?;
        }
    }
    match (args.listing.json, args.write) {
        (false, false) => say!("Nothing was written. --write adds these rules."),
        (false, true) if sources.iter().any(|(settings, _)| *settings != user_settings) => {
            say!("The project's allow rules hold once you run `sayso trust`.")
        }
        _ => {}
    }
    Ok(())
}

fn show(settings: &Path, policy_file: &Path, imported: &[Imported], as_json: bool) -> Result<()> {
    if !as_json {
        say!("From {} to {}:", settings.display(), policy_file.display());
    }
    for Imported { original, rule, change } in imported {
        let (verdict, text) = rule.as_ref().map(|new| (new.verdict, &new.rule)).unzip();
        let (how, why) = change.as_ref().map(|(how, why)| (*how, why)).unzip();
        let was = if text == Some(original) { String::new() } else { format!("  (was {original})") };
        match (verdict.zip(text), change) {
            _ if as_json => print_json(
                &json!({ "file": settings.to_string_lossy(), "original": original, "verdict": verdict, "rule": text, "change": how, "why": why }),
            )?,
            (Some((verdict, text)), Some((how, why))) => say!("  {verdict:7}  {text}{was}\n           {how}: {why}"),
            (Some((verdict, text)), None) => say!("  {verdict:7}  {text}{was}"),
            (None, _) => say!("  dropped  {original}\n           {}", why.map_or("", String::as_str)),
        }
    }
    Ok(())
}
