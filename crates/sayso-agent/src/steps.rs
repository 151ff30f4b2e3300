//! The loop of a turn: ask the model, run its calls, and again.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use sayso_gate::{Origin, Rejection};
use sayso_wire::{Client, Content, Event, Status, ToolCall, ToolReturn, Turn, TurnEnding, rpc};
use tokio::task::JoinError;

use crate::agent::BuiltinAgent;
use crate::context::{Context, Message};
use crate::dispatch::Step;
use crate::model::{Prompt, Reply};
use crate::prompt;
use crate::sessions::Change;
use crate::tools::SubagentKind;

#[derive(Clone, Copy)]
pub(crate) enum Role<'a> {
    Main(&'a Turn),
    Subagent(SubagentKind),
}

impl Role<'_> {
    fn is_main(self) -> bool {
        matches!(self, Self::Main(_))
    }

    fn subagent(self) -> Option<SubagentKind> {
        match self {
            Self::Main(_) => None,
            Self::Subagent(kind) => Some(kind),
        }
    }
}

/// What follows a step.
#[derive(PartialEq)]
enum Next {
    AnotherStep,
    Finish,
}

/// The main agent or a subagent, at work on one input.
pub(crate) struct Run<'a> {
    pub agent: &'a Arc<BuiltinAgent>,
    pub client: Client,
    role: Role<'a>,
    origin: Origin,
    pub context: &'a mut Context,
}

impl<'a> Run<'a> {
    pub fn new(
        agent: &'a Arc<BuiltinAgent>,
        client: Client,
        role: Role<'a>,
        origin: Origin,
        context: &'a mut Context,
    ) -> Self {
        Self { agent, client, role, origin, context }
    }

    pub fn remember(&mut self, message: Message) {
        if self.role.is_main()
            && let Ok(json) = serde_json::to_string(&message)
        {
            self.agent.store.add(Change::Message(json));
        }
        self.context.push(message);
    }

    pub fn start_afresh(&mut self) {
        if self.role.is_main() {
            self.agent.store.add(Change::FreshStart);
        }
        *self.context = Context::default();
    }

    pub fn close_open_calls(&mut self) {
        let cancelled =
            ToolReturn::error("This call was cancelled before it finished. It may not have run.", "Cancelled");
        for call in self.context.unanswered() {
            self.remember(Message::result(&call, &cancelled));
        }
    }

    pub async fn converse(&mut self, input: Content) -> Result<TurnEnding, rpc::Error> {
        self.close_open_calls();
        self.take_reports();
        self.remember(Message::User { content: input });
        let system = prompt::system_prompt(&self.agent.folder, self.agent.options.glossary);
        let steps = self.agent.options.limits.max_steps_per_turn;
        for n in 1..=steps {
            if self.is_nearly_full()? {
                self.compact("").await?;
            }
            let next = self.take_step(n, &system).await?;
            if next == Next::Finish {
                return Ok(TurnEnding::Finished);
            }
        }
        Ok(TurnEnding::MaxStepsReached { steps })
    }

    async fn take_step(&mut self, n: u32, system: &str) -> Result<Next, rpc::Error> {
        self.client.emit(Event::StepBegin { n }).await;
        let origin = Origin { step_no: Some(n), ..self.origin.clone() };
        let step = Step::new(self.agent.clone(), self.client.clone(), self.role.subagent(), origin);
        let calls = match self.think(n, system, &step).await {
            Ok(calls) => calls,
            Err(error) => {
                self.client.emit(Event::StepInterrupted {}).await;
                return Err(error);
            }
        };
        let next = self.act(&calls, &step).await;
        if next == Next::Finish {
            return Ok(Next::Finish);
        }
        let was_steered = self.take_steers().await?;
        let has_reports = self.take_reports();
        if !calls.is_empty() || was_steered || has_reports {
            return Ok(Next::AnotherStep);
        }
        Ok(self.await_report().await)
    }

