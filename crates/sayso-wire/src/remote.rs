//! A gate in another process.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use sayso_gate::{
    Answer, Answered, ApprovalMode, Call, Ending, Filter, Gate, GateError, GateFuture, Grant, Mode, ModeSwitch,
    Outcome, Question, Record, Request, Revocation, SessionInfo, SessionKey, Stats, Update, Watch,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::JoinSet;

use crate::events::Event;
use crate::handshake::{Capabilities, Extensions, Initialize};
use crate::lines::{Line, Lines, MAX_LINE_BYTES};
use crate::outbox::Outbox;
use crate::query::{Query, Withdraw};
use crate::requests::ServerRequest;
use crate::rpc::{self, Incoming};

/// After this many connections in a row that end at once, waiting calls fail.
pub const MAX_FUTILE_CONNECTIONS: u32 = 20;
/// A request comes back to front-ends with more in it, and must still fit in a line.
pub const MAX_CALL_BYTES: usize = MAX_LINE_BYTES / 2;

/// A client of [`WireServer::for_gate`](crate::WireServer::for_gate). When the connection drops it connects again and
/// repeats its questions under the same ids. It feeds one watcher: the latest.
pub struct RemoteGate {
    shared: Arc<Shared>,
    _connection: JoinSet<()>,
}

struct Shared {
    name: String,
    state: Mutex<State>,
    /// There is a reason to connect.
    needed: Notify,
}

#[derive(Default)]
struct State {
    outbox: Option<Outbox>,
    needs_version: Option<String>,
    calls: BTreeMap<u64, Waiting>,
    last_call: u64,
    watcher: Option<(Watch, mpsc::UnboundedSender<Update>)>,
    /// Given to the watcher, and not settled.
    shown: HashSet<String>,
}

struct Waiting {
    line: Vec<u8>,
    question_id: Option<String>,
    reply: oneshot::Sender<Result<Box<RawValue>, rpc::Error>>,
}

impl RemoteGate {
    /// `name` is recorded as who answered. `connect` is called whenever a connection is needed.
    #[expect(clippy::new_ret_no_self, reason = "it is only ever used as a gate")]
    pub fn new<Stream, Connecting>(
        name: &str,
        needs_version: Option<&str>,
        connect: impl Fn() -> Connecting + Send + 'static,
    ) -> Arc<dyn Gate>
    where
        Stream: AsyncRead + AsyncWrite + Send + 'static,
        Connecting: Future<Output = Result<Stream, GateError>> + Send,
    {
        let state = State { needs_version: needs_version.map(str::to_owned), ..State::default() };
        let shared = Arc::new(Shared { name: name.to_owned(), state: state.into(), needed: Notify::new() });
        let (mut connection, ours) = (JoinSet::new(), shared.clone());
        connection.spawn(async move {
            let mut futile = 0;
            loop {
                while matches!(&*ours.state.lock(), state if state.calls.is_empty() && state.watcher.is_none()) {
                    ours.needed.notified().await;
                }
                let (started, connecting) = (Instant::now(), connect());
                let failure = match connecting.await {
                    Ok(stream) => {
                        let heard = ours.converse(stream).await;
                        futile = if heard || started.elapsed() > Duration::from_secs(1) { 0 } else { futile + 1 };
                        (futile >= MAX_FUTILE_CONNECTIONS).then(|| "the gate keeps closing the connection".to_owned())
                    }
                    Err(error) => Some(error.to_string()),
                };
                if let Some(why) = failure {
                    ours.fail_all(&why);
                    let _ = tokio::time::timeout(Duration::from_secs(1), ours.needed.notified()).await;
                }
            }
        });
        Arc::new(Self { shared, _connection: connection })
    }

    fn query<T: DeserializeOwned>(&self, query: Query) -> GateFuture<'_, T> {
        async move { self.call(|number| rpc::tagged_request(number, query), None).await }.boxed()
    }

    /// `request` makes the message, given its number.
    async fn call<T: DeserializeOwned, Message: Serialize>(
        &self,
        request: impl FnOnce(u64) -> Message,
        question_id: Option<&str>,
    ) -> Result<T, GateError> {
        let (reply, replied) = oneshot::channel();
        let call = {
            let mut state = self.shared.state.lock();
            state.last_call += 1;
            let number = state.last_call;
            let line = serde_json::to_vec(&request(number))?;
            if line.len() > MAX_CALL_BYTES {
                return Err(GateError::Invalid("the call is larger than the limit of 32 MiB".to_owned()));
            }
            match &state.outbox {
                Some(outbox) => outbox.push_line(&line),
                None => self.shared.needed.notify_one(),
            }
            state.calls.insert(number, Waiting { line, question_id: question_id.map(str::to_owned), reply });
            Withdrawal(&self.shared, number)
        };
        let outcome =
            replied.await.map_err(|_| GateError::Unavailable("the connection to the gate was lost".to_owned()))?;
        drop(call);
        match outcome {
            Ok(result) => Ok(serde_json::from_str(result.get())?),
            Err(error) if error.code == rpc::Error::INVALID_PARAMS => Err(GateError::Invalid(error.message)),
            Err(error) => Err(GateError::Unavailable(error.message)),
        }
    }
}

struct Withdrawal<'a>(&'a Shared, u64);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        if let Some(id) = state.calls.remove(&self.1).and_then(|waiting| waiting.question_id) {
            state
                .outbox
                .iter()
                .for_each(|outbox| outbox.push(&rpc::notification("sayso/withdraw", Withdraw { id: id.clone() })));
            state.settle(Outcome::new(&id, Ending::Cancelled, ApprovalMode::Cancelled, "its asker went away"));
        }
    }
}

