//! What a client asks of a gate, besides deciding and watching, as JSON-RPC methods.

use std::path::PathBuf;
use std::sync::Arc;

use sayso_gate::{
    Answer, Answered, Away, Call, CallEnd, Departure, Diff, Filter, Gate, GateError, Grant, History, HistoryQuery,
    Missed, Mode, ModeSwitch, Page, PageQuery, Pick, Preview, Record, Request, Return, Revocation, SessionInfo,
    SessionKey, Stats, Status, Step, ToolsQuery, Undo, Undone,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;

use crate::view::{GrantView, LaidOut, RecordView, StoredLayout, Viewed};

/// Each is the JSON-RPC method of that name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, strum::VariantNames)]
#[serde(tag = "method", content = "params")]
pub(crate) enum Query {
    /// Gives `Answered`.
    #[serde(rename = "sayso/answer")]
    #[strum(serialize = "sayso/answer")]
    Answer(Answer),
    /// Says that the agent ran this call after its own prompt. Gives whether a request was waiting for it.
    #[serde(rename = "sayso/answered_elsewhere")]
    #[strum(serialize = "sayso/answered_elsewhere")]
    AnsweredElsewhere { session: SessionKey, call: Call },
    /// Says that a call has ended, and returns once its changes are recorded. Gives whether it had a checkpoint.
    #[serde(rename = "sayso/ended")]
    #[strum(serialize = "sayso/ended")]
    Ended(CallEnd),
    /// Gives a list of `Request`, oldest first.
    #[serde(rename = "sayso/pending")]
    #[strum(serialize = "sayso/pending")]
    Pending {},
    /// Gives a `Page` of those.
    #[serde(rename = "sayso/pending_page")]
    #[strum(serialize = "sayso/pending_page")]
    PendingPage(PageQuery),
    /// Gives a list of `Grant`.
    #[serde(rename = "sayso/grants")]
    #[strum(serialize = "sayso/grants")]
    Grants {},
    /// Gives the `Grant` that was withdrawn.
    #[serde(rename = "sayso/revoke")]
    #[strum(serialize = "sayso/revoke")]
    Revoke(Revocation),
    /// Gives a list of `SessionInfo`, the latest first.
    #[serde(rename = "sayso/sessions")]
    #[strum(serialize = "sayso/sessions")]
    Sessions {},
    /// Gives the `Mode` in force after the change.
    #[serde(rename = "sayso/mode")]
    #[strum(serialize = "sayso/mode")]
    Mode(ModeSwitch),
    /// Gives a list of `Record`, the latest first.
    #[serde(rename = "sayso/log")]
    #[strum(serialize = "sayso/log")]
    Log {
        #[serde(default)]
        filter: Filter,
        limit: usize,
    },
    /// Gives a `Preview` of that answer, and changes nothing.
    #[serde(rename = "sayso/preview")]
    #[strum(serialize = "sayso/preview")]
    Preview(Answer),
    /// Gives those of the names that a deny rule matches whatever the arguments, and leaves no record.
    #[serde(rename = "sayso/denied_tools")]
    #[strum(serialize = "sayso/denied_tools")]
    DeniedTools(ToolsQuery),
    /// Gives a `History`.
    #[serde(rename = "sayso/history")]
    #[strum(serialize = "sayso/history")]
    History(HistoryQuery),
    /// Gives `GateStatus`.
    #[serde(rename = "sayso/revision")]
    #[strum(serialize = "sayso/revision")]
    Status {},
    /// Gives `Away`.
    #[serde(rename = "sayso/away")]
    #[strum(serialize = "sayso/away")]
    Away(Departure),
    /// Gives `Missed`.
    #[serde(rename = "sayso/back")]
    #[strum(serialize = "sayso/back")]
    Back(Return),
    /// Gives `Stats`.
    #[serde(rename = "sayso/stats")]
    #[strum(serialize = "sayso/stats")]
    Stats {
        #[serde(default)]
        filter: Filter,
    },
    /// Gives a list of `Step`, the latest first.
    #[serde(rename = "sayso/changes")]
    #[strum(serialize = "sayso/changes")]
    Changes { folder: PathBuf, limit: usize },
    /// Gives a `Diff`.
    #[serde(rename = "sayso/diff")]
    #[strum(serialize = "sayso/diff")]
    Diff(Pick),
    /// Gives `Undone`.
    #[serde(rename = "sayso/undo")]
    #[strum(serialize = "sayso/undo")]
    Undo(Undo),
}

impl Query {
    pub fn has_method(method: &str) -> bool {
        Self::VARIANTS.contains(&method)
    }

    /// Who is said to make the change, if this query makes one.
    pub fn author_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Answer(Answer { by, .. })
            | Self::Revoke(Revocation { by, .. })
            | Self::Undo(Undo { by, .. })
            | Self::Away(Departure { by, .. })
            | Self::Back(Return { by })
            | Self::Mode(ModeSwitch { by, .. }) => Some(by),
            Self::AnsweredElsewhere { .. }
            | Self::Ended(_)
            | Self::Pending {}
            | Self::PendingPage(_)
            | Self::Grants {}
            | Self::Sessions {}
            | Self::Changes { .. }
            | Self::Diff(_)
            | Self::Preview(_)
            | Self::DeniedTools(_)
            | Self::History(_)
            | Self::Status {}
            | Self::Log { .. }
            | Self::Stats { .. } => None,
        }
    }

    /// `layout` is there for a client that asked for views.
    pub async fn put_to(self, gate: &dyn Gate, layout: Option<StoredLayout>) -> Result<Found, GateError> {
        Ok(match self {
            Self::Answer(answer) => Found::Answered(gate.answer(answer).await?),
            Self::AnsweredElsewhere { session, call } => Found::Whether(gate.answered_elsewhere(session, call).await?),
            Self::Ended(end) => Found::Whether(gate.ended(end).await?),
            Self::Pending {} => Found::Pending(gate.pending().await?),
            Self::PendingPage(query) => Found::Page(gate.pending_page(query).await?),
            Self::Grants {} => Found::Grants(Viewed::all(gate.grants().await?, layout.map(|layout| layout.grant))),
            Self::Revoke(revocation) => Found::Revoked(gate.revoke(revocation).await?),
            Self::Sessions {} => Found::Sessions(gate.sessions().await?),
            Self::Mode(switch) => Found::Mode(gate.set_mode(switch).await?),
            Self::Log { filter, limit } => Found::Log(gate.log(filter, limit).await?),
            Self::Preview(answer) => Found::Preview(gate.preview(answer).await?),
            Self::DeniedTools(query) => Found::Names(gate.denied_tools(query).await?),
            Self::History(query) => {
                let History { entries, next, agents, projects } = gate.history(query).await?;
                let entries = Viewed::all(entries, layout.map(|layout| layout.record));
                Found::History(History { entries, next, agents, projects })
            }
            Self::Status {} => Found::Status(gate.status().await?),
            Self::Away(departure) => Found::Away(gate.go_away(departure).await?),
            Self::Back(comeback) => {
                let Missed { count, records } = gate.come_back(comeback).await?;
                Found::Missed(Missed { count, records: Viewed::all(records, layout.map(|layout| layout.record)) })
            }
            Self::Stats { filter } => Found::Stats(gate.stats(filter).await?.into()),
            Self::Changes { folder, limit } => Found::Steps(gate.changes(folder, limit).await?),
            Self::Diff(pick) => Found::Diff(LaidOut::new(gate.diff(pick).await?, layout.map(|layout| layout.diff))),
            Self::Undo(undo) => Found::Undone(LaidOut::new(gate.undo(undo).await?, layout.map(|layout| layout.undone))),
        })
    }
}

