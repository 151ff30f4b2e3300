//! Recovers a tool call from what an ACP agent has said of it. Each agent puts the arguments somewhere else.

use std::path::{Path, PathBuf};

use sayso_gate::{Ask, Call, diff_blocks};
use serde_json::{Map, Value, json};

use crate::doors::hook::tools;

/// All that is known of one call, from its updates and its permission request.
#[derive(Default)]
pub(super) struct Reported {
    id: String,
    /// Some agents give the tool's name here, and later replace it.
    first_title: Option<String>,
    fields: Map<String, Value>,
    meta: Map<String, Value>,
    arguments: Option<Map<String, Value>>,
    /// What a person has approved, although an ask rule matches it or it changes the gate.
    pub passed_guard: Option<Call>,
}

impl Reported {
    pub fn add(&mut self, update: &Value) {
        update["toolCallId"].as_str().unwrap_or_default().clone_into(&mut self.id);
        self.first_title = self.first_title.take().or(update["title"].as_str().map(str::to_owned));
        for field in ["title", "kind", "locations", "content"] {
            // Kimi's request replaces the content that held the arguments, and Codex's leaves out the diff.
            update
                .get(field)
                .filter(|value| !value.is_null() && **value != json!([]))
                .map(|value| self.fields.insert(field.to_owned(), value.clone()));
        }
        self.meta.extend(update["_meta"].as_object().cloned().unwrap_or_default());
        // Kimi's arguments come as text, beside a title that is the tool's name.
        let is_named = self.first_title.as_deref().is_some_and(|title| !title.contains(' '))
            && update.get("sessionUpdate").is_some();
        let as_text = update["content"][0]["content"]["text"]
            .as_str()
            .filter(|_| is_named && self.arguments.is_none() && !self.id.contains("__"));
        let given = update["rawInput"].as_object().filter(|input| !input.is_empty()).cloned();
        if let Some(given) = given.or_else(|| serde_json::from_str(as_text?).ok()) {
            self.arguments.get_or_insert_default().extend(given);
        }
    }

    fn text(&self, field: &str) -> &str {
        self.fields.get(field).and_then(Value::as_str).unwrap_or_default()
    }

    fn list(&self, field: &str) -> impl Iterator<Item = &Value> {
        self.fields.get(field).and_then(Value::as_array).into_iter().flatten()
    }

    fn name(&self) -> &str {
        let by_claude = self.meta.get("claudeCode").and_then(|meta| meta["toolName"].as_str());
        by_claude.or(self.first_title.as_deref()).unwrap_or("tool")
    }

    /// A plan review or a question, which only the person in the editor can answer.
    pub fn is_for_the_person(&self, agent: &str) -> bool {
        self.text("kind") == "switch_mode"
            || self.text("kind") != "execute" && tools::is_for_the_person(agent, self.name())
    }

    /// Whether work that the agent hands to the editor is what the person approved. Each approval passes once.
    pub fn admits(&mut self, method: &str, params: &Value, cwd: &Path) -> bool {
        let is_its_file =
            |path: &PathBuf| params["path"].as_str().is_some_and(|given| cwd.join(given) == cwd.join(path));
        match (&mut self.passed_guard, method) {
            (Some(Call::Edit { paths }), "fs/read_text_file") => paths.iter().any(is_its_file),
            (Some(Call::Edit { paths }), "fs/write_text_file") => {
                paths.extract_if(.., |path| is_its_file(path)).count() > 0
            }
            (approved, "fs/read_text_file") => {
                approved.take_if(|call| matches!(call, Call::Read { path } if is_its_file(path))).is_some()
            }
            (approved, "terminal/create") => {
                let args = params["args"].as_array().map_or(&[][..], Vec::as_slice);
                let run = match args {
                    [] => params["command"].as_str(),
                    [flag, script] if flag == "-c" || flag == "-lc" => script.as_str(),
                    _ => None,
                };
                approved.take_if(|call| run.is_some() && call.command() == run).is_some()
            }
            _ => false,
        }
    }

    pub fn ask(&self, agent: &str, cwd: &Path) -> Ask {
        let arguments = self.arguments.clone().map(Value::Object);
        let unknown = |name: &str| {
            tools::opaque(
                name,
                &json!({ "title": self.text("title"), "input": arguments, "content": self.fields.get("content") }),
            )
        };
        let mcp = |server: &Value, tool: &Value| Some(format!("mcp__{}__{}", server.as_str()?, tool.as_str()?));
        if let Some(name) =
            self.meta.get("gemini-cli").and_then(|meta| mcp(&meta["mcp"]["server_name"], &meta["mcp"]["tool_name"]))
        {
            return unknown(&name);
        }
        if let Some(edit) = self.edit() {
            return edit;
        }
        let name = self.name();
        match (&arguments, self.text("kind")) {
            (Some(input), _) if self.meta.contains_key("is_mcp_tool_call") => mcp(&input["server"], &input["tool"])
                .map_or_else(|| unknown(name), |name| tools::translate(&name, &input["arguments"], cwd)),
            (Some(input), "execute") if !name.starts_with("mcp__") => tools::translate("Bash", input, cwd),
            (None, "execute") if self.id.starts_with("run_shell_command") => self
                .gemini_command()
                .map_or_else(|| unknown(name), |input| tools::translate("run_shell_command", &input, cwd)),
            (Some(input), "other")
                if agent.contains("opencode") && !tools::is_own(agent, name) && name.contains('_') =>
            {
                tools::translate(&format!("mcp__{}", name.replacen('_', "__", 1)), input, cwd)
            }
            (Some(input), kind) if tools::is_own(agent, name) || kind == "other" && !name.contains(' ') => {
                tools::translate_for(agent, name, input, cwd)
            }
            (Some(input), "read") => tools::translate("Read", input, cwd),
            (Some(input), "fetch") => tools::translate("WebFetch", input, cwd),
            _ => unknown(name),
        }
    }

    fn edit(&self) -> Option<Ask> {
        let diffs: Vec<&Value> = self.list("content").filter(|content| content["type"] == "diff").collect();
        (matches!(self.text("kind"), "edit" | "delete" | "move") && !diffs.is_empty()).then_some(())?;
        let named =
            diffs.iter().copied().chain(self.list("locations")).map(|place| place["path"].as_str().map(PathBuf::from));
        let mut paths = named.collect::<Option<Vec<_>>>()?;
        paths.sort();
        paths.dedup();
        let text = |diff: &Value, field: &str| diff[field].as_str().unwrap_or_default().to_owned();
        let display = diffs
            .iter()
            .flat_map(|diff| diff_blocks(&text(diff, "path"), &text(diff, "oldText"), &text(diff, "newText")));
        Some(Ask::about("Edit", Call::Edit { paths }).showing(display))
    }

    /// Gemini gives the command as the title, and its folder in a note.
    fn gemini_command(&self) -> Option<Value> {
        let note = self.list("content").next()?["content"]["text"].as_str()?;
        let rest = note.strip_prefix("[current working directory ").or(note.strip_prefix("[in "))?;
        let (folder, after) = rest.split_once(']')?;
        (after.is_empty() || after.starts_with(" (") && !after.contains(']'))
            .then(|| json!({ "command": self.text("title"), "dir_path": folder }))
    }
}
