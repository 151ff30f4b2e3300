//! The one interface to a gate, whether it is in this process or in the daemon.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use sayso_policy::{Call, Mode};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::answer::{Answer, Answered};
use crate::outcome::Outcome;
use crate::request::{Question, Request, Session, SessionKey};
use crate::store::Filter;

pub trait Gate: Send + Sync + 'static {
    /// Decides a call, waiting for a person if need be. Dropping the future withdraws the request.
    fn ask(&self, question: Question) -> BoxFuture<'_, Outcome>;

    /// The requests that are waiting now, and then each change, with no gap or repeat.
    fn watch(&self, what: Watch) -> BoxStream<'static, Update>;

    fn query(&self, query: Query) -> BoxFuture<'_, Result<Value, GateError>>;
}

impl dyn Gate {
    /// A query's result as the type that [`Query`] names for it.
    pub async fn get<T: DeserializeOwned>(&self, query: Query) -> Result<T, GateError> {
        Ok(serde_json::from_value(self.query(query).await?)?)
    }

    pub async fn answer(&self, answer: Answer) -> Result<Answered, GateError> {
        self.get(Query::Answer(answer)).await
    }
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
        !matches!(self, Self::Session(only) if only != session)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Update {
    Requested(Arc<Request>),
    Settled(Arc<Outcome>),
}

/// Each is the JSON-RPC method of that name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params")]
pub enum Query {
    /// Gives [`Answered`].
    #[serde(rename = "sayso/answer")]
    Answer(Answer),
    /// Says that the agent ran this call after its own prompt. Gives whether a request was waiting for it.
    #[serde(rename = "sayso/answered_elsewhere")]
    AnsweredElsewhere { session: SessionKey, call: Call },
    /// Gives a list of [`Request`], oldest first.
    #[serde(rename = "sayso/pending")]
    Pending {},
    /// Gives a list of [`Grant`](crate::Grant).
    #[serde(rename = "sayso/grants")]
    Grants {},
    /// Gives the [`Grant`](crate::Grant) that was withdrawn.
    #[serde(rename = "sayso/revoke")]
    Revoke {
        id: String,
        #[serde(default)]
        by: String,
    },
    /// Gives a list of [`SessionInfo`], the latest first.
    #[serde(rename = "sayso/sessions")]
    Sessions {},
    /// Gives the [`Mode`] in force after the change. One that sets all three modes also ends the flags of earlier runs.
    #[serde(rename = "sayso/mode")]
    Mode {
        session: Session,
        #[serde(default)]
        change: ModeChange,
        #[serde(default)]
        by: String,
    },
    /// Gives a list of [`Record`](crate::Record), the latest first.
    #[serde(rename = "sayso/log")]
    Log {
        #[serde(default)]
        filter: Filter,
        limit: usize,
    },
    /// Gives [`Stats`](crate::Stats).
    #[serde(rename = "sayso/stats")]
    Stats {
        #[serde(default)]
        filter: Filter,
    },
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
        let (yolo, afk) = (self.yolo.unwrap_or(mode.yolo), self.afk.unwrap_or(mode.afk));
        Mode { yolo, afk, plan: self.plan.unwrap_or(mode.plan), ..mode }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionInfo {
    #[serde(flatten)]
    pub key: SessionKey,
    /// The folder that it started in.
    pub cwd: PathBuf,
    pub mode: Mode,
    /// Milliseconds since 1970.
    pub started_at: i64,
}

impl SessionInfo {
    /// The query that gives this session `mode` and no other.
    pub fn pick(&self, mode: Mode) -> Query {
        let change = ModeChange { yolo: Some(mode.yolo), afk: Some(mode.afk), plan: Some(mode.plan) };
        let session = Session { roams: true, ..Session::new(&self.key.agent, &self.key.session, &self.cwd) };
        Query::Mode { session, change, by: String::new() }
    }

    pub fn mode_name(mode: Mode) -> String {
        let names = [(mode.yolo, "yolo"), (mode.afk, "afk"), (mode.plan, "plan")];
        let on: Vec<&str> = names.into_iter().filter_map(|(is_on, name)| is_on.then_some(name)).collect();
        if on.is_empty() { "manual".to_owned() } else { on.join(", ") }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    /// The query itself is wrong, and nothing was changed.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unavailable(String),
    #[error("Sayso's store failed: {0}. Free some disk space, or run `sayso doctor`")]
    Store(#[from] rusqlite::Error),
    #[error("Sayso's data is not as expected: {0}")]
    Data(#[from] serde_json::Error),
}
