//! Where Claude Code keeps its hook and its other settings, and what in them switches the hook off.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jsonc_parser::cst::CstInputValue;
use sayso_policy::git_root;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{AFTER, AFTER_FAILURE, BEFORE, IN_SKILL, PROMPT, sandbox};
use crate::doors::agent::json_hooks::{JsonHooks, blocking_entry, plain_entry};
use crate::doors::agent::{Gap, Installed, PrefixSetting, Sandboxing, Settings, Surroundings, read_json};

pub(super) const SETTINGS: Settings = Settings {
    folder,
    hook_files: |around| vec![folder(around).join("settings.json")],
    owns_files: false,
    reads_byte_order_mark: true,
    switch_files: |_| Vec::new(),
    timeout: Duration::from_secs(86_400),
    always_waits: false,
    runs_if_hook_dies: false,
    with_hook: |text, hook| HOOKS.with_hook(text, hook),
    hook_in: |text| HOOKS.command_in(text),
    gaps,
    advice_if_waiting: None,
    sandboxing: Sandboxing::Prefix(PrefixSetting { with_prefix: sandbox::with_prefix, gap: sandbox::gap }),
};

const HOOKS: JsonHooks =
    JsonHooks { agent: "claude", events: &[BEFORE, IN_SKILL, PROMPT, AFTER, AFTER_FAILURE], entry };
const MANAGED_FOLDERS: [&str; 2] = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];
/// With one of these set, Claude runs no hooks.
const BARE_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

pub(super) fn folder(around: &Surroundings) -> PathBuf {
    around.folder("CLAUDE_CONFIG_DIR", ".claude")
}

fn entry(event: &str, hook: &Installed) -> CstInputValue {
    if event == BEFORE || event == IN_SKILL { blocking_entry(hook) } else { plain_entry(hook) }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SettingsFile {
    #[serde(skip)]
    pub path: PathBuf,
    disable_all_hooks: Value,
    allow_managed_hooks_only: Value,
    strict_plugin_only_customization: Value,
    pub env: HashMap<String, Value>,
    pub auto_memory_directory: Option<String>,
    permissions: Permissions,
    pub sandbox: Option<sandbox::OwnSandbox>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Permissions {
    additional_directories: Vec<String>,
}

/// The settings that count for a session that starts in one folder.
pub(super) struct SettingsFiles {
    pub user: SettingsFile,
    pub project: SettingsFile,
    /// That of the folder, then that of its repository.
    pub local: Vec<SettingsFile>,
}

impl SettingsFile {
    fn read(path: PathBuf) -> Self {
        let file: Self = read_json(&path);
        Self { path, ..file }
    }
}

impl SettingsFiles {
    pub fn read(start: &Path, around: &Surroundings) -> Self {
        let folders = std::iter::once(start).chain(git_root(start).filter(|root| *root != start));
        Self {
            user: SettingsFile::read(folder(around).join("settings.json")),
            project: SettingsFile::read(start.join(".claude/settings.json")),
            local: folders.map(|folder| SettingsFile::read(folder.join(".claude/settings.local.json"))).collect(),
        }
    }

    /// Those in a project's files count only once the person has trusted its folder.
    pub fn additional_directories(&self, start: &Path, around: &Surroundings) -> Vec<PathBuf> {
        let mut files: Vec<&SettingsFile> = self.local.iter().chain([&self.project]).collect();
        files.retain(|file| !file.permissions.additional_directories.is_empty());
        if !files.is_empty() && !is_trusted(start, around) {
            files.clear();
        }
        files.push(&self.user);
        let given = files.into_iter().flat_map(|file| &file.permissions.additional_directories);
        given.map(|folder| around.folders(start).with_home(folder)).collect()
    }
}

pub(super) fn is_trusted(project: &Path, around: &Surroundings) -> bool {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct State {
        projects: HashMap<PathBuf, Project>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Project {
        has_trust_dialog_accepted: bool,
    }
    let state: State = read_json(&around.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"));
    state.projects.get(project).is_some_and(|project| project.has_trust_dialog_accepted)
}

fn gaps(_: &Path, around: &Surroundings) -> Vec<Gap> {
    let off =
        |key: &str, file: &SettingsFile| Gap::Off(format!("`{key}` is on. Remove it from {}", file.path.display()));
    let mut gaps = Vec::new();
    // A person may start Claude here, or at the root of the repository.
    let starts = std::iter::once(around.cwd.as_path()).chain(git_root(&around.cwd).filter(|root| *root != around.cwd));
    for files in starts.map(|start| SettingsFiles::read(start, around)) {
        let deciding = match files.local.iter().find(|file| file.disable_all_hooks.is_boolean()) {
            Some(local) => vec![local],
            None => vec![&files.user, &files.project],
        };
        gaps.extend(
            deciding.iter().filter(|file| file.disable_all_hooks == true).map(|file| off("disableAllHooks", file)),
        );
        for file in [&files.user, &files.project].into_iter().chain(&files.local) {
            let is_set = |name: &&&str| file.env.get(**name).is_some_and(|value| value != "" && value != "0");
            gaps.extend(BARE_VARIABLES.iter().filter(is_set).map(|name| off(name, file)));
        }
    }
    for name in BARE_VARIABLES.iter().filter(|name| around.variable(name).is_some_and(|value| value != "0")) {
        gaps.push(Gap::Off(format!("with {name} set, Claude runs no hooks. Unset it")));
    }
    for file in managed_files(around) {
        let only = &file.strict_plugin_only_customization;
        let has_only_plugins = only == true || only.as_array().is_some_and(|kinds| kinds.contains(&json!("hooks")));
        if file.disable_all_hooks == true || file.allow_managed_hooks_only == true || has_only_plugins {
            gaps.push(Gap::Off(format!(
                "{} lets no hook of yours run (`disableAllHooks`, `allowManagedHooksOnly` or \
                 `strictPluginOnlyCustomization`). Ask your administrator to add the hook there",
                file.path.display()
            )));
        }
    }
    gaps
}

pub(super) fn managed_files(around: &Surroundings) -> Vec<SettingsFile> {
    let mut paths = vec![folder(around).join("remote-settings.json")];
    for folder in MANAGED_FOLDERS.map(Path::new) {
        paths.push(folder.join("managed-settings.json"));
        let more = folder.join("managed-settings.d").read_dir().into_iter().flatten().flatten();
        paths.extend(more.map(|entry| entry.path()));
    }
    paths.into_iter().map(SettingsFile::read).collect()
}
