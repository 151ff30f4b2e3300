//! Puts a question to the daemon's gate, for a program with no async runtime.

use sayso_gate::{Home, Landmark, Outcome, Question};

use crate::exchange::{Message, Waiter, exchange};
use crate::relay::Failure;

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
