//! The log as an inbox shows it: one entry for each call, a page at a time.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::record::Record;
use crate::store::Filter;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HistoryQuery {
    #[serde(default)]
    pub filter: Filter,
    /// The `next` of the page before.
    #[serde(default)]
    pub before: Option<i64>,
    pub limit: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct History<Entry = Record> {
    /// The latest first. A call that was deferred and then answered has only its last record.
    pub entries: Vec<Entry>,
    /// There if older entries match too.
    pub next: Option<i64>,
    /// What there is to filter by, whatever this query's filter is.
    pub agents: Vec<String>,
    pub projects: Vec<PathBuf>,
}
