//! Each agent's side of the conversation with its hook.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sayso_gate::{Ask, Call, Ending, Origin, Outcome, Question, Session, Wait};
use serde_json::{Value, json};

use super::tools::{self, DOCTOR_TOOL};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum AgentKind {
    Claude,
    Codex,
    Gemini,
    Kimi,
    Opencode,
}

impl AgentKind {
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Gemini, Self::Kimi, Self::Opencode];

    pub fn name(self) -> &'static str {
        ["claude", "codex", "gemini", "kimi", "opencode"][self as usize]
    }

    /// Just inside the time that the agent gives a hook unless it is told otherwise.
    pub(super) fn usual_deadline(self) -> Duration {
        Duration::from_secs(match self {
            Self::Claude | Self::Codex => 570,
            Self::Gemini => 55,
            Self::Kimi => 25,
            Self::Opencode => 3500,
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Moment {
    Before,
    /// The agent is about to ask the person itself.
    Permission,
    After,
}

pub(super) enum Response {
    /// No opinion: the agent's own permission flow goes on.
    Silence,
    Json(Value),
    Refusal(String),
}

pub(super) struct Event {
    agent: AgentKind,
    pub moment: Moment,
    tool: String,
    session: Session,
    input: Value,
}

impl Event {
    /// `None` for an event that the gate has nothing to say to.
    pub fn parse(agent: AgentKind, bytes: &[u8]) -> Result<Option<Self>> {
        let input: Value = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
            .context("its input is not JSON")?;
        let text = |names: &[&str]| tools::text(&input, names);
        let moment = match (agent, text(&["hook_event_name"])) {
            (AgentKind::Opencode, None) if input.get("permission").is_some() || input.get("reply").is_some() => {
                return Ok(None);
            }
            (AgentKind::Opencode, None) | (_, Some("PreToolUse" | "BeforeTool")) => Moment::Before,
            (AgentKind::Claude | AgentKind::Codex, Some("PermissionRequest")) => Moment::Permission,
            (_, Some("PostToolUse" | "PostToolUseFailure" | "AfterTool")) => Moment::After,
            (_, Some(_)) => return Ok(None),
            (_, None) => bail!("its input has no `hook_event_name`"),
        };
        let tool = text(&["tool_name", "tool"]).context("its input names no tool")?.to_owned();
        if tools::is_for_the_person(agent.name(), &tool) {
            return Ok(None);
        }
        let cwd = text(&["cwd"]).map_or_else(std::env::current_dir, |cwd| Ok(PathBuf::from(cwd)))?;
        // Without an id, no two calls may share grants.
        let id = text(&["session_id", "sessionID"]).map_or_else(|| uuid::Uuid::new_v4().to_string(), str::to_owned);
        let session = Session { roams: true, ..Session::new(agent.name(), id, cwd) };
        Ok(Some(Self { agent, moment, tool, session, input }))
    }

    fn text(&self, names: &[&str]) -> Option<String> {
        tools::text(&self.input, names).map(str::to_owned)
    }

    /// The name that rules know an MCP tool by.
    fn mcp_name(&self) -> Option<String> {
        let context = &self.input["mcp_context"];
        let (server, tool) = match (self.agent, context["server_name"].as_str().zip(context["tool_name"].as_str())) {
            (_, Some(named)) => named,
            (AgentKind::Opencode, _) if !tools::is_own(self.agent.name(), &self.tool) => {
                match self.input["mcp_servers"].as_array() {
                    Some(servers) => {
                        let fitting = servers
                            .iter()
                            .filter_map(Value::as_str)
                            .filter_map(|server| Some((server, self.tool.strip_prefix(server)?.strip_prefix('_')?)));
                        fitting.max_by_key(|(server, _)| server.len())?
                    }
                    None => self.tool.split_once('_')?,
                }
            }
            _ => return None,
        };
        Some(format!("mcp__{server}__{tool}"))
    }

    fn ask(&self) -> Ask {
        let arguments = self.input.get("tool_input").or(self.input.get("args")).unwrap_or(&Value::Null);
        let ask = match self.mcp_name() {
            Some(name) => Ask::about(&name, Call::mcp(&name, arguments.clone())),
            None => tools::translate_for(self.agent.name(), &self.tool, arguments, &self.session.cwd),
        };
        if (self.agent, self.moment) == (AgentKind::Codex, Moment::Permission) { ask.unsandboxed() } else { ask }
    }

    pub fn question(&self, holds: bool) -> Question {
        let origin = Origin {
            tool_call_id: self.text(&["tool_use_id", "tool_call_id", "callID"]).unwrap_or_default(),
            source_id: self.text(&["turn_id", "prompt_id"]).unwrap_or_default(),
            agent_id: self.text(&["agent_id"]).filter(|id| id != "main"),
            subagent_type: self.text(&["agent_type"]),
            ..Origin::default()
        };
        // Claude's own dialog is up while this hook waits, but `claude -p` has none.
        let has_dialog = || std::env::var("CLAUDE_CODE_ENTRYPOINT").ok().is_none_or(|how| !how.starts_with("sdk"));
        let (wait, wait_if_guarded) = match (self.agent, self.moment) {
            _ if self.tool == DOCTOR_TOOL => (Wait::Refuse, Wait::Refuse),
            (AgentKind::Claude, Moment::Permission) if has_dialog() => (Wait::Race, Wait::Race),
            _ if holds => (Wait::Hold, Wait::Hold),
            (_, Moment::Permission) => (Wait::HoldOrDefer, Wait::HoldOrDefer),
            _ if self.can_be_made_to_ask() => (Wait::Defer, Wait::Defer),
            _ => (Wait::Defer, Wait::HoldOrRefuse),
        };
        let agent_insists =
            (self.agent, self.moment) == (AgentKind::Claude, Moment::Permission) || self.tool == DOCTOR_TOOL;
        Question {
            wait,
            wait_if_guarded,
            conduct: sayso_gate::Conduct { agent_insists, ..Default::default() },
            ..Question::new(self.session.clone(), origin, self.ask())
        }
    }

    /// Whether the answer `ask` is known to end at a person, or in a refusal.
    fn can_be_made_to_ask(&self) -> bool {
        self.agent == AgentKind::Claude
            && matches!(self.input["permission_mode"].as_str(), Some("default" | "acceptEdits" | "plan"))
    }

    pub fn response(&self, outcome: &Outcome) -> Response {
        let why = outcome.explanation();
        let before = |decision: &str| {
            let output = json!({ "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": why });
            Response::Json(json!({ "hookSpecificOutput": output }))
        };
        let permission = |decision: Value| {
            Response::Json(
                json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } }),
            )
        };
        match (self.moment, self.agent, outcome.result) {
            (Moment::After, ..) | (Moment::Permission, _, Ending::Deferred) => Response::Silence,
            (Moment::Permission, _, result) if result.may_run() => permission(json!({ "behavior": "allow" })),
            (Moment::Permission, ..) => permission(json!({ "behavior": "deny", "message": why })),
            (_, AgentKind::Claude, Ending::Deferred) if outcome.guarded => before("ask"),
            // Allowing a tool such as `Agent` would only override the person's own settings for it.
            (_, AgentKind::Claude, result) if result.may_run() && !tools::is_inert(&self.tool) => before("allow"),
            (_, _, result) if result.may_run() || result == Ending::Deferred => Response::Silence,
            (_, AgentKind::Opencode, _) | (_, _, Ending::Error) => Response::Refusal(why),
            (_, AgentKind::Gemini, _) => Response::Json(json!({ "decision": "deny", "reason": why })),
            _ => before("deny"),
        }
    }
}
