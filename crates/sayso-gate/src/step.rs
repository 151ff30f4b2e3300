//! How a door tells the gate that a call has ended, so that later changes are not taken for its own.

use std::path::PathBuf;

use sayso_policy::Call;
use sayso_sandbox::Writes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::session::SessionKey;

/// A call for which a checkpoint has been taken. It says all that a gate needs to end it, even after a restart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenStep {
    /// That of the first request for the call.
    pub id: String,
    pub workspaces: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum CallEnd {
    /// From an asker that has kept the `step` of its outcome.
    Step {
        step: OpenStep,
        /// All that it wrote, if that is known.
        #[serde(default)]
        writes: Option<Writes>,
    },
    /// From one that has not, such as a hook.
    Call {
        session: SessionKey,
        #[serde(default)]
        tool_call_id: String,
        call: Call,
    },
}

impl From<OpenStep> for CallEnd {
    fn from(step: OpenStep) -> Self {
        Self::Step { step, writes: None }
    }
}
