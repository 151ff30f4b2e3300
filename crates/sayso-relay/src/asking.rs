//! Puts a question to the daemon's gate, for a program with no async runtime.

use std::time::{Duration, Instant};

use sayso_gate::{CallEnd, Home, Landmark, Outcome, Question};

use crate::exchange::{Message, Waiter, exchange};
use crate::relay::Failure;

/// A little longer than the gate waits for a checkpoint.
const ENDING_TIME: Duration = Duration::from_secs(20);

/// Blocks until the question is decided, across restarts of the daemon. `meanwhile` is called often while it waits.
pub fn ask(home: &Home, mut question: Question, meanwhile: impl FnMut()) -> Outcome {
    question.landmarks = Landmark::around([&question.session.cwd]);
    let mut question = question.sendable();
    let replied = exchange(home, None, &mut question, &mut Tireless { meanwhile });
    replied.unwrap_or_else(|failure| Outcome::error(&question.id, failure))
}

impl Message for Question {
    const METHOD: &str = "sayso/ask";
    const SENDER: &str = "sandbox";
    type Reply = Outcome;

    fn size(&self) -> usize {
        self.ask.description.len()
    }

    /// Its id is all that the next daemon needs.
    fn note_repeated(&mut self) {}
}

/// It waits for as long as its process lives.
struct Tireless<Meanwhile> {
    meanwhile: Meanwhile,
}

impl<Meanwhile: FnMut()> Waiter for Tireless<Meanwhile> {
    fn check(&mut self) -> Result<(), Failure> {
        (self.meanwhile)();
        Ok(())
    }

    fn idle(&mut self) {}
}

/// Blocks until a call's changes are recorded. If that fails, the gate ends the call's step by itself later.
pub fn tell_end(home: &Home, mut end: CallEnd) {
    let _ = exchange(home, None, &mut end, &mut Until(Instant::now() + ENDING_TIME));
}

impl Message for CallEnd {
    const METHOD: &str = "sayso/ended";
    const SENDER: &str = "sandbox";
    type Reply = bool;

    fn size(&self) -> usize {
        0
    }

    /// A step ends only once.
    fn note_repeated(&mut self) {}
}

struct Until(Instant);

impl Waiter for Until {
    fn check(&mut self) -> Result<(), Failure> {
        if Instant::now() < self.0 { Ok(()) } else { Err(Failure::other("the daemon did not answer in time")) }
    }

    fn idle(&mut self) {}
}
