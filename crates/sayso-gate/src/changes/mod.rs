//! What calls have changed in a workspace, and taking that back.

pub(crate) mod showing;

use std::path::{Path, PathBuf};

use sayso_sandbox::checkpoints::{self, StepKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::display::DisplayBlock;
use crate::record::Record;
use crate::session::{SessionInfo, SessionKey};

/// Picks steps in one workspace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pick {
    /// The workspace is the nearest at or above one of these that has such steps.
    pub folders: Vec<PathBuf>,
    pub which: Which,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Which {
    /// The latest call that changed files and is not undone.
    Last,
    /// The step whose id is, or ends with, this. A call's step has the id of its request.
    Id(String),
    /// The calls of a session that are not undone.
    Session(SessionKey),
}

impl Pick {
    pub fn of_call(record: &Record) -> Self {
        Self { folders: vec![record.cwd.clone(), record.project.clone()], which: Which::Id(record.request_id.clone()) }
    }

    pub fn of_session(session: &SessionInfo) -> Self {
        Self { folders: vec![session.cwd.clone()], which: Which::Session(session.key.clone()) }
    }
}

/// A call that changed files, an undo, or what changed between calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub id: String,
    pub cause: Cause,
    pub agent: String,
    pub session: String,
    pub description: String,
    /// Milliseconds since 1970.
    pub time: i64,
    /// How many files, links and folders it changed.
    pub paths: usize,
    pub is_running: bool,
    /// The id of the undo that has taken it back.
    pub undone_by: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Call,
    Undo,
    /// A person, or a job in the background.
    Unknown,
}

impl From<&checkpoints::Step> for Step {
    fn from(step: &checkpoints::Step) -> Self {
        let cause = match step.kind {
            StepKind::Call => Cause::Call,
            StepKind::Undo => Cause::Undo,
            StepKind::Between => Cause::Unknown,
        };
        Self {
            id: step.id.clone(),
            cause,
            agent: step.agent.clone(),
            session: step.session.clone(),
            description: step.description.clone(),
            time: step.time,
            paths: step.changes.len(),
            is_running: step.is_running,
            undone_by: step.undone_by.clone(),
        }
    }
}

/// What some steps changed, taken together. Secrets in it are masked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    /// The latest first. There are none if no checkpoint holds a change of theirs.
    pub steps: Vec<Step>,
    pub display: Vec<DisplayBlock>,
    /// The id of the undo that has taken these steps back. Undoing that brings them back.
    pub undone_by: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Undo {
    #[serde(flatten)]
    pub pick: Pick,
    /// New for each undo, so that one that is sent twice is not done twice.
    #[schemars(with = "Option<String>")]
    pub id: Option<Uuid>,
    /// Also take back changes that another call may have made.
    #[serde(default)]
    pub takes_shared: bool,
    /// The ids of the steps that the person was shown, but for those that were still running. The undo is refused
    /// if it would take back any other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<Vec<String>>,
    /// Who does it, and from where.
    #[serde(default)]
    pub by: String,
}

impl Undo {
    pub fn of(pick: Pick) -> Self {
        Self { pick, id: Some(Uuid::now_v7()), takes_shared: false, shown: None, by: String::new() }
    }
}

/// What came of an undo. Paths are from the top of the workspace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Undone {
    Done {
        /// Undoing this brings the changes back.
        id: String,
        /// What was undone, in words.
        what: String,
        restored: Vec<String>,
        /// Those of `restored` that changed while the call ran, but that it was not seen to write.
        unseen: Vec<String>,
        /// No checkpoint holds these, so they stay as they are.
        uncovered: Vec<String>,
        /// New paths that stay, since they may hold what was removed of `uncovered`.
        kept: Vec<String>,
        /// Data files that stay, since they are in use or were changed later. Once they are moved away, the same
        /// undo brings back their earlier versions.
        #[serde(default)]
        in_use: Vec<String>,
        /// The commit that was checked out before, if the steps moved `HEAD`. Undo leaves `HEAD` alone.
        earlier_head: Option<String>,
    },
    /// Nothing was changed.
    Refused {
        changed_later: Vec<String>,
        /// Another call may have made these changes.
        shared: Vec<String>,
        /// No checkpoint could keep what these hold now.
        too_large: Vec<String>,
    },
}

pub(crate) fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
