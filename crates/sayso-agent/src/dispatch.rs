//! The one way in which a tool gets to run: through the client's hooks, then the gate.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_gate::Origin;
use sayso_wire::{Client, ExternalTool, ToolCall, ToolReturn};
use serde_json::Value;

use crate::agent::BuiltinAgent;
use crate::tools::{Builtin, Prepared, SubagentKind};

/// What the calls of one step share.
pub(crate) struct Step {
    pub agent: Arc<BuiltinAgent>,
    pub client: Client,
    /// `None` for the main agent.
    subagent: Option<SubagentKind>,
    pub origin: Origin,
    /// A hash of what this step's own edits last wrote to each file.
    pub written: Mutex<HashMap<PathBuf, u64>>,
}

impl Step {
    pub fn new(agent: Arc<BuiltinAgent>, client: Client, subagent: Option<SubagentKind>, origin: Origin) -> Self {
        Self { agent, client, subagent, origin, written: Mutex::default() }
    }

    fn may_use(&self, tool: Builtin) -> bool {
        match (tool, self.subagent) {
            (Builtin::AskUserQuestion, None) => self.client.supports_questions(),
            (Builtin::AskUserQuestion | Builtin::Agent | Builtin::SetTodoList, Some(_)) => false,
            (Builtin::WriteFile | Builtin::StrReplaceFile, Some(SubagentKind::Explore)) => false,
            _ => true,
        }
    }

    fn external_tools(&self) -> Vec<ExternalTool> {
        if self.subagent.is_none() { self.client.external_tools() } else { Vec::new() }
    }

    /// The tools that the model is told of.
    pub fn offered(&self) -> Vec<ExternalTool> {
        let builtin = Builtin::ALL.into_iter().filter(|tool| self.may_use(*tool)).map(Builtin::definition);
        let mcp = self.agent.mcp.get().into_iter().flat_map(|mcp| mcp.definitions());
        builtin.chain(mcp).chain(self.external_tools()).collect()
    }

    /// Also returns whether a person rejected the call without a word.
    pub async fn dispatch(&self, call: &ToolCall) -> (ToolReturn, bool) {
        let text = call.function.arguments.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or("{}");
        let arguments: Value = match serde_json::from_str(text) {
            Ok(arguments) => arguments,
            Err(why) => {
                return (ToolReturn::error(format!("The arguments are not JSON: {why}"), "Invalid arguments"), false);
            }
        };
        if let Err(reason) = self.client.pre_tool_use(call, &arguments, || self.agent.approval.session()).await {
            return (ToolReturn::error(format!("A hook blocked this call: {reason}"), "Blocked by a hook"), false);
        }
        loop {
            let Prepared { ask, run } = match self.prepare(call, &arguments) {
                Ok(prepared) => prepared,
                Err(error) => return (*error, false),
            };
            let origin = Origin { tool_call_id: call.id.clone(), ..self.origin.clone() };
            match self.agent.approval.dispatch(origin, ask, run).await {
                Ok(Some(result)) => return (result, false),
                Ok(None) => {}
                Err(rejection) => return (rejection.clone().into(), rejection.is_plain()),
            }
        }
    }

    fn prepare<'a>(&'a self, call: &'a ToolCall, arguments: &Value) -> Result<Prepared<'a>, Box<ToolReturn>> {
        let name = &call.function.name;
        if let Some(tool) = Builtin::named(name).filter(|tool| self.may_use(*tool)) {
            return tool.prepare(self, call, arguments);
        }
        if self.external_tools().iter().any(|tool| tool.name == *name) {
            return Ok(Prepared::inert(name, arguments, self.client.call_external_tool(call)));
        }
        let unknown = || {
            ToolReturn::error(
                format!("There is no tool `{name}` here. Do not call it again."),
                format!("No tool `{name}`"),
            )
        };
        self.agent.mcp.get().and_then(|mcp| mcp.prepare(name, arguments)).ok_or_else(|| unknown().into())
    }
}
