//! Claude Code's rules. The notation is ours, but a few forms mean something else there.

use std::path::Path;

use anyhow::{Result, ensure};
use sayso_policy::{Verdict, resolve};
use serde_json::Value;

use super::entry::{FOR_EVERY_TOOL, Imported, Translated, Translation, entries};

/// Lists of rules that stand at the top of older settings.
const OLD_LISTS: [(&str, Verdict); 2] = [("disallowedTools", Verdict::Deny), ("allowedTools", Verdict::Allow)];
const FILE_TOOLS: [&str; 7] = ["Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "Glob", "Grep"];
/// After `Agent(`, any other word before a colon is a plugin's name.
#[rustfmt::skip]
const AGENT_ARGUMENTS: [&str; 10] = [
    "description", "prompt", "subagent_type", "model", "effort", "run_in_background", "name", "team_name", "mode",
    "isolation",
];

pub(super) struct Settings(Value);

impl Settings {
    pub fn parse(text: &str) -> Result<Self> {
        // Read loosely, so that one odd entry is reported and the others still come over.
        let settings: Value = jsonc_parser::parse_to_serde_value(text, &Default::default())?;
        let permissions = &settings["permissions"];
        ensure!(permissions.is_object() || permissions.is_null(), "`permissions` is not an object");
        Ok(Self(settings))
    }

    /// `user_folder` is the folder of the user's settings, which their `/p` paths start from.
    pub fn rules(&self, user_folder: Option<&Path>) -> Vec<Imported> {
        let Self(settings) = self;
        let permissions = &settings["permissions"];
        let mut imported = Vec::new();
        for verdict in [Verdict::Deny, Verdict::Ask, Verdict::Allow] {
            imported.extend(import_list(&permissions[verdict.to_string()], verdict, user_folder));
        }
        for (key, verdict) in OLD_LISTS {
            imported.extend(import_list(&settings[key], verdict, user_folder));
            imported.extend(import_list(&permissions[key], verdict, user_folder));
        }
        if let Some(mode) = permissions.get("defaultMode") {
            let why = "modes belong to sessions here: see `sayso mode`";
            imported.push(Imported::dropped(format!("defaultMode: {mode}"), why));
        }
        if let Some(patterns) = settings.get("ignorePatterns") {
            imported.push(Imported::dropped(format!("ignorePatterns: {patterns}"), "write Read deny rules for these"));
        }
        imported
    }

    /// Rules for its `additionalDirectories`. Those of a project's settings may start from that `project`.
    pub fn folders(&self, project: Option<&Path>) -> Vec<Imported> {
        let Self(settings) = self;
        let mut imported = Vec::new();
        for entry in entries(&settings["permissions"]["additionalDirectories"]) {
            let translated = match entry.as_str().map(str::trim) {
                Some("") | None => Err("it is not the name of a folder".to_owned()),
                Some(folder) => folder_rule(folder, project),
            };
            imported.push(Imported::new(&format!("additionalDirectories: {entry}"), Verdict::Allow, translated));
        }
        imported
    }
}

/// There such a folder is free to read, and an edit in it still asks.
fn folder_rule(folder: &str, project: Option<&Path>) -> Translated {
    let start = if folder == "~" || folder.starts_with("~/") {
        as_pattern(Path::new(folder))
    } else if folder.starts_with('/') {
        format!("/{}", as_pattern(&resolve(Path::new(folder))))
    } else if let Some(project) = project {
        format!("/{}", as_pattern(&resolve(&project.join(folder))))
    } else {
        return Err(
            "it starts from wherever Claude Code is run. Write a Read rule that starts with ~/ or //".to_owned()
        );
    };
    let why = "an added folder is free to read, but for its secret files. Edits and commands in it need rules";
    Ok(Translation::narrowed(format!("Read({start}/**)"), why))
}

/// The pattern for just this folder, with no final `/`.
fn as_pattern(folder: &Path) -> String {
    let mut pattern = String::new();
    for character in folder.to_string_lossy().trim_end_matches('/').chars() {
        if "*?[]{}\\".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

fn import_list(list: &Value, verdict: Verdict, user_folder: Option<&Path>) -> Vec<Imported> {
    let mut imported = Vec::new();
    for entry in entries(list) {
        let Some(original) = entry.as_str().map(str::trim) else {
            imported.push(Imported::dropped(entry.to_string(), "it is not a string"));
            continue;
        };
        imported.push(Imported::new(original, verdict, translate(original, verdict, user_folder)));
        if user_folder.is_some()
            && let Some(translation) = as_absolute(original, verdict)
        {
            imported.push(Imported::new(original, verdict, Ok(translation)));
        }
    }
    imported
}

/// Whoever refuses `/etc/**` in their own settings means the absolute path, though Claude Code does not.
fn as_absolute(original: &str, verdict: Verdict) -> Option<Translation> {
    let (tool, path) = split(original);
    let path = path.filter(|path| starts_at_settings(path))?;
    if verdict == Verdict::Allow || !FILE_TOOLS.contains(&tool) {
        return None;
    }
    let why = "a refusal of `/path` in your own settings covers the absolute path too";
    Some(Translation::widened(format!("{}(/{path})", our_name(tool)), why))
}

/// The tool's name, and what is in the brackets after it.
fn split(rule: &str) -> (&str, Option<&str>) {
    match rule.strip_suffix(')').and_then(|rule| rule.split_once('(')) {
        Some((tool, inside)) => (tool.trim(), Some(inside.trim())),
        None => (rule, None),
    }
}

fn translate(original: &str, verdict: Verdict, user_folder: Option<&Path>) -> Translated {
    let (tool, inside) = split(original);
    let allows = verdict == Verdict::Allow;
    match (tool, inside) {
        ("Cd" | "PowerShell", _) => Err(format!("Sayso has no `{tool}` rules")),
        ("Write" | "MultiEdit" | "NotebookEdit" | "Glob" | "Grep", Some(_)) if allows => {
            Err(format!("Claude Code never consults a path on `{tool}`, so this would allow more than before"))
        }
        ("Write" | "MultiEdit" | "NotebookEdit" | "Glob" | "Grep", Some(path)) if path.starts_with('!') => {
            Err(format!("Claude Code never consults a path on `{tool}`, so this would refuse less than before"))
        }
        (_, Some(inside)) if inside.starts_with('!') => Ok(Translation::same(original.to_owned())),
        ("MultiEdit" | "NotebookEdit" | "Glob" | "Grep", None) if allows => {
            Err("here it would cover every read or edit. Reads in the workspace need no rule".to_owned())
        }
        (_, path) if FILE_TOOLS.contains(&tool) => {
            let path = path.map(|path| anchored(path, user_folder));
            Ok(file_rule(tool, path.as_deref(), verdict))
        }
        ("Bash", Some(command)) => {
            let rule = format!("Bash({})", command.replace("\\(", "(").replace("\\)", ")"));
            Ok(Translation::of_command(rule, verdict))
        }
        (_, Some(inside)) if allows && is_condition(tool, inside) => {
            Err("Claude Code ignores a condition in an allow rule, so this would allow more than before".to_owned())
        }
        _ => Ok(Translation::same(original.to_owned())),
    }
}

fn is_condition(tool: &str, inside: &str) -> bool {
    let Some((before_colon, _)) = inside.split_once(':') else { return false };
    match tool {
        "WebFetch" | "Skill" => false,
        "Agent" | "Task" => AGENT_ARGUMENTS.contains(&before_colon.trim()),
        _ => true,
    }
}

/// In the user's settings, `/p` starts from their folder. `//p` is absolute, there as here.
fn starts_at_settings(path: &str) -> bool {
    path.starts_with('/') && !path.starts_with("//")
}

fn anchored(path: &str, user_folder: Option<&Path>) -> String {
    match user_folder {
        Some(folder) if starts_at_settings(path) => format!("/{}{path}", as_pattern(folder)),
        _ => path.to_owned(),
    }
}

fn our_name(file_tool: &str) -> &'static str {
    if matches!(file_tool, "Read" | "Glob" | "Grep") { "Read" } else { "Edit" }
}

fn file_rule(tool: &str, path: Option<&str>, verdict: Verdict) -> Translation {
    let ours = our_name(tool);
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
