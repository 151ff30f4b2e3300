//! A gate in another process.

mod connection;
mod state;

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use sayso_gate::{
    Answer, Answered, Away, Call, CallEnd, Departure, Diff, Filter, Gate, GateError, GateFuture, Grant, History,
    HistoryQuery, Landmark, Missed, Mode, ModeSwitch, Outcome, Page, PageQuery, Pick, Preview, Question, Record,
    Request, Return, Revocation, SessionInfo, SessionKey, Stats, Status, Step, ToolsQuery, Undo, Undone, Update, Watch,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::JoinSet;

pub use connection::{KEEPS_CLOSING, MAX_FUTILE_CONNECTIONS};
use state::{Reply, State, Waiting, Watcher};

use crate::lines::MAX_LINE_BYTES;
use crate::query::Query;
use crate::rpc;

/// The limit on one call, as JSON.
pub const MAX_CALL_BYTES: usize = MAX_LINE_BYTES / 2;

/// A client of [`WireServer::for_gate`](crate::WireServer::for_gate). When the connection drops it connects again and
/// repeats its questions under the same ids. It feeds one watcher: the latest.
pub struct RemoteGate {
    shared: Arc<Shared>,
    _connection: JoinSet<()>,
}

struct Shared {
    state: Mutex<State>,
    /// There is a reason to connect.
    needed: Notify,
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
        let shared = Arc::new(Shared { state: Mutex::new(State::new(name, needs_version)), needed: Notify::new() });
        let ours = shared.clone();
        let mut connection = JoinSet::new();
        connection.spawn(async move { ours.keep_connected(connect).await });
        Arc::new(Self { shared, _connection: connection })
    }

    fn query<T: DeserializeOwned>(&self, query: Query) -> GateFuture<'_, T> {
        async move { self.call(|number| rpc::tagged_request(number, query), None).await }.boxed()
    }

    /// A gate of an earlier version passes over the fields that it does not know. So it would approve the command that
    /// was to be amended, or grant for good what was to lapse.
    async fn check_is_current(&self) -> Result<(), GateError> {
        let advice = "If the gate is of an earlier version, let its requests end, and run `sayso daemon stop`";
        match self.status().await {
            Ok(_) => Ok(()),
            Err(error) => Err(GateError::Unavailable(format!("{error}. {advice}"))),
        }
    }

    /// `request` makes the message, given its number.
    async fn call<T: DeserializeOwned, Message: Serialize>(
        &self,
        request: impl FnOnce(u64) -> Message,
        question_id: Option<&str>,
    ) -> Result<T, GateError> {
        let (caller, replied) = oneshot::channel();
        let number = self.send(request, question_id, caller)?;
        let _withdrawal = Withdrawal { shared: &self.shared, number };
        match replied.await {
            Ok(Ok(result)) => Ok(serde_json::from_str(result.get())?),
            Ok(Err(error)) if error.code == rpc::Error::INVALID_PARAMS => Err(GateError::Invalid(error.message)),
            Ok(Err(error)) => Err(GateError::Unavailable(error.message)),
            Err(_) => Err(GateError::Unavailable("the connection to the gate was lost".to_owned())),
        }
    }

    /// Returns the call's number.
    fn send<Message: Serialize>(
        &self,
        request: impl FnOnce(u64) -> Message,
        question_id: Option<&str>,
        caller: oneshot::Sender<Reply>,
    ) -> Result<u64, GateError> {
        let mut state = self.shared.state.lock();
        let number = state.next_number();
        let line = serde_json::to_vec(&request(number))?;
        if line.len() > MAX_CALL_BYTES {
            return Err(GateError::Invalid("the call is larger than the limit of 32 MiB".to_owned()));
        }
        state.send(number, Waiting { line, question_id: question_id.map(str::to_owned), caller });
        if !state.is_connected() {
            self.shared.needed.notify_one();
        }
        Ok(number)
    }
}

/// Withdraws a call whose caller goes away before the reply.
struct Withdrawal<'a> {
    shared: &'a Shared,
    number: u64,
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.shared.state.lock().withdraw(self.number);
    }
}

