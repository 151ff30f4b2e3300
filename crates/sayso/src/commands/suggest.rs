//! `sayso suggest`: rules for what the person keeps approving and has never rejected.

use std::collections::HashMap;

use anyhow::Result;
use sayso_gate::{ApprovalMode, Ending, Filter, Home, Record, Store};
use sayso_policy::{Basis, Policy, Rule, Verdict};
use serde_json::json;

use super::history::Replayer;
use super::policy_file::{NewRule, add_rules};
use crate::commands::Listing;
use crate::output::{print_json, print_table, say};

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

/// Calls that a person answered, each distinct one once, with how often.
fn answered(store: &Store, results: &[Ending]) -> Result<Vec<(Record, u64)>> {
    let mut calls: HashMap<_, (Record, u64)> = HashMap::new();
    for result in results {
        store.each(&Filter { result: Some(*result), ..Filter::default() }, |record| {
            if record.approval_mode == Some(ApprovalMode::Manual) {
                calls.entry((record.cwd.clone(), record.description.clone())).or_insert((record, 0)).1 += 1;
            }
            true
        })?;
    }
    Ok(calls.into_values().collect())
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let store = Store::open_or_empty(&home.store_file())?;
    let mut replayer = Replayer::new(&store, home, home.policy_file());
    // What each approved call would still need today.
    let mut needs = Vec::new();
    for (record, times) in answered(&store, &[Ending::Approved, Ending::ApprovedForSession])? {
        needs.extend(replayer.decide(&record, None)?.map(|decision| (decision.suggested, times)));
    }
    let count = |keep: &dyn Fn(&[String]) -> bool| {
        let mut saved: HashMap<String, u64> = HashMap::new();
        for (rules, times) in needs.iter().filter(|(rules, _)| keep(rules)) {
            rules.iter().for_each(|rule| *saved.entry(rule.clone()).or_default() += times);
        }
        // A digest means nothing to the reader of a policy file.
        saved.retain(|rule, prompts| *prompts >= args.min && !rule.contains("(sha256:") && !rule.contains("[secret]"));
        saved
    };
    let mut candidates = count(&|_| true);
    for (rejected, _) in answered(&store, &[Ending::Rejected])? {
        rejected.suggested.iter().for_each(|rule| _ = candidates.remove(rule));
        // Each round finds the candidates that come first for this call.
        loop {
            let mut policy = Policy::default();
            candidates
                .keys()
                .filter_map(|rule| Rule::grant(rule, home.glossary).ok())
                .for_each(|rule| policy.add(rule));
            let parts = replayer.decide(&rejected, Some(&policy))?.map(|decision| decision.parts).unwrap_or_default();
            let covering = parts.into_iter().filter(|part| part.basis == Basis::Grant).filter_map(|part| part.rule);
            if covering.filter(|rule| candidates.remove(&rule.rule).is_some()).count() == 0 {
                break;
            }
        }
    }
    // A prompt is saved only if all its rules are proposed.
    let mut saved: Vec<_> =
        count(&|rules| rules.iter().all(|rule| candidates.contains_key(rule))).into_iter().collect();
    saved.sort_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));

    if args.listing.json {
        saved.iter().try_for_each(|(rule, prompts)| print_json(&json!({ "rule": rule, "prompts_saved": prompts })))?;
    } else if saved.is_empty() {
        say!(
            "Nothing to suggest: no rule would have saved {} prompts without covering a call that you rejected.",
            args.min
        );
    } else {
        print_table(["SAVES", "RULE"], saved.iter().map(|(rule, prompts)| [prompts.to_string(), rule.clone()]))?;
        say!(
            "{}",
            if args.write {
                ""
            } else {
                "\n`sayso suggest --write` adds these to your policy file, for every project."
            }
        );
    }
    if args.write && !saved.is_empty() {
        let rules: Vec<_> =
            saved.into_iter().map(|(rule, _)| NewRule { verdict: Verdict::Allow, rule, reason: None }).collect();
        add_rules(&home.policy_file(), &rules, args.listing.json)?;
    }
    Ok(())
}
