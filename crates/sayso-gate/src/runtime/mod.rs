//! The gate itself, which alone owns what is pending.

mod absence;
mod admitting;
mod amending;
mod answering;
mod carrying;
mod checkpointing;
mod confining;
mod deciding;
mod ending;
mod explaining;
mod granting;
mod hazards;
mod hub;
mod judging;
mod modes;
mod optional;
mod own_prompt;
mod previewing;
mod queries;
mod repeating;
mod restarts;
mod routing;
mod settle;
mod steps;
mod undoing;
mod voting;
mod waiting;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use checkpointing::checkpoints_of;
use parking_lot::Mutex;
use sayso_policy::Conduct;
use sayso_sandbox::checkpoints::Checkpoints;
use tokio::sync::{Notify, Semaphore, broadcast, oneshot};

use crate::gate::{Gate, GateError, Update};
use crate::home::Home;
use crate::outcome::Outcome;
use crate::policies::PolicyFiles;
use crate::purpose::Purpose;
use crate::request::{Amendable, Request, Stage, Wait};
use crate::session::SessionKey;
use crate::store::Store;

/// A watcher that falls further behind than this is resynchronised.
const HUB_CAPACITY: usize = 1024;

/// A gate in this process. Clones share it.
#[derive(Clone)]
pub struct ApprovalRuntime {
    // Never held across an await.
    state: Arc<Mutex<State>>,
    sandbox: Arc<tokio::sync::Mutex<confining::Readiness>>,
    /// `None` in a gate that stores nothing on disk. Work on them blocks. A step has the id of its request.
    checkpoints: Option<Arc<Checkpoints>>,
    steps: Arc<Mutex<steps::Steps>>,
    optional: Arc<Mutex<optional::Optional>>,
    /// The turns at looking behind a request.
    looks: Arc<Semaphore>,
}

struct State {
    home: Option<Home>,
    store: Store,
    policies: PolicyFiles,
    sessions: HashMap<SessionKey, Arc<deciding::Known>>,
    /// What their doors last said of them, unmasked.
    purposes: HashMap<SessionKey, Purpose>,
    pending: HashMap<Arc<str>, Pending>,
    /// How many questions have come.
    arrivals: u64,
    /// Decided, and waiting for the next commit.
    unsaved: Vec<settle::Settlement>,
    /// Pending, and not yet noted in the store.
    unnoted: Vec<Arc<str>>,
    notes_pending: bool,
    hub: broadcast::Sender<Update>,
    /// How many inboxes are open.
    inboxes: usize,
    /// The session of each watcher that has only one.
    watched: Vec<SessionKey>,
    recent: own_prompt::Recent,
    approvals: carrying::Approvals,
    /// Somebody carries requests to a team.
    serves_team: bool,
    /// The public key that signs them, once that is known.
    own_key: Option<String>,
}

struct Pending {
    request: Arc<Request>,
    arrival: u64,
    wait: Wait,
    stage: Stage,
    conduct: Conduct,
    amendable: Option<Amendable>,
    /// Of the members who have approved it. Whether each counts is told anew with every vote.
    approving_keys: Vec<String>,
    asker: oneshot::Sender<Outcome>,
    /// Tells the asker's task to judge it again.
    review: Arc<Notify>,
}

impl Pending {
    /// Sorts the oldest first.
    fn seniority(&self) -> (i64, u64) {
        (self.request.asked_at, self.arrival)
    }
}

impl ApprovalRuntime {
    /// A gate that uses the person's policy file, and keeps grants and the audit log in their store.
    pub fn open(home: Home) -> Result<Self, GateError> {
        let store = Store::open(&home.store_file())?;
        Store::keep_reserve(&home.store_file());
        Ok(Self::new(store, Some(home)))
    }

    /// A gate that stores nothing on disk, and knows only the project's policy file.
    pub fn in_memory() -> Result<Self, GateError> {
        Ok(Self::new(Store::in_memory()?, None))
    }

    fn new(store: Store, home: Option<Home>) -> Self {
        let policies = home.as_ref().map(PolicyFiles::of).unwrap_or_default();
        let checkpoints = home.as_ref().map(checkpoints_of).map(Arc::new);
        let state = State {
            home,
            store,
            policies,
            sessions: HashMap::new(),
            purposes: HashMap::new(),
            pending: HashMap::new(),
            arrivals: 0,
            unsaved: Vec::new(),
            unnoted: Vec::new(),
            notes_pending: false,
            hub: broadcast::Sender::new(HUB_CAPACITY),
            inboxes: 0,
            watched: Vec::new(),
            recent: own_prompt::Recent::default(),
            approvals: carrying::Approvals::default(),
            serves_team: false,
            own_key: None,
        };
        Self {
            state: Arc::new(Mutex::new(state)),
            sandbox: Arc::default(),
            checkpoints,
            steps: Arc::default(),
            optional: Arc::default(),
            looks: Arc::new(Semaphore::new(explaining::MAX_LOOKS)),
        }
    }

    pub fn shared(&self) -> Arc<dyn Gate> {
        Arc::new(self.clone())
    }

    pub fn pending_count(&self) -> usize {
        self.state.lock().pending.len()
    }
}
