//! Recovers a tool call from what an ACP agent has said of it.

use std::path::PathBuf;

use sayso_gate::{Ask, BoundFile, Call, diff_blocks};
use sayso_policy::McpName;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::doors::agent::{AcpCall, AcpContent, Agent, Recognised};
use crate::doors::agents;
use crate::doors::tools::{Class, CommandLine, Folders, Reading, Use};

/// A call that waits for permission.
pub(super) struct Described<'a> {
    pub call: &'a AcpCall,
    /// `None` for an agent that Sayso does not know.
    pub agent: Option<&'static Agent>,
    pub folders: Folders<'a>,
    pub users_shell: &'a str,
}

impl Described<'_> {
    /// A plan review or a question, which only the person in the editor can answer.
    pub fn is_for_the_person(&self) -> bool {
        let is_question = self.agent.is_some_and(|agent| matches!(agent.class_of(&self.name()), Some(Class::Question)));
        self.call.kind == "switch_mode" || (is_question && self.call.kind != "execute")
    }

    /// The tool's name, as far as it is known.
    pub fn name(&self) -> String {
        match self.recognised() {
            Some((_, Recognised { tool, .. })) => tool,
            None => self.call.name.as_deref().or(self.call.first_title.as_deref()).unwrap_or("tool").to_owned(),
        }
    }

    /// An error says why the call is refused outright.
    pub fn ask(&self) -> Result<Ask, String> {
        match self.recognised() {
            Some((_, Recognised { tool, arguments: None })) if McpName::parse(&tool).is_some() => {
                Ok(self.unknown(&tool))
            }
            _ if self.has_diffs() => Ok(self.edit()),
            Some((agent, Recognised { tool, arguments: Some(arguments) })) => {
                agent.describe(&agent.using(&tool, &arguments, self.folders, self.users_shell))
            }
            Some((_, Recognised { tool, arguments: None })) => Ok(self.unknown(&tool)),
            None => self.by_name().unwrap_or_else(|| Ok(self.by_kind())),
        }
    }

    /// For a tool of a known agent whose kind does not tell how to read its arguments.
    fn by_name(&self) -> Option<Result<Ask, String>> {
        let agent = self.agent?;
        let tool = self.call.name.as_deref()?;
        let arguments = self.call.arguments()?;
        if agent.class_of(tool).is_none() || matches!(self.call.kind.as_str(), "execute" | "read" | "fetch") {
            return None;
        }
        Some(agent.describe(&agent.using(tool, &arguments, self.folders, self.users_shell)))
    }

    /// A title can be the model's own words, so it never makes a command pass for anything else.
    fn recognised(&self) -> Option<(&'static Agent, Recognised)> {
        let call = self.call;
        let candidates = if self.agent.is_some() { self.agent.as_slice() } else { agents::ALL };
        candidates.iter().find_map(|agent| {
            let found = (agent.acp.recognise)(call)?;
            let is_shell = matches!(agent.class_of(&found.tool), Some(Class::Shell(_)));
            let is_marked_mcp = McpName::parse(&found.tool).is_some() && !call.meta.is_empty();
            let is_believed = is_shell || is_marked_mcp || (self.agent.is_some() && call.kind != "execute");
            (is_believed || found.arguments.is_none()).then_some((*agent, found))
        })
    }

    /// By the protocol's own word for what the tool does.
    fn by_kind(&self) -> Ask {
        let name = self.name();
        let Some(arguments) = self.call.arguments() else { return self.unknown(&name) };
        let is_name_believed = self.call.name.is_some() || self.call.kind != "execute";
        let (tool, class) = match self.call.kind.as_str() {
            _ if is_name_believed && McpName::parse(&name).is_some() => (name.as_str(), Class::Other),
            "execute" => ("Bash", Class::Shell(execute)),
            "read" => ("Read", Class::Read(read)),
            "fetch" => ("WebFetch", Class::Fetch(fetch)),
            "other" if self.call.tool().is_some() => (name.as_str(), Class::Other),
            _ => return self.unknown(&name),
        };
        let used = Use::plain(tool, &arguments, self.folders);
        used.ask(Some(class)).unwrap_or_else(|_| used.opaque())
    }

    /// Shows all that the agent did say.
    pub fn unknown(&self, name: &str) -> Ask {
        let call = self.call;
        let said =
            json!({ "title": call.title, "input": call.input, "content": call.content, "locations": call.locations });
        Use::plain(name, &said, self.folders).opaque()
    }

    fn has_diffs(&self) -> bool {
        matches!(self.call.kind.as_str(), "edit" | "delete" | "move")
            && self.call.content.iter().any(|content| matches!(content, AcpContent::Diff { .. }))
    }

    fn edit(&self) -> Ask {
        let mut paths = self.call.locations.clone();
        let mut display = Vec::new();
        for content in &self.call.content {
            if let AcpContent::Diff { path, old_text, new_text } = content {
                let old = old_text.as_deref().unwrap_or_default();
                let new = new_text.as_deref().unwrap_or_default();
                display.extend(diff_blocks(&path.to_string_lossy(), old, new));
                paths.push(path.clone());
            }
        }
        let mut paths: Vec<PathBuf> = paths.iter().map(|path| self.folders.cwd.join(path)).collect();
        paths.sort();
        paths.dedup();
        let bound_to = paths.iter().map(|path| BoundFile::of(path)).collect();
        let call = if self.call.kind == "delete" { Call::Delete { paths } } else { Call::Edit { paths } };
        Ask { display, bound_to, ..Ask::about("Edit", call) }
    }
}

// Two spellings of one field fail to parse, since there is no telling which the agent will use.

fn execute(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments {
        #[serde(alias = "cmd")]
        command: CommandLine,
        #[serde(alias = "workdir", alias = "dir_path", alias = "directory")]
        cwd: Option<String>,
    }
    let Arguments { command, cwd } = used.arguments()?;
    used.run(&command.text()?, cwd.as_deref())
}

fn read(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(alias = "file_path", alias = "filePath", alias = "filepath", alias = "absolute_path")]
        path: &'a str,
    }
    let Arguments { path } = used.arguments()?;
    used.read(path)
}

fn fetch(used: &Use<'_>) -> Reading {
    match used.arguments.get("url") {
        Some(Value::String(url)) => used.fetch(url),
        _ => Ok(used.opaque()),
    }
}
