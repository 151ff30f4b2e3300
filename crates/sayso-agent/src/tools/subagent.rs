//! Starts a subagent, which shares its parent's gate and grants.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sayso_gate::{Origin, SourceKind};
use sayso_wire::{Client, Content, Event, ToolCall, ToolReturn, TurnEnding};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum SubagentKind {
    #[default]
    Coder,
    Explore,
}

/// The arguments that rules and the log see: all but the prompt.
#[derive(Serialize)]
struct ForRules<'a> {
    description: &'a str,
    subagent_type: &'static str,
    run_in_background: bool,
}

impl Agent {
    fn kind(&self) -> &'static str {
        self.subagent_type.into()
    }

    pub fn for_rules(&self) -> Value {
        let arguments = ForRules {
            description: &self.description,
            subagent_type: self.kind(),
            run_in_background: self.run_in_background,
        };
        json!(arguments)
    }

    pub async fn run(self, step: &Step, call: &ToolCall) -> ToolReturn {
        let id = new_id();
        let origin = Origin {
            agent_id: Some(id.clone()),
            subagent_type: Some(self.kind().to_owned()),
            task: Some(self.description.clone()),
            ..step.origin.clone()
        };
        if self.run_in_background {
            return self.start_in_background(step, &id, origin);
        }
        let client = step.client.for_subagent(&call.id, &id, self.kind());
        match self.work(step.agent.clone(), client, origin).await {
            Ok(report) => ToolReturn::ok(report, ""),
            Err(why) => ToolReturn::error(why, "The subagent failed"),
        }
    }

    fn start_in_background(self, step: &Step, id: &str, origin: Origin) -> ToolReturn {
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

    /// Yields the report, or why there is none.
    fn work(
        self,
        agent: Arc<BuiltinAgent>,
        client: Client,
        origin: Origin,
    ) -> BoxFuture<'static, Result<String, String>> {
        Box::pin(async move {
            let input = Content::Text(self.prompt);
            client.emit(Event::TurnBegin { user_input: input.clone() }).await;
            let mut context = Context::default();
            let mut run = Run::new(&agent, client.clone(), Role::Subagent(self.subagent_type), origin, &mut context);
            let ending = run.converse(input).await;
            client.emit(Event::TurnEnd {}).await;
            let ending = ending.map_err(|error| error.message)?;
            match context.messages.pop() {
                Some(Message::Assistant { text, .. }) if ending == TurnEnding::Finished => Ok(text),
                _ => Err("The subagent ran out of steps before it finished.".to_owned()),
            }
        })
    }
}

fn new_id() -> String {
    let (random, ..) = uuid::Uuid::new_v4().as_fields();
    format!("a{random:08x}")
}
