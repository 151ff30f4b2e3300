//! The far requests that are waiting, and the way back to each one's gate.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures_util::Stream;
use parking_lot::Mutex;
use sayso_gate::{
    Answer, Answered, Cursor, FAR, GateError, GateFuture, Outcome, Placed, Preview, Request, Update, Watch,
};
use tokio::sync::watch;

/// How many outcomes are kept for answers that come late.
const REMEMBERED: usize = 1024;
/// Above any arrival at this gate, so that no two requests share a place, and still exact in JavaScript.
const FIRST_ARRIVAL: u64 = 1 << 52;

/// Takes the answers to the requests that it has put on the board, under the ids that they have there.
pub trait FarGate: Send + Sync + 'static {
    fn answer(&self, answer: Answer) -> GateFuture<'_, Answered>;

    fn preview(&self, answer: Answer) -> GateFuture<'_, Preview>;

    /// A notification of this request has gone out.
    fn person_was_told(&self, _id: &str) {}

    /// The person has gone away while this request waited.
    fn person_is_away(&self, _id: &str) {}
}

/// Clones share it.
#[derive(Clone, Default)]
pub struct Board {
    state: Arc<Mutex<State>>,
    /// How many inboxes are open.
    inboxes: watch::Sender<usize>,
}

#[derive(Default)]
struct State {
    /// By arrival.
    shown: BTreeMap<u64, Shown>,
    arrival_of: HashMap<String, u64>,
    arrivals: u64,
    /// The latest first.
    ended: VecDeque<Arc<Outcome>>,
    readers: HashMap<u64, Reader>,
    last_reader: u64,
}

#[derive(Clone)]
pub(super) struct Shown {
    pub request: Arc<Request>,
    pub gate: Arc<dyn FarGate>,
}

/// How far a watcher has come. One that stalls is owed only the ends of the requests that it was given.
#[derive(Default)]
struct Reader {
    /// It has been given each request that arrived before this and is still shown.
    next_arrival: u64,
    endings: VecDeque<Arc<Outcome>>,
    waker: Option<Waker>,
}

impl Reader {
    fn wake(&mut self) {
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }
}

impl Board {
    /// Its id starts with `far:` and ends with the id that its own gate gave it, and its `machine` is set. An id
    /// stands for one content, so this does nothing if the id is shown already.
    pub fn show(&self, request: Arc<Request>, gate: Arc<dyn FarGate>) {
        let request = with_far_session(request);
        let mut state = self.state.lock();
        if state.arrival_of.contains_key(&request.id) {
            return;
        }
        state.arrivals += 1;
        let arrival = FIRST_ARRIVAL + state.arrivals;
        state.arrival_of.insert(request.id.clone(), arrival);
        state.shown.insert(arrival, Shown { request, gate });
        for reader in state.readers.values_mut() {
            reader.wake();
        }
    }

    /// Does nothing if the request is not shown.
    pub fn take_down(&self, outcome: Outcome) {
        let mut state = self.state.lock();
        let Some(arrival) = state.arrival_of.remove(&outcome.request_id) else { return };
        state.shown.remove(&arrival);
        let outcome = Arc::new(outcome.without_bounds());
        for reader in state.readers.values_mut() {
            if arrival < reader.next_arrival {
                reader.endings.push_back(outcome.clone());
                reader.wake();
            }
        }
        state.ended.truncate(REMEMBERED - 1);
        state.ended.push_front(outcome);
    }

    pub fn count(&self) -> usize {
        self.state.lock().shown.len()
    }

    /// How many inboxes are open on this machine.
    pub fn inboxes(&self) -> watch::Receiver<usize> {
        self.inboxes.subscribe()
    }

    pub(super) fn all(&self) -> Vec<Shown> {
        self.state.lock().shown.values().cloned().collect()
    }

    /// Lends out the requests, each with its place in a list.
    pub(super) fn with_places<T>(&self, read: impl FnOnce(Vec<Placed<'_>>) -> T) -> T {
        let state = self.state.lock();
        let mut places = Vec::new();
        for (&arrival, Shown { request, .. }) in &state.shown {
            places.push(Placed { place: Cursor { asked_at: request.asked_at, arrival }, request });
        }
        read(places)
    }

    pub(super) fn gate_of(&self, id: &str) -> Option<Arc<dyn FarGate>> {
        let state = self.state.lock();
        let shown = state.shown.get(state.arrival_of.get(id)?)?;
        Some(shown.gate.clone())
    }

    /// How a request that is not shown has ended. The error says why that is not known.
    pub(super) fn outcome_of(&self, id: &str) -> Result<Outcome, GateError> {
        let state = self.state.lock();
        match state.ended.iter().find(|outcome| outcome.request_id == id) {
            Some(outcome) if outcome.out_of_reach => Err(GateError::Unavailable(outcome.reason.clone())),
            Some(outcome) => Ok(Outcome::clone(outcome)),
            None => Err(GateError::Invalid(format!(
                "no request has the id {id}. It has ended, or its machine is out of reach. `sayso pending` lists \
                 those that wait"
            ))),
        }
    }

    /// The requests that are shown now, and then each change, with no gap or repeat.
    pub(super) fn watch(&self, what: &Watch) -> impl Stream<Item = Update> + use<> {
        let is_inbox = *what == Watch::Everything;
        if is_inbox {
            self.inboxes.send_modify(|count| *count += 1);
        }
        let mut state = self.state.lock();
        state.last_reader += 1;
        let number = state.last_reader;
        state.readers.insert(number, Reader::default());
        let watcher = Watcher { board: self.clone(), number, is_inbox };
        futures_util::stream::poll_fn(move |context| watcher.poll_next(context))
    }
}

/// Gives its session a name that none on this machine has, so that nothing meant for one reaches the other.
fn with_far_session(mut request: Arc<Request>) -> Arc<Request> {
    let Request { session, machine, .. } = Arc::make_mut(&mut request);
    let machine = machine.as_ref().map_or("", |machine| &machine.name);
    session.key.session = format!("{FAR}{machine}:{}", session.key.session);
    request
}

struct Watcher {
    board: Board,
    number: u64,
    is_inbox: bool,
}

impl Watcher {
    fn poll_next(&self, context: &Context<'_>) -> Poll<Option<Update>> {
        let mut state = self.board.state.lock();
        let State { shown, readers, .. } = &mut *state;
        let Some(reader) = readers.get_mut(&self.number) else { return Poll::Ready(None) };
        // Ends go first, since a request can come back under its id.
        if let Some(outcome) = reader.endings.pop_front() {
            return Poll::Ready(Some(Update::Settled(outcome)));
        }
        if let Some((arrival, next)) = shown.range(reader.next_arrival..).next() {
            reader.next_arrival = arrival + 1;
            return Poll::Ready(Some(Update::Requested(next.request.clone())));
        }
        reader.waker = Some(context.waker().clone());
        Poll::Pending
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.board.state.lock().readers.remove(&self.number);
        if self.is_inbox {
            self.board.inboxes.send_modify(|count| *count -= 1);
        }
    }
}
