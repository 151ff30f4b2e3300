//! A session's way through the gate.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_policy::{Conduct, Confinement, Dialect, Mode};

use crate::ask::Ask;
use crate::gate::{Gate, GateError};
use crate::home::Home;
use crate::outcome::{Ending, Outcome};
use crate::purpose::Purpose;
use crate::record::ApprovalMode;
use crate::request::{Amendable, Origin, Question, Wait};
use crate::sandbox::Ticket;
use crate::session::{ModeChange, ModeSwitch, Session};
use crate::step::OpenStep;

/// A cheap handle that a session's tools and subagents share.
#[derive(Clone)]
pub struct Approval {
    gate: Arc<dyn Gate>,
    session: Arc<Mutex<Session>>,
    purpose: Arc<Mutex<Purpose>>,
    timeout: Option<Duration>,
    wait: Wait,
    shell: Dialect,
}

/// Proof of being inside a tool call. Only [`Approval::in_tool_call`] lends one, so nothing else can ask:
///
/// ```compile_fail,E0451
/// # async fn outside(approval: sayso_gate::Approval, ask: sayso_gate::Ask) {
/// let forged = sayso_gate::ToolCall { origin: Default::default() };
/// approval.request(&forged, ask).await;
/// # }
/// ```
///
/// Nor can it be kept for later:
///
/// ```compile_fail
/// # async fn later(approval: sayso_gate::Approval, ask: sayso_gate::Ask) {
/// let kept = approval.in_tool_call(Default::default(), async |call| call).await;
/// approval.request(kept, ask).await;
/// # }
/// ```
pub struct ToolCall {
    origin: Origin,
}

/// The terms on which a command may run.
pub struct Clearance {
    /// The command must be run through this, or not at all.
    pub ticket: Option<Ticket>,
    /// It must be run in place of the one that was asked about.
    pub amended: Option<String>,
    /// What to tell the model if it is amended.
    pub explanation: String,
}

/// Whether a call may run, and what the person said.
#[must_use]
#[derive(Debug, Clone, PartialEq)]
pub struct ApprovalResult(pub Outcome);

/// The error of a tool whose call may not run. Its message is for the model.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{}", .0.explanation())]
pub struct Rejection(pub Box<Outcome>);

impl Approval {
    pub fn new(gate: Arc<dyn Gate>, session: Session) -> Self {
        Self {
            gate,
            session: Arc::new(Mutex::new(session)),
            purpose: Arc::default(),
            timeout: None,
            wait: Wait::Hold,
            shell: Dialect::default(),
        }
    }

    /// Requests end as `timed_out` after this long. Without it they wait for ever.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Says which shell runs the session's commands. Without it they must mean the same to bash and zsh.
    #[must_use]
    pub fn with_shell(self, shell: Dialect) -> Self {
        Self { shell, ..self }
    }

    /// There is no way to reach a person, so a call that needs one is refused.
    #[must_use]
    pub fn unattended(self) -> Self {
        Self { wait: Wait::Refuse, ..self }
    }

    pub fn gate(&self) -> &Arc<dyn Gate> {
        &self.gate
    }

    pub fn session(&self) -> Session {
        self.session.lock().clone()
    }

    /// The user has said this. The session's requests show the latest, and take their title from the first.
    pub fn note_prompt(&self, prompt: &str) {
        self.purpose.lock().note_prompt(prompt);
    }

    /// Asks about a call, and starts `run` only if it is approved. This is how a dispatcher runs every tool.
    pub async fn dispatch<T>(&self, origin: Origin, ask: Ask, run: impl Future<Output = T>) -> Result<T, Rejection> {
        let outcome = self.gate.ask(Question { tells_end: true, ..self.question(origin, ask) }).await;
        self.run_as_step(outcome, || run).await
    }

    /// The same for a dispatcher that can use Sayso's sandbox. A command for which `run` is given a ticket must be run
    /// through that, or not at all.
    pub async fn dispatch_confined<Work: Future>(
        &self,
        home: &Home,
        origin: Origin,
        ask: Ask,
        run: impl FnOnce(Option<Ticket>) -> Work,
    ) -> Result<Work::Output, Rejection> {
        self.clear(Some(home), self.question(origin, ask), |clearance| run(clearance.ticket)).await
    }

    /// The same for a command that a person may amend. Without a `sandbox`, it runs unconfined.
    pub async fn dispatch_amendable<Work: Future>(
        &self,
        sandbox: Option<&Home>,
        origin: Origin,
        ask: Ask,
        run: impl FnOnce(Clearance) -> Work,
    ) -> Result<Work::Output, Rejection> {
        let question = Question { amendable: Some(Amendable::default()), ..self.question(origin, ask) };
        self.clear(sandbox, question, run).await
    }

