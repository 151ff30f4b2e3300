//! Makes a far gate's requests and outcomes fit to stand beside this machine's.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;
use sayso_common::one_line;
use sayso_gate::{FAR, Machine, Outcome, Reach, Request};

/// As at any gate.
const MAX_ID_BYTES: usize = 128;
const DIGEST_CHARS: usize = 32;
/// For so many far ids, a link remembers what each first stood for.
const REMEMBERED: usize = 20_000;
/// No time of a far request is further than this from now.
const FURTHEST_MS: i64 = 30 * 24 * 3600 * 1000;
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
        if !(1..=MAX_ID_BYTES).contains(&request.id.len()) {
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

    /// Whatever time it claims, it comes after the oldest request that waits here, which was asked at `first_here`.
    pub fn into_shown(self, id: String, link: &str, first_here: Option<i64>) -> Request {
        let mut request = self.request;
        let now = Timestamp::now().as_millisecond();
        let earliest = first_here.map_or(now - FURTHEST_MS, |first| first + 1);
        request.id = id;
        request.machine = Some(Machine { name: link.to_owned(), reach: Reach::Link });
        request.asked_at = request.asked_at.min(now).max(earliest);
        request.context.deadline = request.context.deadline.filter(|time| time.abs_diff(now) < FURTHEST_MS as u64);
        request
    }
}

/// Gives far requests their ids here. An id stands for one content, so an answer reaches only what was shown.
#[derive(Default)]
pub struct Names {
    /// By far id.
    first_digests: HashMap<String, String>,
    /// Those ids, the oldest first.
    order: VecDeque<String>,
}

impl Names {
    pub fn id_for(&mut self, arrival: &Arrival, link: &str) -> String {
        let far_id = arrival.far_id();
        let digest = &arrival.digest;
        match self.first_digests.get(far_id) {
            // People answer by the end of an id, so that must differ too.
            Some(first) if first != digest => return format!("{FAR}link:{link}:{far_id}:{digest}"),
            Some(_) => {}
            None => self.remember(far_id, digest),
        }
        format!("{FAR}link:{link}:{digest}:{far_id}")
    }

    fn remember(&mut self, far_id: &str, digest: &str) {
        if self.order.len() >= REMEMBERED
            && let Some(oldest) = self.order.pop_front()
        {
            self.first_digests.remove(&oldest);
        }
        self.order.push_back(far_id.to_owned());
        self.first_digests.insert(far_id.to_owned(), digest.to_owned());
    }
}

/// A far gate's outcome, for the request that has `id` here. `weight` is that of the message that it came in.
pub fn outcome_for(id: &str, outcome: Outcome, weight: usize) -> Outcome {
    if weight <= HEAVIEST_OUTCOME {
        return Outcome { request_id: id.to_owned(), bounds: None, step: None, ..outcome };
    }
    Outcome {
        feedback: one_line(&outcome.feedback, TEXT_WIDTH),
        answered_by: outcome.answered_by.map(|who| one_line(&who, TEXT_WIDTH)),
        amended: outcome.amended.map(|command| one_line(&command, TEXT_WIDTH)),
        ..Outcome::new(id, outcome.result, outcome.approval_mode, one_line(&outcome.reason, TEXT_WIDTH))
    }
}
