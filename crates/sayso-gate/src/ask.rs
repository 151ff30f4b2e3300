//! A tool's description of its call.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use sayso_policy::{Call, McpName};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::binding::BoundFile;
use crate::display::{Block, DisplayBlock};

// Wire's names for the two actions that its clients know.
const RUN_COMMAND: &str = "run command";
const EDIT_FILE: &str = "edit file";

const OUTSIDE: &str = ", outside the sandbox";

/// A tool's description of its call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ask {
    /// The tool's name.
    pub sender: String,
    pub action: String,
    pub description: String,
    #[serde(default)]
    pub display: Vec<DisplayBlock>,
    /// What rules and grants are matched against. Without it, that is the action.
    #[serde(default)]
    pub call: Option<Call>,
    /// The files that the display was made from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bound_to: Vec<BoundFile>,
}

impl Ask {
    pub fn new(sender: impl Into<String>, action: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            sender: sender.into(),
            action: action.into(),
            description: description.into(),
            display: Vec::new(),
            call: None,
            bound_to: Vec::new(),
        }
    }

    /// Describes a call in the usual words.
    pub fn about(sender: impl Into<String>, call: Call) -> Self {
        Self {
            sender: sender.into(),
            action: action_of(&call),
            description: description_of(&call),
            display: call.command().map(DisplayBlock::shell).into_iter().collect(),
            call: Some(call),
            bound_to: Vec::new(),
        }
    }

    #[must_use]
    pub fn showing(self, display: impl IntoIterator<Item = DisplayBlock>) -> Self {
        Self { display: display.into_iter().collect(), ..self }
    }

    /// The same call, made outside the agent's sandbox.
    #[must_use]
    pub fn unsandboxed(self) -> Self {
        match self.call {
            Some(call) if !call.leaves_sandbox() => {
                let description = format!("{}{OUTSIDE}", self.description);
                Self { description, call: Some(Call::Unsandboxed { call: call.into() }), ..self }
            }
            _ => self,
        }
    }

    /// The same call with another command. `None` if it is no command.
    pub(crate) fn with_command(&self, command: &str) -> Option<Self> {
        let call = self.call();
        call.command()?;
        let mut ask = Self::about(&self.sender, Call::shell(command));
        if let Some(Block::Shell { language, .. }) = self.display.first().and_then(DisplayBlock::known) {
            let shown = Block::Shell { language: language.clone(), command: command.to_owned() };
            ask = ask.showing([DisplayBlock::Known(shown)]);
        }
        Some(if call.leaves_sandbox() { ask.unsandboxed() } else { ask })
    }

    /// The call that is judged. An action that shows a command or a diff is never granted as a whole: that would be
    /// "all commands".
    pub fn call(&self) -> Cow<'_, Call> {
        match &self.call {
            Some(call) => Cow::Borrowed(call),
            None => Cow::Owned(self.call_on_display()),
        }
    }

    fn call_on_display(&self) -> Call {
        let mut commands = Vec::new();
        let mut paths = Vec::new();
        for block in self.display.iter().filter_map(DisplayBlock::known) {
            match block {
                Block::Shell { command, .. } => commands.push(command.as_str()),
                Block::Diff { path, .. } => paths.push(path.as_str()),
                _ => {}
            }
        }
        paths.dedup();
        match (&commands[..], &paths[..]) {
            ([], []) => Call::Action { action: self.action.clone() },
            ([command], []) if self.action == RUN_COMMAND => Call::shell(*command),
            ([], _) if self.action.starts_with(EDIT_FILE) => {
                Call::Edit { paths: paths.iter().map(Into::into).collect() }
            }
            _ => Call::Action { action: format!("{}: {}", self.action, [commands, paths].concat().join(", ")) },
        }
    }
}

fn action_of(call: &Call) -> String {
    match call {
        Call::Shell { .. } => RUN_COMMAND.to_owned(),
        Call::Read { .. } => "read file".to_owned(),
        Call::List { .. } => "list files".to_owned(),
        Call::Search { .. } => "search files".to_owned(),
        Call::Edit { .. } => EDIT_FILE.to_owned(),
        Call::Delete { .. } => "delete file".to_owned(),
        Call::Fetch { .. } => "fetch".to_owned(),
        Call::Mcp { name, .. } => format!("mcp:{}", McpName::parse(name).map_or(name.as_str(), |name| name.tool)),
        Call::Tool { .. } | Call::Inert { .. } | Call::Opaque { .. } => "use tool".to_owned(),
        Call::Action { action } => action.clone(),
        Call::Unsandboxed { call } => action_of(call),
        Call::Several { calls } => calls.first().map_or_else(|| "use tool".to_owned(), action_of),
    }
}

/// A call in the usual words.
pub fn description_of(call: &Call) -> String {
    description_with(call, &|path| format!("`{}`", path.display()))
}

/// The same, with each path as `spell` gives it.
pub fn description_with(call: &Call, spell: &dyn Fn(&Path) -> String) -> String {
    let listed = |paths: &[PathBuf]| paths.iter().map(|path| spell(path)).collect::<Vec<_>>().join(", ");
    match call {
        Call::Shell { command } => format!("Run command `{command}`"),
        Call::Read { path } => format!("Read file {}", spell(path)),
        Call::List { path } => format!("List files in {}", spell(path)),
        Call::Search { path, .. } => format!("Search files in {}", spell(path)),
        Call::Edit { paths } => format!("Edit file {}", listed(paths)),
        Call::Delete { paths } => format!("Delete file {}", listed(paths)),
        Call::Fetch { url } => format!("Fetch `{url}`"),
        Call::Mcp { name, arguments, .. } => format!("Call MCP tool `{name}` with {arguments}"),
        Call::Tool { name, arguments } => format!("Use `{name}` with {arguments}"),
        Call::Inert { name, .. } => format!("Use `{name}`"),
        Call::Action { action } => action.clone(),
        Call::Opaque { name, why, arguments: Value::Null } => format!("Use `{name}` ({why})"),
        Call::Opaque { name, arguments, .. } => format!("Use `{name}` with {arguments}"),
        Call::Several { calls } => {
            calls.iter().map(|call| description_with(call, spell)).collect::<Vec<_>>().join("; ")
        }
        Call::Unsandboxed { call } => description_with(call, spell) + OUTSIDE,
    }
}
