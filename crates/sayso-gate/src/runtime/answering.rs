//! Takes a person's answer.

use sayso_policy::Decision;

use super::granting::grants_for;
use super::settle::{Receipt, Settlement};
use super::{ApprovalRuntime, State};
use crate::answer::{Answer, Answered, Reply};
use crate::binding::first_changed;
use crate::gate::GateError;
use crate::outcome::{Ending, Outcome};
use crate::record::ApprovalMode;

impl ApprovalRuntime {
    pub(super) async fn take_answer(&self, answer: Answer) -> Result<Answered, GateError> {
        answer.check()?;
        let id = answer.request_id.clone();
        // Trying rules out can take a while, so the look at what has changed comes after it.
        let fitting = self.refuse_if_amiss(&answer).await;
        let decision = if answer.response == Reply::Reject { None } else { self.refuse_if_outdated(&id).await? };
        let waiting = self.state.lock().waiting(&id);
        if let Some(waiting) = waiting {
            if let Some(decision) = &decision {
                self.state.lock().check_local_yes(&waiting.request, decision)?;
            }
            fitting?;
        }
        let receipt = match self.amendment_in(&answer).await? {
            Some(amendment) => self.state.lock().settle_amended(amendment, answer),
            None => self.state.lock().answer(answer)?,
        };
        self.commit_soon().await;
        Ok(match receipt {
            Some(receipt) => Answered { first: true, outcome: receipt.outcome().await? },
            None => Answered { first: false, outcome: self.state.lock().earlier_outcome(&id)? },
        })
    }

    /// A deny rule or plan mode may have come while the request waited, and its files may have changed. Gives what the
    /// policy says now.
    pub(super) async fn refuse_if_outdated(&self, id: &str) -> Result<Option<Decision>, GateError> {
        let decision = self.reconsider(id).await;
        let Some(waiting) = self.state.lock().waiting(id) else { return Ok(decision) };
        let reason = if let Some(file) = first_changed(&waiting.request.ask.bound_to).await? {
            format!("{} changed while the edit waited. Read it again", file.display())
        } else if let Some(file) = first_changed(&waiting.request.context.bound_to).await? {
            format!("{} changed after the user was shown it. Try again", file.display())
        } else {
            return Ok(decision);
        };
        self.state.lock().settle_pending(Outcome::new(id, Ending::Denied, ApprovalMode::Cancelled, reason));
        Ok(decision)
    }
}

impl State {
    /// Settles a request as a person says. `None` if it is not waiting any more.
    fn answer(&mut self, answer: Answer) -> Result<Option<Receipt>, GateError> {
        let id = answer.request_id.as_str();
        let Some(pending) = self.pending.get(id) else { return Ok(None) };
        // The request may have come only after the answer's command was looked at.
        if answer.command.as_ref().is_some_and(|command| !pending.has_command(command)) {
            return Err(GateError::Invalid("that request has only just come. Answer it again".to_owned()));
        }
        let request = pending.request.clone();
        if answer.response != Reply::Reject {
            self.check_local_yes(&request, &request.decision)?;
        }
        let grants = grants_for(&request, &answer, self.glossary())?;
        let result = match answer.response {
            Reply::Reject => Ending::Rejected,
            Reply::Approve | Reply::ApproveForSession if grants.is_empty() => Ending::Approved,
            Reply::Approve | Reply::ApproveForSession => Ending::ApprovedForSession,
        };
        let outcome = Outcome {
            granted: grants.iter().filter(|grant| !grant.denies).map(|grant| grant.rule.clone()).collect(),
            denied: grants.iter().filter(|grant| grant.denies).map(|grant| grant.rule.clone()).collect(),
            in_words: grants
                .iter()
                .map(|grant| (grant.rule.clone(), grant.words()))
                .filter(|(rule, words)| rule != words)
                .collect(),
            ..Outcome::of_answer(&answer, result, &request.decision.reason)
        };
        let Some(settlement) = self.settle_answered(outcome) else { return Ok(None) };
        settlement.grants = grants;
        Ok(Some(settlement.receipt()))
    }

    /// An approval is kept for the agent's later checks of the same call.
    pub(super) fn settle_answered(&mut self, outcome: Outcome) -> Option<&mut Settlement> {
        let pending = self.pending.get(outcome.request_id.as_str())?;
        let may_come_again = outcome.result.may_run() && pending.stage.may_come_again();
        let to_carry = may_come_again.then(|| pending.request.clone());
        let settlement = self.settle_pending(outcome)?;
        settlement.to_carry = to_carry;
        Some(settlement)
    }
}
