//! The gate itself, which alone owns what is pending.

mod deciding;
mod hub;
mod own_prompt;
mod queries;
mod settle;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{broadcast, oneshot};

use crate::gate::{Gate, GateError, Query, Update, Watch};
use crate::home::Home;
use crate::outcome::{Ending, Outcome};
use crate::policies::PolicyFiles;
use crate::record::ApprovalMode;
use crate::request::{Question, Request, SessionKey, Wait};
use crate::store::Store;

const MAX_PENDING: usize = 100_000;
/// A watcher that falls further behind than this is resynchronised.
const HUB_CAPACITY: usize = 1024;

/// How long a call that is held for an inbox waits for one to come back, as after a reload.
const INBOX_GRACE: Duration = Duration::from_secs(2);

/// A gate in this process. Clones share it.
#[derive(Clone)]
pub struct ApprovalRuntime {
    // Never held across an await.
    state: Arc<Mutex<State>>,
}

struct State {
    home: Option<Home>,
    store: Store,
    policies: PolicyFiles,
    sessions: HashMap<SessionKey, Arc<deciding::Known>>,
    pending: HashMap<Arc<str>, Pending>,
    arrivals: u64,
    /// Decided, and waiting for the next commit.
    unsaved: Vec<settle::Settlement>,
    /// Pending, and not yet noted in the store.
    unnoted: Vec<Arc<str>>,
    notes_pending: bool,
    hub: broadcast::Sender<Update>,
    inboxes: usize,
    recent: own_prompt::Recent,
}

struct Pending {
    request: Arc<Request>,
    arrival: u64,
    wait: Wait,
    agent_insists: bool,
    asker: oneshot::Sender<Outcome>,
}

impl ApprovalRuntime {
    /// A gate that uses the person's policy file, and keeps grants and the audit log in their store.
    pub fn open(home: Home) -> Result<Self, GateError> {
        Ok(Self::new(Store::open(&home.store_file())?, Some(home)))
    }

    /// A gate that stores nothing on disk, and knows only the project's policy file.
    pub fn in_memory() -> Result<Self, GateError> {
        Ok(Self::new(Store::in_memory()?, None))
    }

    fn new(store: Store, home: Option<Home>) -> Self {
        let state = State {
            home,
            store,
            policies: PolicyFiles::default(),
            sessions: HashMap::new(),
            pending: HashMap::new(),
            arrivals: 0,
            unsaved: Vec::new(),
            unnoted: Vec::new(),
            notes_pending: false,
            hub: broadcast::Sender::new(HUB_CAPACITY),
            inboxes: 0,
            recent: own_prompt::Recent::default(),
        };
        Self { state: Arc::new(Mutex::new(state)) }
    }

    pub fn shared(&self) -> Arc<dyn Gate> {
        Arc::new(self.clone())
    }

    pub fn pending_count(&self) -> usize {
        self.state.lock().pending.len()
    }

    /// Keeps pending requests in the store too, for a gate that may be killed while its askers live on. Those that
    /// an earlier gate left, and that nobody asks again within `grace`, end as cancelled. Never returns.
    pub async fn outlive_crashes(&self, grace: Duration) {
        self.state.lock().notes_pending = true;
        let mut arrivals = self.watch(Watch::Quietly);
        let noting = async {
            while futures_util::StreamExt::next(&mut arrivals).await.is_some() {
                if !self.state.lock().unnoted.is_empty() {
                    // A request that is answered at once then costs no second write.
                    tokio::time::sleep(Duration::from_millis(10)).await;
                    self.state.lock().note_pending();
                }
            }
        };
        let reaping = async {
            tokio::time::sleep(grace).await;
            self.cancel_abandoned();
        };
        tokio::join!(noting, reaping);
    }

    /// Ends the requests that an earlier gate left and that nobody has asked again.
    pub fn cancel_abandoned(&self) {
        self.state.lock().cancel_abandoned();
    }

