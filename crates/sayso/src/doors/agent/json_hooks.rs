//! The JSON shape that several agents keep their hooks in: by event, a list of groups, each with its entries.

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::Installed;

/// How one agent uses that shape.
pub struct JsonHooks {
    pub agent: &'static str,
    /// The events to hook. The first is the one before a tool call.
    pub events: &'static [&'static str],
    /// The entry for an event.
    pub entry: fn(&str, &Installed) -> CstInputValue,
}

/// One of our entries, and where it stands.
pub struct Found {
    group: CstObject,
    entry: CstObject,
    pub command: String,
    pub group_index: usize,
    pub entry_index: usize,
}

impl Found {
    fn matches_every_tool(&self) -> bool {
        text_of(&self.group, "matcher").is_none_or(|matcher| matches!(matcher.as_str(), "" | "*" | ".*"))
    }
}

impl JsonHooks {
    pub fn command_in(&self, text: &str) -> Result<Option<String>> {
        let Some(event) = self.events.first() else { return Ok(None) };
        Ok(self.first_in(text, event)?.map(|found| found.command))
    }

    pub fn first_in(&self, text: &str, event: &str) -> Result<Option<Found>> {
        let root = CstRootNode::parse(text, &ParseOptions::default())?;
        Ok(self.ours(&root, event).into_iter().next())
    }

    pub fn with_hook(&self, text: &str, hook: Option<&Installed>) -> Result<String> {
        let root = CstRootNode::parse(text, &ParseOptions::default())?;
        for event in self.events {
            let mut ours = self.ours(&root, event).into_iter();
            if let Some(hook) = hook {
                match ours.next() {
                    Some(found) if !found.matches_every_tool() => {
                        append(&root, event, (self.entry)(event, hook))?;
                        remove(&root, event, found);
                    }
                    Some(found) if found.command == hook.command => {}
                    Some(found) => {
                        found.entry.replace_with((self.entry)(event, hook));
                    }
                    None => append(&root, event, (self.entry)(event, hook))?,
                }
            }
            for unwanted in ours {
                remove(&root, event, unwanted);
            }
        }
        Ok(root.to_string())
    }

    fn ours(&self, root: &CstRootNode, event: &str) -> Vec<Found> {
        let groups = root.object_value().and_then(|settings| settings.object_value("hooks")?.array_value(event));
        let mut found = Vec::new();
        for (group_index, group) in objects(groups.map(|groups| groups.elements())) {
            for (entry_index, entry) in objects(group.array_value("hooks").map(|entries| entries.elements())) {
                let Some(command) = text_of(&entry, "command") else { continue };
                if Installed::program_in(&command, self.agent).is_some() {
                    found.push(Found { group: group.clone(), entry, command, group_index, entry_index });
                }
            }
        }
        found
    }
}

/// The entry of an agent that counts in seconds, and runs the tool if this hook fails.
pub fn plain_entry(hook: &Installed) -> CstInputValue {
    let command = hook.command.as_str();
    let seconds = hook.timeout.as_secs();
    json!({ "type": "command", "command": command, "timeout": seconds })
}

/// The same, but a hook that fails stops the tool.
pub fn blocking_entry(hook: &Installed) -> CstInputValue {
    let mut entry = plain_entry(hook);
    if let CstInputValue::Object(fields) = &mut entry {
        fields.push(("onFailure".to_owned(), "block".into()));
    }
    entry
}

/// The objects in a list, each with its index.
fn objects(nodes: Option<Vec<CstNode>>) -> impl Iterator<Item = (usize, CstObject)> {
    nodes.into_iter().flatten().enumerate().filter_map(|(index, node)| Some((index, node.as_object()?)))
}

fn text_of(object: &CstObject, key: &str) -> Option<String> {
    object.get(key)?.value()?.as_string_lit()?.decoded_value().ok()
}

fn append(root: &CstRootNode, event: &str, entry: CstInputValue) -> Result<()> {
    let settings = root.object_value_or_create().context("it is not a JSON object")?;
    let hooks = settings.object_value_or_create("hooks").context("`hooks` is not an object")?;
    let groups = hooks.array_value_or_create(event).with_context(|| format!("`hooks.{event}` is not a list"))?;
    groups.append(json!({ "matcher": "*", "hooks": [entry] }));
    Ok(())
}

/// Also removes what that leaves empty. What holds a comment is not empty.
fn remove(root: &CstRootNode, event: &str, found: Found) {
    let is_alone = found.group.array_value("hooks").is_some_and(|entries| entries.elements().len() == 1);
    if is_alone {
        found.group.remove();
    } else {
        found.entry.remove();
    }
    let Some(settings) = root.object_value() else { return };
    let of_event = settings.object_value("hooks").and_then(|hooks| hooks.get(event));
    for property in of_event.into_iter().chain(settings.get("hooks")) {
        let value: String = property.value().map(|value| value.to_string()).unwrap_or_default();
        if !["[]", "{}"].contains(&value.split_whitespace().collect::<String>().as_str()) {
            return;
        }
        property.remove();
    }
}
