//! What a door tells the gate about a call.

use std::path::PathBuf;

use sayso_policy::{Conduct, Decision, Quorum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ask::Ask;
use crate::context::Context;
use crate::landmark::Landmark;
use crate::machine::Machine;
use crate::purpose::Purpose;
use crate::session::Session;

const MAX_ID_BYTES: usize = 128;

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
    /// It is denied.
    Refuse,
    /// It is held for as long as an inbox is open, and otherwise deferred.
    HoldOrDefer,
    /// It is held for as long as an inbox is open, and otherwise refused.
    HoldOrRefuse,
    /// It is held for as long as an inbox is open or its session is watched, and for half a minute more.
    /// Once a notification of it has gone out, it is held until somebody answers.
    HoldAWhile,
}

impl Wait {
    /// Whether the agent's own prompt can answer it too.
    pub(crate) fn shares_with_agent(self) -> bool {
        matches!(self, Self::Race | Self::HoldOrDefer)
    }
}

/// Which of an agent's checks of one call a question comes from. A person's approval at one answers the later ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The call is put only once.
    #[default]
    Sole,
    /// The call is new, and may be put again.
    Opening,
    /// It is put again, and may be once more.
    Repeat,
    /// It is put for the last time, as by the agent's own prompt.
    Closing,
    /// It is a part of a call that is running, and has its checkpoint already.
    Within,
}

impl Stage {
    /// Whether the agent may put the call again after this check.
    pub(crate) fn may_come_again(self) -> bool {
        matches!(self, Self::Opening | Self::Repeat)
    }

    /// Whether the agent has put the call before.
    pub(crate) fn comes_again(self) -> bool {
        matches!(self, Self::Repeat | Self::Closing)
    }
}

/// An asker's promise that it runs the outcome's `amended` command, if there is one, and then never its own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Amendable {
    /// The start of the command that the asker cannot change, such as a `cd` that stands for a tool's folder. It is put
    /// before a new command that lacks it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub lead: String,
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
    #[serde(default, skip_serializing_if = "Purpose::is_empty")]
    pub purpose: Purpose,
    #[serde(default)]
    pub wait: Wait,
    /// The same for a call that an ask rule matches, that changes the gate, or that crosses the bounds of the sandbox.
    #[serde(default)]
    pub wait_if_guarded: Wait,
    #[serde(default)]
    pub stage: Stage,
    /// For a piece of a running call: the id of the request that approved that call. A team is not asked twice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved_as: Option<String>,
    /// The asker will say when the call has ended, so its session's next call is no sign of that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tells_end: bool,
    /// Without it, a person cannot approve another command in place of this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub amendable: Option<Amendable>,
    #[serde(flatten)]
    pub conduct: Conduct,
    #[serde(default)]
    pub timeout_ms: Option<u64>,
    /// When it times out at the latest, in milliseconds since 1970. Unlike a span, it holds when it is asked again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<i64>,
    /// What the asker finds at the session's folders and at its home. The daemon needs them from an asker whose mounts
    /// may not be its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub landmarks: Vec<Landmark>,
}

impl Question {
    /// Whether a gate takes an id of this length.
    pub fn is_possible_id(id: &str) -> bool {
        (1..=MAX_ID_BYTES).contains(&id.len())
    }

    pub fn new(session: Session, origin: Origin, ask: Ask) -> Self {
        Self {
            id: uuid::Uuid::now_v7().to_string(),
            session,
            origin,
            ask,
            purpose: Purpose::default(),
            wait: Wait::Hold,
            wait_if_guarded: Wait::Hold,
            stage: Stage::Sole,
            approved_as: None,
            tells_end: false,
            amendable: None,
            conduct: Conduct::default(),
            timeout_ms: None,
            deadline: None,
            landmarks: Vec::new(),
        }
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
    /// The programs of a confined command that will run outside the sandbox, each with its arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs_outside: Vec<String>,
    #[serde(default)]
    pub context: Context,
    /// The group that `ask` names under `[team]`. One of them can answer, as can the asker's own person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub also_asks: Option<Quorum>,
    /// `None` if it waits at this gate. Otherwise its paths mean nothing here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<Machine>,
}

impl Request {
    /// The groups of the team that it goes to.
    pub fn quorums(&self) -> impl Iterator<Item = &Quorum> {
        self.decision.quorums.iter().chain(&self.also_asks)
    }

    pub fn goes_to_team(&self) -> bool {
        self.quorums().next().is_some()
    }
}
