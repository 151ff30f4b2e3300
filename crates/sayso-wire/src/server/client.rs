//! An agent's way to its client.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use super::link::Link;
use crate::events::{Event, ToolCall, ToolReturn};
use crate::handshake::ExternalTool;
use crate::requests::{QuestionItem, ServerRequest};
use crate::rpc;

/// Sends events and requests to the client. Clones share the connection.
#[derive(Clone)]
pub struct Client {
    pub(super) link: Arc<Link>,
    voice: Voice,
}

/// How a client's events go out.
#[derive(Clone)]
enum Voice {
    /// As they are.
    Main,
    /// Wrapped in `SubagentEvent`.
    Subagent(Arc<Subagent>),
    /// Not at all.
    Muted,
}

struct Subagent {
    parent_tool_call_id: String,
    agent_id: String,
    subagent_type: String,
}

impl Subagent {
    fn wrap(&self, event: Event) -> Event {
        Event::SubagentEvent {
            parent_tool_call_id: self.parent_tool_call_id.clone(),
            agent_id: self.agent_id.clone(),
            subagent_type: self.subagent_type.clone(),
            event: Box::new(event),
        }
    }
}

/// The result that a client gives for one of the server's requests.
pub(super) trait ClientReply: DeserializeOwned {
    /// The field in which it must name that request.
    const ID_FIELD: &str;
}

#[derive(Deserialize)]
struct ToolReply {
    return_value: ToolReturn,
}

impl ClientReply for ToolReply {
    const ID_FIELD: &str = "tool_call_id";
}

#[derive(Deserialize)]
struct QuestionReply {
    answers: BTreeMap<String, String>,
}

impl ClientReply for QuestionReply {
    const ID_FIELD: &str = "request_id";
}

impl Client {
    pub(super) fn new(link: Arc<Link>) -> Self {
        Self { link, voice: Voice::Main }
    }

    /// A client whose events come wrapped in `SubagentEvent`.
    pub fn for_subagent(&self, parent_tool_call_id: &str, agent_id: &str, subagent_type: &str) -> Self {
        let subagent = Subagent {
            parent_tool_call_id: parent_tool_call_id.to_owned(),
            agent_id: agent_id.to_owned(),
            subagent_type: subagent_type.to_owned(),
        };
        Self { link: self.link.clone(), voice: Voice::Subagent(Arc::new(subagent)) }
    }

    /// A client that sends requests but no events, for work in the background.
    pub fn muted(&self) -> Self {
        Self { link: self.link.clone(), voice: Voice::Muted }
    }

    /// Waits while the client is not reading.
    pub async fn emit(&self, event: Event) {
        let event = match &self.voice {
            Voice::Main => event,
            Voice::Subagent(subagent) => subagent.wrap(event),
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
        let request = ServerRequest::ToolCallRequest {
            id: call.id.clone(),
            name: call.function.name.clone(),
            arguments: call.function.arguments.clone(),
        };
        match self.request::<ToolReply>(&call.id, request).await {
            Ok(reply) => reply.return_value,
            Err(error) => ToolReturn::error(error.message, "The client's tool failed"),
        }
    }

    /// The answers by question. Empty if the person dismissed them.
    pub async fn ask_questions(&self, tool_call_id: &str, questions: Vec<QuestionItem>) -> BTreeMap<String, String> {
        let id = uuid::Uuid::new_v4().to_string();
        let request =
            ServerRequest::QuestionRequest { id: id.clone(), tool_call_id: tool_call_id.to_owned(), questions };
        match self.request::<QuestionReply>(&id, request).await {
            Ok(reply) => reply.answers,
            Err(_) => BTreeMap::new(),
        }
    }

    pub(super) async fn request<T: ClientReply>(&self, id: &str, request: ServerRequest) -> Result<T, rpc::Error> {
        let (sender, replied) = oneshot::channel();
        self.link.outbox.room().await;
        self.link.waiting.lock().insert(id.to_owned(), sender);
        let _forget = Forget { link: &self.link, id };
        self.link.send_request(id, &request);
        let Ok(outcome) = replied.await else { return Err(rpc::Error::internal("The client went away")) };
        let reply = outcome?;
        if reply[T::ID_FIELD] != id {
            return Err(rpc::Error::internal(format!("The reply's `{}` names another request", T::ID_FIELD)));
        }
        serde_json::from_value(reply).map_err(rpc::Error::malformed_reply)
    }
}

/// Stops waiting for a reply, however the wait ends.
struct Forget<'a> {
    link: &'a Link,
    id: &'a str,
}

impl Drop for Forget<'_> {
    fn drop(&mut self) {
        self.link.waiting.lock().remove(self.id);
    }
}
