//! The `initialize` method.

use std::num::NonZeroUsize;

use sayso_gate::Watch;
use serde::Serialize;
use serde_json::Value;

use super::hooks::{Hook, PRE_TOOL_USE};
use super::{Agent, Handled, Response, WireServer};
use crate::handshake::{
    Capabilities, EXTENSIONS_VERSION, ExternalTool, HookSubscription, Initialize, PROTOCOL_VERSION, SlashCommand,
};
use crate::rpc::{self, Incoming};

const MAX_NAME_CHARS: usize = 80;

/// The result of `initialize`.
#[derive(Serialize)]
struct Initialized<'a> {
    protocol_version: &'static str,
    server: ServerInfo,
    slash_commands: &'a [SlashCommand],
    #[serde(skip_serializing_if = "ToolsTaken::is_empty")]
    external_tools: ToolsTaken,
    hooks: HooksTaken,
    capabilities: ServerCapabilities,
}

#[derive(Serialize)]
struct ServerInfo {
    name: &'static str,
    version: &'static str,
}

#[derive(Default, Serialize)]
struct ToolsTaken {
    accepted: Vec<String>,
    rejected: Vec<RejectedTool>,
}

impl ToolsTaken {
    fn is_empty(&self) -> bool {
        self.accepted.is_empty() && self.rejected.is_empty()
    }
}

#[derive(Serialize)]
struct RejectedTool {
    name: String,
    reason: &'static str,
}

#[derive(Serialize)]
struct HooksTaken {
    supported_events: &'static [&'static str],
    configured: HookCounts,
}

/// An event with no hooks is left out.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct HookCounts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pre_tool_use: Option<NonZeroUsize>,
}

#[derive(Serialize)]
struct ServerCapabilities {
    supports_question: bool,
    /// Only for clients that ask for the extensions.
    #[serde(skip_serializing_if = "Option::is_none")]
    sayso: Option<ExtensionsInfo>,
}

#[derive(Serialize)]
struct ExtensionsInfo {
    version: u32,
}

impl WireServer {
    pub(super) fn initialize(&mut self, message: &Incoming<'_>) -> Handled {
        let params: Initialize = message.params()?;
        self.check_idle()?;
        if let Some(client) = params.client
            && !self.is_relayed
        {
            self.name = client.name.chars().take(MAX_NAME_CHARS).collect();
        }
        let asked = params.capabilities.unwrap_or_default();
        let watch = self.watch_for(&asked);
        let external_tools = self.take_tools(params.external_tools.unwrap_or_default());
        let hooks = self.take_hooks(params.hooks.unwrap_or_default());
        let capabilities = self.take_capabilities(asked);
        let result = Initialized {
            protocol_version: PROTOCOL_VERSION,
            server: ServerInfo { name: "Sayso", version: env!("CARGO_PKG_VERSION") },
            slash_commands: self.link.agent.as_deref().map(Agent::slash_commands).unwrap_or_default(),
            external_tools,
            hooks,
            capabilities,
        };
        // The response goes out ahead of the requests that wait.
        if let Some(id) = &message.id {
            self.link.outbox.push(&rpc::response(id, Ok(&result)));
        }
        self.show_approvals(watch);
        Ok(Response::Apart)
    }

    /// `None` leaves the client watching what it did.
    fn watch_for(&self, asked: &Capabilities) -> Option<Watch> {
        match &asked.sayso {
            Some(extensions) => extensions.watch.clone(),
            // A plain client of a gate with no agent is there for nothing else.
            None if self.link.agent.is_none() => Some(Watch::Everything),
            None => None,
        }
    }

    fn take_tools(&self, tools: Vec<ExternalTool>) -> ToolsTaken {
        let mut taken = ToolsTaken::default();
        let mut peer = self.link.peer.lock();
        for tool in tools {
            if let Err(reason) = self.check_tool(&tool) {
                taken.rejected.push(RejectedTool { name: tool.name, reason });
                continue;
            }
            taken.accepted.push(tool.name.clone());
            peer.tools.retain(|earlier| earlier.name != tool.name);
            peer.tools.push(tool);
        }
        taken
    }

    fn check_tool(&self, tool: &ExternalTool) -> Result<(), &'static str> {
        let is_name_free = self.link.agent.as_ref().is_some_and(|agent| !agent.has_tool(&tool.name));
        if !is_name_free {
            return Err("conflicts with builtin tool");
        }
        if !describes_an_object(&tool.parameters) {
            return Err("its parameters must be the JSON Schema of an object");
        }
        Ok(())
    }

    fn take_hooks(&self, subscriptions: Vec<HookSubscription>) -> HooksTaken {
        let supported = subscriptions.into_iter().filter(|subscription| subscription.event == PRE_TOOL_USE);
        let hooks: Vec<Hook> = supported.map(Hook::new).collect();
        let configured = HookCounts { pre_tool_use: NonZeroUsize::new(hooks.len()) };
        self.link.peer.lock().hooks = hooks;
        HooksTaken { supported_events: &[PRE_TOOL_USE], configured }
    }

    fn take_capabilities(&self, asked: Capabilities) -> ServerCapabilities {
        let sayso = asked.sayso.is_some().then_some(ExtensionsInfo { version: EXTENSIONS_VERSION });
        self.link.peer.lock().capabilities = asked;
        ServerCapabilities { supports_question: true, sayso }
    }

    /// Sends again what the client has been shown, in the shape that it now asks for, and starts any new watch.
    fn show_approvals(&self, watch: Option<Watch>) {
        let mut approvals = self.link.approvals.lock();
        let mut pending: Vec<_> = approvals.shown.values().collect();
        pending.sort_by_key(|request| (request.asked_at, &request.id));
        for request in pending {
            self.link.send_approval(request);
        }
        let Some(watch) = watch else { return };
        approvals.updates = Some(self.gate.watch(watch));
        if let Some(forwarder) = approvals.forwarder.take() {
            forwarder.wake();
        }
    }
}

fn describes_an_object(schema: &Value) -> bool {
    schema.is_object() && schema.get("type").is_none_or(|kind| kind == "object")
}
