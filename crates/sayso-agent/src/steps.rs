//! The loop of a turn: ask the model, run its calls, and again.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use sayso_gate::Origin;
use sayso_wire::{Client, Content, Event, Status, ToolCall, ToolReturn, Turn, TurnEnding, rpc};

use crate::agent::BuiltinAgent;
use crate::context::{Context, Message};
use crate::dispatch::Step;
use crate::model::{Prompt, Reply};
use crate::prompt;
use crate::sessions::Change;
use crate::tools::SubagentKind;

const FIRST_BACK_OFF: Duration = Duration::from_millis(300);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub(crate) enum Role<'a> {
    Main(&'a Turn),
    Subagent(SubagentKind),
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
        if let (Role::Main(_), Ok(json)) = (self.role, serde_json::to_string(&message)) {
            self.agent.store.add(Change::Message(json));
        }
        self.context.push(message);
    }

    pub fn start_afresh(&mut self) {
        if let Role::Main(_) = self.role {
            self.agent.store.add(Change::FreshStart);
        }
        *self.context = Context::default();
    }

    pub fn close_open_calls(&mut self) {
        let cancelled =
            ToolReturn::error("This call was cancelled before it finished. It may not have run.", "Cancelled");
        self.context.unanswered().iter().for_each(|call| self.remember(Message::result(call, &cancelled)));
    }

    pub async fn converse(&mut self, input: Content) -> Result<TurnEnding, rpc::Error> {
        self.close_open_calls();
        self.take_reports();
        self.remember(Message::User { content: input });
        let (system, steps) = (
            prompt::system_prompt(&self.agent.folder, self.agent.options.glossary),
            self.agent.options.limits.max_steps_per_turn,
        );
        for n in 1..=steps {
            if self.is_nearly_full()? {
                self.compact("").await?;
            }
            self.client.emit(Event::StepBegin { n }).await;
            let (calls, step) = match self.think(n, &system).await {
                Ok(thought) => thought,
                Err(error) => {
                    self.client.emit(Event::StepInterrupted {}).await;
                    return Err(error);
                }
            };
            if self.act(&calls, &step).await {
                return Ok(TurnEnding::Finished);
            }
            let has_news = self.take_steers().await? | self.take_reports();
            if calls.is_empty() && !has_news && !self.await_report().await {
                return Ok(TurnEnding::Finished);
            }
        }
        Ok(TurnEnding::MaxStepsReached { steps })
    }

    async fn think(&mut self, n: u32, system: &str) -> Result<(Vec<ToolCall>, Step), rpc::Error> {
        let kind = if let Role::Subagent(kind) = self.role { Some(kind) } else { None };
        let step = Step::new(
            self.agent.clone(),
            self.client.clone(),
            kind,
            Origin { step_no: Some(n), ..self.origin.clone() },
        );
        let notes =
            [Some(system), kind.map(|_| prompt::SUBAGENT), self.client.plan_mode().then_some(prompt::PLAN_MODE)];
        let system = notes.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        let prompt = Prompt { system: &system, messages: &self.context.messages, tools: &|| step.offered() };
        let Reply { text, thoughts, calls, usage, id } = self.ask_model(n, &prompt, &self.client).await?;
        self.remember(Message::Assistant { text, thoughts, calls: calls.clone() });
        let mut status = Status::default();
        if let Some(usage) = usage {
            self.context.tokens = usage.input().saturating_add(usage.output);
            status = self.context_status(usage.input());
        }
        let plan_mode = Some(self.client.plan_mode());
        self.client.emit(Event::StatusUpdate(Status { token_usage: usage, message_id: id, plan_mode, ..status })).await;
        Ok((calls, step))
    }

    pub fn context_status(&self, tokens: u64) -> Status {
        let max = self.agent.model().ok().map(|model| model.max_context_size);
        let context_usage = Some(max.map_or(0.0, |max| tokens as f64 / max as f64));
        Status { context_usage, context_tokens: Some(tokens), max_context_tokens: max, ..Status::default() }
    }

    /// Streams the reply to `listener`, and tries again after a failure that may pass.
    pub async fn ask_model(&self, n: u32, prompt: &Prompt<'_>, listener: &Client) -> Result<Reply, rpc::Error> {
        let (model, max_attempts) = (self.agent.model()?, self.agent.options.limits.max_retries_per_step);
        let mut attempt = 1;
        loop {
            let failure = match model.reply(prompt, listener).await {
                Ok(reply) => return Ok(reply),
                Err(failure) if failure.may_pass() && attempt < max_attempts => failure,
                Err(failure) => return Err(rpc::Error::new(rpc::Error::PROVIDER_FAILED, failure.message)),
            };
            let jitter = 1.0 + f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / 512.0;
            let back_off = (FIRST_BACK_OFF * 2_u32.pow((attempt - 1).min(5))).mul_f64(jitter);
            let wait = failure.retry_after.unwrap_or_default().max(back_off).min(LONGEST_WAIT);
            attempt += 1;
            let (error_type, status_code) = (failure.kind.name().to_owned(), failure.kind.status());
            self.client
                .emit(Event::StepRetry {
                    n,
                    next_attempt: attempt,
                    max_attempts,
                    wait_s: wait.as_secs_f64(),
                    error_type,
                    status_code,
                })
                .await;
            tokio::time::sleep(wait).await;
        }
    }

    /// Runs the calls in parallel. Returns whether the person has stopped the turn.
    async fn act(&mut self, calls: &[ToolCall], step: &Step) -> bool {
        let mut running: FuturesUnordered<_> =
            calls.iter().map(|call| async move { (call, step.dispatch(call).await) }).collect();
        let mut is_stopped = false;
        while let Some((call, (result, was_refused_plainly))) = running.next().await {
            is_stopped |= was_refused_plainly;
            self.remember(Message::result(call, &result));
            self.client.emit(Event::ToolResult { tool_call_id: call.id.clone(), return_value: result }).await;
        }
        is_stopped && matches!(self.role, Role::Main(_))
    }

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

    fn take_reports(&mut self) -> bool {
        let (agent, is_main) = (self.agent, matches!(self.role, Role::Main(_)));
        let reports: Vec<_> =
            std::iter::from_fn(|| is_main.then(|| agent.background.lock().try_join_next())?).collect();
        reports.into_iter().map(|report| self.take_report(report)).count() > 0
    }

    async fn await_report(&mut self) -> bool {
        if !self.agent.options.waits_for_background || !matches!(self.role, Role::Main(_)) {
            return false;
        }
        let report = std::future::poll_fn(|context| self.agent.background.lock().poll_join_next(context)).await;
        report.map(|report| self.take_report(report)).is_some()
    }

    fn take_report(&mut self, report: Result<String, tokio::task::JoinError>) {
        self.remember(Message::user(
            report.unwrap_or_else(|_| "<system>A background agent crashed.</system>".to_owned()),
        ));
    }
}
