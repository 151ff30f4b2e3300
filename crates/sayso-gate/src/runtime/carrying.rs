//! Lets a person's approval answer the agent's later checks of the same call, so that one call asks once.

use std::collections::VecDeque;
use std::sync::Arc;

use sayso_policy::{Approver, Verdict};

use super::State;
use super::routing::meets_quorums;
use super::settle::Settlement;
use crate::binding::BoundFile;
use crate::gate::GateError;
use crate::outcome::{Ending, Outcome};
use crate::record::Record;
use crate::request::{Request, Stage, Wait};

const REMEMBERED: usize = 256;

/// The latest calls that a person approved, and that the agent may put again.
#[derive(Default)]
pub(super) struct Approvals {
    latest: VecDeque<Approved>,
}

#[derive(Clone)]
struct Approved {
    request: Arc<Request>,
    outcome: Outcome,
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
    fn take_for(&mut self, request: &Request, stage: Stage) -> Option<Approved> {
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

impl State {
    /// Settles a request with an earlier approval of its call. `None` if there is none that holds.
    pub(super) fn carry_approval(
        &mut self,
        request: &Request,
        stage: Stage,
    ) -> Result<Option<&mut Settlement>, GateError> {
        let Some(approved) = self.approvals.take_for(request, stage) else { return Ok(None) };
        if request.decision.verdict == Verdict::Deny {
            return Ok(None);
        }
        let Some(approvers) = self.approvers_if_enough(&approved, request)? else { return Ok(None) };
        let settlement = self.carry(approved, request);
        settlement.credit_members(&approvers);
        Ok(Some(settlement))
    }

    /// The members who gave an earlier approval, which are none for a local one. `None` if the request needs more.
    fn approvers_if_enough(&self, approved: &Approved, request: &Request) -> Result<Option<Vec<Approver>>, GateError> {
        Ok(match self.store.decision(&approved.request.id)? {
            Some(record) => meets_quorums(&record, request).then_some(record.approvers),
            None => request.decision.quorums.is_empty().then(Vec::new),
        })
    }

    /// Ends a request as the person ended an earlier one for the same call.
    fn carry(&mut self, approved: Approved, request: &Request) -> &mut Settlement {
        let outcome = Outcome {
            request_id: request.id.clone(),
            result: Ending::Approved,
            granted: Vec::new(),
            // It is the new command that is put again.
            amended: None,
            ..approved.outcome
        };
        let outcome = outcome.confined_as(&request.decision);
        let mut asked = Record::asked(request);
        asked.record.follows = Some(approved.request.id.clone());
        let settlement = self.settle(asked, outcome, Wait::Hold);
        // Leaving the sandbox is news to the log, if the first record does not say so.
        settlement.is_on_record = approved.request.ask.call == request.ask.call;
        settlement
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
