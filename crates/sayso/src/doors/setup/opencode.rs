//! OpenCode has no command hook, so it gets a plugin that runs ours.

use super::Hook;

const PLUGIN: &str = include_str!("opencode-plugin.js");
const COMMAND_LINE: &str = "const COMMAND = ";

pub(super) fn plugin(hook: &Hook) -> String {
    PLUGIN.replacen("\"sayso hook opencode --wait\"", &serde_json::Value::from(hook.command.as_str()).to_string(), 1)
}

pub(super) fn command(text: &str) -> Option<String> {
    serde_json::from_str(text.lines().find_map(|line| line.strip_prefix(COMMAND_LINE)?.strip_suffix(';'))?).ok()
}
