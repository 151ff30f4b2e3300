//! The one way in which a tool gets to run: through the client's hooks, then the gate.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use sayso_gate::{Clearance, Origin, Rejection};
use sayso_wire::{Client, ExternalTool, ToolCall, ToolReturn};
use serde_json::Value;
use strum::VariantArray;

use crate::agent::BuiltinAgent;
use crate::tools::{Attempt, Builtin, Prepared, Shell, SubagentKind, Work, was_last_written_by};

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
        let is_main = self.subagent.is_none();
        match tool {
            Builtin::AskUserQuestion => is_main && self.client.supports_questions(),
            Builtin::Agent | Builtin::SetTodoList => is_main,
            Builtin::WriteFile | Builtin::StrReplaceFile => self.subagent != Some(SubagentKind::Explore),
            Builtin::Shell | Builtin::ReadFile | Builtin::Glob | Builtin::Grep => true,
        }
    }

    fn external_tools(&self) -> Vec<ExternalTool> {
        if self.subagent.is_none() { self.client.external_tools() } else { Vec::new() }
    }

    /// The tools that the model is told of.
    pub fn offered(&self) -> Vec<ExternalTool> {
        let builtin = Builtin::VARIANTS.iter().copied().filter(|tool| self.may_use(*tool)).map(Builtin::definition);
        let mcp = self.agent.mcp.get().into_iter().flat_map(|mcp| mcp.definitions());
        builtin.chain(mcp).chain(self.external_tools()).collect()
    }

    /// An error is the gate's. Any other failure is a result like the rest.
    pub async fn dispatch(&self, call: &ToolCall) -> Result<ToolReturn, Rejection> {
        let arguments = match arguments_of(call) {
            Ok(arguments) => arguments,
            Err(why) => {
                return Ok(ToolReturn::error(format!("The arguments are not JSON: {why}"), "Invalid arguments"));
            }
        };
        if let Some(blocked) = self.blocked_by_hook(call, &arguments).await {
            return Ok(blocked);
        }
        loop {
            let Prepared { ask, builds_on, run } = match self.prepare(call, &arguments) {
                Ok(prepared) => prepared,
                Err(error) => return Ok(*error),
            };
            let origin = Origin { tool_call_id: call.id.clone(), ..self.origin.clone() };
            let was_overtaken = || builds_on.as_ref().is_some_and(|file| was_last_written_by(self, file));
            let approval = &self.agent.approval;
            let sandbox = self.agent.options.sandbox.as_ref();
            let attempt = match (run, sandbox) {
                (Work::Own(work), None) => approval.dispatch(origin, ask, work).await,
                (Work::Own(work), Some(home)) => approval.dispatch_confined(home, origin, ask, |_| work).await,
                (Work::Command(shell), _) => {
                    let run = |clearance| self.run_command(shell, clearance, call, &arguments).map(Attempt::Done);
                    approval.dispatch_amendable(sandbox, origin, ask, run).await
                }
            };
            match attempt {
                Ok(Attempt::Done(result)) => return Ok(result),
                Ok(Attempt::PrepareAgain) => {}
                Err(rejection) if rejection.is_stale() && was_overtaken() => {}
                Err(rejection) => return Err(rejection),
            }
        }
    }

    async fn blocked_by_hook(&self, call: &ToolCall, arguments: &Value) -> Option<ToolReturn> {
        let reason = self.client.pre_tool_use(call, arguments, || self.agent.approval.session()).await.err()?;
        Some(ToolReturn::error(format!("A hook blocked this call: {reason}"), "Blocked by a hook"))
    }

    async fn run_command(&self, shell: Shell, clearance: Clearance, call: &ToolCall, arguments: &Value) -> ToolReturn {
        let Some(command) = clearance.amended else { return shell.run_in_time(self, clearance.ticket).await };
        let mut arguments = arguments.clone();
        if let Some(given) = arguments.get_mut("command") {
            *given = command.clone().into();
        }
        // The client's hooks have seen only the old command.
        if let Some(blocked) = self.blocked_by_hook(call, &arguments).await {
            return ToolReturn { message: format!("The user changed your command. {}", blocked.message), ..blocked };
        }
        let result = shell.with_command(command).run_in_time(self, clearance.ticket).await;
        ToolReturn { message: format!("{} {}", clearance.explanation, result.message), ..result }
    }

    fn prepare<'a>(&'a self, call: &'a ToolCall, arguments: &Value) -> Result<Prepared<'a>, Box<ToolReturn>> {
        let name = &call.function.name;
        if let Some(tool) = Builtin::named(name).filter(|tool| self.may_use(*tool)) {
            return tool.prepare(self, call, arguments);
        }
        if self.external_tools().iter().any(|tool| tool.name == *name) {
            return Ok(Prepared::inert(name, arguments, self.client.call_external_tool(call)));
        }
        if let Some(mcp) = self.agent.mcp.get()
            && let Some(prepared) = mcp.prepare(name, arguments)
        {
            return Ok(prepared);
        }
        let message = format!("There is no tool `{name}` here. Do not call it again.");
        Err(Box::new(ToolReturn::error(message, format!("No tool `{name}`"))))
    }
}

/// Arguments that are absent or blank read as `{}`.
fn arguments_of(call: &ToolCall) -> serde_json::Result<Value> {
    let written = call.function.arguments.as_deref().filter(|text| !text.trim().is_empty());
    serde_json::from_str(written.unwrap_or("{}"))
}
