//! Counts the answers of a team's members, by the policy as it is when each comes, and never the asker's own.

use std::collections::BTreeSet;
use std::path::Path;

use sayso_policy::{Approver, Decision, Policy, Quorum};

use super::routing::has_same_groups;
use super::settle::{Receipt, Settlement};
use super::{ApprovalRuntime, State};
use crate::answer::{Answer, Reply};
use crate::gate::GateError;
use crate::outcome::{Ending, Outcome};
use crate::record::ApprovalMode;
use crate::request::Request;
use crate::session::Session;
use crate::vote::{Counted, Vote};

enum Tally {
    NotWaiting,
    Short { approved_by: Vec<Approver> },
    Decided(Receipt),
}

/// Who can answer a request now.
struct Electorate {
    quorums: Vec<Quorum>,
    /// The entries of the asker, whose person cannot approve.
    barred: Vec<Approver>,
}

impl Electorate {
    fn member(&self, key: &str) -> Option<&Approver> {
        self.quorums.iter().find_map(|quorum| quorum.member(key))
    }

    fn is_barred(&self, key: &str) -> bool {
        let mut entries = self.quorums.iter().filter_map(|quorum| quorum.member(key));
        entries.any(|entry| self.barred.iter().any(|asker| asker.is_same_person(entry)))
    }

    /// A quorum that cannot be met without the asker's person.
    fn short_quorum(&self) -> Option<&Quorum> {
        self.quorums.iter().find(|quorum| {
            let keys: Vec<String> = quorum.approvers.iter().map(|approver| approver.key.clone()).collect();
            !quorum.is_met_by(&self.counting(&keys))
        })
    }

    /// Those of the keys that count.
    fn counting(&self, keys: &[String]) -> Vec<Approver> {
        keys.iter().filter(|key| !self.is_barred(key)).filter_map(|key| self.member(key)).cloned().collect()
    }
}

impl ApprovalRuntime {
    /// Says that somebody carries this gate's requests to a team. Until then, a call that needs others is refused.
    pub fn serve_team(&self) {
        self.state.lock().serves_team = true;
    }

    /// Says which key is this gate's, so that its person is not named among those who can approve its requests.
    pub fn note_own_key(&self, key: &str) {
        self.state.lock().own_key = Some(key.to_owned());
    }

    /// Ends a request that cannot be carried to its team.
    pub fn refuse(&self, id: &str, reason: String) {
        let mut state = self.state.lock();
        state.settle_pending(Outcome::new(id, Ending::Denied, ApprovalMode::Cancelled, reason));
        state.commit();
    }

    /// Why the others can never approve a request, if so. `asker` is this gate's key.
    pub fn why_too_few_others(&self, request: &Request, asker: &str) -> Option<String> {
        if request.decision.quorums.is_empty() {
            return None;
        }
        let electorate = self.state.lock().electorate(request, &request.decision, asker).ok()?;
        let Quorum { group, approvals, .. } = electorate.short_quorum()?;
        Some(format!("it needs the approval of {approvals} of {group}, and that group has too few besides you"))
    }

    /// The entries under `[approvers]` in the administrator's and the user's files, in that order.
    pub fn listed_people(&self) -> Result<Vec<Approver>, GateError> {
        let mut state = self.state.lock();
        let State { home: Some(home), policies, store, .. } = &mut *state else { return Ok(Vec::new()) };
        let nowhere = Path::new("/");
        let set = policies.gather(store, Some(&home.policy_file()), &home.place(nowhere), nowhere, None)?;
        let groups = set.admin.iter().chain(&set.user).flat_map(|policy| policy.groups().values());
        Ok(groups.flatten().cloned().collect())
    }

    /// The error is [`GateError::Invalid`] for a vote that does not count, which leaves the request as it was.
    pub async fn count_vote(&self, vote: Vote) -> Result<Counted, GateError> {
        let id = vote.request_id.clone();
        let decision = if vote.approves { self.refuse_if_outdated(&id).await? } else { self.reconsider(&id).await };
        let tally = self.state.lock().tally(vote, decision.as_ref());
        self.commit_soon().await;
        match tally? {
            Tally::Short { approved_by } => Ok(Counted::Waiting { approved_by }),
            Tally::Decided(receipt) => receipt.outcome().await.map(Counted::Ended),
            Tally::NotWaiting => self.state.lock().earlier_outcome(&id).map(Counted::Ended),
        }
    }
}

