//! A tool's description of its call.

use std::borrow::Cow;

use sayso_policy::{Call, McpName};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::display::{Block, DisplayBlock};

// Wire's names for the two actions that its clients know.
const RUN_COMMAND: &str = "run command";
const EDIT_FILE: &str = "edit file";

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
}

impl Ask {
    pub fn new(sender: impl Into<String>, action: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            sender: sender.into(),
            action: action.into(),
            description: description.into(),
            display: Vec::new(),
            call: None,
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
        }
    }

    #[must_use]
    pub fn showing(self, display: impl IntoIterator<Item = DisplayBlock>) -> Self {
        Self { display: display.into_iter().collect(), ..self }
    }

    /// The same call, made outside the agent's sandbox.
    #[must_use]
    pub fn unsandboxed(self) -> Self {
        let Some(call) = self.call else { return self };
        Self::about(self.sender, Call::Unsandboxed { call: call.into() }).showing(self.display)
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
        Call::Fetch { .. } => "fetch".to_owned(),
        Call::Mcp { name, .. } => format!("mcp:{}", McpName::parse(name).map_or(name.as_str(), |name| name.tool)),
        Call::Tool { .. } | Call::Inert { .. } | Call::Opaque { .. } => "use tool".to_owned(),
        Call::Action { action } => action.clone(),
        Call::Unsandboxed { call } => action_of(call),
    }
}

pub(crate) fn description_of(call: &Call) -> String {
    match call {
        Call::Shell { command } => format!("Run command `{command}`"),
        Call::Read { path } => format!("Read file `{}`", path.display()),
        Call::List { path } => format!("List files in `{}`", path.display()),
        Call::Search { path, .. } => format!("Search files in `{}`", path.display()),
        Call::Edit { paths } => {
            let paths: Vec<String> = paths.iter().map(|path| format!("`{}`", path.display())).collect();
            format!("Edit file {}", paths.join(", "))
        }
        Call::Fetch { url } => format!("Fetch `{url}`"),
        Call::Mcp { name, arguments, .. } => format!("Call MCP tool `{name}` with {arguments}"),
        Call::Tool { name, arguments } => format!("Use `{name}` with {arguments}"),
        Call::Inert { name, .. } => format!("Use `{name}`"),
        Call::Action { action } => action.clone(),
        Call::Opaque { name, why } => format!("Use `{name}` ({why})"),
        Call::Unsandboxed { call } => format!("{}, outside the sandbox", description_of(call)),
    }
}
