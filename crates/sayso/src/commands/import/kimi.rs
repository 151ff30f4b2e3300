//! Kimi Code's rules, which are globs over a tool's raw argument.

use anyhow::Result;
use sayso_policy::Verdict;
use serde_json::Value;

use super::Imported;

pub(super) fn read(text: &str) -> Result<Vec<Imported>> {
    let settings: Value = sayso_common::parse_config("config.toml", text)?;
    let mut imported = Vec::new();
    for table in ["rules", "deny", "ask", "allow"] {
        let entries = super::entries(&settings["permission"][table]);
        imported.extend(entries.iter().flat_map(|entry| convert_entry(entry, table)));
    }
    Ok(imported)
}

fn convert_entry(entry: &Value, table: &str) -> Vec<Imported> {
    let dropped = |why: &str| vec![Imported::dropped(entry.to_string(), why)];
    let decision = if table == "rules" { entry["decision"].clone() } else { table.into() };
    let Ok(verdict) = serde_json::from_value::<Verdict>(decision) else {
        return dropped("its `decision` is not allow, ask or deny");
    };
    let original = match (entry["tool"].as_str(), entry["match"].as_str().or(entry["pattern"].as_str())) {
        _ if entry["scope"] == "session-runtime" => {
            return dropped("Kimi Code ignores a configured rule of this scope");
        }
        (Some(tool), Some(argument)) => format!("{tool}({argument})"),
        (Some(whole), None) | (None, Some(whole)) => whole.trim().to_owned(),
        (None, None) => return dropped("it has no `pattern`"),
    };
    let mut imported: Vec<Imported> =
        alternatives(&original).iter().map(|pattern| convert(&original, pattern, verdict)).collect();
    for rule in imported.iter_mut().filter_map(|entry| entry.rule.as_mut()) {
        rule.reason = entry["reason"].as_str().map(str::to_owned);
    }
    imported
}

/// Spells out a pattern's `{a,b}`, up to a few of them.
fn alternatives(pattern: &str) -> Vec<String> {
    let braces = pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    match braces
        .filter(|(_, (inside, _))| inside.contains(',') && !inside.contains('{') && pattern.matches(',').count() <= 12)
    {
        Some((before, (inside, after))) => {
            inside.split(',').flat_map(|choice| alternatives(&format!("{before}{choice}{after}"))).collect()
        }
        None => vec![pattern.to_owned()],
    }
}

fn convert(original: &str, pattern: &str, verdict: Verdict) -> Imported {
    let (tool, argument) = match pattern.split_once('(') {
        Some((tool, rest)) => match rest.strip_suffix(')') {
            Some(argument) => (tool, argument),
            None => return Imported::dropped(original, "it does not end in `)`"),
        },
        None => (pattern, ""),
    };
    let allows = verdict == Verdict::Allow;
    let ours = match tool {
        "Write" => "Edit",
        "ReadMediaFile" | "Grep" | "Glob" => "Read",
        "FetchURL" => "WebFetch",
        other => other,
    };
    let for_every_tool = matches!(tool, "Write" | "Edit" | "ReadMediaFile" | "Grep" | "Glob")
        .then_some(("widened", "it now holds for every tool that does this"));
    let (rule, change) = match (tool, argument) {
        ("Grep" | "Glob" | "ReadMediaFile", "") if allows => {
            return Imported::dropped(original, "here it would cover every read. Reads in the workspace need no rule");
        }
        (_, "") => (ours.to_owned(), for_every_tool),
        (_, negated) if negated.starts_with('!') => {
            return Imported::dropped(
                original,
                "Sayso has no negated patterns. With `default = \"deny\"`, allow rules make a list of what may run",
            );
        }
        ("Bash", glob) if allows && glob.contains(['?', '[']) => {
            return Imported::dropped(original, "`*` is the only wildcard in a command");
        }
        ("Bash", glob) => {
            let glob = glob.replace("**", "*").replace('?', "*");
            let change = glob.contains('*').then_some(match allows {
                true => ("widened", "`*` now crosses `/`. It is narrowed too: each command of a chain needs a rule, and so do riskier forms"),
                false => ("widened", "`*` now crosses `/`, and the rule sees through chains and wrappers"),
            });
            (format!("Bash({glob})"), change)
        }
        ("Read" | "Write" | "Edit" | "ReadMediaFile", path) => {
            // There `/x` is absolute, and a bare name stands only for the working folder's.
            let start = if path.starts_with('/') || !path.contains('/') && path != "**" { "/" } else { "" };
            (format!("{ours}({start}{path})"), for_every_tool)
        }
        ("FetchURL", url) => {
            let (host, path) =
                url.split_once("://").map(|(_, rest)| rest.split_once('/').unwrap_or((rest, ""))).unwrap_or_default();
            if host.is_empty() || allows && (!path.chars().all(|c| c == '*') || host.contains(':')) {
                return Imported::dropped(original, "a rule here names a whole host, not a part of one");
            }
            (
                format!("WebFetch(domain:{})", host.split(':').next().unwrap_or(host)),
                Some(("widened", "it now holds for every URL of that host")),
            )
        }
        ("Agent", name) => (format!("Agent({name})"), None),
        ("Grep" | "Glob" | "WebSearch" | "Skill", _) => {
            return Imported::dropped(original, "Sayso has no rules on a search's words or a skill's name");
        }
        _ => return Imported::dropped(original, "with an argument, this never matched in Kimi Code"),
    };
    Imported::as_rule(original, verdict, rule, change)
}
