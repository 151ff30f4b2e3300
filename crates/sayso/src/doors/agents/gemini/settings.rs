//! Where Gemini CLI keeps its hook and its other settings, and what in them switches the hook off.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jsonc_parser::cst::CstInputValue;
use sayso_policy::resolve;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{AFTER, BEFORE};
use crate::doors::agent::json_hooks::JsonHooks;
use crate::doors::agent::{Gap, Installed, Sandboxing, Settings, Surroundings, read_json};
use crate::text_file::TextFile;

pub(super) const SETTINGS: Settings = Settings {
    folder,
    hook_files: |around| vec![folder(around).join("settings.json")],
    owns_files: false,
    reads_byte_order_mark: false,
    switch_files: |around| vec![trusted_folders_file(around)],
    // It leaves a hook running after Esc.
    timeout: Duration::from_secs(3600),
    always_waits: false,
    runs_if_hook_dies: true,
    with_hook: |text, hook| HOOKS.with_hook(text, hook),
    hook_in: |text| HOOKS.command_in(text),
    gaps,
    advice_if_waiting: Some("Gemini still asks too, unless you run it with --yolo."),
    sandboxing: Sandboxing::Rewriting,
};

const HOOKS: JsonHooks = JsonHooks { agent: "gemini", events: &[BEFORE, AFTER], entry };
const SYSTEM_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/GeminiCli" } else { "/etc/gemini-cli" };

pub(super) fn folder(around: &Surroundings) -> PathBuf {
    around.folder("GEMINI_CLI_HOME", "").join(".gemini")
}

fn trusted_folders_file(around: &Surroundings) -> PathBuf {
    let moved = around.variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    moved.map_or_else(|| folder(around).join("trustedFolders.json"), PathBuf::from)
}

fn entry(_: &str, hook: &Installed) -> CstInputValue {
    let command = hook.command.as_str();
    let milliseconds = hook.timeout.as_secs() * 1000;
    jsonc_parser::json!({ "type": "command", "command": command, "timeout": milliseconds })
}

fn gaps(hook_file: &Path, around: &Surroundings) -> Vec<Gap> {
    let command = TextFile::read(hook_file).ok().and_then(|file| HOOKS.command_in(&file.text).ok()?);
    let system = around.variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH");
    let system = system.map_or_else(|| Path::new(SYSTEM_FOLDER).join("settings.json"), PathBuf::from);
    let mut gaps = Vec::new();
    // A person may start Gemini here, or at the root of the repository.
    for start in [around.cwd.as_path(), around.project()] {
        // Each file overrides those before it.
        let files = [
            system.with_file_name("system-defaults.json"),
            hook_file.to_owned(),
            start.join(".gemini/settings.json"),
            system.clone(),
        ];
        let mut switched_off_in = None;
        for file in &files {
            let settings: Value = read_json(file);
            if let Some(is_on) = settings["hooksConfig"]["enabled"].as_bool() {
                switched_off_in = if is_on { None } else { Some(file) };
            }
            let disabled = settings["hooksConfig"]["disabled"].as_array();
            if disabled.is_some_and(|disabled| disabled.contains(&json!(command))) {
                gaps.push(Gap::Off(format!(
                    "`hooksConfig.disabled` names the hook. Remove it from {}",
                    file.display()
                )));
            }
            if settings.get("hooks").is_some_and(|hooks| !hooks.is_object()) {
                gaps.push(Gap::Off(format!(
                    "`hooks` is no object, which ends all hooks. Remove it from {}",
                    file.display()
                )));
            }
        }
        if let Some(file) = switched_off_in {
            gaps.push(Gap::Off(format!("`hooksConfig.enabled` is off. Remove it from {}", file.display())));
        }
    }
    gaps.extend(env_file_gap(around));
    gaps.extend(trust_gap(hook_file, around));
    gaps
}

/// With one of these variables at this value, no folder is trusted.
const DISTRUSTING: [(&str, &str); 2] = [("GEMINI_CLI_TRUST_WORKSPACE", "false"), ("GEMINI_RESTRICTED_MODE", "true")];

/// Gemini takes variables from the nearest such file.
fn env_file_gap(around: &Surroundings) -> Option<Gap> {
    let mut files = around.cwd.ancestors().flat_map(|folder| [folder.join(".gemini/.env"), folder.join(".env")]);
    let file = files.find(|file| file.is_file())?;
    let text = TextFile::read(&file).ok()?.text;
    let mut settings = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let (name, _) = settings
        .find_map(|line| DISTRUSTING.into_iter().find(|(name, value)| line.contains(name) && line.contains(value)))?;
    Some(Gap::Off(format!("{name} switches hooks off. Remove it from {}", file.display())))
}

/// In a folder that it does not trust, Gemini runs no hook, not even the person's own.
fn trust_gap(user_settings: &Path, around: &Surroundings) -> Option<Gap> {
    #[derive(Deserialize, PartialEq)]
    enum Trust {
        #[serde(rename = "TRUST_FOLDER")]
        Folder,
        #[serde(rename = "TRUST_PARENT")]
        Parent,
        #[serde(rename = "DO_NOT_TRUST")]
        Refused,
    }
    let off =
        |why: &str| Some(Gap::Off(format!("Gemini runs no hooks in this folder, which it does not trust. {why}")));
    let by_variable = around.variable("GEMINI_CLI_TRUST_WORKSPACE");
    if DISTRUSTING.into_iter().any(|(name, value)| around.variable(name) == Some(value)) {
        return off("Unset GEMINI_CLI_TRUST_WORKSPACE and GEMINI_RESTRICTED_MODE");
    }
    let trusts_all = read_json::<Value>(user_settings)["security"]["folderTrust"]["enabled"] == false;
    if by_variable == Some("true") || trusts_all {
        return None;
    }
    let rules: HashMap<String, Trust> = read_json(&trusted_folders_file(around));
    let here = resolve(&around.cwd);
    let covers_here = |(path, trust): &(&String, &Trust)| {
        let path = resolve(Path::new(path));
        here.starts_with(if **trust == Trust::Parent { path.parent().unwrap_or(&path) } else { &path })
    };
    match rules.iter().filter(covers_here).max_by_key(|(path, _)| path.len()) {
        Some((_, Trust::Folder | Trust::Parent)) => None,
        Some((_, Trust::Refused)) => off("Trust it with /permissions in Gemini"),
        None => Some(Gap::Maybe("Gemini runs no hooks in this folder unless you trust it when Gemini asks".to_owned())),
    }
}
