//! `sayso suggest`: rules for what the person keeps approving and has never rejected.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use sayso_gate::{Ending, Home, Record, Store};
use sayso_policy::{Basis, MASK, Policy, Rule, Verdict};
use serde::Serialize;

use super::shared::policy_file::{NewRule, add_rules};
use super::shared::replayer::Replayer;
use super::shared::{Listing, is_digest};
use crate::doors::agents::GLOSSARY;
use crate::output::{print_json, print_table, say};

pub const EXAMPLES: &str = "\
Examples:
  sayso suggest
  sayso suggest --min 5 --write";

#[derive(clap::Args)]
pub struct Args {
    /// Only rules that would have saved this many prompts
    #[arg(long, value_name = "N", default_value_t = 3)]
    min: u64,
    /// Add the rules to your policy file
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    listing: Listing,
}

/// A call that a person answered, and how often.
struct AnsweredCall {
    record: Record,
    times: u64,
}

/// The rules that an approved call would still need today.
struct Need {
    rules: Vec<String>,
    times: u64,
}

#[derive(Serialize)]
struct Suggestion {
    rule: String,
    prompts_saved: u64,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let store = Store::open_or_empty(&home.store_file())?;
    let suggestions = suggest(&store, home, args.min)?;
    show(&suggestions, args)?;
    if args.write && !suggestions.is_empty() {
        let rules: Vec<NewRule> =
            suggestions.into_iter().map(|suggestion| NewRule::new(Verdict::Allow, suggestion.rule)).collect();
        let edit = add_rules(&home.policy_file(), home, &rules)?;
        if !args.listing.json {
            edit.show()?;
        }
    }
    Ok(())
}

fn suggest(store: &Store, home: &Home, min: u64) -> Result<Vec<Suggestion>> {
    let replayer = Replayer::new(home, home.policy_file())?;
    let mut needs = Vec::new();
    for approved in answered(store, &[Ending::Approved, Ending::ApprovedForSession])? {
        if let Some(decision) = replayer.decide(&approved.record, None)? {
            needs.push(Need { rules: decision.suggested, times: approved.times });
        }
    }
    let mut candidates: HashSet<String> = worthwhile(&needs, min).into_iter().map(|found| found.rule).collect();
    for rejected in answered(store, &[Ending::Rejected])? {
        drop_covering(&mut candidates, &rejected.record, &replayer)?;
    }
    // A prompt is saved only if all its rules are proposed.
    needs.retain(|need| need.rules.iter().all(|rule| candidates.contains(rule)));
    Ok(worthwhile(&needs, min))
}

/// Each distinct call once.
fn answered(store: &Store, results: &[Ending]) -> Result<Vec<AnsweredCall>> {
    let mut calls = HashMap::new();
    for result in results {
        store.each_answered(*result, |record| {
            let key = (record.cwd.clone(), record.description.clone());
            let call = calls.entry(key).or_insert(AnsweredCall { record, times: 0 });
            call.times += 1;
        })?;
    }
    Ok(calls.into_values().collect())
}

/// The rules to offer, which would save at least `min` prompts: the best first, and equals by their text.
fn worthwhile(needs: &[Need], min: u64) -> Vec<Suggestion> {
    let mut saved: BTreeMap<&str, u64> = BTreeMap::new();
    for need in needs {
        for rule in &need.rules {
            *saved.entry(rule).or_default() += need.times;
        }
    }
    let mut suggestions = Vec::new();
    for (rule, prompts_saved) in saved {
        if prompts_saved >= min && is_readable(rule) && is_for_any_project(rule) {
            suggestions.push(Suggestion { rule: rule.to_owned(), prompts_saved });
        }
    }
    suggestions.sort_by_key(|suggestion| Reverse(suggestion.prompts_saved));
    suggestions
}

/// A digest or a masked secret means nothing to the reader of a policy file.
fn is_readable(rule: &str) -> bool {
    !is_digest(rule) && !rule.contains(MASK)
}

fn is_for_any_project(rule: &str) -> bool {
    Rule::parse(rule, Verdict::Allow, &GLOSSARY).is_ok_and(|rule| rule.is_for_any_project())
}

/// Drops the candidates that cover any part of a rejected call.
fn drop_covering(candidates: &mut HashSet<String>, rejected: &Record, replayer: &Replayer<'_>) -> Result<()> {
    for rule in &rejected.suggested {
        candidates.remove(rule);
    }
    // Each round finds the candidates that come first for this call.
    while let Some(decision) = replayer.decide(rejected, Some(&as_grants(candidates)))? {
        let count_before = candidates.len();
        for part in decision.parts {
            if part.basis == Basis::Grant
                && let Some(covering) = part.rule
            {
                candidates.remove(&covering.rule);
            }
        }
        if candidates.len() == count_before {
            break;
        }
    }
    Ok(())
}

fn as_grants(rules: &HashSet<String>) -> Policy {
    let mut policy = Policy::default();
    for text in rules {
        if let Ok(rule) = Rule::grant(text, &GLOSSARY) {
            policy.add(rule);
        }
    }
    policy
}

fn show(suggestions: &[Suggestion], args: &Args) -> Result<()> {
    if args.listing.json {
        for suggestion in suggestions {
            print_json(suggestion)?;
        }
    } else if suggestions.is_empty() {
        let min = args.min;
        say!("Nothing to suggest: no rule would have saved {min} prompts without covering a call that you rejected.");
    } else {
        let rows = suggestions.iter().map(|found| [found.prompts_saved.to_string(), found.rule.clone()]);
        print_table(["SAVES", "RULE"], rows)?;
        say!("");
        if !args.write {
            say!("`sayso suggest --write` adds these to your policy file, for every project.");
        }
    }
    Ok(())
}
