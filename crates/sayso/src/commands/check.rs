//! `sayso check`: a dry run of the gate's own engine.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use sayso_gate::{Call, Home, Mode, PolicyFiles, PolicySet, Store, project_of};
use sayso_policy::{Basis, Decision, Verdict, digest, resolve};
use serde_json::json;

use super::history::Replayer;
use super::log::Selection;
use crate::output::{print_json, print_table, say};

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Use this file in place of your own policy file
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Judge the call as made in this folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// Bash takes a command, Read and Edit a path, WebFetch a URL, and any other tool its arguments as JSON
    #[arg(long, value_name = "NAME", default_value = "Bash")]
    tool: String,
    /// Ask about commands that only read, too
    #[arg(long)]
    strict: bool,
    /// Replay past calls, and list those whose verdict would change
    #[arg(long, conflicts_with = "subject")]
    history: bool,
    /// With --history: only calls since a time such as 2h, 7d or 2027-01-31
    #[arg(long, value_name = "WHEN", requires = "history", value_parser = super::log::moment)]
    since: Option<jiff::Timestamp>,
    /// Without one, the files in force are listed
    #[arg(trailing_var_arg = true)]
    subject: Vec<String>,
}

pub fn run(args: &Args, home: &Home) -> Result<ExitCode> {
    let user_file = args.policy.clone().unwrap_or_else(|| home.policy_file());
    ensure!(args.policy.is_none() || user_file.exists(), "there is no file {}", user_file.display());
    let store = Store::open_or_empty(&home.store_file())?;
    if args.history {
        let filter = Selection { since: args.since, ..Selection::default() }.filter(home);
        return Replayer::new(&store, home, user_file).list_changes(&filter, args.json).map(|()| ExitCode::SUCCESS);
    }
    let cwd = resolve(&args.cwd);
    ensure!(cwd.is_dir(), "there is no folder {}", args.cwd.display());
    let place = home.place(&cwd);
    let project = project_of(place.root());
    let rules = PolicyFiles::default().gather(&store, Some(&user_file), &place, &project, None)?;
    if args.subject.is_empty() && args.tool == "Bash" {
        let project_file = PolicyFiles::project_file(&place);
        let text = PolicyFiles::read(&project_file).ok().flatten().unwrap_or_default();
        return list_files(&rules, [&user_file, &project_file], store.is_trusted(&project, &digest(&text))?, args.json);
    }
    let decision = rules.decide(&call_of(args)?, &cwd, &place, Mode { strict: args.strict, ..Mode::default() });
    if args.json {
        let Decision { verdict, reason, rule, suggested, parts, .. } = &decision;
        let (rule, origin) = rule.as_ref().map(|rule| (&rule.rule, &rule.origin)).unzip();
        print_json(
            &json!({ "verdict": verdict, "reason": reason, "rule": rule, "origin": origin, "suggested": suggested, "parts": parts }),
        )?;
    } else {
        explain(&decision)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn call_of(args: &Args) -> Result<Call> {
    let subject = match &args.subject[..] {
        [] => String::new(),
        [only] => only.clone(),
        words => shlex::try_join(words.iter().map(String::as_str))?,
    };
    Ok(match args.tool.as_str() {
        "Bash" | "Shell" => Call::shell(subject),
        "Read" | "ReadFile" => Call::Read { path: subject.into() },
        "Edit" | "Write" | "WriteFile" | "StrReplaceFile" => Call::edit(subject),
        "WebFetch" => Call::Fetch { url: subject },
        tool => {
            let arguments = serde_json::from_str(if subject.is_empty() { "{}" } else { &subject });
            let arguments = arguments.with_context(|| format!("give the arguments of {tool} as JSON"))?;
            crate::doors::hook::tools::translate(tool, &arguments, &resolve(&args.cwd))
                .call
                .context("that tool is not known")?
        }
    })
}

fn explain(decision: &Decision) -> Result<()> {
    say!("{}: {}\n", decision.verdict, decision.reason);
    let mut last_source = "";
    for part in &decision.parts {
        if part.source != last_source {
            last_source = &part.source;
            say!("  {}", sayso_common::one_line(last_source, 200));
        }
        let rule = part.rule.as_ref().map(|rule| format!(": {rule}")).unwrap_or_default();
        say!("    {:5}  {}: {}{rule}", part.verdict, part.effect, part.reason);
    }
    if decision.basis == Basis::BrokenPolicy {
        say!("\nUntil the policy file is fixed, nothing is allowed unasked.");
    }
    if !decision.suggested.is_empty() {
        say!("\nThese rules would allow it: {}", decision.suggested.join(", "));
    }
    if decision.suggested.iter().any(|rule| rule.contains("(sha256:")) {
        say!("A sha256 rule stands for this exact command.");
    }
    Ok(())
}

fn list_files(rules: &PolicySet, files: [&Path; 2], is_trusted: bool, as_json: bool) -> Result<ExitCode> {
    let (all, mut rows, mut notes) = (rules.all(), Vec::new(), Vec::new());
    for (file, policy, trusted) in [(files[0], &rules.user, true), (files[1], &rules.project, is_trusted)] {
        let count =
            |verdict| policy.iter().flat_map(|policy| policy.rules()).filter(|rule| rule.verdict() == verdict).count();
        let [allow, ask, deny] = [Verdict::Allow, Verdict::Ask, Verdict::Deny].map(count);
        let problems: Vec<String> =
            policy.iter().flat_map(|policy| policy.problems()).map(ToString::to_string).collect();
        let warnings: Vec<String> =
            policy.iter().flat_map(|policy| policy.warnings(&all)).map(|warning| warning.to_string()).collect();
        let state = match policy {
            None => "absent",
            Some(_) if !problems.is_empty() => "broken: nothing is allowed unasked",
            Some(_) if !trusted && allow > 0 => "in force, but its allow rules wait for `sayso trust`",
            Some(_) => "in force",
        };
        if as_json {
            print_json(
                &json!({ "file": file.to_string_lossy(), "state": state, "allow": allow, "ask": ask, "deny": deny, "problems": problems, "warnings": warnings }),
            )?;
        }
        rows.push([file.display().to_string(), allow.to_string(), ask.to_string(), deny.to_string(), state.to_owned()]);
        notes.extend(
            problems
                .iter()
                .map(|problem| format!("error: {problem}"))
                .chain(warnings.iter().map(|warning| format!("warning: {warning}"))),
        );
    }
    if !as_json {
        print_table(["FILE", "ALLOW", "ASK", "DENY", "STATE"], rows)?;
        for note in notes {
            say!("{note}");
        }
    }
    Ok(if all.iter().all(|policy| policy.problems().is_empty()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
