//! What passes between a hook and the daemon.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use sayso_gate::Landmark;
use serde::{Deserialize, Serialize};

use crate::exchange::Message;

pub const HOOK_METHOD: &str = "sayso/hook";

/// With a message on standard error, every agent takes this status as a refusal.
const REFUSAL_STATUS: u8 = 2;

/// One run of a hook.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HookCall {
    /// The request's id, which stays the same if the call is sent again.
    pub id: String,
    pub agent: String,
    /// A call that needs a person is held, and not left to the agent's own prompt.
    pub waits: bool,
    pub started: SystemTime,
    /// How long a person has to answer.
    pub timeout_ms: u64,
    /// An earlier daemon was sent it too.
    pub is_repeated: bool,
    /// The folder that the agent started the hook in.
    pub cwd: PathBuf,
    /// What the hook finds at its folders. Earlier hooks send none.
    #[serde(default)]
    pub landmarks: Vec<Landmark>,
    /// `SHELL`, `XDG_*` and the variables that start with the agent's name, without what may be a secret.
    pub variables: BTreeMap<String, String>,
    pub input: String,
    /// The input is over the limit, and this is only its start.
    pub is_cut: bool,
}

impl Message for HookCall {
    const METHOD: &str = HOOK_METHOD;
    const SENDER: &str = "hook";
    type Reply = HookReply;

    fn size(&self) -> usize {
        self.input.len()
    }

    fn note_repeated(&mut self) {
        self.is_repeated = true;
    }
}

/// What a hook prints, and how it exits. The default is silence.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HookReply {
    pub stdout: String,
    pub stderr: String,
    pub status: u8,
}

impl HookReply {
    /// No opinion: the agent's own permission flow goes on.
    pub fn silence() -> Self {
        Self::default()
    }

    pub fn json(answer: &serde_json::Value) -> Self {
        Self { stdout: format!("{answer}\n"), ..Self::default() }
    }

    /// The one refusal that every agent understands.
    pub fn refusal(why: &str) -> Self {
        Self { stderr: format!("{why}\n"), status: REFUSAL_STATUS, ..Self::default() }
    }
}
