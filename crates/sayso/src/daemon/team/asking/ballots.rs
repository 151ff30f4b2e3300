//! Holds ballots back until all that were waiting have been read, so that a member's no replaces their yes.

use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;
use tokio::time::{Instant, sleep_until};

use super::carrying::Event;
use crate::daemon::team::message::Ballot;

/// Enough to read what has piled up on the connection.
const GATHERING: Duration = Duration::from_millis(1);

/// A ballot that is verified.
pub struct Cast {
    pub approver: String,
    pub ballot: Ballot,
    pub carrier: UnboundedSender<Event>,
}

#[derive(Default)]
pub struct Ballots {
    held: Vec<Cast>,
    due: Option<Instant>,
}

impl Ballots {
    pub fn hold(&mut self, cast: Cast) {
        if !cast.ballot.approves {
            let is_by_same = |held: &Cast| held.approver == cast.approver && held.ballot.digest == cast.ballot.digest;
            self.held.retain(|held| !(held.ballot.approves && is_by_same(held)));
        }
        self.due.get_or_insert(Instant::now() + GATHERING);
        self.held.push(cast);
    }

    pub async fn until_due(&self) {
        match self.due {
            Some(due) => sleep_until(due).await,
            None => std::future::pending().await,
        }
    }

    pub fn release(&mut self) {
        self.due = None;
        for Cast { approver, ballot, carrier } in self.held.drain(..) {
            // Its request may have ended meanwhile.
            let _ = carrier.send(Event::Ballot { approver, ballot });
        }
    }
}
