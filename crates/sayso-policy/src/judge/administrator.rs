//! Refuses a command that hides whether the administrator denies it.
//!
//! A doubt about any other rule asks, and its author answers. Nobody here can answer for the administrator.

use super::table::{Ruling, ruling};
use super::{Case, Judge};
use crate::call::Call;
use crate::decision::{Basis, Verdict};
use crate::disk;
use crate::effect::{Access, Effect, Kind};
use crate::place::depends_on_process;
use crate::rules::{Fit, Policy, Rule, Shelf};

const WRITE_IT_OUT: &str = "a deny rule of the administrator's might match. Write out its programs, arguments and \
    paths, so that it can be told";

pub(super) fn refused_for_doubt<'a>(why: &str) -> Ruling<'a> {
    ruling(Verdict::Deny, Basis::Doubt, format!("{why}, and {WRITE_IT_OUT}"))
}

impl Case<'_> {
    /// Only what could be written out counts. A near flag, or a file that is given to an unknown program, is in plain
    /// sight of whoever is asked.
    pub(super) fn may_hide_what_admin_denies(&self, effect: &Effect<'_>) -> bool {
        let admins: Vec<&Policy> = self.judge.policies.iter().copied().filter(|policy| policy.is_admins()).collect();
        let judge = Judge { policies: &admins, ..*self.judge };
        let alone = Case::new(&judge, self.call, self.conduct, self.cwd, self.effects);
        match &effect.kind {
            Kind::Run(run) => {
                let may_fit = |rule: &Rule| {
                    let fit = rule.command_pattern().map(|pattern| pattern.fit(run, alone.frame(rule)));
                    fit == Some(Fit::Maybe) && !alone.is_excepted(rule, effect)
                };
                alone.for_run(Verdict::Deny, run).into_iter().any(may_fit)
            }
            Kind::Path(_, target, _) => {
                depends_on_process(&target.real) && alone.on(Verdict::Deny, Shelf::Paths).next().is_some()
            }
            // The agent has no other way to put a call that Sayso cannot read.
            Kind::NotUnderstood { .. } if matches!(self.call.inner(), Call::Opaque { .. }) => false,
            _ => alone.refusing(Verdict::Deny, effect, None).might_match,
        }
    }

    /// Whether time ran out before it was seen where the call's paths lead, and what is under them.
    pub(super) fn is_too_late_for_admins_denials(&self) -> bool {
        let is_exposed =
            |effect: &Effect<'_>| matches!(effect.kind, Kind::Path(..)) && !self.enforces_refusals_on(effect);
        disk::is_late()
            && self.effects.iter().any(is_exposed)
            && self.on(Verdict::Deny, Shelf::Paths).any(Rule::is_admins_denial)
    }

    /// For a recursive command whose files could not all be looked at.
    pub(super) fn may_reach_what_admin_denies(&self, effect: &Effect<'_>) -> bool {
        let Kind::Path(access, root, _) = &effect.kind else { return false };
        if *access == Access::Mention || self.enforces_refusals_on(effect) {
            return false;
        }
        let mut denying = self.refusing_patterns(*access).filter(|found| found.rule.is_admins_denial());
        denying.any(|found| found.pattern.may_match_under(&root.real, self.judge.place))
    }
}
