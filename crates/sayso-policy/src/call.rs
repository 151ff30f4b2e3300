//! The one model of a tool call that every agent is translated to.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::file::digest;

/// What a tool is about to do. Paths may be relative or start with `~`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Call {
    /// Runs a bash command.
    Shell { command: String },
    /// Reads one file.
    Read { path: PathBuf },
    /// Lists names under a folder.
    List { path: PathBuf },
    /// Reads the contents of the files under a path, leaving out those that git ignores.
    Search { path: PathBuf, glob: Option<String>, hidden: bool },
    /// Creates, changes or removes files.
    Edit { paths: Vec<PathBuf> },
    /// Removes files. `Edit` rules speak of this too.
    Delete { paths: Vec<PathBuf> },
    /// Fetches a URL.
    Fetch { url: String },
    /// Calls the MCP tool `mcp__SERVER__TOOL`.
    Mcp {
        name: String,
        arguments: Value,
        /// The server's own claim, which counts only if the policy trusts that server.
        #[serde(default)]
        claims_read_only: bool,
        /// A digest of the tool's description and schema. A grant lapses when it changes.
        #[serde(default)]
        fingerprint: Option<String>,
    },
    /// A tool that Sayso knows only by name.
    Tool { name: String, arguments: Value },
    /// A tool with no effect of its own, such as a to-do list.
    Inert { name: String, arguments: Value },
    /// An embedder's action, named in plain words.
    Action { action: String },
    /// A call whose arguments are not understood. No grant covers it.
    Opaque {
        name: String,
        why: String,
        /// All that is known of it.
        #[serde(default)]
        arguments: Value,
    },
    /// Does each of these.
    Several { calls: Vec<Call> },
    /// Runs the inner call outside the agent's own sandbox.
    Unsandboxed { call: Box<Call> },
}

impl Call {
    pub fn shell(command: impl Into<String>) -> Self {
        Self::Shell { command: command.into() }
    }

    pub fn edit(path: impl Into<PathBuf>) -> Self {
        Self::Edit { paths: vec![path.into()] }
    }

    pub fn mcp(name: impl Into<String>, arguments: Value) -> Self {
        Self::Mcp { name: name.into(), arguments, claims_read_only: false, fingerprint: None }
    }

    /// The command, if this call runs one.
    pub fn command(&self) -> Option<&str> {
        match self {
            Self::Shell { command } => Some(command),
            Self::Unsandboxed { call } => call.command(),
            _ => None,
        }
    }

    /// Whether the call, or one of its parts, is described by its arguments.
    pub fn has_arguments(&self) -> bool {
        match self {
            Self::Mcp { .. } | Self::Tool { .. } | Self::Opaque { .. } => true,
            Self::Several { calls } => calls.iter().any(Self::has_arguments),
            Self::Unsandboxed { call } => call.has_arguments(),
            _ => false,
        }
    }

    /// The call itself, wherever it is made.
    pub fn inner(&self) -> &Self {
        match self {
            Self::Unsandboxed { call } => call.inner(),
            other => other,
        }
    }

    /// Whether an `Unsandboxed` rule can stand for it: what is not understood may do anything the next time.
    pub(crate) fn can_be_granted_unsandboxed(&self) -> bool {
        self.leaves_sandbox() && !matches!(self.inner(), Self::Opaque { .. })
    }

    /// Whether the call says all that it will do, which one that runs code cannot.
    pub fn is_fully_described(&self) -> bool {
        match self {
            Self::Edit { .. } | Self::Delete { .. } | Self::Mcp { .. } => true,
            Self::Several { calls } => calls.iter().all(Self::is_fully_described),
            _ => false,
        }
    }

    pub fn leaves_sandbox(&self) -> bool {
        matches!(self, Self::Unsandboxed { .. })
    }

    /// The text that an exact grant for this call is bound to.
    pub(crate) fn identity(&self) -> String {
        match self.command() {
            Some(command) => command.trim().to_owned(),
            None => json!(self).to_string(),
        }
    }
}

/// For [`Call::Mcp`], from the tool as its server lists it. It changes when the description or the schema does.
pub fn tool_fingerprint(tool: &Value) -> String {
    let mut defining = json!([tool["description"], tool["inputSchema"]]);
    defining.sort_all_objects();
    digest(&defining.to_string())
}

/// How a session is being run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Mode {
    /// The person is there and trusts the agent.
    pub yolo: bool,
    /// Nobody is there: what yolo allows is allowed, and what would ask even in yolo is refused.
    pub afk: bool,
    /// Only reads may run.
    pub plan: bool,
    /// Shell commands that only read need a rule too.
    pub strict: bool,
}

impl std::ops::BitOr for Mode {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            yolo: self.yolo || other.yolo,
            afk: self.afk || other.afk,
            plan: self.plan || other.plan,
            strict: self.strict || other.strict,
        }
    }
}
