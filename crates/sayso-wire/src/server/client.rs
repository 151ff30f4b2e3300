//! An agent's way to its client.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use sayso_gate::Session;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::link::Link;
use crate::events::{Event, ToolCall, ToolReturn};
use crate::handshake::{ExternalTool, HookSubscription};
use crate::requests::{QuestionItem, ServerRequest};
use crate::rpc;

pub(super) const PRE_TOOL_USE: &str = "PreToolUse";

/// Sends events and requests to the client. Clones share the connection.
#[derive(Clone)]
pub struct Client {
    link: Arc<Link>,
    voice: Voice,
}

#[derive(Clone)]
enum Voice {
    Main,
    /// The parent's tool call, the subagent's id and its type.
    Subagent(Arc<[String; 3]>),
    Muted,
}

impl Client {
    pub(super) fn new(link: Arc<Link>) -> Self {
        Self { link, voice: Voice::Main }
    }

    /// A client whose events come wrapped in `SubagentEvent`.
    pub fn for_subagent(&self, parent_tool_call_id: &str, agent_id: &str, subagent_type: &str) -> Self {
        let voice = Voice::Subagent([parent_tool_call_id, agent_id, subagent_type].map(str::to_owned).into());
        Self { link: self.link.clone(), voice }
    }

    /// A client that sends requests but no events, for work in the background.
    pub fn muted(&self) -> Self {
        Self { link: self.link.clone(), voice: Voice::Muted }
    }

    /// Waits while the client is not reading.
    pub async fn emit(&self, event: Event) {
        let event = match &self.voice {
            Voice::Main => event,
            Voice::Subagent(names) => {
                let [parent_tool_call_id, agent_id, subagent_type] = names.as_ref().clone();
                Event::SubagentEvent { parent_tool_call_id, agent_id, subagent_type, event: event.into() }
            }
            Voice::Muted => return,
        };
        self.link.outbox.room().await;
        self.link.send_event(event);
    }

    pub fn supports_questions(&self) -> bool {
        self.link.peer.lock().capabilities.supports_question
    }

    pub fn external_tools(&self) -> Vec<ExternalTool> {
        self.link.peer.lock().tools.clone()
    }

    /// Plan mode as this client last knew it.
    pub fn plan_mode(&self) -> bool {
        self.link.plan_mode.load(Ordering::Relaxed)
    }

    pub fn note_plan_mode(&self, on: bool) {
        self.link.plan_mode.store(on, Ordering::Relaxed);
    }

    pub async fn call_external_tool(&self, call: &ToolCall) -> ToolReturn {
        #[derive(Deserialize)]
        struct Reply {
            return_value: ToolReturn,
        }
        let (id, function) = (call.id.clone(), call.function.clone());
        let request = ServerRequest::ToolCallRequest { id, name: function.name, arguments: function.arguments };
        match self.request::<Reply>(&call.id, "tool_call_id", request).await {
            Ok(reply) => reply.return_value,
            Err(error) => ToolReturn::error(error.message, "The client's tool failed"),
        }
    }

    /// The answers by question. Empty if the person dismissed them.
    pub async fn ask_questions(&self, tool_call_id: &str, questions: Vec<QuestionItem>) -> BTreeMap<String, String> {
        #[derive(Deserialize)]
        struct Reply {
            answers: BTreeMap<String, String>,
        }
        let id = uuid::Uuid::new_v4().to_string();
        let request =
            ServerRequest::QuestionRequest { id: id.clone(), tool_call_id: tool_call_id.to_owned(), questions };
        self.request::<Reply>(&id, "request_id", request).await.map(|reply| reply.answers).unwrap_or_default()
    }

    /// Puts a call to the client's `PreToolUse` hooks. An error is the reason to block it. A hook that fails blocks.
    pub async fn pre_tool_use(
        &self,
        call: &ToolCall,
        input: &Value,
        session: impl FnOnce() -> Session,
    ) -> Result<(), String> {
        let target = &call.function.name;
        let hooks: Vec<HookSubscription> = (self.link.peer.lock().hooks.iter())
            .filter(|(_, matcher)| matcher.as_ref().is_none_or(|matcher| matcher.is_match(target)))
            .map(|(hook, _)| hook.clone())
            .collect();
        if hooks.is_empty() {
            return Ok(());
        }
        let (event, started, session) = (PRE_TOOL_USE.to_owned(), Instant::now(), session());
        self.emit(Event::HookTriggered { event: event.clone(), target: target.clone(), hook_count: hooks.len() }).await;
        let input_data = json!({
            "hook_event_name": event, "session_id": session.key.session, "cwd": session.cwd.to_string_lossy(),
            "tool_name": target, "tool_input": input, "tool_call_id": call.id,
        });
        let verdicts =
            futures_util::future::join_all(hooks.iter().map(|hook| self.hook(hook, target, &input_data))).await;
        let verdict: Result<(), String> = verdicts.into_iter().collect();
        let (action, reason) = verdict.clone().map_or_else(|reason| ("block", reason), |()| ("allow", String::new()));
        let duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        self.emit(Event::HookResolved {
            event,
            target: target.clone(),
            action: action.to_owned(),
            reason,
            duration_ms,
        })
        .await;
        verdict
    }

    async fn hook(&self, hook: &HookSubscription, target: &str, input_data: &Value) -> Result<(), String> {
        #[derive(Deserialize)]
        struct Reply {
            action: String,
            reason: Option<String>,
        }
        let id = uuid::Uuid::new_v4().simple().to_string();
        let (subscription_id, event, target) = (hook.id.clone(), hook.event.clone(), target.to_owned());
        let request = ServerRequest::HookRequest {
            id: id.clone(),
            subscription_id,
            event,
            target,
            input_data: input_data.clone(),
        };
        match tokio::time::timeout(
            Duration::from_secs(hook.timeout.unwrap_or(30)),
            self.request::<Reply>(&id, "request_id", request),
        )
        .await
        {
            Ok(Ok(reply)) if reply.action == "allow" => Ok(()),
            Ok(Ok(reply)) => Err(reply.reason.unwrap_or_default()),
            Ok(Err(error)) => Err(format!("The hook failed: {error}")),
            Err(_) => Err("The hook did not answer in time".to_owned()),
        }
    }

    /// The reply must name the request in its field `id_field`.
    async fn request<T: DeserializeOwned>(
        &self,
        id: &str,
        id_field: &str,
        request: ServerRequest,
    ) -> Result<T, rpc::Error> {
        struct Forget<'a>(&'a Link, &'a str);
        impl Drop for Forget<'_> {
            fn drop(&mut self) {
                self.0.waiting.lock().remove(self.1);
            }
        }
        let failed = |why: String| rpc::Error::new(rpc::Error::INTERNAL, why);
        let (sender, reply) = oneshot::channel();
        self.link.outbox.room().await;
        self.link.waiting.lock().insert(id.to_owned(), sender);
        let _forget = Forget(&self.link, id);
        self.link.catch_up();
        self.link.outbox.push(&rpc::request(id, "request", &request));
        if let (Some(agent), false) = (&self.link.agent, matches!(request, ServerRequest::HookRequest { .. })) {
            self.link.finish_recording();
            agent.record(Some(id), json!(request).to_string());
        }
        let reply = reply.await.map_err(|_| failed("The client went away".to_owned()))??;
        if reply[id_field] != id {
            return Err(failed(format!("The reply's `{id_field}` names another request")));
        }
        serde_json::from_value(reply).map_err(|why| failed(format!("The reply is malformed: {why}")))
    }
}
