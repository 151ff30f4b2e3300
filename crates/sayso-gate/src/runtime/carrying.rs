//! Lets a person's approval answer the agent's later checks of the same call, so that one call asks once.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::binding::BoundFile;
use crate::outcome::Outcome;
use crate::request::{Request, Stage};

const REMEMBERED: usize = 256;

/// The latest calls that a person approved, and that the agent may put again.
#[derive(Default)]
pub(super) struct Approvals {
    latest: VecDeque<Approved>,
}

#[derive(Clone)]
pub(super) struct Approved {
    pub request: Arc<Request>,
    pub outcome: Outcome,
}

impl Approvals {
    pub fn remember(&mut self, request: Arc<Request>, outcome: Outcome) {
        self.latest.truncate(REMEMBERED - 1);
        self.latest.push_front(Approved { request, outcome });
    }

    /// The scripts and the like that the person was shown with the approvals of this call.
    pub fn files_shown_for(&self, request: &Request) -> Vec<BoundFile> {
        let earlier = self.latest.iter().filter(|approved| is_same_work(&approved.request, request));
        earlier.flat_map(|approved| approved.request.context.bound_to.clone()).collect()
    }

    pub fn forget(&mut self, request: &Request) {
        self.latest.retain(|approved| !is_same_work(&approved.request, request));
    }

    /// The approval that answers a question at this stage. A call that is made anew gets none, and ends the old one.
    pub fn take_for(&mut self, request: &Request, stage: Stage) -> Option<Approved> {
        let is_for_it = |approved: &Approved| covers(&approved.request, request);
        match stage {
            Stage::Sole | Stage::Within => None,
            Stage::Opening => {
                self.forget(request);
                None
            }
            Stage::Repeat => self.latest.iter().find(|approved| is_for_it(approved)).cloned(),
            Stage::Closing => {
                let at = self.latest.iter().position(is_for_it)?;
                self.latest.remove(at)
            }
        }
    }
}

fn is_same_work(earlier: &Request, later: &Request) -> bool {
    earlier.session.key == later.session.key && earlier.ask.call().inner() == later.ask.call().inner()
}

/// Whether the person who approved `earlier` was shown all that `later` does.
fn covers(earlier: &Request, later: &Request) -> bool {
    // An edit or an MCP call does no more outside a sandbox than it says. A command does.
    let shows_all = earlier.ask.call().is_fully_described();
    let was_shown_exit = earlier.ask.call().leaves_sandbox() || !later.ask.call().leaves_sandbox() || shows_all;
    let keeps_sandbox = later.decision.sandboxed || !earlier.decision.sandboxed || shows_all;
    is_same_work(earlier, later)
        && was_shown_exit
        && keeps_sandbox
        && earlier.session.cwd == later.session.cwd
        && earlier.ask.display == later.ask.display
        && earlier.ask.bound_to == later.ask.bound_to
}
