//! Keeps rules, grants and modes from getting past the agent's own checks.

use super::table::{Ruling, ruling};
use super::{Case, Pass};
use crate::decision::{Basis, Decision, Verdict};
use crate::effect::{Access, Effect, Kind};
use crate::place::Target;
use crate::rules::{Pattern, Rule};

pub(super) const INSISTS: &str = "the agent's own settings ask about it";
const PROTECTS: &str = "the agent itself asks before it changes that file";
const TYPES_UNSEEN: &str = "the agent can then type anything into it, and Sayso will not see that";

impl<'a> Case<'a> {
    /// Whether the agent's checks could change the `decision` that the rules gave.
    pub(super) fn applies_to(&self, decision: &Decision) -> bool {
        let is_checked = |effect: &Effect<'_>| self.agents_check(&effect.kind, None).is_some();
        (self.conduct.agent_insists && decision.verdict == Verdict::Allow) || self.effects.iter().any(is_checked)
    }

    /// Only grants for this session count, and no mode.
    pub(super) fn agent_insists(&self) -> bool {
        self.pass == Pass::AgentsChecks && self.conduct.agent_insists
    }

    /// The agent's own reason to have a person look at an effect that `covering` would allow.
    pub(super) fn agents_check(&self, kind: &Kind<'_>, covering: Option<&Rule>) -> Option<Ruling<'a>> {
        if self.pass == Pass::Rules {
            return None;
        }
        self.objection(kind, covering).filter(|_| !self.is_own_business(kind))
    }

    fn objection(&self, kind: &Kind<'_>, covering: Option<&Rule>) -> Option<Ruling<'a>> {
        if let Some(why) = &self.conduct.needs_person
            && !self.only_looks(kind)
        {
            return Some(ruling(Verdict::Ask, Basis::AgentsOwn, why));
        }
        match kind {
            Kind::Run(run) if run.invocation.takes_typing && !self.may_type_unseen(covering) => {
                Some(ruling(Verdict::Ask, Basis::AgentsOwn, TYPES_UNSEEN))
            }
            Kind::Path(access, target, _) if covering.is_none() && self.protected_name(*access, target).is_some() => {
                Some(ruling(Verdict::Ask, Basis::Default, PROTECTS))
            }
            _ => None,
        }
    }

    /// The person has chosen to let anything run, or has written a rule for this very command.
    fn may_type_unseen(&self, covering: Option<&Rule>) -> bool {
        let is_meant =
            |rule: &Rule| !rule.is_grant() && (rule.digest.is_some() || matches!(rule.pattern, Pattern::Tool(_)));
        !self.conduct.types_unseen || self.judge.mode.yolo || self.judge.mode.afk || covering.is_some_and(is_meant)
    }

    /// An agent that asks about a file does not take it for its own.
    pub(super) fn is_own_business(&self, kind: &Kind<'_>) -> bool {
        let Kind::Path(access, target, _) = kind else { return false };
        !self.conduct.agent_insists
            && self.conduct.is_own_business(*access, target)
            && !self.judge.place.is_sensitive(*access, target)
    }

    pub(super) fn protected_name(&self, access: Access, target: &Target) -> Option<String> {
        match self.pass {
            Pass::Rules => None,
            Pass::AgentsChecks => self.conduct.protected_name(access, target, self.judge.place),
        }
    }

    /// Whether only a rule that names the file can cover this access.
    pub fn needs_naming(&self, access: Access, target: &Target) -> bool {
        self.judge.place.is_sensitive(access, target) || self.protected_name(access, target).is_some()
    }
}
