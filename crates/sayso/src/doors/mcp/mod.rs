//! Gates each `tools/call` on its way to an MCP server.

mod catalogue;
mod hiding;
mod http;
pub mod oauth;
mod retries;

use std::convert::Infallible;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use sayso_gate::{Ask, Call, Gate, Origin, Question, Session, Stage};
use sayso_wire::rpc::{self, Incoming};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::catalogue::{Catalogue, Tool};
pub use self::http::Endpoint;
use self::retries::{CallDigest, Retries, Sent};
use super::proxy::{self, Door, JudgedKeys, Relay, child, key};

const FIRST_PROGRESS: Duration = Duration::from_millis(250);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);
/// Progress must rise, so ours stays below any that the server is likely to start from.
const PROGRESS_STEP: f64 = 1e-6;

pub struct Options {
    /// The server's name in rules: its tools are `mcp__NAME__TOOL`.
    pub name: String,
    pub transport: Transport,
}

/// How the server is reached.
pub enum Transport {
    /// It is started by this program and its arguments.
    Stdio { command: Vec<String> },
    /// It is on streamable HTTP.
    Http(Box<Endpoint>),
}

struct Gateway {
    relay: &'static Relay,
    gate: Arc<dyn Gate>,
    name: String,
    session: Session,
    catalogue: Catalogue,
    retries: Retries,
}

/// A `tools/call` that waits for the gate.
struct HeldCall {
    id: Option<Value>,
    call: ToolCall,
    line: Vec<u8>,
    digest: Option<CallDigest>,
    stage: Stage,
}

#[derive(Deserialize)]
struct ToolCall {
    name: String,
    #[serde(default)]
    arguments: Value,
    #[serde(default, rename = "_meta")]
    meta: Value,
}

/// The result of a call that may not run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Refusal {
    result_type: &'static str,
    is_error: bool,
    content: [Content; 1],
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content {
    Text { text: String },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Progress<'a> {
    progress_token: &'a Value,
    progress: f64,
    message: &'static str,
}

pub async fn run(options: Options, gate: Arc<dyn Gate>) -> Result<ExitCode> {
    let Options { name, transport } = options;
    let server = match transport {
        Transport::Stdio { command } => child::start(&command)?,
        Transport::Http(endpoint) => http::connect(*endpoint),
    };
    let session = Session::new("mcp", uuid::Uuid::new_v4().to_string(), std::env::current_dir()?);
    proxy::run(server, |relay| Gateway {
        relay,
        gate,
        name,
        session,
        catalogue: Catalogue::default(),
        retries: Retries::default(),
    })
    .await
}

impl Door for Gateway {
    fn judged_keys(method: &str) -> Option<JudgedKeys> {
        match method {
            // The second level is that of the tool's own arguments.
            "tools/call" => Some(&[&["name", "arguments"], &[]]),
            _ => None,
        }
    }

    fn on_client(&'static self, message: &Incoming<'_>, line: &[u8]) -> bool {
        match message.method.as_deref() {
            Some("tools/call") => {
                self.hold_call(message, line);
                false
            }
            Some("notifications/cancelled") => {
                // The server has never heard of a call that was still held.
                let was_held = self.cancel_call(message);
                !was_held
            }
            Some(method) => {
                if method == "tools/list" {
                    self.catalogue.expect_page(message.id.as_ref());
                }
                self.retries.note_request(message.id.as_ref(), Sent::Other);
                true
            }
            None => true,
        }
    }

    fn on_server(&'static self, message: &Incoming<'_>, _: &[u8]) -> bool {
        match message.method.as_deref() {
            Some("notifications/tools/list_changed") => self.catalogue.forget(),
            Some(_) => {}
            None if Catalogue::has_asked_for(message) => {
                self.catalogue.take_own_page(message);
                return false;
            }
            None => self.retries.note_response(message),
        }
        true
    }

    async fn rewrite(&self, message: &Incoming<'_>, line: &[u8]) -> Option<Vec<u8>> {
        let is_page_of_tools = message.method.is_none() && self.catalogue.overhear(message);
        if is_page_of_tools { self.without_denied_tools(line).await } else { None }
    }
}

impl Gateway {
    fn hold_call(&'static self, message: &Incoming<'_>, line: &[u8]) {
        let id = message.id.as_ref();
        let call = match message.params() {
            Ok(call) => call,
            Err(error) => return self.relay.answer_client(id, Err(error)),
        };
        let digest = CallDigest::of(message);
        // The gate judges a retry too, so a new deny rule holds. It only spares the person a second question.
        let is_retry = digest.is_some_and(|digest| self.retries.redeem(digest, message));
        let stage = if is_retry { Stage::Repeat } else { Stage::Opening };
        self.relay.hold(id, self.gate_call(HeldCall { id: id.cloned(), call, line: line.to_owned(), digest, stage }));
    }

    /// Returns whether the call was being held.
    fn cancel_call(&self, notice: &Incoming<'_>) -> bool {
        let params: Value = notice.params().unwrap_or_default();
        let id = params.get("requestId");
        self.relay.owe_no_response(id);
        self.relay.withdraw(id)
    }

    async fn gate_call(&self, held: HeldCall) {
        let HeldCall { id, call, line, digest, stage } = held;
        let ToolCall { name, arguments, meta } = call;
        let tool = self.catalogue.describe(&name, &meta, &self.relay.server).await;
        let origin = Origin { tool_call_id: key(id.as_ref()).trim_matches('"').to_owned(), ..Origin::default() };
        let ask = self.ask_about(&name, arguments, tool);
        let question = Question { stage, ..Question::new(self.session.clone(), origin, ask) };
        let outcome = tokio::select! {
            biased;
            outcome = self.gate.ask(question) => outcome,
            never = self.report_progress(meta.get("progressToken")) => match never {},
        };
        if outcome.result.may_run() {
            self.retries.note_request(id.as_ref(), digest.map_or(Sent::Other, Sent::ApprovedCall));
            self.relay.server.push_line(&line);
        } else {
            let content = [Content::Text { text: outcome.explanation() }];
            let refusal = Refusal { result_type: "complete", is_error: true, content };
            self.relay.answer_client(id.as_ref(), Ok(json!(refusal)));
        }
    }

    fn name_in_rules(&self, tool_name: &str) -> String {
        format!("mcp__{}__{tool_name}", self.name)
    }

    fn ask_about(&self, tool_name: &str, arguments: Value, tool: Tool) -> Ask {
        let name = self.name_in_rules(tool_name);
        let call = Call::Mcp {
            name: name.clone(),
            arguments: if arguments.is_null() { json!({}) } else { arguments },
            claims_read_only: tool.claims_read_only,
            fingerprint: Some(tool.fingerprint),
        };
        Ask::about(&name, call)
    }

    async fn report_progress(&self, token: Option<&Value>) -> Infallible {
        let Some(progress_token) = token else { return std::future::pending().await };
        let mut report = Progress { progress_token, progress: 0.0, message: "Waiting for approval in Sayso" };
        tokio::time::sleep(FIRST_PROGRESS).await;
        loop {
            report.progress += PROGRESS_STEP;
            self.relay.client.room().await;
            self.relay.client.push(&rpc::notification("notifications/progress", &report));
            tokio::time::sleep(PROGRESS_EVERY).await;
        }
    }
}
