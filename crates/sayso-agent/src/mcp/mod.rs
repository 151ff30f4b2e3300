//! The tools of the MCP servers that the agent is given.

mod results;
mod servers;

use std::collections::BTreeMap;

use futures_util::future::join_all;
use rmcp::model::{CallToolRequestParams, Tool};
use sayso_common::visible;
use sayso_gate::{Ask, Call};
use sayso_wire::{Client, Event, ExternalTool, McpServerStatus, McpStatus, Status, ToolReturn};
use serde_json::{Value, json};
pub use servers::McpConfig;
use servers::{Connection, Started};

use crate::agent::BuiltinAgent;
use crate::tools::{Builtin, Prepared};

#[derive(Default)]
pub(crate) struct McpTools {
    /// By the server's name.
    connections: BTreeMap<String, Connection>,
    /// By the name that the model uses.
    tools: BTreeMap<String, McpTool>,
}

struct McpTool {
    server: String,
    listed: Tool,
}

impl McpTool {
    /// The name that rules use.
    fn full_name(&self) -> String {
        format!("mcp__{}__{}", self.server, self.listed.name)
    }

    fn claims_read_only(&self) -> bool {
        self.listed.annotations.as_ref().is_some_and(|annotations| annotations.read_only_hint == Some(true))
    }
}

#[derive(strum::Display)]
#[strum(serialize_all = "snake_case")]
enum ServerState {
    Connecting,
    Connected,
    Failed,
}

impl ServerState {
    fn of(self, server: &str, tools: &[Tool]) -> McpServerStatus {
        let tools = tools.iter().map(|tool| tool.name.to_string()).collect();
        McpServerStatus { name: server.to_owned(), status: self.to_string(), tools }
    }
}

impl McpTools {
    pub async fn connect(config: &McpConfig, agent: &BuiltinAgent, client: &Client) -> Self {
        let mut mcp = Self::default();
        if config.servers.is_empty() {
            return mcp;
        }
        let connecting = config.servers.keys().map(|name| ServerState::Connecting.of(name, &[])).collect();
        client.emit(status_update(McpStatus { loading: true, ..mcp.status(connecting) })).await;
        client.emit(Event::MCPLoadingBegin {}).await;
        let starts = join_all(config.servers.values().map(|server| server.start(agent))).await;
        let mut statuses = Vec::new();
        for (name, start) in config.servers.keys().zip(starts) {
            match start {
                Ok(started) => {
                    statuses.push(ServerState::Connected.of(name, &started.tools));
                    mcp.add(name, started, client);
                }
                Err(why) => {
                    eprintln!("sayso: the MCP server `{name}` did not start: {}", visible(&why.to_string()));
                    statuses.push(ServerState::Failed.of(name, &[]));
                }
            }
        }
        client.emit(status_update(mcp.status(statuses))).await;
        client.emit(Event::MCPLoadingEnd {}).await;
        mcp
    }

    fn status(&self, servers: Vec<McpServerStatus>) -> McpStatus {
        McpStatus {
            loading: false,
            connected: self.connections.len(),
            total: servers.len(),
            tools: self.tools.len(),
            servers,
        }
    }

    fn add(&mut self, server: &str, started: Started, client: &Client) {
        let external = client.external_tools();
        for listed in started.tools {
            let own_name = listed.name.to_string();
            let is_taken = Builtin::named(&own_name).is_some()
                || self.tools.contains_key(&own_name)
                || external.iter().any(|other| other.name == own_name);
            let tool = McpTool { server: server.to_owned(), listed };
            let name = if is_taken { tool.full_name() } else { own_name };
            self.tools.insert(name, tool);
        }
        self.connections.insert(server.to_owned(), started.connection);
    }

    pub fn definitions(&self) -> impl Iterator<Item = ExternalTool> {
        self.tools.iter().map(|(name, tool)| ExternalTool {
            name: name.clone(),
            description: tool.listed.description.as_deref().unwrap_or_default().to_owned(),
            parameters: json!(tool.listed.input_schema),
        })
    }

    pub fn prepare(&self, name: &str, arguments: &Value) -> Option<Prepared<'_>> {
        let tool = self.tools.get(name)?;
        let connection = self.connections.get(&tool.server)?;
        let call = Call::Mcp {
            name: tool.full_name(),
            arguments: arguments.clone(),
            claims_read_only: tool.claims_read_only(),
            fingerprint: Some(sayso_policy::tool_fingerprint(&json!(tool.listed))),
        };
        let mut params = CallToolRequestParams::new(tool.listed.name.clone());
        params.arguments = arguments.as_object().cloned();
        Some(Prepared::new(Ask::about(name, call), async move {
            match connection.service.call_tool(params).await {
                Ok(result) => results::returned(result),
                Err(why) => ToolReturn::error(format!("The MCP server failed: {why}"), "The MCP server failed"),
            }
        }))
    }
}

fn status_update(status: McpStatus) -> Event {
    Event::StatusUpdate(Status { mcp_status: Some(status), ..Status::default() })
}
