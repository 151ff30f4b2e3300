//! Makes a far gate's requests and outcomes fit to stand beside this machine's.

use sayso_common::one_line;
use sayso_gate::{Machine, Outcome, Question, Reach, Request};

use crate::daemon::far::{Names, claims};

const DIGEST_CHARS: usize = 32;
/// An outcome is kept for a while, so one that is heavier is cut down.
const HEAVIEST_OUTCOME: usize = 32 << 10;
const TEXT_WIDTH: usize = 1000;

/// A request as its gate sent it.
pub struct Arrival {
    request: Request,
    /// Of all that it shows but its times, which differ when its gate restarts.
    digest: String,
}

impl Arrival {
    /// `None` if no gate would have sent it.
    pub fn of(mut request: Request) -> Option<Self> {
        if !Question::is_possible_id(&request.id) {
            return None;
        }
        let asked_at = std::mem::take(&mut request.asked_at);
        let deadline = request.context.deadline.take();
        let mut digest = sayso_policy::digest(&serde_json::to_string(&request).ok()?);
        digest.truncate(DIGEST_CHARS);
        request.asked_at = asked_at;
        request.context.deadline = deadline;
        Some(Self { request, digest })
    }

    pub fn far_id(&self) -> &str {
        &self.request.id
    }

    pub fn id_among(&self, names: &mut Names, link: &str) -> String {
        names.id_for(&format!("link:{link}"), self.far_id(), &self.digest)
    }

    /// Whatever time it claims, it comes after the oldest request that waits here, which was asked at `first_here`.
    pub fn into_shown(self, id: String, link: &str, first_here: Option<i64>) -> Request {
        let mut request = self.request;
        let earliest = first_here.map_or(i64::MIN, |first| first + 1);
        request.id = id;
        request.machine = Some(Machine { name: link.to_owned(), reach: Reach::Link });
        request.asked_at = claims::time_of_asking(request.asked_at).max(earliest);
        request.context.deadline = claims::deadline(request.context.deadline);
        request
    }
}

/// A far gate's outcome, for the request that has `id` here. `weight` is that of the message that it came in.
pub fn outcome_for(id: &str, outcome: Outcome, weight: usize) -> Outcome {
    if weight <= HEAVIEST_OUTCOME {
        return Outcome { request_id: id.to_owned(), bounds: None, step: None, out_of_reach: false, ..outcome };
    }
    Outcome {
        feedback: one_line(&outcome.feedback, TEXT_WIDTH),
        answered_by: outcome.answered_by.map(|who| one_line(&who, TEXT_WIDTH)),
        amended: outcome.amended.map(|command| one_line(&command, TEXT_WIDTH)),
        ..Outcome::new(id, outcome.result, outcome.approval_mode, one_line(&outcome.reason, TEXT_WIDTH))
    }
}