    /// Returns the calls that the model wants made.
    async fn think(&mut self, n: u32, system: &str, step: &Step) -> Result<Vec<ToolCall>, rpc::Error> {
        let system = self.with_notes(system);
        let prompt = Prompt { system: &system, messages: &self.context.messages, tools: &|| step.offered() };
        let Reply { text, thoughts, calls, usage, id, cut } = self.ask_model(n, &prompt, &self.client).await?;
        self.remember(Message::Assistant { text, thoughts, calls: calls.clone() });
        let mut status = Status::default();
        if let Some(usage) = usage {
            self.context.tokens = usage.input().saturating_add(usage.output);
            status = self.context_status(usage.input());
        }
        let plan_mode = Some(self.client.plan_mode());
        self.client.emit(Event::StatusUpdate(Status { token_usage: usage, message_id: id, plan_mode, ..status })).await;
        match cut {
            Some(cut) => Err(cut.into()),
            None => Ok(calls),
        }
    }

    fn with_notes(&self, system: &str) -> String {
        let mut paragraphs = vec![system];
        if !self.role.is_main() {
            paragraphs.push(prompt::SUBAGENT);
        }
        if self.client.plan_mode() {
            paragraphs.push(prompt::PLAN_MODE);
        }
        paragraphs.join("\n\n")
    }

    pub fn context_status(&self, tokens: u64) -> Status {
        let max = self.agent.model().ok().map(|model| model.max_context_size);
        let context_usage = Some(max.map_or(0.0, |max| tokens as f64 / max as f64));
        Status { context_usage, context_tokens: Some(tokens), max_context_tokens: max, ..Status::default() }
    }

    /// Runs the calls in parallel. A person who rejects one without a word stops the turn, but not a subagent.
    async fn act(&mut self, calls: &[ToolCall], step: &Step) -> Next {
        let mut running: FuturesUnordered<_> =
            calls.iter().map(|call| async move { (call, step.dispatch(call).await) }).collect();
        let mut next = Next::AnotherStep;
        while let Some((call, dispatched)) = running.next().await {
            if self.role.is_main() && dispatched.as_ref().is_err_and(Rejection::is_plain) {
                next = Next::Finish;
            }
            let result = dispatched.unwrap_or_else(ToolReturn::from);
            self.remember(Message::result(call, &result));
            self.client.emit(Event::ToolResult { tool_call_id: call.id.clone(), return_value: result }).await;
        }
        next
    }

    /// Returns whether there were any.
    async fn take_steers(&mut self) -> Result<bool, rpc::Error> {
        let Role::Main(turn) = self.role else { return Ok(false) };
        let steers = turn.take_steers();
        for user_input in &steers {
            self.agent.model()?.check_can_take(user_input)?;
            self.remember(Message::User { content: user_input.clone() });
            self.client.emit(Event::SteerInput { user_input: user_input.clone() }).await;
        }
        Ok(!steers.is_empty())
    }

    /// Returns whether any background agent had finished.
    fn take_reports(&mut self) -> bool {
        if !self.role.is_main() {
            return false;
        }
        let mut has_reports = false;
        while let Some(report) = self.finished_report() {
            self.take_report(report);
            has_reports = true;
        }
        has_reports
    }

    fn finished_report(&self) -> Option<Result<String, JoinError>> {
        self.agent.background.lock().try_join_next()
    }

    async fn await_report(&mut self) -> Next {
        if !self.agent.options.waits_for_background || !self.role.is_main() {
            return Next::Finish;
        }
        let report = std::future::poll_fn(|context| self.agent.background.lock().poll_join_next(context)).await;
        let Some(report) = report else { return Next::Finish };
        self.take_report(report);
        Next::AnotherStep
    }

    fn take_report(&mut self, report: Result<String, JoinError>) {
        let text = report.unwrap_or_else(|_| "<system>A background agent crashed.</system>".to_owned());
        self.remember(Message::user(text));
    }
}
