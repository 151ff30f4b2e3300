//! What a client asks of a gate, besides deciding and watching, as JSON-RPC methods.

use sayso_gate::{Answer, Call, Filter, Gate, GateError, ModeSwitch, Revocation, SessionKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use strum::VariantNames;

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
    /// Gives a list of `Request`, oldest first.
    #[serde(rename = "sayso/pending")]
    #[strum(serialize = "sayso/pending")]
    Pending {},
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
    /// Gives `Stats`.
    #[serde(rename = "sayso/stats")]
    #[strum(serialize = "sayso/stats")]
    Stats {
        #[serde(default)]
        filter: Filter,
    },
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
            | Self::Mode(ModeSwitch { by, .. }) => Some(by),
            Self::AnsweredElsewhere { .. }
            | Self::Pending {}
            | Self::Grants {}
            | Self::Sessions {}
            | Self::Log { .. }
            | Self::Stats { .. } => None,
        }
    }

    /// Gives the result as it is sent.
    pub async fn put_to(self, gate: &dyn Gate) -> Result<Box<RawValue>, GateError> {
        let result = match self {
            Self::Answer(answer) => to_raw_value(&gate.answer(answer).await?),
            Self::AnsweredElsewhere { session, call } => to_raw_value(&gate.answered_elsewhere(session, call).await?),
            Self::Pending {} => to_raw_value(&gate.pending().await?),
            Self::Grants {} => to_raw_value(&gate.grants().await?),
            Self::Revoke(revocation) => to_raw_value(&gate.revoke(revocation).await?),
            Self::Sessions {} => to_raw_value(&gate.sessions().await?),
            Self::Mode(switch) => to_raw_value(&gate.set_mode(switch).await?),
            Self::Log { filter, limit } => to_raw_value(&gate.log(filter, limit).await?),
            Self::Stats { filter } => to_raw_value(&gate.stats(filter).await?),
        };
        Ok(result?)
    }
}

/// The parameters of `sayso/withdraw`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Withdraw {
    pub id: String,
}
