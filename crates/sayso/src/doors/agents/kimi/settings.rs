//! Where Kimi keeps its hook and its other settings, and what in them switches the hook off.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, value};

use super::{AFTER, AFTER_FAILURE, BEFORE, NAME};
use crate::doors::agent::{Gap, Installed, Sandboxing, Settings, Surroundings, read_toml};

pub(super) const SETTINGS: Settings = Settings {
    folder,
    hook_files,
    owns_files: false,
    reads_byte_order_mark: false,
    switch_files: |_| Vec::new(),
    timeout: Duration::from_secs(MAX_TIMEOUT_SECS),
    always_waits: false,
    runs_if_hook_dies: true,
    with_hook,
    hook_in,
    gaps,
    advice_if_waiting: Some("Kimi still asks too, unless you run it with --auto (the older Kimi CLI: --yolo)."),
    sandboxing: Sandboxing::Rewriting,
};

const EVENTS: [&str; 3] = [BEFORE, AFTER, AFTER_FAILURE];
/// Kimi drops all its hooks if one asks for more.
const MAX_TIMEOUT_SECS: u64 = 600;
/// The same if one has any other key.
const HOOK_KEYS: [&str; 4] = ["event", "matcher", "command", "timeout"];
pub(super) const MANAGED_FILES: [&str; 2] =
    ["/etc/kimi/code/policy.toml", "/Library/Application Support/Kimi/Code/policy.toml"];

pub(super) fn folder(around: &Surroundings) -> PathBuf {
    around.folder("KIMI_CODE_HOME", ".kimi-code")
}

fn hook_files(around: &Surroundings) -> Vec<PathBuf> {
    let mut files = vec![folder(around).join("config.toml")];
    let of_older_cli = around.folder("KIMI_SHARE_DIR", ".kimi").join("config.toml");
    if of_older_cli.exists() {
        files.push(of_older_cli);
    }
    files
}

fn our_command(entry: &dyn TableLike) -> Option<&str> {
    entry.get("command")?.as_str().filter(|command| Installed::program_in(command, NAME).is_some())
}

fn hook_in(text: &str) -> Result<Option<String>> {
    Ok(command_for(BEFORE, &text.parse()?).map(str::to_owned))
}

fn command_for<'text>(event: &str, settings: &'text DocumentMut) -> Option<&'text str> {
    let entries = (0..).map_while(|index| settings.get("hooks")?.get(index)).filter_map(Item::as_table_like);
    entries.filter(|entry| entry.get("event").and_then(Item::as_str) == Some(event)).find_map(our_command)
}

fn with_hook(text: &str, hook: Option<&Installed>) -> Result<String> {
    let mut settings: DocumentMut = text.parse()?;
    let wanted = hook.map(|hook| hook.command.as_str());
    if EVENTS.iter().all(|event| command_for(event, &settings) == wanted) {
        return Ok(text.to_owned());
    }
    let entries = hook.into_iter().flat_map(|hook| {
        let seconds = hook.timeout.as_secs().cast_signed();
        EVENTS.map(|event| {
            Table::from_iter([("event", value(event)), ("command", value(&hook.command)), ("timeout", value(seconds))])
        })
    });
    match settings.entry("hooks").or_insert(ArrayOfTables::new().into()) {
        Item::ArrayOfTables(hooks) => {
            // The comments above our entry may be about something else.
            let ours = hooks.iter().filter(|entry| our_command(*entry).is_some());
            let comments: String = ours.filter_map(text_above).collect();
            hooks.retain(|entry| our_command(entry).is_none());
            hooks.extend(entries);
            if comments.contains('#') {
                let trailing = settings.trailing().as_str().unwrap_or_default().to_owned();
                settings.set_trailing(format!("{comments}\n{trailing}"));
            }
        }
        Item::Value(toml_edit::Value::Array(hooks)) => {
            hooks.retain(|entry| entry.as_inline_table().is_none_or(|entry| our_command(entry).is_none()));
            hooks.extend(entries.map(Table::into_inline_table));
        }
        _ => bail!("`hooks` is not a list"),
    }
    Ok(settings.to_string())
}

fn text_above(entry: &Table) -> Option<&str> {
    entry.decor().prefix()?.as_str()?.strip_suffix('\n')
}

fn gaps(hook_file: &Path, _: &Surroundings) -> Vec<Gap> {
    let is_invalid = |entry: &Value| {
        let has_other_key =
            entry.as_object().is_none_or(|keys| keys.keys().any(|key| !HOOK_KEYS.contains(&key.as_str())));
        let is_in_range = |timeout: &Value| timeout.as_u64().is_some_and(|secs| (1..=MAX_TIMEOUT_SECS).contains(&secs));
        has_other_key || !entry.get("timeout").is_none_or(is_in_range)
    };
    let mut gaps = Vec::new();
    if read_toml::<Value>(hook_file)["hooks"].as_array().is_some_and(|entries| entries.iter().any(is_invalid)) {
        gaps.push(Gap::Off(format!(
            "Kimi drops all hooks if one has a `timeout` over 600, or a key that it does not know. Mend it in {}",
            hook_file.display()
        )));
    }
    for file in MANAGED_FILES {
        let policy: Value = read_toml(Path::new(file));
        let disables_event =
            policy["hooks"]["disabled"].as_array().is_some_and(|events| events.contains(&json!(BEFORE)));
        if disables_event || policy["hooks"]["allow_managed_only"] == true {
            gaps.push(Gap::Off(format!("{file} lets no hook of yours run. Ask your administrator to add the hook")));
        }
    }
    gaps
}
