//! The hook of Kimi Code and the older Kimi CLI, in TOML.

use anyhow::{Result, bail};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, Value, value};

use super::{Hook, is_ours};
use crate::doors::hook::AgentKind;

fn our_command(entry: &dyn TableLike) -> Option<&str> {
    entry.get("command")?.as_str().filter(|command| is_ours(command, AgentKind::Kimi))
}

pub(super) fn command(text: &str) -> Result<Option<String>> {
    let settings: DocumentMut = text.parse()?;
    let entries = (0..).map_while(|index| settings.get("hooks")?.get(index));
    Ok(entries.filter_map(Item::as_table_like).find_map(our_command).map(str::to_owned))
}

pub(super) fn edited(text: &str, hook: Option<&Hook>) -> Result<String> {
    if command(text)?.as_ref() == hook.map(|hook| &hook.command) {
        return Ok(text.to_owned());
    }
    let mut settings: DocumentMut = text.parse()?;
    // Kimi refuses any other key here.
    let entry = hook.map(|hook| {
        Table::from_iter([
            ("event", value("PreToolUse")),
            ("command", value(&hook.command)),
            ("timeout", value(hook.timeout_secs.cast_signed())),
        ])
    });
    match settings.entry("hooks").or_insert(ArrayOfTables::new().into()) {
        Item::ArrayOfTables(hooks) => {
            // The comments above our entry may be about something else.
            let above = |entry: &Table| Some(entry.decor().prefix()?.as_str()?.strip_suffix('\n')?.to_owned());
            let comments: String =
                hooks.iter().filter(|entry| our_command(*entry).is_some()).filter_map(above).collect();
            hooks.retain(|entry| our_command(entry).is_none());
            hooks.extend(entry);
            let trailing = settings.trailing().as_str().unwrap_or_default().to_owned();
            settings.set_trailing(if comments.contains('#') { format!("{comments}\n{trailing}") } else { trailing });
        }
        Item::Value(Value::Array(hooks)) => {
            hooks.retain(|entry| entry.as_inline_table().is_none_or(|entry| our_command(entry).is_none()));
            hooks.extend(entry.map(Table::into_inline_table));
        }
        _ => bail!("`hooks` is not a list"),
    }
    Ok(settings.to_string())
}