    async fn clear<Work: Future>(
        &self,
        sandbox: Option<&Home>,
        mut question: Question,
        run: impl FnOnce(Clearance) -> Work,
    ) -> Result<Work::Output, Rejection> {
        question.tells_end = true;
        if sandbox.is_some() {
            question.conduct.confinement = Confinement::Sayso;
        }
        let draft = sandbox.map(|home| Ticket::draft(&question, home));
        let outcome = self.gate.ask(question).await;
        let mut ticket = draft.filter(|_| outcome.bounds.is_some()).map(|draft| draft.granted(&outcome));
        if let Some(ticket) = ticket.as_mut().filter(|_| self.gate.is_in_this_process()) {
            ticket.step = None;
        }
        let clearance = Clearance { ticket, amended: outcome.amended.clone(), explanation: outcome.explanation() };
        self.run_as_step(outcome, || run(clearance)).await
    }

    async fn run_as_step<Work: Future>(
        &self,
        mut outcome: Outcome,
        run: impl FnOnce() -> Work,
    ) -> Result<Work::Output, Rejection> {
        let step = outcome.step.take();
        ApprovalResult(outcome).into_result()?;
        let mut running = RunningStep { gate: self.gate.clone(), step };
        let output = run().await;
        if let Some(ending) = running.end() {
            ending.await;
        }
        Ok(output)
    }

    /// Runs the body of a tool that asks for itself, perhaps more than once.
    pub async fn in_tool_call<T>(&self, origin: Origin, body: impl AsyncFnOnce(&ToolCall) -> T) -> T {
        body(&ToolCall { origin }).await
    }

    pub async fn request(&self, call: &ToolCall, ask: Ask) -> ApprovalResult {
        ApprovalResult(self.gate.ask(self.question(call.origin.clone(), ask)).await)
    }

    fn question(&self, origin: Origin, ask: Ask) -> Question {
        Question {
            conduct: Conduct { shell: self.shell, ..Conduct::default() },
            purpose: self.purpose.lock().clone(),
            wait: self.wait,
            wait_if_guarded: self.wait,
            timeout_ms: self.timeout.map(|timeout| timeout.as_millis().try_into().unwrap_or(u64::MAX)),
            ..Question::new(self.session(), origin, ask)
        }
    }

    /// The modes in force: those stored with the session, and those of this run.
    pub async fn mode(&self) -> Result<Mode, GateError> {
        self.set_mode(ModeChange::default(), "").await
    }

    /// Stores a change with the session. Switching a mode off also ends it for this run.
    pub async fn set_mode(&self, change: ModeChange, by: &str) -> Result<Mode, GateError> {
        let mut session = self.session();
        let flags = change.only_off().applied_to(session.mode);
        session.mode = flags;
        let in_force = self.gate.set_mode(ModeSwitch { session, change, lasts_ms: None, by: by.to_owned() }).await?;
        self.session.lock().mode = flags;
        Ok(in_force)
    }
}

/// Tells the gate of its call's end, even if the call is cancelled.
struct RunningStep {
    gate: Arc<dyn Gate>,
    step: Option<Box<OpenStep>>,
}

impl RunningStep {
    fn end(&mut self) -> Option<impl Future<Output = ()> + use<>> {
        let step = *self.step.take()?;
        let gate = self.gate.clone();
        Some(async move {
            // The tool has run, so there is nothing to refuse if this fails.
            let _ = gate.ended(step.into()).await;
        })
    }
}

impl Drop for RunningStep {
    fn drop(&mut self) {
        if let Some(ending) = self.end()
            && let Ok(tasks) = tokio::runtime::Handle::try_current()
        {
            tasks.spawn(ending);
        }
    }
}

impl ApprovalResult {
    pub fn may_run(&self) -> bool {
        self.0.result.may_run()
    }

    pub fn feedback(&self) -> &str {
        &self.0.feedback
    }

    pub fn into_result(self) -> Result<(), Rejection> {
        if self.may_run() { Ok(()) } else { Err(Rejection(self.0.into())) }
    }
}

impl Rejection {
    /// A person said no and gave the model nothing to go on.
    pub fn is_plain(&self) -> bool {
        self.0.result == Ending::Rejected && self.0.feedback.is_empty()
    }

    /// A person approved it, but a file that it was bound to had changed.
    pub fn is_stale(&self) -> bool {
        self.0.result == Ending::Denied && self.0.approval_mode == ApprovalMode::Cancelled
    }

    /// A few words for a front-end.
    pub fn brief(&self) -> String {
        match self.0.result {
            Ending::Rejected if self.is_plain() => "Rejected by user".to_owned(),
            Ending::Rejected => format!("Rejected: {}", self.0.feedback),
            other => format!("Not run ({}): {}", other.name().replace('_', " "), self.0.reason),
        }
    }
}
