//! Claude Code's rules. The notation is ours, but a few forms mean something else there.

use std::path::Path;

use anyhow::{Result, ensure};
use sayso_policy::{Rule, Verdict};
use serde_json::Value;

use super::entry::{FOR_EVERY_TOOL, Imported, Translated, Translation, entries};
use crate::doors::agents::GLOSSARY;

/// Settings that are not rules, each with what to do here instead.
const OTHER_SETTINGS: [(&str, &str); 2] = [
    ("defaultMode", "modes belong to sessions here: see `sayso mode`"),
    ("additionalDirectories", "write Read and Edit rules for those folders"),
];
/// The arguments of Bash, other than its command, that a rule there can name.
const BASH_CONDITIONS: [&str; 3] = ["run_in_background", "dangerouslyDisableSandbox", "description"];

/// `user_folder` is the folder of the user's settings, which their `/p` paths start from.
pub(super) fn read(text: &str, user_folder: Option<&Path>) -> Result<Vec<Imported>> {
    // Read loosely, so that one odd entry is reported and the others still come over.
    let settings: Value = jsonc_parser::parse_to_serde_value(text, &Default::default())?;
    let permissions = &settings["permissions"];
    ensure!(permissions.is_object() || permissions.is_null(), "`permissions` is not an object");
    let mut imported = Vec::new();
    for verdict in [Verdict::Deny, Verdict::Ask, Verdict::Allow] {
        for entry in entries(&permissions[verdict.to_string()]) {
            imported.push(import_entry(entry, verdict, user_folder));
        }
    }
    for (key, why) in OTHER_SETTINGS {
        if let Some(value) = permissions.get(key) {
            imported.push(Imported::dropped(format!("{key}: {value}"), why));
        }
    }
    Ok(imported)
}

fn import_entry(entry: &Value, verdict: Verdict, user_folder: Option<&Path>) -> Imported {
    match entry.as_str().map(str::trim) {
        Some(original) => Imported::new(original, verdict, translate(original, verdict, user_folder)),
        None => Imported::dropped(entry.to_string(), format!("this entry of `{verdict}` is not a string")),
    }
}

fn translate(original: &str, verdict: Verdict, user_folder: Option<&Path>) -> Translated {
    let (tool, inside) = match original.strip_suffix(')').and_then(|rule| rule.split_once('(')) {
        Some((tool, inside)) => (tool, Some(inside)),
        None => (original, None),
    };
    let allows = verdict == Verdict::Allow;
    match (tool, inside) {
        ("Cd" | "PowerShell", _) => Err(format!("Sayso has no `{tool}` rules")),
        ("Write" | "MultiEdit" | "NotebookEdit" | "Glob" | "Grep", Some(_)) if allows => {
            Err(format!("Claude Code never consults a path on `{tool}`, so this would allow more than before"))
        }
        ("MultiEdit" | "NotebookEdit" | "Glob" | "Grep", None) if allows => {
            Err("here it would cover every read or edit. Reads in the workspace need no rule".to_owned())
        }
        ("Read" | "Edit" | "Write" | "MultiEdit" | "NotebookEdit" | "Glob" | "Grep", path) => {
            let path = path.map(|path| anchored(path, user_folder));
            Ok(file_rule(tool, path.as_deref(), verdict))
        }
        ("Bash", Some(command)) => command_rule(command, verdict),
        (_, Some(inside)) if allows && tool != "WebFetch" && inside.contains(':') => {
            Err("Claude Code ignores a condition in an allow rule, so this would allow more than before".to_owned())
        }
        _ => Ok(Translation::same(original.to_owned())),
    }
}

/// In the user's settings, `/p` starts from their folder. `//p` is absolute, there as here.
fn anchored(path: &str, user_folder: Option<&Path>) -> String {
    let starts_at_settings = path.starts_with('/') && !path.starts_with("//");
    match user_folder {
        Some(folder) if starts_at_settings => format!("/{}{path}", folder.display()),
        _ => path.to_owned(),
    }
}

fn file_rule(tool: &str, path: Option<&str>, verdict: Verdict) -> Translation {
    let ours = if matches!(tool, "Read" | "Glob" | "Grep") { "Read" } else { "Edit" };
    let rule = match path {
        Some(path) => format!("{ours}({path})"),
        None => ours.to_owned(),
    };
    let is_for_many_files = path.is_none_or(|path| path.contains('*'));
    if ours != tool {
        Translation::widened(rule, FOR_EVERY_TOOL)
    } else if verdict == Verdict::Allow && is_for_many_files {
        Translation::narrowed(rule, "secret files, and those that run code later, need a rule that names them")
    } else {
        Translation::same(rule)
    }
}

fn command_rule(command: &str, verdict: Verdict) -> Translated {
    let is_condition = command.split_once(':').is_some_and(|(key, _)| BASH_CONDITIONS.contains(&key));
    if is_condition {
        return Err("a Bash rule here sees only the command".to_owned());
    }
    let rule = format!("Bash({})", command.replace("\\(", "(").replace("\\)", ")"));
    if Rule::parse(&rule, verdict, &GLOSSARY).is_ok_and(|parsed| parsed.leaves_out_riskier_forms()) {
        let why = "the wildcard does not cover riskier forms, such as forcing, deleting or inline code";
        return Ok(Translation::narrowed(rule, why));
    }
    Ok(Translation::same(rule))
}
