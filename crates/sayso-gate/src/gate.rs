//! The one interface to a gate, whether it is in this process or in the daemon.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use rusqlite::ErrorCode;
use sayso_policy::{Call, Mode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::answer::{Answer, Answered, Preview};
use crate::changes::{Diff, Pick, Step, Undo, Undone};
use crate::grant::{Grant, Revocation};
use crate::history::{History, HistoryQuery};
use crate::outcome::Outcome;
use crate::paging::{Page, PageQuery};
use crate::presence::{Away, Departure, Missed, Return, Status};
use crate::record::Record;
use crate::request::{Question, Request};
use crate::session::{ModeSwitch, Session, SessionInfo, SessionKey};
use crate::step::CallEnd;
use crate::store::{Filter, Stats};

pub type GateFuture<'gate, T> = BoxFuture<'gate, Result<T, GateError>>;

pub trait Gate: Send + Sync + 'static {
    /// Decides a call, waiting for a person if need be. Dropping the future withdraws the request.
    fn ask(&self, question: Question) -> BoxFuture<'_, Outcome>;

    /// The requests that are waiting now, and then each change, with no gap or repeat.
    fn watch(&self, what: Watch) -> BoxStream<'static, Update>;

    fn answer(&self, answer: Answer) -> GateFuture<'_, Answered>;

    /// Says that the agent ran this call after its own prompt. Gives whether a request was waiting for it.
    fn answered_elsewhere(&self, session: SessionKey, call: Call) -> GateFuture<'_, bool>;

    /// Says that a call has ended, and returns once its changes are recorded. Gives whether it had a checkpoint.
    fn ended(&self, _end: CallEnd) -> GateFuture<'_, bool> {
        std::future::ready(Ok(false)).boxed()
    }

    /// Says that a notification of this request has gone out, so it no longer ends for want of an open inbox after a
    /// while. Only a gate in this process takes note.
    fn person_was_told(&self, _id: &str) {}

    /// Whether other processes cannot reach it.
    fn is_in_this_process(&self) -> bool {
        false
    }

    /// The requests that are waiting, oldest first.
    fn pending(&self) -> GateFuture<'_, Vec<Arc<Request>>>;

    /// Some of those. A gate that does not page gives all in the first.
    fn pending_page(&self, query: PageQuery) -> GateFuture<'_, Page> {
        async move {
            let mut requests = self.pending().await?;
            requests.retain(|request| request.id.ends_with(&query.id_ends_with));
            Ok(Page { requests, next: None })
        }
        .boxed()
    }

    fn grants(&self) -> GateFuture<'_, Vec<Grant>>;

    /// Gives the grant that was withdrawn.
    fn revoke(&self, revocation: Revocation) -> GateFuture<'_, Grant>;

    /// The latest first.
    fn sessions(&self) -> GateFuture<'_, Vec<SessionInfo>>;

    /// Gives the modes in force after the change.
    fn set_mode(&self, switch: ModeSwitch) -> GateFuture<'_, Mode>;

    /// The latest records that match, the latest first.
    fn log(&self, filter: Filter, limit: usize) -> GateFuture<'_, Vec<Record>>;

    fn stats(&self, filter: Filter) -> GateFuture<'_, Stats>;

    /// What an answer would do. It changes nothing.
    fn preview(&self, _answer: Answer) -> GateFuture<'_, Preview> {
        async { Err(GateError::unsupported()) }.boxed()
    }

    /// Those of the tools that a deny rule matches whatever their arguments. It leaves no record.
    fn denied_tools(&self, _query: ToolsQuery) -> GateFuture<'_, Vec<String>> {
        async { Err(GateError::unsupported()) }.boxed()
    }

    fn history(&self, _query: HistoryQuery) -> GateFuture<'_, History> {
        async { Err(GateError::unsupported()) }.boxed()
    }

    fn status(&self) -> GateFuture<'_, Status> {
        async { Err(GateError::unsupported()) }.boxed()
    }

    /// Also refuses the requests that are waiting.
    fn go_away(&self, _departure: Departure) -> GateFuture<'_, Away> {
        async { Err(GateError::unsupported()) }.boxed()
    }

    fn come_back(&self, _comeback: Return) -> GateFuture<'_, Missed> {
        async { Err(GateError::unsupported()) }.boxed()
    }

    /// The steps that changed files in the workspace that a folder is in, the latest first.
    fn changes(&self, _folder: PathBuf, _limit: usize) -> GateFuture<'_, Vec<Step>> {
        async { Err(GateError::no_checkpoints()) }.boxed()
    }

    fn diff(&self, _pick: Pick) -> GateFuture<'_, Diff> {
        async { Err(GateError::no_checkpoints()) }.boxed()
    }

    fn undo(&self, _undo: Undo) -> GateFuture<'_, Undone> {
        async { Err(GateError::no_checkpoints()) }.boxed()
    }
}

/// Some MCP tools that a session could call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolsQuery {
    pub session: Session,
    /// Each as `mcp__SERVER__TOOL`.
    pub names: Vec<String>,
}

/// Whose requests a watcher is told of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Watch {
    /// An inbox, in which a person can answer any session.
    Everything,
    /// Every session, with nobody there to answer.
    Quietly,
    Session(SessionKey),
}

impl Watch {
    pub fn includes(&self, session: &SessionKey) -> bool {
        match self {
            Self::Everything | Self::Quietly => true,
            Self::Session(only) => only == session,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Update {
    /// It has begun to wait for a person.
    Requested(Arc<Request>),
    /// A request that was waiting has ended.
    Settled(Arc<Outcome>),
}

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    /// What was asked is wrong in itself, and nothing was changed.
    #[error("{0}")]
    Invalid(String),
    /// The gate cannot be reached, or cannot work.
    #[error("{0}")]
    Unavailable(String),
    #[error("Sayso's store failed: {}. {}", .0, store_advice(.0))]
    Store(#[from] rusqlite::Error),
    #[error("Sayso's data is not as expected: {0}")]
    Data(#[from] serde_json::Error),
}

impl GateError {
    fn unsupported() -> Self {
        Self::Invalid("this gate cannot do that".to_owned())
    }

    pub(crate) fn no_checkpoints() -> Self {
        Self::Invalid("this gate keeps no checkpoints".to_owned())
    }
}

pub(crate) fn store_advice(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => "Another program is using it, such as `sayso prune`. Try again",
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => "Move it away, and Sayso starts a new one",
        Some(ErrorCode::DiskFull) => "Free some disk space, as with `sayso prune`",
        _ => "Check the free disk space and its permissions, and run `sayso daemon stop`",
    }
}
