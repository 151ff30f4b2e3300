//! What the asking agent does about a call by itself. The gate never makes it less careful than that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Conduct {
    /// The agent has its own reason to ask, which only a person or a grant for this session may answer.
    pub agent_insists: bool,
}
