//! Serves one client.
//!
//! Nothing that takes time runs in the read loop. Messages go out in the order in which they happened.

mod agent;
mod client;
mod extensions;
mod initialize;
mod link;
mod turns;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub use agent::{Agent, Turn, TurnEnding};
pub use client::Client;
use link::Link;
use sayso_gate::{Answer, Approval, Gate, GateError, Reply, Watch};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::{AbortHandle, JoinSet};

use crate::lines::{Line, Lines};
use crate::rpc::{self, Incoming};
use crate::view::Layout;

/// Answers are read even while the client is not reading, until this much waits for it.
const MAX_BACKLOG_BYTES: usize = 16 << 20;
const MAX_QUERIES: usize = 20_000;
const GOODBYE: Duration = Duration::from_secs(2);

type Intercept = Arc<dyn Fn(&Incoming<'_>) -> Option<Value> + Send + Sync>;

pub struct WireServer {
    gate: Arc<dyn Gate>,
    approval: Option<Approval>,
    link: Arc<Link>,
    intercept: Option<Intercept>,
    /// Who is said to have answered.
    name: String,
    /// A relay has said who is behind it, and the client cannot change that.
    is_relayed: bool,
    running: Option<turns::Running>,
    queries: JoinSet<()>,
    questions: JoinSet<String>,
    withdrawals: HashMap<String, AbortHandle>,
}

impl WireServer {
    /// Serves an agent whose tools ask through `approval`.
    pub fn new(agent: Arc<dyn Agent>, approval: Approval) -> Self {
        let link = Link { agent: Some(agent), ..Link::default() };
        link.approvals.lock().updates = Some(approval.gate().watch(Watch::Session(approval.session().key)));
        Self { link: link.into(), approval: Some(approval.clone()), ..Self::for_gate(approval.gate().clone()) }
    }

    /// Serves a gate with no agent, to front-ends and to doors in other processes.
    pub fn for_gate(gate: Arc<dyn Gate>) -> Self {
        Self {
            gate,
            approval: None,
            link: Arc::default(),
            intercept: None,
            name: "wire".to_owned(),
            is_relayed: false,
            running: None,
            queries: JoinSet::new(),
            questions: JoinSet::new(),
            withdrawals: HashMap::new(),
        }
    }

    /// Without this, a client that asks for views gets none.
    #[must_use]
    pub fn with_views(self, layout: Layout) -> Self {
        self.link.layout.get_or_init(|| layout);
        self
    }

    /// Shows each request to `intercept` first. If that gives a result, the server does nothing more with it.
    #[must_use]
    pub fn intercepting(self, intercept: impl Fn(&Incoming<'_>) -> Option<Value> + Send + Sync + 'static) -> Self {
        Self { intercept: Some(Arc::new(intercept)), ..self }
    }

    /// Serves until either stream closes. Then the turn is cancelled, and all that this client asked is withdrawn.
    pub async fn serve(mut self, input: impl AsyncRead + Unpin, output: impl AsyncWrite + Unpin) {
        let link = self.link.clone();
        let mut writing = std::pin::pin!(link.outbox.write_to(output));
        let can_write = tokio::select! {
            biased;
            () = self.read(input) => true,
            () = link.forward_approvals() => true,
            () = &mut writing => false,
        };
        self.questions.shutdown().await;
        let goodbye = async {
            self.end_running().await;
            while self.queries.join_next().await.is_some() {}
            link.outbox.close();
        };
        let flushing = async {
            if can_write {
                writing.await;
            }
        };
        let _ = tokio::time::timeout(GOODBYE, async { tokio::join!(goodbye, flushing) }).await;
        link.outbox.close();
        link.waiting.lock().clear();
        link.approvals.lock().updates = None;
    }

    async fn read(&mut self, input: impl AsyncRead + Unpin) {
        let mut lines = Lines::new(input);
        while let Some(line) = lines.next().await {
            let message = match &line {
                Line::Whole(bytes) => Incoming::parse(bytes),
                Line::TooLong => Err(rpc::Error::too_long()),
            };
            match message {
                Ok(message) if message.method.is_some() => self.take_request(&message).await,
                Ok(message) => self.take_reply(&message),
                Err(error) => self.link.outbox.push(&rpc::failure((), error)),
            }
            while self.queries.try_join_next().is_some() {}
            if self.queries.len() >= MAX_QUERIES {
                self.queries.join_next().await;
            }
            self.link.outbox.below(MAX_BACKLOG_BYTES).await;
        }
    }

    async fn take_request(&mut self, message: &Incoming<'_>) {
        let (method, id) = (message.method.as_deref().unwrap_or_default(), message.id.clone());
        let intercepted = self.intercept.as_ref().and_then(|intercept| intercept(message));
        // `None` is a request whose response comes later.
        let handled = match (method, intercepted) {
            (_, Some(result)) => Ok(Some(result)),
            ("initialize", _) => self.initialize(message),
            ("prompt", _) => self.prompt(message),
            ("steer", _) => self.steer(message),
            ("cancel", _) => self.cancel(),
            ("replay", _) => self.replay(message),
            ("set_plan_mode", _) => self.set_plan_mode(message).await,
            _ => self.extension(method, message),
        };
        if let (Some(outcome), Some(id)) = (handled.transpose(), id) {
            self.link.outbox.push(&rpc::response(id, outcome));
        }
    }

    fn take_reply(&mut self, message: &Incoming<'_>) {
        let Some(id) = message.id.as_ref().and_then(Value::as_str) else { return };
        if let Some(waiter) = self.link.waiting.lock().remove(id) {
            let _ = waiter.send(message.outcome());
        } else if self.link.approvals.lock().shown.contains_key(id) {
            let answer = match message.outcome::<Answer>() {
                Ok(answer) if answer.request_id != id => Answer::reject(id, None),
                Ok(answer) if self.link.peer.lock().capabilities.sayso.is_some() => answer,
                Ok(answer) => Answer { feedback: answer.feedback, ..Answer::new(id, answer.response) },
                Err(_) => Answer::reject(id, None),
            };
            let (gate, answer) = (self.gate.clone(), answer.by(&self.name));
            let rejection = Answer::new(id, Reply::Reject).by(&self.name);
            self.queries.spawn(async move {
                // A reply has no way to be told that its rule is wrong, so that counts as malformed too.
                if let Err(GateError::Invalid(_)) = gate.answer(answer).await {
                    let _ = gate.answer(rejection).await;
                }
            });
        }
    }
}

type Handled = Result<Option<Value>, rpc::Error>;
