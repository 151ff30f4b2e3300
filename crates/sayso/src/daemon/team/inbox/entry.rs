//! One request of another member, as this gate holds it.

use std::sync::Arc;

use sayso_common::one_line;
use sayso_gate::{ApprovalMode, Ending, Machine, Outcome, Question, Reach, Request};
use sayso_policy::Approver;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::answering::Word;
use super::holdings::Name;
use crate::daemon::far::{Names, claims};
use crate::daemon::team::is_fit_for_name;
use crate::daemon::team::message::{Asked, Ended, MAX_WORDS, Progress};
use crate::output::counted;

/// So much of a digest or a key is too much to match by trying.
const DIGEST_SHOWN: usize = 32;
const KEY_SHOWN: usize = 14;
const MAX_MACHINE_BYTES: usize = 40;

pub struct Entry {
    /// As the board has it.
    pub request: Arc<Request>,
    /// As its own gate knows it.
    pub own_id: String,
    pub bytes: usize,
    /// Its asker is in this member's own `[approvers]`.
    pub is_listed: bool,
    /// When the broker last gave it.
    pub came_at: Instant,
    pub lease: Option<Lease>,
    pub is_shown: bool,
    pub listeners: Vec<Listener>,
}

/// Its gate's word that a request waits.
pub struct Lease {
    pub progress: Progress,
    pub until: Instant,
}

/// A person who has answered, and waits to hear what came of it.
pub struct Listener {
    pub approves: bool,
    pub given_at: i64,
    pub word: oneshot::Sender<Word>,
}

impl Entry {
    /// `None` if it is not for this key, or no gate would have sent it.
    pub fn new(
        asked: Asked,
        name: &Name,
        listed: Option<&Approver>,
        bytes: usize,
        own_key: &str,
        ids: &mut Names,
    ) -> Option<Self> {
        let Asked { machine, mut request, .. } = asked;
        as_approver(&request, own_key)?;
        if !Question::is_possible_id(&request.id) {
            return None;
        }
        let own_id = request.id;
        // Keys cost nothing to make, so all share one source: no key can take over the short id of another's request.
        let content = format!("{:.KEY_SHOWN$}:{:.DIGEST_SHOWN$}", name.asker, name.digest);
        request.id = ids.id_for("team", &own_id, &content);
        request.machine = Some(Machine { name: machine_name(&machine, &name.asker, listed), reach: Reach::Team });
        request.asked_at = claims::time_of_asking(request.asked_at);
        request.decision.suggested.clear();
        request.context.may_be_amended = false;
        request.ask.bound_to.clear();
        let request = Arc::new(request);
        Some(Self {
            request,
            own_id,
            bytes,
            is_listed: listed.is_some(),
            came_at: Instant::now(),
            lease: None,
            is_shown: false,
            listeners: vec![],
        })
    }

    /// Of the approvals only this member's is kept, since a lease does not count towards an asker's bytes.
    pub fn renew(&mut self, mut lease: Lease, own_key: &str) {
        let approved_by = &lease.progress.approved_by;
        let has_approved = |own: &&Approver| approved_by.iter().any(|approver| approver.is_same_person(own));
        let own = as_approver(&self.request, own_key).filter(has_approved);
        lease.progress.approved_by = own.into_iter().cloned().collect();
        self.lease = Some(lease);
    }

    pub fn is_leased(&self) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.until > Instant::now())
    }

    /// What to tell this key's person, if the asking gate has counted their approval.
    pub fn counted(&self, own_key: &str) -> Option<Outcome> {
        let Progress { approved_by, missing, .. } = &self.lease.as_ref()?.progress;
        let own = as_approver(&self.request, own_key)?;
        approved_by.iter().find(|approver| approver.is_same_person(own))?;
        let reason = counted(*missing, "more approval");
        Some(Outcome::new(&self.request.id, Ending::Counted, ApprovalMode::Manual, reason))
    }

    pub fn outcome(&self, ended: &Ended) -> Outcome {
        Outcome {
            feedback: one_line(&ended.feedback, MAX_WORDS),
            answered_by: ended.answered_by.as_ref().map(|who| one_line(who, MAX_WORDS)),
            ..Outcome::new(&self.request.id, ended.result, ended.approval_mode, one_line(&ended.reason, MAX_WORDS))
        }
    }
}

fn as_approver<'a>(request: &'a Request, key: &str) -> Option<&'a Approver> {
    request.quorums().flat_map(|quorum| &quorum.approvers).find(|approver| approver.key == key)
}

/// What an asker calls itself is marked as that, and cannot imitate the start of its key, which follows.
fn machine_name(claimed: &str, key: &str, listed: Option<&Approver>) -> String {
    let name = match listed.and_then(|colleague| colleague.name.as_deref()) {
        Some(name) => one_line(name, MAX_MACHINE_BYTES),
        None => {
            let plain = claimed.chars().filter(|c| is_fit_for_name(*c));
            format!("unverified {}", plain.take(MAX_MACHINE_BYTES).collect::<String>())
        }
    };
    format!("{name} ({key:.KEY_SHOWN$})")
}
