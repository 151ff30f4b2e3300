//! Serves one client.
//!
//! Nothing that takes time runs in the read loop. Messages go out in the order in which they happened.

mod added;
mod agent;
mod client;
mod extensions;
mod hooks;
mod initialize;
mod link;
mod replay;
mod running;
mod turns;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, Shared};
use sayso_gate::{Answer, Approval, Fit, Gate, GateError, Question, Reply, Watch};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::{AbortHandle, JoinSet};

use added::AddedMethods;
pub use agent::{Agent, RecordedMessage, ReplayEntry, Turn, TurnEnding};
pub use client::Client;
use link::Link;
use running::Running;

use crate::lines::{Line, Lines};
use crate::rpc::{self, Incoming, LONG_TEXT_BYTES, LongMessage};
use crate::view::{Layout, StoredLayout};

/// Answers are read even while the client is not reading, until this much waits for it.
const MAX_BACKLOG_BYTES: usize = 16 << 20;
/// With this many under way, the next line waits for one to end.
const MAX_QUERIES: usize = 20_000;
/// How long the last messages have to go out, once the connection is ending.
const GOODBYE: Duration = Duration::from_secs(2);

type Intercept = Arc<dyn Fn(&Incoming<'_>) -> Option<Value> + Send + Sync>;

type Screen = Box<dyn Fn(&Question, Route) -> Result<(), String> + Send + Sync>;

/// How a client has come.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Route {
    Direct,
    /// Through a relay, perhaps from another machine.
    Relayed,
}

type Handled = Result<Response, rpc::Error>;

enum Response {
    /// The read loop sends this result.
    Now(Box<RawValue>),
    /// The method sends its response itself, perhaps much later.
    Apart,
}

impl Response {
    fn now(result: &impl Serialize) -> Handled {
        to_raw_value(result).map(Self::Now).map_err(rpc::Error::internal)
    }

    fn empty() -> Handled {
        #[derive(Serialize)]
        struct Empty {}
        Self::now(&Empty {})
    }
}

pub struct WireServer {
    gate: Arc<dyn Gate>,
    approval: Option<Approval>,
    link: Arc<Link>,
    intercept: Option<Intercept>,
    screen: Option<Screen>,
    /// What is pending is listed only after this.
    restored: Option<Shared<BoxFuture<'static, ()>>>,
    added: AddedMethods,
    stored_layout: Option<StoredLayout>,
    /// Who is said to have answered.
    name: String,
    /// A relay has said who is behind it, and the client cannot change that.
    is_relayed: bool,
    running: Option<Running>,
    /// They may finish after the connection ends.
    queries: JoinSet<()>,
    /// Each yields its question's id. They end with the connection.
    questions: JoinSet<String>,
    /// By the question's id.
    withdrawals: HashMap<String, AbortHandle>,
}

impl WireServer {
    /// Serves an agent whose tools ask through `approval`.
    pub fn new(agent: Arc<dyn Agent>, approval: Approval) -> Self {
        let gate = approval.gate().clone();
        let link = Link { agent: Some(agent), ..Link::default() };
        link.approvals.lock().updates = Some(gate.watch(Watch::Session(approval.session().key)));
        Self { link: Arc::new(link), approval: Some(approval), ..Self::for_gate(gate) }
    }

