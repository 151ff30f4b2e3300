//! The hooks of Claude Code, Codex and Gemini CLI, which share one JSON shape.

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::{Hook, is_ours};
use crate::doors::hook::AgentKind;

fn events(agent: AgentKind) -> &'static [&'static str] {
    match agent {
        AgentKind::Claude => &["PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure"],
        AgentKind::Codex => &["PreToolUse", "PermissionRequest"],
        _ => &["BeforeTool"],
    }
}

fn entry(agent: AgentKind, event: &str, hook: &Hook) -> CstInputValue {
    let (command, seconds) = (hook.command.as_str(), hook.timeout_secs);
    match (agent, event) {
        (AgentKind::Gemini, _) => json!({ "type": "command", "command": command, "timeout": (seconds * 1000) }),
        (_, "PreToolUse") => json!({ "type": "command", "command": command, "timeout": seconds, "onFailure": "block" }),
        _ => json!({ "type": "command", "command": command, "timeout": seconds }),
    }
}

fn command_of(entry: &CstObject) -> Option<String> {
    entry.get("command")?.value()?.as_string_lit()?.decoded_value().ok()
}

/// Our entries for an event, each with the group that holds it.
fn ours(root: &CstRootNode, agent: AgentKind, event: &str) -> Vec<(CstObject, CstObject)> {
    let objects = |nodes: Vec<CstNode>| nodes.into_iter().filter_map(|node| node.as_object());
    let groups = root.object_value().and_then(|settings| settings.object_value("hooks")?.array_value(event));
    let entries = objects(groups.map(|groups| groups.elements()).unwrap_or_default()).flat_map(|group| {
        objects(group.array_value("hooks").map(|hooks| hooks.elements()).unwrap_or_default())
            .map(move |entry| (group.clone(), entry))
    });
    entries.filter(|(_, entry)| command_of(entry).is_some_and(|command| is_ours(&command, agent))).collect()
}

pub(super) fn command(agent: AgentKind, text: &str) -> Result<Option<String>> {
    let root = CstRootNode::parse(text, &ParseOptions::default())?;
    Ok(ours(&root, agent, events(agent)[0]).first().and_then(|(_, entry)| command_of(entry)))
}

pub(super) fn edited(agent: AgentKind, text: &str, hook: Option<&Hook>) -> Result<String> {
    let root = CstRootNode::parse(text, &ParseOptions::default())?;
    for event in events(agent) {
        let mut found = ours(&root, agent, event).into_iter();
        if let Some(hook) = hook {
            let wanted = entry(agent, event, hook);
            match found.next() {
                Some((_, entry)) if command_of(&entry).as_ref() == Some(&hook.command) => {}
                Some((_, entry)) => _ = entry.replace_with(wanted),
                None => {
                    let hooks = root
                        .object_value_or_create()
                        .context("it is not a JSON object")?
                        .object_value_or_create("hooks");
                    let groups = hooks.context("`hooks` is not an object")?.array_value_or_create(event);
                    groups
                        .with_context(|| format!("`hooks.{event}` is not a list"))?
                        .append(json!({ "matcher": "*", "hooks": [wanted] }));
                }
            }
        }
        for (group, entry) in found {
            if group.array_value("hooks").is_some_and(|hooks| hooks.elements().len() == 1) {
                group.remove()
            } else {
                entry.remove()
            }
            remove_if_empty(&root, event);
        }
    }
    let edited = root.to_string();
    Ok(if edited != text && edited.split_whitespace().collect::<String>() == "{}" { String::new() } else { edited })
}

/// What holds a comment is not empty.
fn remove_if_empty(root: &CstRootNode, event: &str) -> Option<()> {
    let settings = root.object_value()?;
    for property in [settings.object_value("hooks")?.get(event)?, settings.get("hooks")?] {
        ["[]", "{}"]
            .contains(&property.value()?.to_string().split_whitespace().collect::<String>().as_str())
            .then(|| property.remove())?;
    }
    Some(())
}