/// The result of a [`Query`].
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Found {
    Answered(Answered),
    Whether(bool),
    Pending(Vec<Arc<Request>>),
    Page(Page),
    Grants(Vec<Viewed<Grant, GrantView>>),
    Preview(Preview),
    Names(Vec<String>),
    History(History<Viewed<Record, RecordView>>),
    Status(Status),
    Away(Away),
    Missed(Missed<Viewed<Record, RecordView>>),
    Revoked(Grant),
    Sessions(Vec<SessionInfo>),
    Mode(Mode),
    Log(Vec<Record>),
    Stats(Box<Stats>),
    Steps(Vec<Step>),
    Diff(LaidOut<Diff>),
    Undone(LaidOut<Undone>),
}

impl Found {
    pub fn may_be_large(&self) -> bool {
        !matches!(
            self,
            Self::Answered(_)
                | Self::Whether(_)
                | Self::Revoked(_)
                | Self::Mode(_)
                | Self::Status(_)
                | Self::Preview(_)
                | Self::Away(_)
        )
    }
}

/// The parameters of `sayso/view`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ViewQuery {
    /// A request that this client has been sent.
    pub id: String,
    /// The `next` of the part before.
    pub from: usize,
}

/// The parameters of `sayso/withdraw`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Withdraw {
    pub id: String,
}
