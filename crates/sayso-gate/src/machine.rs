//! Where a request from beyond this machine waits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The start of the id, and of the session's name, of each request from beyond this machine, and of no other.
pub const FAR: &str = "far:";

/// The gate that shows the request fills this in, so an asker cannot choose it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Machine {
    /// The link's name, or words for the member who asks.
    pub name: String,
    pub reach: Reach,
}

/// How a request came here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// It is the person's own, and takes every kind of answer.
    Link,
    /// It is another member's, and takes a plain yes or no.
    Team,
}
