//! Tells the retry that a server's `input_required` asks for from a new call.
//!
//! Each such response is good for one retry, with the same parameters and the state that the server gave.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::{Duration, Instant};

use sayso_wire::rpc::Incoming;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::doors::proxy::key;

/// How long the person has for the server's questions, before the retry asks as a new call.
const GOOD_FOR: Duration = Duration::from_secs(60 * 60);
const MAX_INVITATIONS: usize = 256;
/// The parameters in which a retry may differ from its call.
const OF_ONE_ROUND: [&str; 3] = ["_meta", "inputResponses", "requestState"];

#[derive(Default)]
pub(super) struct Retries {
    /// The requests that the server has not answered, by [`loose_key`].
    sent: RefCell<HashMap<String, Sent>>,
    /// The oldest first.
    invitations: RefCell<VecDeque<Invitation>>,
}

/// Of a call's parameters as they were written, since parsing rounds large numbers.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct CallDigest([u8; 32]);

#[derive(Clone, Copy)]
pub(super) enum Sent {
    ApprovedCall(CallDigest),
    Other,
    /// Several requests had this id at once, so a response could be to any of them.
    Ambiguous,
}

/// What a retry adds to its call.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Retry {
    input_responses: Option<BTreeMap<String, IgnoredAny>>,
    request_state: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallResult {
    result_type: String,
    input_requests: Option<BTreeMap<String, IgnoredAny>>,
    request_state: Option<String>,
}

struct Invitation {
    call: CallDigest,
    questions: BTreeMap<String, IgnoredAny>,
    state: Option<String>,
    given: Instant,
}

impl CallDigest {
    pub fn of(call: &Incoming<'_>) -> Option<Self> {
        let mut params: BTreeMap<String, &RawValue> = serde_json::from_str(call.params?.get()).ok()?;
        params.retain(|name, _| !OF_ONE_ROUND.contains(&name.as_str()));
        Some(Self(Sha256::digest(serde_json::to_vec(&params).ok()?).into()))
    }
}

impl Invitation {
    fn is_for(&self, call: CallDigest, retry: &Retry) -> bool {
        let mut answered = retry.input_responses.iter().flat_map(BTreeMap::keys);
        self.call == call
            && self.state == retry.request_state
            && answered.all(|question| self.questions.contains_key(question))
            && self.given.elapsed() < GOOD_FOR
    }
}

impl Retries {
    /// A request is on its way to the server.
    pub fn note_request(&self, id: Option<&Value>, request: Sent) {
        let Some(id) = id else { return };
        self.sent.borrow_mut().entry(loose_key(id)).and_modify(|sent| *sent = Sent::Ambiguous).or_insert(request);
    }

    pub fn note_response(&self, response: &Incoming<'_>) {
        let Some(id) = response.id.as_ref().map(loose_key) else { return };
        let mut sent = self.sent.borrow_mut();
        match sent.remove(&id) {
            Some(Sent::ApprovedCall(call)) => self.invite_if_asked(call, response),
            Some(Sent::Ambiguous) => {
                sent.insert(id, Sent::Ambiguous);
            }
            Some(Sent::Other) | None => {}
        }
    }

    fn invite_if_asked(&self, call: CallDigest, response: &Incoming<'_>) {
        let Ok(result) = response.outcome::<CallResult>() else { return };
        if result.result_type != "input_required" {
            return;
        }
        let mut invitations = self.invitations.borrow_mut();
        if invitations.len() == MAX_INVITATIONS {
            invitations.pop_front();
        }
        let questions = result.input_requests.unwrap_or_default();
        invitations.push_back(Invitation { call, questions, state: result.request_state, given: Instant::now() });
    }

    /// Whether the server asked for this call. If so, no other can say the same.
    pub fn redeem(&self, call: CallDigest, message: &Incoming<'_>) -> bool {
        let mut invitations = self.invitations.borrow_mut();
        if invitations.is_empty() {
            return false;
        }
        let Ok(retry) = message.params::<Retry>() else { return false };
        let has_answers = retry.input_responses.as_ref().is_some_and(|answers| !answers.is_empty());
        if !has_answers && retry.request_state.is_none() {
            return false;
        }
        let Some(at) = invitations.iter().position(|invitation| invitation.is_for(call, &retry)) else { return false };
        invitations.remove(at);
        true
    }
}

/// To a server in JavaScript, `1` and `1.0` are the same id.
fn loose_key(id: &Value) -> String {
    match id.as_f64() {
        Some(number) => number.to_string(),
        None => key(Some(id)),
    }
}
