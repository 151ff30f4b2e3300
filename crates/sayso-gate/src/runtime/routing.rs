//! Says whether a call that needs a person goes to a team, and ends one that went to the wrong people.

use sayso_policy::{Basis, Decision, Quorum, Verdict};

use super::{ApprovalRuntime, State};
use crate::gate::GateError;
use crate::outcome::{Ending, Outcome};
use crate::record::{ApprovalMode, Record};
use crate::request::{Request, Stage, Wait};
use crate::team_settings::TeamSettings;

/// Where a call goes that needs a person.
pub(super) enum Route {
    /// To the asker's own person, as its door says.
    Local,
    /// It is held, whether or not anybody is at this machine.
    Team,
    /// It needs a team that cannot be asked.
    Refused { why: String },
}

impl Route {
    /// A dialog that is up already cannot be taken back.
    pub fn wait(&self, wanted: Wait) -> Wait {
        if matches!(self, Self::Team) && wanted != Wait::Race { Wait::Hold } else { wanted }
    }
}

/// How a door has put a call.
pub(super) struct Approach {
    pub wait: Wait,
    pub stage: Stage,
    pub approved_as: Option<String>,
}

impl State {
    /// Sets the request's `also_asks` and `own_keys`, if it has them.
    pub(super) fn route(&mut self, request: &mut Request, approach: &Approach) -> Result<Route, GateError> {
        if request.decision.verdict != Verdict::Ask || self.has_its_answer(request, approach)? {
            return Ok(Route::Local);
        }
        if !request.decision.quorums.is_empty() {
            request.context.own_keys = self.own_keys_in(&request.decision.quorums, &request.session)?;
            return Ok(match self.why_not_to_others(&request.decision.quorums, approach.wait) {
                Some(why) => Route::Refused { why },
                None => Route::Team,
            });
        }
        if !self.serves_team {
            return Ok(Route::Local);
        }
        let team = match self.team_settings() {
            Ok(team) => team,
            Err(why) => return Ok(Route::Refused { why }),
        };
        let Some(group) = team.ask else { return Ok(Route::Local) };
        if team.url.is_none() {
            return Ok(Route::Refused { why: "config.toml has `ask` under [team], and no `url`".to_owned() });
        }
        request.also_asks = self.snapshot(&request.session)?.rules.any_one_of(&group);
        if request.also_asks.is_none() {
            let why = format!(
                "config.toml has it go to the group {group}, and no sound and trusted policy file lists anybody of \
                 that group under [approvers]"
            );
            return Ok(Route::Refused { why });
        }
        Ok(Route::Team)
    }

    /// Whether it is a piece of a running call, which its door lets pass, and has all the approvals that it needs.
    fn has_its_answer(&self, request: &Request, approach: &Approach) -> Result<bool, GateError> {
        if approach.stage != Stage::Within || approach.wait != Wait::Defer {
            return Ok(false);
        }
        if request.decision.quorums.is_empty() {
            return Ok(true);
        }
        let Some(id) = &approach.approved_as else { return Ok(false) };
        Ok(self.store.decision(id)?.is_some_and(|record| meets_quorums(&record, request)))
    }

    fn why_not_to_others(&self, quorums: &[Quorum], wait: Wait) -> Option<String> {
        if let Some(why) = Quorum::obstacle(quorums) {
            return Some(why);
        }
        let hindrance = match self.team_settings() {
            Err(why) => why,
            Ok(TeamSettings { url: None, .. }) => "no team is set up: config.toml has no `url` under [team]".to_owned(),
            Ok(_) if !self.serves_team => "only Sayso's daemon can ask a team".to_owned(),
            Ok(_) if wait == Wait::Race => "the agent's own prompt must not answer for them. Try again".to_owned(),
            Ok(_) => return None,
        };
        Some(format!("it needs the approval of {}, and {hindrance}", Quorum::in_words(quorums)))
    }

    pub(super) fn team_settings(&self) -> Result<TeamSettings, String> {
        TeamSettings::read(self.home.as_ref())
    }

    /// Ends a request that was put to other people than the policy now names. Front-ends and teams are told of a
    /// request only once, so it must be asked anew.
    pub(super) fn end_if_misdirected(&mut self, id: &str, decision: &Decision) {
        let Some(pending) = self.pending.get(id) else { return };
        // A typing slip need not end it, so long as only the gate can approve it.
        let waits_for_fix = decision.basis == Basis::BrokenPolicy && !pending.wait.shares_with_agent();
        if has_same_groups(&pending.request.decision, decision) || waits_for_fix {
            return;
        }
        let reason = "the rules on who must approve it changed while it waited. Try again";
        self.settle_pending(Outcome::new(id, Ending::Denied, ApprovalMode::Rule, reason));
    }
}

impl ApprovalRuntime {
    /// Judges a waiting request again, and ends it if it is denied now, or needs other people.
    pub(super) async fn reconsider(&self, id: &str) -> Option<Decision> {
        let decision = self.judge_again(id).await?;
        let mut state = self.state.lock();
        if decision.verdict == Verdict::Deny {
            state.settle_by_policy(id, &decision);
        }
        state.end_if_misdirected(id, &decision);
        Some(decision)
    }
}

pub(super) fn has_same_groups(one: &Decision, other: &Decision) -> bool {
    let is_in_other = |quorum: &Quorum| other.quorums.iter().any(|others| others.group == quorum.group);
    one.quorums.len() == other.quorums.len() && one.quorums.iter().all(is_in_other)
}

/// Whether those who approved an earlier request of the session are enough for this one.
pub(super) fn meets_quorums(earlier: &Record, request: &Request) -> bool {
    let key = &request.session.key;
    let is_of_session = earlier.agent == key.agent && earlier.session == key.session;
    is_of_session && request.decision.quorums.iter().all(|quorum| quorum.is_met_by(&earlier.approvers))
}
