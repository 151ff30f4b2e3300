//! What the team's thread lets the rest of the daemon know.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_policy::Approver;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::broker::Broker;
use crate::health::{self, Part};

/// The daemon's method that gives a [`Report`].
pub const METHOD: &str = "sayso/team";
/// How long after its start the daemon holds back a list of what waits, for a broker that is slow.
const FIRST_LOOK: Duration = Duration::from_millis(1500);

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub connected: bool,
    /// What keeps requests or answers from getting through.
    pub trouble: Option<String>,
    /// False if the broker lets this gate only ask.
    pub may_read_requests: bool,
    /// For the id of each request that this gate has tried to send.
    pub ours: HashMap<String, Fate>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fate {
    /// The broker has it for each approver.
    pub is_sent: bool,
    pub approved_by: Vec<Approver>,
}

/// Clones share it.
#[derive(Clone)]
pub struct Standing {
    facts: Arc<Mutex<Facts>>,
    /// The team's requests are on the board, or will not be soon.
    has_looked: watch::Sender<bool>,
    started: Instant,
}

#[derive(Default)]
struct Facts {
    has_team: bool,
    broker: Option<Broker>,
    only_asks: bool,
    inbox_trouble: Option<String>,
    answers_trouble: Option<String>,
    /// By the request's id.
    ours: HashMap<String, Fate>,
}

impl Standing {
    pub fn new() -> Self {
        Self { facts: Arc::default(), has_looked: watch::Sender::new(false), started: Instant::now() }
    }

    /// Whether requests may come at any time, so that the daemon must stay to tell of them.
    pub fn awaits_requests(&self) -> bool {
        let facts = self.facts.lock();
        facts.has_team && !facts.only_asks
    }

    pub fn first_look(&self) -> impl Future<Output = ()> + use<> {
        let mut has_looked = self.has_looked.subscribe();
        let deadline = self.started + FIRST_LOOK;
        async move {
            let _ = timeout_at(deadline, has_looked.wait_for(|has_looked| *has_looked)).await;
        }
    }

    pub fn report(&self) -> Report {
        let troubles = health::troubles();
        let known = [Part::Team, Part::TeamRequests].iter().find_map(|part| troubles.get(part));
        let facts = self.facts.lock();
        let connected = facts.broker.as_ref().is_some_and(|broker| broker.check_connected().is_ok());
        let trouble = known.map(|trouble| &trouble.why).or(facts.answers_trouble.as_ref());
        Report {
            connected,
            trouble: trouble.or(facts.inbox_trouble.as_ref()).cloned(),
            may_read_requests: !facts.only_asks,
            ours: facts.ours.clone(),
        }
    }

    pub(super) fn join(&self) {
        *self.facts.lock() = Facts { has_team: true, ..Facts::default() };
    }

    pub(super) fn leave(&self) {
        *self.facts.lock() = Facts::default();
        self.end_first_look();
    }

    pub(super) fn end_first_look(&self) {
        self.has_looked.send_replace(true);
    }

    pub(super) fn note_broker(&self, broker: &Broker) {
        self.facts.lock().broker = Some(broker.clone());
    }

    pub(super) fn note_inbox_read(&self) {
        let mut facts = self.facts.lock();
        facts.only_asks = false;
        facts.inbox_trouble = None;
        self.end_first_look();
    }

    pub(super) fn note_inbox_forbidden(&self) {
        let mut facts = self.facts.lock();
        facts.only_asks = true;
        facts.inbox_trouble = None;
        self.end_first_look();
    }

    pub(super) fn note_inbox_unread(&self, why: &anyhow::Error) {
        self.facts.lock().inbox_trouble = Some(format!("the team's requests cannot be read: {why}"));
        self.end_first_look();
    }

    pub(super) fn note_answers_read(&self) {
        self.facts.lock().answers_trouble = None;
    }

    pub(super) fn note_answers_unread(&self, why: &anyhow::Error) {
        self.facts.lock().answers_trouble = Some(format!("the team's answers cannot be read: {why}"));
    }

    pub(super) fn note_sent(&self, id: &str) {
        self.facts.lock().ours.entry(id.to_owned()).or_default().is_sent = true;
    }

    pub(super) fn note_approvals(&self, id: &str, approved_by: &[Approver]) {
        self.facts.lock().ours.entry(id.to_owned()).or_default().approved_by = approved_by.to_vec();
    }

    pub(super) fn forget_sent(&self, id: &str) {
        self.facts.lock().ours.remove(id);
    }
}
