//! Claude Code's rules. The notation is ours, but a few forms mean something else there.

use std::path::Path;

use anyhow::Result;
use sayso_policy::{Rule, Verdict};
use serde_json::Value;

use super::Imported;

/// `user_folder` is the folder of the user's settings, which their `/p` paths start from.
pub(super) fn read(text: &str, user_folder: Option<&Path>) -> Result<Vec<Imported>> {
    let settings: Value = jsonc_parser::parse_to_serde_value(text, &Default::default())?;
    let (permissions, mut imported) = (&settings["permissions"], Vec::new());
    anyhow::ensure!(permissions.is_object() || permissions.is_null(), "`permissions` is not an object");
    for verdict in [Verdict::Deny, Verdict::Ask, Verdict::Allow] {
        let entries = super::entries(&permissions[verdict.to_string()]);
        imported.extend(entries.iter().map(|entry| match entry.as_str() {
            Some(rule) => convert(rule.trim(), verdict, user_folder),
            None => Imported::dropped(entry.to_string(), format!("this entry of `{verdict}` is not a string")),
        }));
    }
    let settings = [
        ("defaultMode", "modes belong to sessions here: see `sayso mode`"),
        ("additionalDirectories", "write Read and Edit rules for those folders"),
    ];
    let given = settings
        .into_iter()
        .filter_map(|(key, why)| Some(Imported::dropped(format!("{key}: {}", permissions.get(key)?), why)));
    imported.extend(given);
    Ok(imported)
}

fn convert(original: &str, verdict: Verdict, user_folder: Option<&Path>) -> Imported {
    let (tool, inside) = original
        .strip_suffix(')')
        .and_then(|rule| rule.split_once('('))
        .map_or((original, None), |(tool, inside)| (tool, Some(inside)));
    let allows = verdict == Verdict::Allow;
    let (rule, change) = match (tool, inside) {
        ("Cd" | "PowerShell", _) => return Imported::dropped(original, format!("Sayso has no `{tool}` rules")),
        ("Write" | "MultiEdit" | "NotebookEdit" | "Glob" | "Grep", Some(_)) if allows => {
            return Imported::dropped(
                original,
                format!("Claude Code never consults a path on `{tool}`, so this would allow more than before"),
            );
        }
        ("MultiEdit" | "NotebookEdit" | "Glob" | "Grep", None) if allows => {
            return Imported::dropped(
                original,
                "here it would cover every read or edit. Reads in the workspace need no rule",
            );
        }
        ("Read" | "Edit" | "Write" | "MultiEdit" | "NotebookEdit" | "Glob" | "Grep", inside) => {
            let ours = if matches!(tool, "Read" | "Glob" | "Grep") { "Read" } else { "Edit" };
            let anchored = inside.zip(user_folder).filter(|(path, _)| path.starts_with('/') && !path.starts_with("//"));
            let path =
                anchored.map(|(path, folder)| format!("/{}{path}", folder.display())).or(inside.map(str::to_owned));
            let change = match ours == tool {
                false => Some(("widened", "it now holds for every tool that does this")),
                true => (allows && path.as_ref().is_none_or(|path| path.contains('*'))).then_some((
                    "narrowed",
                    "secret files, and those that run code later, need a rule that names them",
                )),
            };
            (path.map_or_else(|| ours.to_owned(), |path| format!("{ours}({path})")), change)
        }
        ("Bash", Some(command)) => {
            let is_condition = command.split_once(':').is_some_and(|(key, _)| {
                ["run_in_background", "dangerouslyDisableSandbox", "description"].contains(&key)
            });
            if is_condition {
                return Imported::dropped(original, "a Bash rule here sees only the command");
            }
            let rule = format!("Bash({})", command.replace("\\(", "(").replace("\\)", ")"));
            let leaves_out =
                Rule::parse(&rule, verdict, &crate::doors::GLOSSARY).is_ok_and(|rule| rule.leaves_out_riskier_forms());
            (
                rule,
                leaves_out.then_some((
                    "narrowed",
                    "the wildcard does not cover riskier forms, such as forcing, deleting or inline code",
                )),
            )
        }
        (_, Some(inside)) if allows && tool != "WebFetch" && inside.contains(':') => {
            return Imported::dropped(
                original,
                "Claude Code ignores a condition in an allow rule, so this would allow more than before",
            );
        }
        _ => (original.to_owned(), None),
    };
    Imported::as_rule(original, verdict, rule, change)
}
