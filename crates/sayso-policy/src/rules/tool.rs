//! The pattern of a rule that names a tool.

use std::borrow::Cow;

use serde_json::Value;

use super::condition::Condition;
use super::wildcard::matches;
use crate::effect::{Access, Kind};
use crate::glossary::Glossary;

/// The argument that `Agent(NAME)` speaks of.
pub const SUBAGENT_TYPE: &str = "subagent_type";
/// The tool that runs a command, or opens a socket, and watches it.
pub(super) const MONITOR: &str = "Monitor";
const MCP_PREFIX: &str = "mcp__";
/// Some agents cut an MCP tool's name to this length, or to a greater one.
const SHORTEST_CUT_BYTES: usize = 64;
/// So much of the end of a name that was cut may be a hash.
const HASH_BYTES: usize = 13;
/// Each of these names every effect of its kind, whichever tool has it.
const KINDS: [&str; 4] = ["Bash", "Read", "Edit", "WebFetch"];

/// The parts of `mcp__SERVER__TOOL`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct McpName<'name> {
    pub server: &'name str,
    pub tool: &'name str,
}

impl<'name> McpName<'name> {
    pub fn parse(name: &'name str) -> Option<Self> {
        let (server, tool) = name.strip_prefix(MCP_PREFIX)?.split_once("__")?;
        Some(Self { server, tool })
    }
}

impl std::fmt::Display for McpName<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{MCP_PREFIX}{}__{}", self.server, self.tool)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct ToolPattern {
    name: String,
    condition: Option<Condition>,
}

impl ToolPattern {
    pub(super) fn new(name: &str, condition: Option<Condition>) -> Self {
        let is_server = name.starts_with(MCP_PREFIX) && McpName::parse(name).is_none() && !name.contains('*');
        let name = if is_server { format!("{name}__*") } else { name.to_owned() };
        Self { name: spelled_alike(&name).into_owned(), condition }
    }

    /// Whether a wildcard in it reaches beyond the tools of one MCP server.
    pub fn spans_servers(&self) -> bool {
        let names_one_server = McpName::parse(&self.name).is_some_and(|name| !name.server.contains('*'));
        self.name.contains('*') && !names_one_server
    }

    pub fn is_for_one_tool(&self) -> bool {
        self.condition.is_none() && !self.name.contains('*') && !self.is_for_a_kind()
    }

    pub fn takes_any_arguments(&self) -> bool {
        self.condition.is_none()
    }

    pub fn is_for_a_kind(&self) -> bool {
        KINDS.contains(&self.name.as_str())
    }

    pub fn asks_for_unseen_argument(&self) -> bool {
        matches!(self.condition, Some(Condition::Unseen))
    }

    /// Whether it is plain `Monitor`, and that tool makes the call. Its effects are those of a command or a fetch.
    pub fn is_monitor_among(&self, tool_names: &[String]) -> bool {
        self.name == MONITOR && self.condition.is_none() && tool_names.contains(&self.name)
    }

    pub fn matches(&self, effect: &Kind<'_>, glossary: &Glossary) -> bool {
        let name = self.name.as_str();
        match effect {
            Kind::Tool(tool) => self.matches_name(glossary.usual_name(tool.name), tool.arguments),
            Kind::Run(_) | Kind::Variable(_) | Kind::UntoldPath(_) | Kind::NotUnderstood { .. } => {
                matches(name, "Bash")
            }
            Kind::Path(Access::Write, ..) => matches(name, "Edit"),
            Kind::Path(Access::Read | Access::List, ..) => matches(name, "Read"),
            Kind::Path(Access::Mention | Access::WorkIn, ..) => name == "Bash",
            Kind::Fetch { .. } => matches(name, "WebFetch"),
            Kind::Action(_) | Kind::LiftSandbox => name == "*",
        }
    }

    pub fn matches_name(&self, tool: &str, arguments: &Value) -> bool {
        matches(&self.name, &spelled_alike(tool)) && self.takes(arguments)
    }

    /// Whether the tool's name may be what an agent has left of a longer one that matches.
    pub fn may_match_cut_name(&self, tool: &str, arguments: &Value) -> bool {
        if tool.len() < SHORTEST_CUT_BYTES {
            return false;
        }
        let tool = spelled_alike(tool);
        let may_be_longer = self.name.len() > tool.len() || self.name.contains('*');
        let kept = &tool[..tool.floor_char_boundary(tool.len().saturating_sub(HASH_BYTES))];
        may_be_longer && self.name.starts_with(kept) && self.takes(arguments)
    }

    fn takes(&self, arguments: &Value) -> bool {
        self.condition.as_ref().is_none_or(|condition| condition.holds(arguments))
    }
}

/// Each agent replaces the punctuation in an MCP tool's name in its own way, so any run of it counts as one `_`.
fn spelled_alike(name: &str) -> Cow<'_, str> {
    let Some(McpName { server, tool }) = McpName::parse(name) else { return Cow::Borrowed(name) };
    let alike = |part: &str| {
        let words = part.split(|c: char| !c.is_ascii_alphanumeric() && c != '*');
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
    };
    let is_plain = |part: &str| {
        part.split('_').all(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    };
    // A name in another script would be left with no letters at all.
    if !name.is_ascii() || (is_plain(server) && is_plain(tool)) {
        return Cow::Borrowed(name);
    }
    Cow::Owned(McpName { server: &alike(server), tool: &alike(tool) }.to_string())
}
