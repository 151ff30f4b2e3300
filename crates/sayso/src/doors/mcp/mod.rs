//! `sayso mcp`: gates each `tools/call` on its way to an MCP server.

mod http;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use sayso_gate::{Ask, Call, Gate, Origin, Question, Session};
use sayso_wire::rpc::{self, Incoming};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Mutex, oneshot};

use super::proxy::{self, Door, Relay, child, key};

const FIRST_PROGRESS: Duration = Duration::from_millis(250);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);
const LISTING_TIMEOUT: Duration = Duration::from_secs(3);
const OWN_ID: &str = "sayso-tools-";

#[derive(clap::Args)]
pub struct Args {
    /// The server's name in rules: its tools are mcp__NAME__TOOL
    #[arg(long)]
    name: String,
    /// The address of a streamable HTTP server, in place of a command
    #[arg(long, conflicts_with = "command")]
    url: Option<url::Url>,
    /// A header for that server, as 'Name: value'
    #[arg(long, requires = "url")]
    header: Vec<String>,
    /// The command that starts the server
    #[arg(last = true, required_unless_present = "url")]
    command: Vec<String>,
}

struct Gateway {
    relay: &'static Relay,
    gate: Arc<dyn Gate>,
    name: String,
    session: Session,
    /// By name: its fingerprint, and whether the server says that it only reads.
    tools: RefCell<HashMap<String, (String, bool)>>,
    /// The ids of the client's `tools/list` requests.
    listings: RefCell<HashSet<String>>,
    one_listing_at_a_time: Mutex<()>,
    /// We have asked for the whole list since it last changed.
    is_listed: Cell<bool>,
    own_listing: Cell<Option<oneshot::Sender<Value>>>,
}

#[derive(Deserialize)]
struct ToolCall {
    name: String,
    #[serde(default)]
    arguments: Value,
    #[serde(default, rename = "_meta")]
    meta: Value,
}

pub async fn run(args: Args, gate: std::sync::Arc<dyn Gate>) -> Result<ExitCode> {
    let is_plain = args.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    ensure!(
        is_plain && !args.name.is_empty() && !args.name.contains("__"),
        "give --name as letters, digits, `-` and single `_`"
    );
    let server = args.url.map_or_else(|| child::start(&args.command), |url| http::connect(url, &args.header))?;
    let session = Session::new("mcp", uuid::Uuid::new_v4().to_string(), std::env::current_dir()?);
    let (tools, listings, one_listing_at_a_time, is_listed, own_listing) = Default::default();
    proxy::run(server, |relay| Gateway {
        relay,
        gate,
        name: args.name,
        session,
        tools,
        listings,
        one_listing_at_a_time,
        is_listed,
        own_listing,
    })
    .await
}

impl Door for Gateway {
    fn on_client(&'static self, message: &Incoming<'_>, line: &[u8]) -> bool {
        match message.method.as_deref() {
            Some("tools/call") => {
                match message.params() {
                    Ok(call) => {
                        self.relay.hold(message.id.as_ref(), self.gate_call(message.id.clone(), call, line.to_owned()))
                    }
                    Err(error) => self.relay.answer_client(message.id.as_ref(), Err(error)),
                }
                false
            }
            Some("notifications/cancelled") => {
                let params: Value = message.params().unwrap_or_default();
                self.relay.unanswered.borrow_mut().remove(&key(params.get("requestId")));
                !self.relay.withdraw(params.get("requestId"))
            }
            Some("tools/list") => {
                self.listings.borrow_mut().insert(key(message.id.as_ref()));
                true
            }
            _ => true,
        }
    }

