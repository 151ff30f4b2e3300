//! The MCP servers that the agent is given, and how each is started.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::time::Duration;

use rmcp::model::Tool;
use rmcp::service::{RoleClient, RunningService, ServiceExt};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use sayso_common::Group;
use serde::Deserialize;

use crate::agent::BuiltinAgent;

const START_TIMEOUT: Duration = Duration::from_secs(60);

type StartError = Box<dyn Error + Send + Sync>;

/// The usual `mcpServers` JSON.
#[derive(Debug, Default, Deserialize)]
pub struct McpConfig {
    #[serde(rename = "mcpServers")]
    pub(super) servers: BTreeMap<String, Server>,
}

impl McpConfig {
    pub fn merge(&mut self, other: Self) {
        self.servers.extend(other.servers);
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Server {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: HashMap<String, String>,
}

pub(super) struct Connection {
    pub service: RunningService<RoleClient, ()>,
    /// Dropping it ends the server's processes.
    _group: Group,
}

pub(super) struct Started {
    pub connection: Connection,
    pub tools: Vec<Tool>,
}

impl Server {
    pub async fn start(&self, agent: &BuiltinAgent) -> Result<Started, StartError> {
        tokio::time::timeout(START_TIMEOUT, self.connect_and_list(agent)).await?
    }

    async fn connect_and_list(&self, agent: &BuiltinAgent) -> Result<Started, StartError> {
        let connection = if let Some(program) = &self.command {
            self.spawn(program, agent).await?
        } else if let Some(url) = &self.url {
            self.reach(url).await?
        } else {
            return Err("it has neither a `command` nor a `url`".into());
        };
        let tools = connection.service.list_all_tools().await?;
        Ok(Started { connection, tools })
    }

    async fn spawn(&self, program: &str, agent: &BuiltinAgent) -> Result<Connection, StartError> {
        let mut command = agent.command(program);
        command.args(&self.args).envs(&self.env).process_group(0);
        let child = TokioChildProcess::new(command)?;
        let group = Group::led_by(child.id());
        let service = ().serve(child).await?;
        Ok(Connection { service, _group: group })
    }

    async fn reach(&self, url: &str) -> Result<Connection, StartError> {
        let headers = reqwest::header::HeaderMap::try_from(&self.headers)?;
        let client = sayso_common::http_client().default_headers(headers).build()?;
        let config = StreamableHttpClientTransportConfig::with_uri(url);
        let service = ().serve(StreamableHttpClientTransport::with_client(client, config)).await?;
        Ok(Connection { service, _group: Group::default() })
    }
}
