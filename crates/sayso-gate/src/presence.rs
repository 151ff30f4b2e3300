//! Whether the person is there to be asked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::record::Record;

/// While it lasts, a call that would ask is refused at once. Times are in milliseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Away {
    pub since: i64,
    pub until: Option<i64>,
}

/// Says that the person has gone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Departure {
    /// Without it, they are away until they say otherwise.
    pub lasts_ms: Option<u64>,
    /// Who says so, and from where.
    pub by: String,
}

/// Says that the person is back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Return {
    /// Who says so, and from where.
    pub by: String,
}

/// What was refused for want of the person, since they last came back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Missed<Entry = Record> {
    pub count: usize,
    /// The latest of them, the latest first.
    pub records: Vec<Entry>,
}

/// Quick to get, so that an inbox can ask every second.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "GateStatus")]
pub struct Status {
    /// It differs once the log, the grants or the sessions have changed, by a lapse too.
    pub revision: i64,
    pub away: Option<Away>,
}
