//! Takes the person's answer to one request of another member, and says what came of it.

use std::time::Duration;

use futures_util::FutureExt;
use sayso_gate::{Answer, Answered, Fit, GateError, GateFuture, Preview, Reply};
use sayso_policy::mask_secrets;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::holdings::Name;
use crate::daemon::far::FarGate;
use crate::daemon::team::message::Ballot;

pub const PATIENCE: Duration = Duration::from_secs(3);
/// However it is escaped, a ballot then stays within its limit.
const MAX_FEEDBACK_BYTES: usize = 4096;

const ONLY_ONCE: &str = "a team's request takes a plain yes or no. It makes no grant or denial, and cannot be amended";
const UNCONFIRMED: &str = "your answer was sent, but the asking gate has not confirmed it. It counts once that gate \
    reads it, if the request still waits";
const YES_UNSENT: &str = "the broker has not confirmed your approval, and it is not sent again. Answer again once \
    `sayso team status` says that the broker is reached";
const NO_UNSENT: &str = "the broker has not taken your answer yet, so it does not count yet. The daemon keeps trying for \
    15 minutes. `sayso team status` says more";

/// What the asking gate says of a ballot.
pub type Word = Result<Answered, GateError>;

/// A ballot for the team's thread to sign and send.
pub struct Errand {
    pub ballot: Ballot,
    pub word: oneshot::Sender<Word>,
    pub stored: oneshot::Sender<()>,
}

/// The way back to one request, just as it was shown.
pub struct WayBack {
    pub name: Name,
    /// As the asking gate knows it.
    pub request_id: String,
    pub errands: mpsc::UnboundedSender<Errand>,
}

impl FarGate for WayBack {
    fn answer(&self, answer: Answer) -> GateFuture<'_, Answered> {
        self.send(answer).boxed()
    }

    fn preview(&self, answer: Answer) -> GateFuture<'_, Preview> {
        let preview = match flaw_of(&answer) {
            Some(flaw) => Preview::new(Fit::Refused, flaw),
            None => Preview::new(Fit::Whole, "answers this request only"),
        };
        std::future::ready(Ok(preview)).boxed()
    }
}

impl WayBack {
    async fn send(&self, answer: Answer) -> Word {
        if let Some(flaw) = flaw_of(&answer) {
            return Err(GateError::Invalid(flaw.to_owned()));
        }
        let ballot = Ballot {
            asker: self.name.asker.clone(),
            request_id: self.request_id.clone(),
            digest: self.name.digest.clone(),
            approves: answer.response == Reply::Approve,
            feedback: answer.feedback.map(|feedback| mask_secrets(&feedback).into_owned()),
            given_at: jiff::Timestamp::now().as_microsecond(),
        };
        let unsent = if ballot.approves { YES_UNSENT } else { NO_UNSENT };
        let (word, heard) = oneshot::channel();
        let (stored, mut was_stored) = oneshot::channel();
        if self.errands.send(Errand { ballot, word, stored }).is_err() {
            return Err(GateError::Unavailable("the team's settings have just changed. Answer again".to_owned()));
        }
        if let Ok(Ok(word)) = timeout(PATIENCE, heard).await {
            return word;
        }
        let state = if was_stored.try_recv().is_ok() { UNCONFIRMED } else { unsent };
        Err(GateError::Unavailable(state.to_owned()))
    }
}

fn flaw_of(answer: &Answer) -> Option<&'static str> {
    let names_rules = answer.rules.as_ref().is_some_and(|rules| !rules.is_empty());
    if answer.stores_rules() || names_rules || answer.lasts_ms.is_some() || answer.command.is_some() {
        return Some(ONLY_ONCE);
    }
    if answer.feedback.as_ref().is_some_and(|feedback| feedback.len() > MAX_FEEDBACK_BYTES) {
        return Some("feedback to another member can have at most 4,096 bytes");
    }
    None
}