    /// Stores all that is still only in memory. Call it before the process ends.
    pub fn save(&self) {
        let mut state = self.state.lock();
        state.commit();
        state.note_pending();
    }

    /// Commits after other ready tasks have had their turn, so that a burst shares one transaction.
    async fn commit_soon(&self) {
        struct Commit<'a>(&'a ApprovalRuntime);
        impl Drop for Commit<'_> {
            fn drop(&mut self) {
                self.0.state.lock().commit();
            }
        }
        let _even_if_dropped = Commit(self);
        // tokio's own `yield_now` resumes tasks in reverse, and askers should hear in the order that they asked.
        let mut has_yielded = false;
        std::future::poll_fn(|context| {
            if std::mem::replace(&mut has_yielded, true) {
                return std::task::Poll::Ready(());
            }
            context.waker().wake_by_ref();
            std::task::Poll::Pending
        })
        .await;
    }

    async fn refuse_if_deserted(&self, id: &str) -> std::convert::Infallible {
        let mut was_deserted = false;
        while self.state.lock().pending.get(id).is_some_and(|pending| pending.wait == Wait::HoldOrRefuse) {
            tokio::time::sleep(INBOX_GRACE / 2).await;
            let mut state = self.state.lock();
            let refusal = state.pending.get(id).and_then(|pending| state.unattended(&pending.request, pending.wait));
            if let (true, Some(refusal)) = (std::mem::replace(&mut was_deserted, refusal.is_some()), refusal) {
                state.settle_pending(refusal, Vec::new());
                state.commit();
            }
        }
        std::future::pending().await
    }

    async fn decide(&self, question: Question) -> Outcome {
        let (id, timeout) = (question.id.clone(), question.timeout_ms.map(Duration::from_millis));
        let (asker, mut outcome) = oneshot::channel();
        let arrival = match self.state.lock().admit(question, asker) {
            Ok(arrival) => arrival,
            Err(error) => return Outcome::error(&id, error),
        };
        let withdrawal = Withdrawal { runtime: self, id: &id, arrival };
        if arrival.is_none() {
            self.commit_soon().await;
        }
        let waiting = async {
            tokio::select! { biased; ended = &mut outcome => ended, never = self.refuse_if_deserted(&id) => match never {} }
        };
        let ended = match timeout {
            Some(timeout) => tokio::time::timeout(timeout, waiting).await.ok(),
            None => Some(waiting.await),
        };
        let ended = match ended {
            Some(ended) => ended,
            None => {
                withdrawal.end(Ending::TimedOut, "nobody answered in time");
                outcome.await
            }
        };
        ended.unwrap_or_else(|_| Outcome::error(&id, "the request was asked again from elsewhere"))
    }
}

/// Withdraws a request when its asker goes.
struct Withdrawal<'a> {
    runtime: &'a ApprovalRuntime,
    id: &'a str,
    /// Tells this asker from a later one with the same id. `None` if the call never waited.
    arrival: Option<u64>,
}

impl Withdrawal<'_> {
    fn end(&self, result: Ending, reason: &str) {
        let Some(arrival) = self.arrival else { return };
        let mut state = self.runtime.state.lock();
        let Some(pending) = state.pending.get(self.id).filter(|pending| pending.arrival == arrival) else { return };
        let outcome = match pending.wait {
            wait if wait.shares_with_agent() => own_prompt::left_to_agent(self.id),
            _ => Outcome::new(self.id, result, ApprovalMode::Cancelled, reason),
        };
        state.settle_pending(outcome, Vec::new());
        state.commit();
    }
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.end(Ending::Cancelled, "its asker went away");
    }
}

impl Gate for ApprovalRuntime {
    fn ask(&self, question: Question) -> BoxFuture<'_, Outcome> {
        self.decide(question).boxed()
    }

    fn watch(&self, what: Watch) -> BoxStream<'static, Update> {
        hub::watch(self.clone(), what)
    }

    fn query(&self, query: Query) -> BoxFuture<'_, Result<Value, GateError>> {
        self.run_query(query).boxed()
    }
}
