//! Where Copilot CLI keeps its hook and its other settings, and what in them switches the hook off.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::NAME;
use crate::doors::agent::{Gap, Installed, Sandboxing, Settings, Surroundings, read_json};

pub(super) const SETTINGS: Settings = Settings {
    folder,
    hook_files: |around| vec![hook_file(around)],
    owns_files: true,
    reads_byte_order_mark: false,
    switch_files: |around| vec![folder(around).join("settings.json")],
    // It leaves a hook running after Esc.
    timeout: Duration::from_secs(3600),
    always_waits: false,
    runs_if_hook_dies: false,
    with_hook,
    hook_in,
    gaps,
    advice_if_waiting: Some("Copilot still asks too, unless you run it with --allow-all-tools."),
    sandboxing: Sandboxing::Rewriting,
};

/// In a project that Copilot trusts, each of these can switch the person's hooks off.
const PROJECT_SETTINGS: [&str; 4] = [
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
];
const MANAGED_SETTINGS: &str = "/etc/github-copilot/managed-settings.json";

pub(super) fn folder(around: &Surroundings) -> PathBuf {
    around.folder("COPILOT_HOME", ".copilot")
}

pub(super) fn hook_file(around: &Surroundings) -> PathBuf {
    folder(around).join("hooks/sayso.json")
}

/// A file of hooks, with whatever else the person has put in it.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct HookFile {
    version: Option<u32>,
    #[serde(default)]
    hooks: BTreeMap<String, Vec<Value>>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

impl HookFile {
    const EVENT: &str = "preToolUse";
    const EVENTS: [&str; 3] = [Self::EVENT, "postToolUse", "postToolUseFailure"];

    fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        serde_json::from_str(text).context("Copilot ignores a file that is not plain JSON, such as one with a comment")
    }
}

fn with_hook(text: &str, hook: Option<&Installed>) -> Result<String> {
    let before = HookFile::parse(text)?;
    let mut file = before.clone();
    for event in HookFile::EVENTS {
        let entries = file.hooks.entry(event.to_owned()).or_default();
        entries.retain(|entry| our_command(entry).is_none());
        if let Some(hook) = hook {
            // It comes last, to see the call as other hooks have left it. A `matcher` of `*` would drop it.
            entries.push(json!({ "type": "command", "bash": hook.command, "timeoutSec": hook.timeout.as_secs() }));
            file.version = Some(1);
        }
    }
    file.hooks.retain(|_, entries| !entries.is_empty());
    if file == before {
        Ok(text.to_owned())
    } else if file.hooks.is_empty() && file.others.is_empty() {
        Ok(String::new())
    } else {
        Ok(serde_json::to_string_pretty(&file)? + "\n")
    }
}

fn hook_in(text: &str) -> Result<Option<String>> {
    let file = HookFile::parse(text)?;
    let mut entries = file.hooks.get(HookFile::EVENT).into_iter().flatten();
    Ok(entries.find_map(our_command).map(str::to_owned))
}

fn our_command(entry: &Value) -> Option<&str> {
    entry["bash"].as_str().filter(|command| Installed::program_in(command, NAME).is_some())
}

fn gaps(hook_file: &Path, around: &Surroundings) -> Vec<Gap> {
    let user_settings = folder(around).join("settings.json");
    let of_project = PROJECT_SETTINGS.map(|name| around.project().join(name));
    let mut gaps = Vec::new();
    for file in [hook_file, &user_settings].into_iter().chain(of_project.iter().map(PathBuf::as_path)) {
        let settings: Value = read_json(file);
        if settings["disableAllHooks"] == true {
            gaps.push(Gap::Off(format!("`disableAllHooks` is on. Remove it from {}", file.display())));
        }
        if settings["disabledHooks"].as_array().is_some_and(|hooks| !hooks.is_empty()) {
            gaps.push(Gap::Maybe(format!("`disabledHooks` in {} may name the hook", file.display())));
        }
        if settings["sandbox"]["enabled"] == true && !file.parent().is_some_and(|folder| folder.ends_with(".claude")) {
            gaps.push(Gap::Off(format!(
                "Copilot's sandbox keeps its hook from the gate, so every call is refused. Switch it off in {}",
                file.display()
            )));
        }
    }
    if read_json::<Value>(Path::new(MANAGED_SETTINGS))["allowManagedHooksOnly"] == true {
        gaps.push(Gap::Off(format!(
            "{MANAGED_SETTINGS} lets no hook of yours run. Ask your administrator to add the hook"
        )));
    }
    gaps
}