impl State {
    fn tell(&mut self, update: Update) {
        self.watcher.take_if(|(_, watcher)| watcher.send(update).is_err());
    }

    fn settle(&mut self, outcome: Outcome) {
        if self.shown.remove(&outcome.request_id) {
            self.tell(Update::Settled(outcome.into()));
        }
    }

    /// Only the first connection insists on a version, or two versions would replace each other's daemon for ever.
    fn greet(&mut self, name: &str) {
        let watch = self.watcher.as_ref().map(|(what, _)| what.clone());
        let Some(outbox) = &self.outbox else { return };
        let sayso = Some(Extensions { watch, views: false, needs_version: self.needs_version.take() });
        outbox.push(&rpc::request(
            0,
            "initialize",
            Initialize::extended(name, Capabilities { sayso, ..Capabilities::default() }),
        ));
    }
}

impl Shared {
    /// Returns whether the gate said anything before the connection ended.
    async fn converse(&self, stream: impl AsyncRead + AsyncWrite) -> bool {
        let (input, output) = tokio::io::split(stream);
        let (outbox, mut heard) = (Outbox::default(), false);
        {
            let mut state = self.state.lock();
            state.outbox = Some(outbox.clone());
            state.greet(&self.name);
            state.calls.values().for_each(|waiting| outbox.push_line(&waiting.line));
        }
        let reading = async {
            let mut lines = Lines::new(input);
            while let Some(line) = lines.next().await {
                heard = true;
                if let Line::Whole(line) = line {
                    Incoming::parse(&line).inspect(|message| self.take(message)).ok();
                }
            }
        };
        tokio::select! {
            biased;
            () = outbox.write_to(output) => {}
            () = reading => {}
        }
        // Our own questions are about to be asked again. Those of others reappear if their askers do the same.
        let mut state = self.state.lock();
        state.outbox = None;
        let own: HashSet<&String> = state.calls.values().filter_map(|waiting| waiting.question_id.as_ref()).collect();
        let others: Vec<String> = state.shown.iter().filter(|id| !own.contains(id)).cloned().collect();
        others.iter().for_each(|id| state.settle(Outcome::error(id, "the gate restarted")));
        heard
    }

    fn take(&self, message: &Incoming<'_>) {
        let mut state = self.state.lock();
        match message.method.as_deref() {
            Some("request") => {
                if let Ok(ServerRequest::ApprovalRequest(payload)) = message.params()
                    && let Some(request) =
                        payload.into_request().filter(|request| state.shown.insert(request.id.clone()))
                {
                    state.tell(Update::Requested(request.into()));
                }
            }
            Some(_) => {
                if let Ok(Event::ApprovalResponse(crate::ApprovalResponse { sayso: Some(outcome), .. })) =
                    message.params()
                {
                    state.settle(outcome);
                }
            }
            None => {
                if let Some(waiting) = message.id.as_ref().and_then(|id| state.calls.remove(&id.as_u64()?)) {
                    let _ = waiting.reply.send(message.outcome());
                }
            }
        }
    }

    fn fail_all(&self, why: &str) {
        for waiting in std::mem::take(&mut self.state.lock().calls).into_values() {
            let _ = waiting.reply.send(Err(rpc::Error::new(rpc::Error::INTERNAL, why)));
        }
    }
}

impl Gate for RemoteGate {
    fn ask(&self, question: Question) -> BoxFuture<'_, Outcome> {
        async move {
            let id = question.id.clone();
            let outcome = self
                .call(|number| rpc::request(number, "sayso/ask", question), Some(&id))
                .await
                .unwrap_or_else(|error| Outcome::error(&id, error));
            // The watcher hears of it before the asker does, even if the gate's own word of it is late or lost.
            let mut state = self.shared.state.lock();
            if state.shown.contains(&id) {
                state.settle(outcome.clone());
            }
            outcome
        }
        .boxed()
    }

    fn watch(&self, what: Watch) -> BoxStream<'static, Update> {
        let (sender, mut updates) = mpsc::unbounded_channel();
        let mut state = self.shared.state.lock();
        (state.watcher, state.shown) = (Some((what, sender)), HashSet::new());
        state.greet(&self.shared.name);
        self.shared.needed.notify_one();
        // Unconstrained, so that "nothing is ready" is true when a front-end asks without waiting.
        futures_util::stream::poll_fn(move |context| {
            std::pin::pin!(tokio::task::unconstrained(updates.recv())).poll(context)
        })
        .boxed()
    }

    fn answer(&self, answer: Answer) -> GateFuture<'_, Answered> {
        self.query(Query::Answer(answer))
    }

    fn answered_elsewhere(&self, session: SessionKey, call: Call) -> GateFuture<'_, bool> {
        self.query(Query::AnsweredElsewhere { session, call })
    }

    fn pending(&self) -> GateFuture<'_, Vec<Arc<Request>>> {
        self.query(Query::Pending {})
    }

    fn grants(&self) -> GateFuture<'_, Vec<Grant>> {
        self.query(Query::Grants {})
    }

    fn revoke(&self, revocation: Revocation) -> GateFuture<'_, Grant> {
        self.query(Query::Revoke(revocation))
    }

    fn sessions(&self) -> GateFuture<'_, Vec<SessionInfo>> {
        self.query(Query::Sessions {})
    }

    fn set_mode(&self, switch: ModeSwitch) -> GateFuture<'_, Mode> {
        self.query(Query::Mode(switch))
    }

    fn log(&self, filter: Filter, limit: usize) -> GateFuture<'_, Vec<Record>> {
        self.query(Query::Log { filter, limit })
    }

    fn stats(&self, filter: Filter) -> GateFuture<'_, Stats> {
        self.query(Query::Stats { filter })
    }
}