impl State {
    /// An error if a yes from this machine is not enough for a request of which the policy says `decision`.
    pub(super) fn check_local_yes(&mut self, request: &Request, decision: &Decision) -> Result<(), GateError> {
        let quorums = &decision.quorums;
        if quorums.is_empty() {
            return Ok(());
        }
        if let Some(why) = Quorum::obstacle(quorums) {
            return Err(GateError::Invalid(why));
        }
        let mut people: Vec<&Approver> = quorums.iter().flat_map(Quorum::people).collect();
        let own_keys = self.own_keys_in(quorums, &request.session)?;
        people.retain(|person| !own_keys.contains(&person.key));
        let names: BTreeSet<&str> = people.iter().map(|person| person.name.as_deref().unwrap_or(&person.key)).collect();
        Err(GateError::Invalid(format!(
            "nobody can approve their own request, so here it can only be rejected. It needs the approval of {} ({}), \
             each from their own inbox",
            Quorum::in_words(quorums),
            Vec::from_iter(names).join(", ")
        )))
    }

    /// Those of the quorums' keys that belong to this gate's person.
    pub(super) fn own_keys_in(&mut self, quorums: &[Quorum], session: &Session) -> Result<Vec<String>, GateError> {
        let Some(key) = self.own_key.clone() else { return Ok(Vec::new()) };
        let own = Policy::entries_for(&key, &self.snapshot(session)?.rules.all());
        let is_own = |approver: &&Approver| own.iter().any(|entry| entry.is_same_person(approver));
        let approvers = quorums.iter().flat_map(|quorum| &quorum.approvers);
        Ok(approvers.filter(is_own).map(|approver| approver.key.clone()).collect())
    }

    /// `decision` is what the policy says of the request now.
    fn tally(&mut self, vote: Vote, decision: Option<&Decision>) -> Result<Tally, GateError> {
        let Some(waiting) = self.waiting(&vote.request_id) else { return Ok(Tally::NotWaiting) };
        let request = waiting.request;
        let decision = decision.ok_or_else(|| GateError::Unavailable("the call could not be judged".to_owned()))?;
        let electorate = self.electorate(&request, decision, &vote.asker)?;
        let Some(member) = electorate.member(&vote.approver) else {
            let stranger = || "that key is not among those who can answer this request".to_owned();
            return Err(GateError::Invalid(Quorum::obstacle(&electorate.quorums).unwrap_or_else(stranger)));
        };
        if !vote.approves {
            return Ok(self.end_by_vote(vote, &request, std::slice::from_ref(member)));
        }
        if electorate.is_barred(&vote.approver) {
            return Err(GateError::Invalid("nobody can approve their own request".to_owned()));
        }
        let Some(pending) = self.pending.get_mut(request.id.as_str()) else { return Ok(Tally::NotWaiting) };
        if !pending.approving_keys.contains(&vote.approver) {
            pending.approving_keys.push(vote.approver.clone());
        }
        let approved_by = electorate.counting(&pending.approving_keys);
        if electorate.quorums.iter().all(|quorum| quorum.is_met_by(&approved_by)) {
            return Ok(self.end_by_vote(vote, &request, &approved_by));
        }
        Ok(Tally::Short { approved_by })
    }

    fn electorate(&mut self, request: &Request, decision: &Decision, asker: &str) -> Result<Electorate, GateError> {
        if !has_same_groups(&request.decision, decision) {
            return Err(GateError::Invalid(format!("no answer counts for now, because {}", decision.reason)));
        }
        let rules = self.snapshot(&request.session)?.rules;
        let mut barred = vec![Approver { key: asker.to_owned(), name: None }];
        if !decision.quorums.is_empty() {
            barred.extend(Policy::entries_for(asker, &rules.all()));
            return Ok(Electorate { quorums: decision.quorums.clone(), barred });
        }
        // The asker's person could answer this one at the gate, so they may from another machine too.
        let asked_now = self.team_settings().ok().and_then(|team| team.ask);
        let group = asked_now.filter(|_| request.also_asks.is_some());
        let quorums = group.and_then(|group| rules.any_one_of(&group)).into_iter().collect();
        Ok(Electorate { quorums, barred })
    }

    fn end_by_vote(&mut self, vote: Vote, request: &Request, answerers: &[Approver]) -> Tally {
        let (reply, result) =
            if vote.approves { (Reply::Approve, Ending::Approved) } else { (Reply::Reject, Ending::Rejected) };
        let answer = Answer { feedback: vote.feedback, ..Answer::new(&request.id, reply) };
        let outcome = Outcome::of_answer(&answer, result, &request.decision.reason);
        let Some(settlement) = self.settle_answered(outcome) else { return Tally::NotWaiting };
        settlement.credit_members(answerers);
        Tally::Decided(settlement.receipt())
    }
}

impl Settlement {
    /// Their keys are public, and must not be masked as if they were secrets.
    pub(super) fn credit_members(&mut self, members: &[Approver]) {
        if members.is_empty() {
            return;
        }
        let names: Vec<String> = members.iter().map(ToString::to_string).collect();
        self.outcome.answered_by = Some(names.join(", "));
        self.record.answered_by = self.outcome.answered_by.clone();
        if self.outcome.result.may_run() {
            self.record.approvers = members.to_vec();
        }
    }
}