impl Gate for RemoteGate {
    fn ask(&self, mut question: Question) -> BoxFuture<'_, Outcome> {
        async move {
            if question.landmarks.is_empty() {
                question.landmarks = Landmark::around(question.session.folders());
            }
            let id = question.id.clone();
            let question = question.sendable();
            let replied = self.call(|number| rpc::request(number, "sayso/ask", question), Some(&id)).await;
            let outcome = replied.unwrap_or_else(|error| Outcome::error(&id, error));
            // The watcher hears of it before the asker does, even if the gate's own word of it is late or lost.
            let mut state = self.shared.state.lock();
            if state.has_shown(&id) {
                state.settle(outcome.without_bounds());
            }
            outcome
        }
        .boxed()
    }

    fn watch(&self, what: Watch) -> BoxStream<'static, Update> {
        let (sender, mut updates) = mpsc::unbounded_channel();
        self.shared.state.lock().replace_watcher(Watcher { what, updates: sender });
        self.shared.needed.notify_one();
        futures_util::stream::poll_fn(move |context| {
            // Unconstrained, so that "nothing is ready" is true when a front-end asks without waiting.
            let next = std::pin::pin!(tokio::task::unconstrained(updates.recv()));
            next.poll(context)
        })
        .boxed()
    }

    fn answer(&self, answer: Answer) -> GateFuture<'_, Answered> {
        async move {
            if answer.command.is_some() || answer.denies || answer.lasts_ms.is_some() {
                self.check_is_current().await?;
            }
            self.query(Query::Answer(answer)).await
        }
        .boxed()
    }

    fn answered_elsewhere(&self, session: SessionKey, call: Call) -> GateFuture<'_, bool> {
        self.query(Query::AnsweredElsewhere { session, call })
    }

    fn ended(&self, end: CallEnd) -> GateFuture<'_, bool> {
        self.query(Query::Ended(end))
    }

    fn pending(&self) -> GateFuture<'_, Vec<Arc<Request>>> {
        async move {
            let mut page = self.pending_page(PageQuery::default()).await?;
            let mut requests = page.requests;
            while page.next.is_some() {
                page = self.pending_page(PageQuery { after: page.next, ..PageQuery::default() }).await?;
                requests.append(&mut page.requests);
            }
            Ok(requests)
        }
        .boxed()
    }

    fn pending_page(&self, query: PageQuery) -> GateFuture<'_, Page> {
        self.query(Query::PendingPage(query))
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
        async move {
            if switch.lasts_ms.is_some() {
                self.check_is_current().await?;
            }
            self.query(Query::Mode(ModeSwitch { session: switch.session.in_utf8(), ..switch })).await
        }
        .boxed()
    }

    fn log(&self, filter: Filter, limit: usize) -> GateFuture<'_, Vec<Record>> {
        self.query(Query::Log { filter, limit })
    }

    fn stats(&self, filter: Filter) -> GateFuture<'_, Stats> {
        self.query(Query::Stats { filter })
    }

    fn changes(&self, folder: PathBuf, limit: usize) -> GateFuture<'_, Vec<Step>> {
        self.query(Query::Changes { folder, limit })
    }

    fn diff(&self, pick: Pick) -> GateFuture<'_, Diff> {
        self.query(Query::Diff(pick))
    }

    fn undo(&self, undo: Undo) -> GateFuture<'_, Undone> {
        self.query(Query::Undo(undo))
    }

    fn denied_tools(&self, query: ToolsQuery) -> GateFuture<'_, Vec<String>> {
        self.query(Query::DeniedTools(query))
    }

    fn preview(&self, answer: Answer) -> GateFuture<'_, Preview> {
        self.query(Query::Preview(answer))
    }

    fn history(&self, query: HistoryQuery) -> GateFuture<'_, History> {
        self.query(Query::History(query))
    }

    fn status(&self) -> GateFuture<'_, Status> {
        self.query(Query::Status {})
    }

    fn go_away(&self, departure: Departure) -> GateFuture<'_, Away> {
        self.query(Query::Away(departure))
    }

    fn come_back(&self, comeback: Return) -> GateFuture<'_, Missed> {
        self.query(Query::Back(comeback))
    }
}
