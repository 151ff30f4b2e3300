//! The JSON Schema of Wire with Sayso's extensions.

use sayso_gate::{
    Answered, Away, Diff, Grant, History, Missed, Outcome, Page, Preview, Question, Record, Request, SessionInfo,
    Stats, Status, Step, Undone,
};
use schemars::JsonSchema;

use crate::query::{Query, ViewQuery};
use crate::view::{GrantView, RecordView, View, Viewed};
use crate::{Event, Initialize, ServerRequest};

type ViewedRecord = Viewed<Record, RecordView>;

/// Each property is the body of one kind of message.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Wire {
    /// The `params` of `initialize`.
    initialize: Initialize,
    /// The `params` of an `event`.
    event: Event,
    /// The `params` of a `request`.
    request: ServerRequest,
    /// The `params` of `sayso/ask`, and its result.
    ask: (Question, Outcome),
    /// The `params` of `sayso/view`, and its result.
    view: (ViewQuery, View),
    /// The `method` and `params` of the other extensions.
    query: Query,
    /// What those give.
    results: (Answered, Request, Grant, SessionInfo, Record, Stats, Page, Step, Diff, Undone),
    /// What those for inboxes give, to a client that asked for views.
    inbox: (Preview, Status, Away, History<ViewedRecord>, Missed<ViewedRecord>, Viewed<Grant, GrantView>),
}

pub fn schema() -> serde_json::Value {
    schemars::schema_for!(Wire).to_value()
}
