//! The tools of the MCP servers that the agent is given.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, Tool};
use rmcp::service::{RoleClient, RunningService, ServiceExt};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use sayso_common::{Group, visible};
use sayso_gate::{Ask, Call};
use sayso_wire::{
    Client, Content, ContentPart, Event, ExternalTool, McpServerStatus, McpStatus, Media, Status, ToolReturn,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::BuiltinAgent;
use crate::tools::{Builtin, MAX_OUTPUT_BYTES, Prepared};

const START_TIMEOUT: Duration = Duration::from_secs(60);

/// The usual `mcpServers` JSON.
#[derive(Debug, Default, Deserialize)]
pub struct McpConfig {
    #[serde(rename = "mcpServers")]
    servers: BTreeMap<String, Server>,
}

impl McpConfig {
    pub fn merge(&mut self, other: Self) {
        self.servers.extend(other.servers);
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Server {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: HashMap<String, String>,
}

type Service = RunningService<RoleClient, ()>;

#[derive(Default)]
pub(crate) struct McpTools {
    services: Vec<(String, Service)>,
    groups: Vec<Group>,
    /// By the name that the model uses: the service's index, and the tool.
    tools: BTreeMap<String, (usize, Tool)>,
}

impl Server {
    async fn start(&self, agent: &BuiltinAgent) -> Result<(Service, Vec<Tool>, Group), Box<dyn Error + Send + Sync>> {
        let mut group = Group::default();
        let service = match (&self.command, &self.url) {
            (Some(program), _) => {
                let mut command = agent.command(program);
                command.args(&self.args).envs(&self.env).process_group(0);
                let child = TokioChildProcess::new(command)?;
                group = Group::led_by(child.id());
                ().serve(child).await?
            }
            (None, Some(url)) => {
                let headers = reqwest::header::HeaderMap::try_from(&self.headers)?;
                let client = sayso_common::http_client().default_headers(headers).build()?;
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                ().serve(StreamableHttpClientTransport::with_client(client, config)).await?
            }
            (None, None) => return Err("it has neither a `command` nor a `url`".into()),
        };
        let tools = service.list_all_tools().await?;
        Ok((service, tools, group))
    }
}

impl McpTools {
    pub async fn connect(config: &McpConfig, agent: &BuiltinAgent, client: &Client) -> Self {
        let mut connected = Self::default();
        if config.servers.is_empty() {
            return connected;
        }
        let status = |name: &String, status: &str, tools| McpServerStatus {
            name: name.clone(),
            status: status.to_owned(),
            tools,
        };
        client
            .emit(
                connected
                    .status(true, config.servers.keys().map(|name| status(name, "connecting", Vec::new())).collect()),
            )
            .await;
        client.emit(Event::MCPLoadingBegin {}).await;
        let starting = config.servers.values().map(|server| tokio::time::timeout(START_TIMEOUT, server.start(agent)));
        let mut statuses = Vec::new();
        for (name, started) in config.servers.keys().zip(futures_util::future::join_all(starting).await) {
            match started.unwrap_or_else(|late| Err(late.into())) {
                Ok((service, tools, group)) => {
                    connected.groups.push(group);
                    statuses.push(status(name, "connected", tools.iter().map(|tool| tool.name.to_string()).collect()));
                    connected.add(name, service, tools, client);
                }
                Err(why) => {
                    eprintln!("sayso: the MCP server `{name}` did not start: {}", visible(&why.to_string()));
                    statuses.push(status(name, "failed", Vec::new()));
                }
            }
        }
        client.emit(connected.status(false, statuses)).await;
        client.emit(Event::MCPLoadingEnd {}).await;
        connected
    }

    fn status(&self, loading: bool, servers: Vec<McpServerStatus>) -> Event {
        let status = McpStatus {
            loading,
            connected: self.services.len(),
            total: servers.len(),
            tools: self.tools.len(),
            servers,
        };
        Event::StatusUpdate(Status { mcp_status: Some(status), ..Status::default() })
    }

    fn add(&mut self, server: &str, service: Service, tools: Vec<Tool>, client: &Client) {
        let external = client.external_tools();
        for tool in tools {
            let name = tool.name.to_string();
            let is_taken = Builtin::named(&name).is_some()
                || self.tools.contains_key(&name)
                || external.iter().any(|other| other.name == name);
            self.tools
                .insert(if is_taken { format!("mcp__{server}__{name}") } else { name }, (self.services.len(), tool));
        }
        self.services.push((server.to_owned(), service));
    }

    pub fn definitions(&self) -> impl Iterator<Item = ExternalTool> {
        self.tools.iter().map(|(name, (_, tool))| ExternalTool {
            name: name.clone(),
            description: tool.description.as_deref().unwrap_or_default().to_owned(),
            parameters: json!(tool.input_schema),
        })
    }

    pub fn prepare(&self, name: &str, arguments: &Value) -> Option<Prepared<'_>> {
        let (at, tool) = self.tools.get(name)?;
        let ((server, service), listed) = (self.services.get(*at)?, json!(tool));
        let call = Call::Mcp {
            name: format!("mcp__{server}__{}", tool.name),
            arguments: arguments.clone(),
            claims_read_only: listed["annotations"]["readOnlyHint"] == true,
            fingerprint: Some(sayso_policy::tool_fingerprint(&listed)),
        };
        let mut params = CallToolRequestParams::new(tool.name.clone());
        params.arguments = arguments.as_object().cloned();
        Some(Prepared::new(Ask::about(name, call), async move {
            match service.call_tool(params).await {
                Ok(result) => returned(&json!(result)),
                Err(why) => ToolReturn::error(format!("The MCP server failed: {why}"), "The MCP server failed"),
            }
        }))
    }
}

fn returned(result: &Value) -> ToolReturn {
    let mut room = MAX_OUTPUT_BYTES;
    let part = |content: &Value| {
        let field = |name: &str| content[name].as_str().unwrap_or_default();
        let media = || Media { url: format!("data:{};base64,{}", field("mimeType"), field("data")), id: None };
        let text = match field("type") {
            "image" => return ContentPart::ImageUrl { image_url: media() },
            "audio" => return ContentPart::AudioUrl { audio_url: media() },
            "text" => field("text").to_owned(),
            _ => content.to_string(),
        };
        let kept = text.floor_char_boundary(room);
        room -= kept;
        ContentPart::Text { text: if kept < text.len() { format!("{}[… truncated]", &text[..kept]) } else { text } }
    };
    let output = Content::Parts(result["content"].as_array().into_iter().flatten().map(part).collect());
    ToolReturn { is_error: result["isError"] == true, output, ..ToolReturn::ok("", "") }
}
