//! Starts a subagent, which shares its parent's gate and grants.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sayso_gate::{Origin, SourceKind};
use sayso_wire::{Client, Content, Event, ToolCall, ToolReturn, TurnEnding};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::BuiltinAgent;
use crate::context::{Context, Message};
use crate::dispatch::Step;
use crate::steps::{Role, Run};

/// Hands a task to a subagent with a context of its own, and returns its report.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Agent {
    /// The task in a few words, for the user.
    description: String,
    /// All that the subagent needs to know.
    prompt: String,
    /// `explore` has no tools for editing.
    #[serde(default)]
    subagent_type: SubagentKind,
    /// Return at once. The report comes later as a message.
    #[serde(default)]
    run_in_background: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SubagentKind {
    #[default]
    Coder,
    Explore,
}

impl Agent {
    fn kind(&self) -> &'static str {
        match self.subagent_type {
            SubagentKind::Coder => "coder",
            SubagentKind::Explore => "explore",
        }
    }

    pub fn for_rules(&self) -> Value {
        json!({ "description": self.description, "subagent_type": self.kind(), "run_in_background": self.run_in_background })
    }

    pub async fn run(self, step: &Step, call: &ToolCall) -> ToolReturn {
        let id = format!("a{:08x}", uuid::Uuid::new_v4().as_fields().0);
        let (agent_id, subagent_type, task) =
            (Some(id.clone()), Some(self.kind().to_owned()), Some(self.description.clone()));
        let origin = Origin { agent_id, subagent_type, task, ..step.origin.clone() };
        if !self.run_in_background {
            let client = step.client.for_subagent(&call.id, &id, self.kind());
            return match self.work(step.agent.clone(), client, origin).await {
                Ok(report) => ToolReturn::ok(report, ""),
                Err(why) => ToolReturn::error(why, "The subagent failed"),
            };
        }
        let origin = Origin { source_kind: SourceKind::BackgroundAgent, source_id: format!("agent-{id}"), ..origin };
        let name = format!("Background agent {id} ({})", self.description);
        let started = ToolReturn::ok(format!("{name} has started."), "Its report will come as a message.");
        let work = self.work(step.agent.clone(), step.client.muted(), origin).shared();
        // It calls the model now, so that subagents do so in the order of their calls, which a script relies on.
        work.clone().now_or_never();
        step.agent.background.lock().spawn(async move {
            match work.await {
                Ok(report) => format!("<system>{name} finished. Its report:</system>\n{report}"),
                Err(why) => format!("<system>{name} failed: {why}</system>"),
            }
        });
        started
    }

    fn work(
        self,
        agent: Arc<BuiltinAgent>,
        client: Client,
        origin: Origin,
    ) -> BoxFuture<'static, Result<String, String>> {
        Box::pin(async move {
            let (input, mut context) = (Content::Text(self.prompt), Context::default());
            client.emit(Event::TurnBegin { user_input: input.clone() }).await;
            let ending = Run::new(&agent, client.clone(), Role::Subagent(self.subagent_type), origin, &mut context)
                .converse(input)
                .await;
            client.emit(Event::TurnEnd {}).await;
            match (ending.map_err(|error| error.message)?, context.messages.pop()) {
                (TurnEnding::Finished, Some(Message::Assistant { text, .. })) => Ok(text),
                _ => Err("The subagent ran out of steps before it finished.".to_owned()),
            }
        })
    }
}
