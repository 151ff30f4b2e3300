//! The `initialize` method.

use sayso_gate::Watch;
use serde_json::json;

use super::client::PRE_TOOL_USE;
use super::{Handled, WireServer};
use crate::handshake::{Initialize, PROTOCOL_VERSION};
use crate::rpc::{self, Incoming};

impl WireServer {
    pub(super) fn initialize(&mut self, message: &Incoming<'_>) -> Handled {
        let params: Initialize = message.params()?;
        if self.is_running() {
            return Err(super::turns::busy());
        }
        let agent = self.link.agent.as_deref();
        let mut result = json!({
            "protocol_version": PROTOCOL_VERSION,
            "server": { "name": "Sayso", "version": env!("CARGO_PKG_VERSION") },
            "slash_commands": agent.map_or(&[][..], |agent| agent.slash_commands()),
        });
        let mut peer = self.link.peer.lock();
        let (mut accepted, mut rejected) = (Vec::new(), Vec::new());
        for tool in params.external_tools.unwrap_or_default() {
            if agent.is_none_or(|agent| agent.has_tool(&tool.name)) {
                rejected.push(json!({ "name": tool.name, "reason": "conflicts with builtin tool" }));
            } else if !tool.parameters.is_object() || !tool.parameters.get("type").is_none_or(|kind| kind == "object") {
                rejected.push(
                    json!({ "name": tool.name, "reason": "its parameters must be the JSON Schema of an object" }),
                );
            } else {
                accepted.push(tool.name.clone());
                peer.tools.retain(|earlier| earlier.name != tool.name);
                peer.tools.push(tool);
            }
        }
        if accepted.len() + rejected.len() > 0 {
            result["external_tools"] = json!({ "accepted": accepted, "rejected": rejected });
        }
        // A matcher that does not compile matches every tool, rather than letting one pass unseen.
        let hooks = params.hooks.into_iter().flatten().filter(|hook| hook.event == PRE_TOOL_USE);
        peer.hooks = hooks.map(|hook| (hook.clone(), regex::Regex::new(&hook.matcher).ok())).collect();
        let configured = if peer.hooks.is_empty() { json!({}) } else { json!({ PRE_TOOL_USE: peer.hooks.len() }) };
        result["hooks"] = json!({ "supported_events": [PRE_TOOL_USE], "configured": configured });
        result["capabilities"] = json!({ "supports_question": true });
        peer.capabilities = params.capabilities.unwrap_or_default();
        let watch = match &peer.capabilities.sayso {
            Some(extensions) => {
                result["capabilities"]["sayso"] = json!({ "version": 1 });
                extensions.watch.clone()
            }
            // A plain client of a gate with no agent is there for nothing else.
            None => agent.is_none().then_some(Watch::Everything),
        };
        drop(peer);
        if let Some(client) = params.client
            && !self.is_relayed
        {
            self.name = client.name.chars().take(80).collect();
        }
        message.id.iter().for_each(|id| self.link.outbox.push(&rpc::response(id, Ok(&result))));

        let mut approvals = self.link.approvals.lock();
        let mut pending: Vec<_> = approvals.shown.values().collect();
        pending.sort_by_key(|request| (request.asked_at, &request.id));
        pending.into_iter().for_each(|request| self.link.send_approval(request));
        if let Some(watch) = watch {
            approvals.updates = Some(self.gate.watch(watch));
            approvals.forwarder.take().into_iter().for_each(std::task::Waker::wake);
        }
        Ok(None)
    }
}