    /// Serves a gate with no agent, to front-ends and to doors in other processes.
    pub fn for_gate(gate: Arc<dyn Gate>) -> Self {
        Self {
            gate,
            approval: None,
            link: Arc::default(),
            intercept: None,
            screen: None,
            restored: None,
            added: AddedMethods::default(),
            stored_layout: None,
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

    /// The same for records, grants, diffs and undos.
    #[must_use]
    pub fn with_stored_views(self, layout: StoredLayout) -> Self {
        Self { stored_layout: Some(layout), ..self }
    }

    /// Shows each request to `intercept` first. If that gives a result, the server does nothing more with it.
    /// Requests from behind a relay are not shown.
    #[must_use]
    pub fn intercepting(self, intercept: impl Fn(&Incoming<'_>) -> Option<Value> + Send + Sync + 'static) -> Self {
        Self { intercept: Some(Arc::new(intercept)), ..self }
    }

    /// Shows each question to `screen` first. If that gives an error, so does the question.
    #[must_use]
    pub fn screening(self, screen: impl Fn(&Question, Route) -> Result<(), String> + Send + Sync + 'static) -> Self {
        Self { screen: Some(Box::new(screen)), ..self }
    }

    /// Holds back lists of what is pending until `restored` resolves, for a gate that has just restarted.
    #[must_use]
    pub fn listing_after(self, restored: Shared<BoxFuture<'static, ()>>) -> Self {
        Self { restored: Some(restored), ..self }
    }

    /// Adds a method, for clients that ask for the extensions and are not behind a relay. To others it is unknown.
    ///
    /// Each call runs in a task of its own, and is dropped when the connection ends. The server's own methods cannot
    /// be replaced.
    #[must_use]
    pub fn with_method<Params, Output>(
        mut self,
        name: &'static str,
        handler: impl Fn(Params) -> BoxFuture<'static, Output> + Send + Sync + 'static,
    ) -> Self
    where
        Params: DeserializeOwned + Send + 'static,
        Output: Serialize + 'static,
    {
        self.added.insert(name, handler);
        self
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
        self.withdraw_all().await;
        self.added.drop_calls().await;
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
            self.take_line(line).await;
            while self.queries.try_join_next().is_some() {}
            if self.queries.len() >= MAX_QUERIES {
                self.queries.join_next().await;
            }
            self.link.outbox.below(MAX_BACKLOG_BYTES).await;
            // A flood of lines comes in few reads, which alone would seldom give other clients a turn.
            tokio::task::coop::consume_budget().await;
        }
    }

    async fn take_line(&mut self, line: Line) {
        match line {
            Line::Whole(bytes) if bytes.len() > LONG_TEXT_BYTES => {
                let parsed = LongMessage::parse(bytes).await;
                self.take_message(parsed.as_ref().map(LongMessage::borrowed).map_err(Clone::clone)).await;
            }
            Line::Whole(bytes) => self.take_message(Incoming::parse(&bytes)).await,
            Line::TooLong => self.take_message(Err(rpc::Error::too_long())).await,
        }
    }

    async fn take_message(&mut self, message: Result<Incoming<'_>, rpc::Error>) {
        match message {
            Ok(message) if message.method.is_some() => self.take_request(&message).await,
            Ok(message) => self.take_reply(&message),
            Err(error) => self.link.outbox.push(&rpc::failure((), error)),
        }
    }

    async fn take_request(&mut self, message: &Incoming<'_>) {
        let outcome = match self.handle(message).await {
            Ok(Response::Now(result)) => Ok(result),
            Ok(Response::Apart) => return,
            Err(error) => Err(error),
        };
        if let Some(id) = &message.id {
            self.link.outbox.push(&rpc::response(id, outcome));
        }
    }

    async fn handle(&mut self, message: &Incoming<'_>) -> Handled {
        if let Some(intercept) = &self.intercept
            && !self.is_relayed
            && let Some(result) = intercept(message)
        {
            return Response::now(&result);
        }
        match message.method.as_deref().unwrap_or_default() {
            "initialize" => self.initialize(message),
            "prompt" => self.prompt(message),
            "steer" => self.steer(message),
            "cancel" => self.cancel(),
            "replay" => self.replay(message),
            "set_plan_mode" => self.set_plan_mode(message).await,
            other => self.extension(other, message).await,
        }
    }

    fn take_reply(&mut self, message: &Incoming<'_>) {
        let Some(id) = message.id.as_ref().and_then(Value::as_str) else { return };
        let waiter = self.link.waiting.lock().remove(id);
        if let Some(waiter) = waiter {
            let _ = waiter.send(message.outcome());
            return;
        }
        let was_shown = self.link.approvals.lock().shown.contains_key(id);
        if was_shown {
            self.take_answer(id, message);
        }
    }

    fn take_answer(&mut self, id: &str, message: &Incoming<'_>) {
        let answer = self.read_answer(id, message).by(&self.name);
        let rejection = Answer::new(id, Reply::Reject).by(&self.name);
        let is_rejection = answer.response == Reply::Reject;
        let gate = self.gate.clone();
        self.queries.spawn(async move {
            // A reply has no way to be told that its rule is wrong, so that counts as malformed too.
            let Err(GateError::Invalid(_)) = gate.answer(answer).await else { return };
            // A call that needs others takes no yes from here, however well formed, and goes on waiting for them.
            let plain_yes = gate.preview(Answer::approve(&rejection.request_id)).await;
            let needs_others = plain_yes.is_ok_and(|preview| preview.fit == Fit::Refused);
            if is_rejection || !needs_others {
                let _ = gate.answer(rejection).await;
            }
        });
    }

    /// A reply that is malformed, or names another request, rejects.
    fn read_answer(&self, id: &str, message: &Incoming<'_>) -> Answer {
        let Ok(answer) = message.outcome::<Answer>() else { return Answer::reject(id, None) };
        if answer.request_id != id {
            return Answer::reject(id, None);
        }
        if self.link.is_extended() {
            return answer;
        }
        // Plain Wire has no scopes or rules.
        Answer { feedback: answer.feedback, ..Answer::new(id, answer.response) }
    }
}
