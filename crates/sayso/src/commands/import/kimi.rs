//! Kimi Code's rules, which are globs over a tool's raw argument.

use anyhow::Result;
use sayso_policy::Verdict;
use serde_json::Value;

use super::entry::{FOR_EVERY_TOOL, Imported, Translated, Translation, entries};
use crate::doors::agents::kimi::picomatch::{Starred, alternatives, with_only_stars};
use crate::doors::agents::kimi::rules::pattern_of;

const STARRED: &str = "`*` stands in for a part of the pattern that has no like here";

pub(super) fn read(text: &str) -> Result<Vec<Imported>> {
    // Read loosely, so that one odd entry is reported and the others still come over.
    let settings: Value = sayso_common::parse_config("config.toml", text)?;
    let permission = &settings["permission"];
    let mut imported = Vec::new();
    for entry in entries(&permission["rules"]) {
        match serde_json::from_value(entry["decision"].clone()) {
            Ok(verdict) => imported.extend(import_entry(entry, verdict)),
            Err(_) => imported.push(Imported::dropped(entry.to_string(), "its `decision` is not allow, ask or deny")),
        }
    }
    for verdict in [Verdict::Deny, Verdict::Ask, Verdict::Allow] {
        for entry in entries(&permission[verdict.to_string()]) {
            imported.extend(import_entry(entry, verdict));
        }
    }
    Ok(imported)
}

fn import_entry(entry: &Value, verdict: Verdict) -> Vec<Imported> {
    let original = match pattern_of(entry) {
        Ok(pattern) => pattern,
        Err(why) => return vec![Imported::dropped(entry.to_string(), why)],
    };
    let mut all = Vec::new();
    for pattern in alternatives(&original, verdict) {
        let imported = Imported::new(&original, verdict, translate(&pattern, verdict));
        all.push(imported.with_reason(entry["reason"].as_str()));
    }
    all
}

fn translate(pattern: &str, verdict: Verdict) -> Translated {
    let (tool, argument) = match pattern.split_once('(') {
        Some((tool, rest)) => (tool, rest.strip_suffix(')').ok_or("it does not end in `)`")?),
        None => (pattern, ""),
    };
    if argument.is_empty() {
        return whole_tool_rule(tool, verdict);
    }
    if argument.trim_start().starts_with('!') {
        let why = "there `!` matches all else, and here it makes an exception. With `default = \"deny\"`, allow rules \
                   make a list of what may run";
        return Err(why.to_owned());
    }
    let is_path = matches!(tool, "Read" | "Write" | "Edit" | "ReadMediaFile");
    // Our paths have `?`, classes and plain braces too, but no groups or ranges.
    let is_same_here = is_path && !argument.contains('(') && !has_range(argument);
    let Starred { glob: plain, is_wider } =
        if is_same_here { Starred { glob: argument.to_owned(), is_wider: false } } else { with_only_stars(argument) };
    if is_wider && verdict == Verdict::Allow {
        return Err("`*` is the only wildcard for this here, and it would allow more than before".to_owned());
    }
    let translation = match tool {
        "Bash" => command_rule(&plain, verdict),
        "FetchURL" => host_rule(&plain, verdict)?,
        "Agent" | "Skill" => Translation::same(format!("{tool}({plain})")),
        "Grep" | "Glob" | "WebSearch" => return Err("Sayso has no rules on a search's words".to_owned()),
        _ if is_path => file_rule(tool, &plain),
        _ => return Err("with an argument, this never matched in Kimi Code".to_owned()),
    };
    Ok(if is_wider { Translation::widened(translation.rule, STARRED) } else { translation })
}

/// As in `{1..3}`.
fn has_range(glob: &str) -> bool {
    glob.split_once('{').is_some_and(|(_, rest)| rest.contains(".."))
}

fn our_name(tool: &str) -> &str {
    match tool {
        "Write" => "Edit",
        "ReadMediaFile" | "Grep" | "Glob" => "Read",
        "FetchURL" => "WebFetch",
        other => other,
    }
}

/// Several of Kimi's tools share one name here.
fn rule_for_tool(tool: &str, rule: String) -> Translation {
    match tool {
        "Write" | "Edit" | "ReadMediaFile" | "Grep" | "Glob" => Translation::widened(rule, FOR_EVERY_TOOL),
        _ => Translation::same(rule),
    }
}

fn whole_tool_rule(tool: &str, verdict: Verdict) -> Translated {
    if verdict == Verdict::Allow && matches!(tool, "Grep" | "Glob" | "ReadMediaFile") {
        return Err("here it would cover every read. Reads in the workspace need no rule".to_owned());
    }
    Ok(rule_for_tool(tool, our_name(tool).to_owned()))
}

fn command_rule(glob: &str, verdict: Verdict) -> Translation {
    let rule = format!("Bash({})", glob.replace("**", "*"));
    if !glob.contains('*') {
        return Translation::same(rule);
    }
    let why = if verdict == Verdict::Allow {
        "`*` now crosses `/`. It is narrowed too: each command of a chain needs a rule, and so do riskier forms"
    } else {
        "`*` now crosses `/`, and the rule sees through chains and wrappers"
    };
    Translation::widened(rule, why)
}

fn file_rule(tool: &str, path: &str) -> Translation {
    // There `/x` is absolute, and a bare name stands only for the working folder's.
    let is_absolute = path.starts_with('/');
    let is_bare_name = !path.contains('/') && path != "**";
    let start = if is_absolute || is_bare_name { "/" } else { "" };
    rule_for_tool(tool, format!("{}({start}{path})", our_name(tool)))
}

fn host_rule(url: &str, verdict: Verdict) -> Translated {
    let after_scheme = url.split_once("://").map_or("", |(_, rest)| rest);
    let (authority, path) = after_scheme.split_once('/').unwrap_or((after_scheme, ""));
    let is_whole_host = !authority.contains(':') && path.chars().all(|c| c == '*');
    let would_allow_more = verdict == Verdict::Allow && !is_whole_host;
    if authority.is_empty() || would_allow_more {
        return Err("a rule here names a whole host, not a part of one".to_owned());
    }
    let host = authority.split_once(':').map_or(authority, |(host, _)| host);
    Ok(Translation::widened(format!("WebFetch(domain:{host})"), "it now holds for every URL of that host"))
}
