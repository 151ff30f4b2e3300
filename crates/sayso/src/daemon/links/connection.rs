//! One connection to a far gate: the requests that it has on the board, and the calls that wait for its replies.
//!
//! Nothing is repeated on a later connection, where the same id might stand for another request.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use sayso_common::one_line;
use sayso_gate::{Answer, Answered, Gate, GateError, GateFuture, Outcome, Preview};
use sayso_wire::{Outbox, rpc};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use super::conversation::End;
use super::limits::check_waiting;
use super::link::Link;
use super::messages::{ANSWER, AWAY, About, PREVIEW, TOLD};
use super::naming::{Arrival, outcome_for};
use crate::daemon::far::FarGate;

const ERROR_WIDTH: usize = 600;

pub struct Reply {
    pub result: Result<Box<RawValue>, rpc::Error>,
    pub weight: usize,
}

pub enum NoReply {
    /// The connection has ended, or the far gate has restarted.
    Lost,
    TimedOut,
}

pub struct Connection {
    link: Arc<Link>,
    pub outbox: Outbox,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By far id.
    shown: HashMap<String, Shown>,
    /// By the id here.
    far_ids: HashMap<String, String>,
    /// That of all that are shown.
    weight: usize,
    calls: HashMap<u64, oneshot::Sender<Reply>>,
    last_call: u64,
}

struct Shown {
    id: String,
    weight: usize,
}

impl Connection {
    pub fn new(link: Arc<Link>) -> Self {
        Self { link, outbox: Outbox::default(), state: Mutex::default() }
    }

    pub fn waiting(&self) -> usize {
        self.state.lock().shown.len()
    }

    pub async fn show(self: &Arc<Self>, arrival: Arrival, weight: usize) -> Result<(), End> {
        let Link { name, here, names, .. } = &*self.link;
        let id = arrival.id_among(&mut names.lock(), name);
        let far_id = arrival.far_id().to_owned();
        if self.state.lock().far_ids.contains_key(&id) {
            return Ok(());
        }
        self.take_down(&far_id, |id| Outcome::error(id, format!("{name} has sent another request in its place")));
        {
            let mut state = self.state.lock();
            check_waiting(state.shown.len() + 1, state.weight + weight)?;
            state.weight += weight;
            state.far_ids.insert(id.clone(), far_id.clone());
            state.shown.insert(far_id, Shown { id: id.clone(), weight });
        }
        let request = arrival.into_shown(id.clone(), name, here.runtime.first_asked_at());
        here.board.show(Arc::new(request), self.clone());
        if here.runtime.status().await.is_ok_and(|status| status.away.is_some()) {
            self.person_is_away(&id);
        }
        Ok(())
    }

    /// `outcome` is given the id that it has here. Does nothing unless this connection shows it.
    pub fn take_down(&self, far_id: &str, outcome: impl FnOnce(&str) -> Outcome) {
        let mut state = self.state.lock();
        let Some(Shown { id, weight }) = state.shown.remove(far_id) else { return };
        state.far_ids.remove(&id);
        state.weight -= weight;
        self.link.here.board.take_down(outcome(&id));
    }

    /// Takes all its requests off the board, and gives up on all replies.
    pub fn clear(&self, why: &str) {
        let mut state = self.state.lock();
        let cleared = State { last_call: state.last_call, ..State::default() };
        for id in std::mem::replace(&mut *state, cleared).far_ids.keys() {
            self.link.here.board.take_down(Outcome::unreachable(id, why));
        }
    }

    /// Sends a request, and gives its number.
    pub fn send(&self, method: &str, params: impl Serialize) -> u64 {
        let mut state = self.state.lock();
        state.last_call += 1;
        self.outbox.push(&rpc::request(state.last_call, method, params));
        state.last_call
    }

    pub async fn call(&self, method: &str, params: impl Serialize) -> Result<Reply, NoReply> {
        let (caller, replied) = oneshot::channel();
        let number = self.send(method, params);
        self.state.lock().calls.insert(number, caller);
        let waiting = async {
            // A far side that does not read could still guess what to reply.
            self.outbox.room().await;
            replied.await.map_err(|_| NoReply::Lost)
        };
        let reply = tokio::time::timeout(self.link.entry.timeout(), waiting).await;
        self.state.lock().calls.remove(&number);
        reply.unwrap_or(Err(NoReply::TimedOut))
    }

    pub fn take_reply(&self, number: u64, reply: Reply) {
        if let Some(caller) = self.state.lock().calls.remove(&number) {
            let _ = caller.send(reply);
        }
    }

    /// The answer as the far gate is to get it.
    fn addressed(&self, answer: Answer) -> Result<Answer, GateError> {
        let far_id = self.state.lock().far_ids.get(&answer.request_id).cloned();
        let gone = || GateError::Unavailable("that request is not waiting any more".to_owned());
        Ok(Answer { request_id: far_id.ok_or_else(gone)?, by: self.signed(&answer.by), ..answer })
    }

    /// For the far log.
    fn signed(&self, by: &str) -> String {
        let user = uzers::get_current_username().unwrap_or_default();
        let system = rustix::system::uname();
        let host = system.nodename().to_string_lossy();
        format!("{by} of {}@{host}, through the link {}", user.display(), self.link.name)
    }

    /// Gives the result and its weight.
    async fn put<T: DeserializeOwned>(&self, method: &str, answer: &Answer) -> Result<(T, usize), GateError> {
        let name = &self.link.name;
        let unknown = |what: &str| {
            GateError::Unavailable(format!("{name} {what}, so it is not known what came of this. Its own log says"))
        };
        let Reply { result, weight } = match self.call(method, answer).await {
            Ok(reply) => reply,
            Err(NoReply::Lost) => return Err(unknown("was lost before it replied")),
            Err(NoReply::TimedOut) => return Err(unknown("did not reply in time")),
        };
        let error = match result {
            Ok(result) => match serde_json::from_str(result.get()) {
                Ok(result) => return Ok((result, weight)),
                Err(_) => return Err(unknown("gave a reply that cannot be read")),
            },
            Err(error) => error,
        };
        let why = format!("on {name}: {}", one_line(&error.message, ERROR_WIDTH));
        let is_refused = error.code == rpc::Error::INVALID_PARAMS;
        Err(if is_refused { GateError::Invalid(why) } else { GateError::Unavailable(why) })
    }

    fn tell(&self, method: &str, id: &str, by: &str) {
        let Some(far_id) = self.state.lock().far_ids.get(id).cloned() else { return };
        self.outbox.push(&rpc::notification(method, About { id: far_id, by: self.signed(by) }));
    }
}

impl FarGate for Connection {
    fn answer(&self, answer: Answer) -> GateFuture<'_, Answered> {
        async move {
            let id = answer.request_id.clone();
            let answer = self.addressed(answer)?;
            let (Answered { first, outcome }, weight) = self.put(ANSWER, &answer).await?;
            let outcome = outcome_for(&id, outcome, weight);
            // The far gate's own word of it may come later, or never.
            if self.state.lock().far_ids.contains_key(&id) {
                self.take_down(&answer.request_id, |_| outcome.clone());
            }
            Ok(Answered { first, outcome })
        }
        .boxed()
    }

    fn preview(&self, answer: Answer) -> GateFuture<'_, Preview> {
        async move {
            let (preview, _) = self.put(PREVIEW, &self.addressed(answer)?).await?;
            Ok(preview)
        }
        .boxed()
    }

    fn person_was_told(&self, id: &str) {
        self.tell(TOLD, id, "a notification");
    }

    fn person_is_away(&self, id: &str) {
        self.tell(AWAY, id, "`sayso away`");
    }
}
