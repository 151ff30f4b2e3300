//! Puts a tool call to the hooks that the client subscribed to.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use regex::Regex;
use sayso_gate::Session;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Client, ClientReply};
use crate::events::{Event, ToolCall};
use crate::handshake::HookSubscription;
use crate::requests::ServerRequest;

pub(super) const PRE_TOOL_USE: &str = "PreToolUse";
const USUAL_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Hook {
    subscription: HookSubscription,
    /// `None` if it does not compile.
    matcher: Option<Regex>,
}

impl Hook {
    pub fn new(subscription: HookSubscription) -> Self {
        let matcher = Regex::new(&subscription.matcher).ok();
        Self { subscription, matcher }
    }

    /// A matcher that does not compile matches every tool, rather than letting one pass unseen.
    fn matches(&self, tool: &str) -> bool {
        self.matcher.as_ref().is_none_or(|matcher| matcher.is_match(tool))
    }
}

/// What a hook is told of a call.
#[derive(Serialize)]
struct HookInput<'a> {
    hook_event_name: &'static str,
    session_id: &'a str,
    cwd: Cow<'a, str>,
    tool_name: &'a str,
    tool_input: &'a Value,
    tool_call_id: &'a str,
}

#[derive(strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
enum Action {
    Allow,
    Block,
}

#[derive(Deserialize)]
struct HookReply {
    /// Any word but `allow` blocks.
    action: String,
    reason: Option<String>,
}

impl ClientReply for HookReply {
    const ID_FIELD: &str = "request_id";
}

impl Client {
    /// Puts a call to the client's `PreToolUse` hooks. An error is the reason to block it. A hook that fails blocks.
    pub async fn pre_tool_use(
        &self,
        call: &ToolCall,
        input: &Value,
        session: impl FnOnce() -> Session,
    ) -> Result<(), String> {
        let tool = &call.function.name;
        let hooks = self.hooks_for(tool);
        if hooks.is_empty() {
            return Ok(());
        }
        let started = Instant::now();
        let session = session();
        let input = HookInput {
            hook_event_name: PRE_TOOL_USE,
            session_id: &session.key.session,
            cwd: session.cwd.to_string_lossy(),
            tool_name: tool,
            tool_input: input,
            tool_call_id: &call.id,
        };
        let event = PRE_TOOL_USE.to_owned();
        self.emit(Event::HookTriggered { event, target: tool.clone(), hook_count: hooks.len() }).await;
        let verdicts = join_all(hooks.iter().map(|hook| self.run_hook(hook, &input))).await;
        let verdict: Result<(), String> = verdicts.into_iter().collect();
        self.emit(resolved(tool, &verdict, started.elapsed())).await;
        verdict
    }

    fn hooks_for(&self, tool: &str) -> Vec<HookSubscription> {
        let peer = self.link.peer.lock();
        peer.hooks.iter().filter(|hook| hook.matches(tool)).map(|hook| hook.subscription.clone()).collect()
    }

    async fn run_hook(&self, hook: &HookSubscription, input: &HookInput<'_>) -> Result<(), String> {
        let id = uuid::Uuid::new_v4().simple().to_string();
        let request = ServerRequest::HookRequest {
            id: id.clone(),
            subscription_id: hook.id.clone(),
            event: hook.event.clone(),
            target: input.tool_name.to_owned(),
            input_data: json!(input),
        };
        let limit = hook.timeout.map_or(USUAL_TIMEOUT, Duration::from_secs);
        match tokio::time::timeout(limit, self.request::<HookReply>(&id, request)).await {
            Ok(Ok(reply)) if reply.action == Action::Allow.as_ref() => Ok(()),
            Ok(Ok(reply)) => Err(reply.reason.unwrap_or_default()),
            Ok(Err(error)) => Err(format!("The hook failed: {error}")),
            Err(_) => Err("The hook did not answer in time".to_owned()),
        }
    }
}

fn resolved(tool: &str, verdict: &Result<(), String>, took: Duration) -> Event {
    let action = if verdict.is_ok() { Action::Allow } else { Action::Block };
    Event::HookResolved {
        event: PRE_TOOL_USE.to_owned(),
        target: tool.to_owned(),
        action: action.as_ref().to_owned(),
        reason: verdict.clone().err().unwrap_or_default(),
        duration_ms: took.as_millis().try_into().unwrap_or(u64::MAX),
    }
}
