//! What a door tells the gate about a call.

use std::path::PathBuf;

use sayso_policy::{Call, Decision, Mode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::display::{Block, DisplayBlock};

/// Names a session. Two agents that pick the same id share nothing.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SessionKey {
    pub agent: String,
    pub session: String,
}

/// An agent's conversation, with its subagents.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    #[serde(flatten)]
    pub key: SessionKey,
    /// Where the call is made.
    pub cwd: PathBuf,
    /// The agent moves between folders, so the workspace is that of the first `cwd` seen.
    #[serde(default)]
    pub roams: bool,
    #[serde(default)]
    pub added_folders: Vec<PathBuf>,
    /// Modes for this run alone, on top of those stored with the session.
    #[serde(default)]
    pub mode: Mode,
    /// When this run began, in milliseconds since 1970. A mode that a person picks later replaces the run's own.
    #[serde(default)]
    pub run_since: i64,
}

impl Session {
    pub fn new(agent: impl Into<String>, id: impl Into<String>, cwd: impl Into<PathBuf>) -> Self {
        let key = SessionKey { agent: agent.into(), session: id.into() };
        let run_since = jiff::Timestamp::now().as_millisecond();
        Self { key, cwd: cwd.into(), roams: false, added_folders: Vec::new(), mode: Mode::default(), run_since }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    #[default]
    ForegroundTurn,
    BackgroundAgent,
}

/// Which tool call is asking, and for whom.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Origin {
    pub tool_call_id: String,
    pub step_no: Option<u32>,
    pub source_kind: SourceKind,
    pub source_id: String,
    pub agent_id: Option<String>,
    pub subagent_type: Option<String>,
    /// What the subagent was started for.
    pub task: Option<String>,
}

impl Origin {
    /// A call of the main agent, in the foreground.
    pub fn turn(tool_call_id: impl Into<String>, step_no: u32, turn_id: impl Into<String>) -> Self {
        Self { tool_call_id: tool_call_id.into(), step_no: Some(step_no), source_id: turn_id.into(), ..Self::default() }
    }
}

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
        let (action, description) = words_for(&call);
        let display = call.command().map(DisplayBlock::shell).into_iter().collect();
        Self { call: Some(call), display, ..Self::new(sender, action, description) }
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

    /// An action that shows a command or a diff is never granted as a whole: that would be "all commands".
    pub(crate) fn call(&self) -> std::borrow::Cow<'_, Call> {
        if let Some(call) = &self.call {
            return std::borrow::Cow::Borrowed(call);
        }
        let (mut commands, mut paths) = (Vec::new(), Vec::new());
        for block in self.display.iter().filter_map(DisplayBlock::known) {
            match block {
                Block::Shell { command, .. } => commands.push(command.as_str()),
                Block::Diff { path, .. } => paths.push(path.as_str()),
                _ => {}
            }
        }
        paths.dedup();
        std::borrow::Cow::Owned(match (&commands[..], &paths[..]) {
            ([], []) => Call::Action { action: self.action.clone() },
            ([command], []) if self.action == "run command" => Call::shell(*command),
            ([], _) if self.action.starts_with("edit file") => {
                Call::Edit { paths: paths.iter().map(Into::into).collect() }
            }
            _ => Call::Action { action: format!("{}: {}", self.action, [commands, paths].concat().join(", ")) },
        })
    }
}

fn words_for(call: &Call) -> (String, String) {
    let (action, description) = match call {
        Call::Shell { command } => ("run command", format!("Run command `{command}`")),
        Call::Read { path } => ("read file", format!("Read file `{}`", path.display())),
        Call::List { path } => ("list files", format!("List files in `{}`", path.display())),
        Call::Search { path, .. } => ("search files", format!("Search files in `{}`", path.display())),
        Call::Edit { paths } => {
            let paths: Vec<String> = paths.iter().map(|path| format!("`{}`", path.display())).collect();
            ("edit file", format!("Edit file {}", paths.join(", ")))
        }
        Call::Fetch { url } => ("fetch", format!("Fetch `{url}`")),
        Call::Mcp { name, arguments, .. } => {
            let tool = name.splitn(3, "__").last().unwrap_or(name);
            return (format!("mcp:{tool}"), format!("Call MCP tool `{name}` with {arguments}"));
        }
        Call::Tool { name, arguments } => ("use tool", format!("Use `{name}` with {arguments}")),
        Call::Inert { name, .. } => ("use tool", format!("Use `{name}`")),
        Call::Action { action } => return (action.clone(), action.clone()),
        Call::Opaque { name, why } => ("use tool", format!("Use `{name}` ({why})")),
        Call::Unsandboxed { call } => {
            let (action, description) = words_for(call);
            return (action, format!("{description}, outside the sandbox"));
        }
    };
    (action.to_owned(), description)
}

/// What becomes of a call that needs a person.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    /// It is held until somebody answers.
    #[default]
    Hold,
    /// It is held, while the agent's own prompt asks too. If the asker leaves, it was answered there.
    Race,
    /// It is left to the agent's own prompt.
    Defer,
    Refuse,
    /// It is held for as long as an inbox is open, and otherwise deferred.
    HoldOrDefer,
    /// It is held for as long as an inbox is open, and otherwise refused.
    HoldOrRefuse,
}

impl Wait {
    /// Whether the agent's own prompt can answer it too.
    pub(crate) fn shares_with_agent(self) -> bool {
        matches!(self, Self::Race | Self::HoldOrDefer)
    }
}

/// One call, put to the gate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// Chosen by the asker, so that it can ask again after losing its connection.
    pub id: String,
    pub session: Session,
    #[serde(default)]
    pub origin: Origin,
    pub ask: Ask,
    #[serde(default)]
    pub wait: Wait,
    /// The same for a call that an ask rule matches, or that changes the gate.
    #[serde(default)]
    pub wait_if_guarded: Wait,
    /// The agent has its own reason to ask, which only a person or a grant for this session may answer.
    #[serde(default)]
    pub agent_insists: bool,
    #[serde(default)]
    pub timeout_ms: Option<u64>,
}

impl Question {
    pub fn new(session: Session, origin: Origin, ask: Ask) -> Self {
        let (id, wait) = (uuid::Uuid::now_v7().to_string(), Wait::Hold);
        Self { id, session, origin, ask, wait, wait_if_guarded: wait, agent_insists: false, timeout_ms: None }
    }
}

/// A call that is waiting for a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    pub id: String,
    pub session: Session,
    pub origin: Origin,
    pub ask: Ask,
    pub project: PathBuf,
    /// Milliseconds since 1970.
    pub asked_at: i64,
    pub decision: Decision,
}