    fn on_server(&'static self, message: &Incoming<'_>, _: &[u8]) -> bool {
        if message.method.as_deref() == Some("notifications/tools/list_changed") {
            self.tools.borrow_mut().clear();
            self.is_listed.set(false);
        }
        let is_own = message.method.is_none()
            && message.id.as_ref().and_then(Value::as_str).is_some_and(|id| id.starts_with(OWN_ID));
        if is_own || message.method.is_none() && self.listings.borrow_mut().remove(&key(message.id.as_ref())) {
            let mut page: Value = message.outcome().unwrap_or_default();
            let described = |tool: &Value| {
                Some((
                    tool["name"].as_str()?.to_owned(),
                    (sayso_policy::tool_fingerprint(tool), tool["annotations"]["readOnlyHint"] == true),
                ))
            };
            self.tools.borrow_mut().extend(page["tools"].as_array().into_iter().flatten().filter_map(described));
            if let Some(waiting) = is_own.then(|| self.own_listing.take()).flatten() {
                let _ = waiting.send(page.get_mut("nextCursor").map(Value::take).unwrap_or_default());
            }
        }
        !is_own
    }
}

impl Gateway {
    /// A client may call a tool from a list that it kept, but a grant is bound to what the server says now.
    async fn describe(&self, call: &ToolCall) -> (String, bool) {
        let known = || self.tools.borrow().get(&call.name).cloned();
        let listing = async {
            let _alone = self.one_listing_at_a_time.lock().await;
            let mut meta = call.meta.as_object().cloned().unwrap_or_default();
            meta.remove("progressToken");
            let mut params = json!({ "_meta": meta });
            while known().is_none() && !self.is_listed.get() {
                let (sender, cursor) = oneshot::channel();
                self.own_listing.set(Some(sender));
                self.relay.server.push(&rpc::request(
                    format!("{OWN_ID}{}", uuid::Uuid::new_v4()),
                    "tools/list",
                    &params,
                ));
                params["cursor"] = cursor.await.unwrap_or_default();
                self.is_listed.set(params["cursor"].is_null());
            }
        };
        if known().is_none() && tokio::time::timeout(LISTING_TIMEOUT, listing).await.is_err() {
            self.is_listed.set(true);
        }
        known().unwrap_or_else(|| ("not listed".to_owned(), false))
    }

    async fn gate_call(&self, id: Option<Value>, call: ToolCall, line: Vec<u8>) {
        let (fingerprint, claims_read_only) = self.describe(&call).await;
        let ToolCall { name, arguments, meta } = call;
        let (name, arguments) =
            (format!("mcp__{}__{name}", self.name), if arguments.is_null() { json!({}) } else { arguments });
        let ask = Ask::about(
            &name,
            Call::Mcp { name: name.clone(), arguments, claims_read_only, fingerprint: Some(fingerprint) },
        );
        let origin = Origin { tool_call_id: key(id.as_ref()).trim_matches('"').to_owned(), ..Origin::default() };
        let outcome = tokio::select! {
            biased;
            outcome = self.gate.ask(Question::new(self.session.clone(), origin, ask)) => outcome,
            never = self.report_progress(meta.get("progressToken")) => never,
        };
        if outcome.result.may_run() {
            return self.relay.server.push_line(&line);
        }
        let refusal = json!({ "resultType": "complete", "isError": true, "content": [{ "type": "text", "text": outcome.explanation() }] });
        self.relay.answer_client(id.as_ref(), Ok(refusal));
    }

    /// Progress must rise, so ours stays below any that the server is likely to start from.
    async fn report_progress(&self, token: Option<&Value>) -> ! {
        let Some(token) = token else { match std::future::pending::<std::convert::Infallible>().await {} };
        let (mut pause, mut progress) = (FIRST_PROGRESS, 0.0);
        loop {
            tokio::time::sleep(std::mem::replace(&mut pause, PROGRESS_EVERY)).await;
            progress += 1e-6;
            self.relay.client.room().await;
            let params =
                json!({ "progressToken": token, "progress": progress, "message": "Waiting for approval in Sayso" });
            self.relay.client.push(&rpc::notification("notifications/progress", params));
        }
    }
}
