//! What a door knows of why a call is made.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A door need send no more of a prompt. It is far more than is shown, so that a secret is seen to its end.
const MAX_SENT_BYTES: usize = 16 << 10;

/// The gate masks and shortens these texts. A question with no prompt gets that of its session's last one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Purpose {
    /// What the agent calls the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Its start stands in for a title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_prompt: Option<String>,
    /// The user's latest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// The agent's own reason for this call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    /// Only for a gate in the door's own process.
    #[serde(skip)]
    pub transcript: Option<Transcript>,
}

/// Reads the rest of a [`Purpose`] from an agent's files. It is called on another thread, if the call is to wait.
#[derive(Clone)]
pub struct Transcript {
    read: Arc<dyn Fn() -> Purpose + Send + Sync>,
}

impl Purpose {
    /// For a door that learns nothing unless it reads the agent's files.
    pub fn in_transcript(read: impl Fn() -> Self + Send + Sync + 'static) -> Self {
        Self { transcript: Some(Transcript { read: Arc::new(read) }), ..Self::default() }
    }

    /// The user has said this. A prompt with no text changes nothing.
    pub fn note_prompt(&mut self, prompt: &str) {
        let prompt = prompt.trim();
        if prompt.is_empty() {
            return;
        }
        let start = &prompt[..prompt.floor_char_boundary(MAX_SENT_BYTES)];
        self.first_prompt.get_or_insert_with(|| start.to_owned());
        self.prompt = Some(start.to_owned());
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The text that the session's title is made from.
    pub(crate) fn heading(&self) -> Option<&str> {
        let given = [&self.title, &self.first_prompt].into_iter().flatten();
        given.map(|text| text.trim()).find(|text| !text.is_empty())
    }

    /// With what it lacks taken from another.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            title: self.title.or(other.title),
            first_prompt: self.first_prompt.or(other.first_prompt),
            prompt: self.prompt.or(other.prompt),
            claim: self.claim.or(other.claim),
            transcript: self.transcript.or(other.transcript),
        }
    }

    /// What it says of the session, and so of any other call in it.
    pub(crate) fn of_session(&self) -> Self {
        let start = |text: &Option<String>| {
            text.as_ref().map(|text| text[..text.floor_char_boundary(MAX_SENT_BYTES)].to_owned())
        };
        Self {
            title: start(&self.title),
            first_prompt: start(&self.first_prompt),
            prompt: start(&self.prompt),
            claim: None,
            transcript: self.transcript.clone().map(Transcript::without_claim),
        }
    }
}

impl Transcript {
    pub(crate) fn read(&self) -> Purpose {
        (self.read)()
    }

    fn without_claim(self) -> Self {
        Self { read: Arc::new(move || Purpose { claim: None, ..self.read() }) }
    }
}

impl fmt::Debug for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Transcript")
    }
}

impl PartialEq for Transcript {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.read, &other.read)
    }
}
