//! An agent's conversation, and its modes.

use std::path::PathBuf;

use sayso_policy::Mode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clock;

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
    /// The folder that gives the workspace, if the door knows that it may not be `cwd`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<PathBuf>,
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
        Self {
            key: SessionKey { agent: agent.into(), session: id.into() },
            cwd: cwd.into(),
            roams: false,
            start: None,
            added_folders: Vec::new(),
            mode: Mode::default(),
            run_since: clock::now(),
        }
    }

    /// Every folder that it names.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.cwd].into_iter().chain(&self.start).chain(&self.added_folders)
    }
}

/// A session as the store has it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionInfo {
    #[serde(flatten)]
    pub key: SessionKey,
    /// The folder that it started in.
    pub cwd: PathBuf,
    pub mode: Mode,
    /// Milliseconds since 1970.
    pub started_at: i64,
    /// When its mode goes back to manual.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode_lapses_at: Option<i64>,
    /// It then goes back to plan mode, which it was in before.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub returns_to_plan: bool,
    /// When it last made a call, to within a minute.
    #[serde(default)]
    pub active_at: i64,
    #[serde(default)]
    pub activity: Activity,
    /// What its agent calls it, or else the start of its first prompt. It is masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

/// What is known of whether a session still runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Activity {
    /// It has a request that waits for a person.
    Waiting,
    /// It has made a call lately.
    Active,
    /// It has not, and may be over.
    #[default]
    Idle,
}

impl SessionInfo {
    /// The switch that gives this session `mode` and no other.
    pub fn pick(&self, mode: Mode) -> ModeSwitch {
        ModeSwitch {
            session: Session { roams: true, ..Session::new(&self.key.agent, &self.key.session, &self.cwd) },
            change: ModeChange { yolo: Some(mode.yolo), afk: Some(mode.afk), plan: Some(mode.plan) },
            lasts_ms: None,
            by: String::new(),
        }
    }

    /// The `first` few, and of the rest those that a person must not lose sight of.
    pub fn shortlist(mut sessions: Vec<Self>, first: usize) -> Vec<Self> {
        let rest = sessions.split_off(first.min(sessions.len()));
        let is_in_a_mode = |info: &Self| info.mode.yolo || info.mode.afk || info.mode.plan;
        sessions.extend(rest.into_iter().filter(|info| info.activity == Activity::Waiting || is_in_a_mode(info)));
        sessions
    }

    pub fn mode_name(mode: Mode) -> String {
        let names = [(mode.yolo, "yolo"), (mode.afk, "afk"), (mode.plan, "plan")];
        let on: Vec<&str> = names.into_iter().filter_map(|(is_on, name)| is_on.then_some(name)).collect();
        if on.is_empty() { "manual".to_owned() } else { on.join(", ") }
    }
}

/// A change to one session's modes. One that sets all three also ends the flags of earlier runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModeSwitch {
    pub session: Session,
    #[serde(default)]
    pub change: ModeChange,
    /// Yolo and afk end after this long. A session that was in plan mode goes back to that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lasts_ms: Option<u64>,
    /// Who makes it, and from where.
    #[serde(default)]
    pub by: String,
}

/// What is absent stays as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ModeChange {
    pub yolo: Option<bool>,
    pub afk: Option<bool>,
    pub plan: Option<bool>,
}

impl ModeChange {
    pub fn applied_to(self, mode: Mode) -> Mode {
        Mode {
            yolo: self.yolo.unwrap_or(mode.yolo),
            afk: self.afk.unwrap_or(mode.afk),
            plan: self.plan.unwrap_or(mode.plan),
            strict: mode.strict,
        }
    }

    pub(crate) fn sets_all(self) -> bool {
        self.yolo.is_some() && self.afk.is_some() && self.plan.is_some()
    }

    /// The part of it that switches modes off.
    pub(crate) fn only_off(self) -> Self {
        let off = |switch: Option<bool>| switch.filter(|is_on| !is_on);
        Self { yolo: off(self.yolo), afk: off(self.afk), plan: off(self.plan) }
    }
}
