//! What `initialize` carries.

use sayso_gate::Watch;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const PROTOCOL_VERSION: &str = "1.10";
/// It goes up when a request gains something that a client must show. Links between two versions are refused.
pub const EXTENSIONS_VERSION: u32 = 1;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Initialize {
    pub protocol_version: String,
    pub client: Option<ClientInfo>,
    pub capabilities: Option<Capabilities>,
    pub external_tools: Option<Vec<ExternalTool>>,
    pub hooks: Option<Vec<HookSubscription>>,
}

impl Initialize {
    /// The handshake of one of Sayso's own clients.
    pub fn extended(name: &str, capabilities: Capabilities) -> Self {
        let client = Some(ClientInfo { name: name.to_owned() });
        Self {
            protocol_version: PROTOCOL_VERSION.to_owned(),
            client,
            capabilities: Some(capabilities),
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ClientInfo {
    pub name: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Capabilities {
    pub supports_question: bool,
    pub supports_plan_mode: bool,
    /// Asks for Sayso's own methods and fields.
    pub sayso: Option<Extensions>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Extensions {
    /// Whose requests to send. By default an agent's server sends its own session's, and the daemon none.
    pub watch: Option<Watch>,
    /// Send each request laid out for display too.
    pub views: bool,
    /// With `views`: send only the first part of each view, and leave out of a request what its view shows.
    pub parts: bool,
    /// A daemon of an earlier version exits, so that the client can start its own.
    pub needs_version: Option<String>,
}

/// A tool that the client runs itself.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ExternalTool {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HookSubscription {
    pub id: String,
    pub event: String,
    /// A regular expression for the tool's name.
    #[serde(default)]
    pub matcher: String,
    /// In seconds. 30 if absent.
    pub timeout: Option<u64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct SlashCommand {
    pub name: &'static str,
    pub description: &'static str,
    pub aliases: &'static [&'static str],
}
