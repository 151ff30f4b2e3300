//! Where Codex keeps its hook and its other settings, and what in them switches the hook off.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jsonc_parser::cst::CstInputValue;
use sayso_policy::digest;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{AFTER, BEFORE, PROMPT};
use crate::doors::agent::json_hooks::{JsonHooks, blocking_entry, plain_entry};
use crate::doors::agent::{Gap, Installed, Sandboxing, Settings, Surroundings, read_toml};
use crate::text_file::TextFile;

pub(super) const SETTINGS: Settings = Settings {
    folder,
    hook_files: |around| vec![folder(around).join("hooks.json")],
    owns_files: false,
    reads_byte_order_mark: false,
    switch_files: |around| vec![folder(around).join("config.toml")],
    timeout: Duration::from_secs(86_400),
    always_waits: false,
    runs_if_hook_dies: false,
    with_hook: |text, hook| HOOKS.with_hook(text, hook),
    hook_in: |text| HOOKS.command_in(text),
    gaps,
    advice_if_waiting: None,
    sandboxing: Sandboxing::Own,
};

const HOOKS: JsonHooks = JsonHooks { agent: "codex", events: &[BEFORE, PROMPT, AFTER], entry };
const TRUST_ADVICE: &str =
    "Codex skips a hook until you trust it: start `codex`, and accept it under \"Hooks need review\".";
const REQUIREMENTS: &str = "/etc/codex/requirements.toml";

pub(super) fn folder(around: &Surroundings) -> PathBuf {
    around.folder("CODEX_HOME", ".codex")
}

fn entry(event: &str, hook: &Installed) -> CstInputValue {
    if event == BEFORE { blocking_entry(hook) } else { plain_entry(hook) }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    features: Features,
    hooks: HookStates,
    projects: HashMap<PathBuf, Project>,
    allow_managed_hooks_only: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Features {
    hooks: Option<bool>,
    /// The same, by its older name.
    codex_hooks: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookStates {
    /// By `FILE:EVENT:GROUP:ENTRY`.
    state: HashMap<String, HookState>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookState {
    trusted_hash: Option<String>,
    enabled: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Project {
    trust_level: String,
}

fn gaps(hooks_file: &Path, around: &Surroundings) -> Vec<Gap> {
    let config_file = folder(around).join("config.toml");
    let config: Config = read_toml(&config_file);
    let mut gaps: Vec<Gap> = trust_gap(hooks_file, &config, &config_file).into_iter().collect();

    // The last file that says so decides.
    let mut layers = vec![PathBuf::from("/etc/codex/config.toml"), config_file];
    let is_trusted = config.projects.get(around.project()).is_some_and(|project| project.trust_level == "trusted");
    let mut of_project: Vec<&Path> = around.cwd.ancestors().take_while(|up| up.starts_with(around.project())).collect();
    of_project.reverse();
    let of_project: Vec<PathBuf> = of_project.iter().map(|folder| folder.join(".codex/config.toml")).collect();
    let switch_in = |file: &PathBuf| {
        let Features { hooks, codex_hooks } = read_toml::<Config>(file).features;
        hooks.or(codex_hooks)
    };
    if is_trusted {
        layers.extend(of_project);
    } else if let Some(file) = of_project.iter().find(|file| switch_in(file) == Some(false)) {
        let file = file.display();
        gaps.push(Gap::Maybe(format!("once you trust this project, `features.hooks` in {file} switches hooks off")));
    }
    layers.extend(["/etc/codex/managed_config.toml", REQUIREMENTS].map(PathBuf::from));
    if let Some((file, false)) = layers.iter().rev().find_map(|file| Some((file, switch_in(file)?))) {
        gaps.push(Gap::Off(format!("`features.hooks` is off. Remove it from {}", file.display())));
    }
    if read_toml::<Config>(Path::new(REQUIREMENTS)).allow_managed_hooks_only {
        gaps.push(Gap::Off(format!(
            "{REQUIREMENTS} lets no hook of yours run. Ask your administrator to add the hook"
        )));
    }
    gaps
}

fn trust_gap(hooks_file: &Path, config: &Config, config_file: &Path) -> Option<Gap> {
    let text = TextFile::read(hooks_file).ok()?.text;
    let Ok(hooks) = serde_json::from_str::<Value>(&text) else {
        return Some(Gap::Off(format!("Codex ignores {} while it holds a comment. Remove that", hooks_file.display())));
    };
    let found = HOOKS.first_in(&text, BEFORE).ok()??;
    let key = format!("{}:pre_tool_use:{}:{}", hooks_file.display(), found.group_index, found.entry_index);
    let untrusted = || Some(Gap::Off(TRUST_ADVICE.trim_end_matches('.').to_owned()));
    let Some(state) = config.hooks.state.get(&key) else { return untrusted() };
    if state.enabled == Some(false) {
        return Some(Gap::Off(format!("its hook has `enabled = false`. Remove that from {}", config_file.display())));
    }
    // Trust is in a hook as it stood, so installing it anew ends it.
    let group = &hooks["hooks"][BEFORE][found.group_index];
    let mut entry = group["hooks"][found.entry_index].as_object()?.clone();
    entry.entry("async").or_insert(false.into());
    let mut identity = json!({ "event_name": "pre_tool_use", "matcher": group["matcher"], "hooks": [entry] });
    identity.sort_all_objects();
    if state.trusted_hash == Some(format!("sha256:{}", digest(&identity.to_string()))) { None } else { untrusted() }
}
