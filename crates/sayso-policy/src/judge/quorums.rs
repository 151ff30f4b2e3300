//! Finds every rule with `by` that may match a call. Each is tried with no other rule and no mode in sight, so that
//! nothing can come before it.

use std::ops::ControlFlow;

use super::{Case, Judge};
use crate::approvers::Demand;
use crate::call::Mode;
use crate::decision::{Basis, Verdict};
use crate::disk;
use crate::effect::{Effect, Kind};
use crate::quorum::Quorum;
use crate::rules::{Policy, Shelf};
use crate::walk::Visited;

impl Case<'_> {
    /// For a call whose parts have been ruled on. If there is any quorum, a part asks, and no grant would help.
    pub(super) fn find_quorums(&mut self) -> Vec<Quorum> {
        let mut quorums = Vec::new();
        if self.parts.iter().any(|part| part.verdict == Verdict::Deny) {
            return quorums;
        }
        let policies = self.judge.policies;
        let effects = self.effects;
        for policy in policies {
            for demand in &policy.others.demands {
                let Some(at) = self.effect_under(demand, policy) else { continue };
                policy.add_quorum(demand, policies, &mut quorums);
                if let Some(effect) = effects.get(at).filter(|_| !self.has_refused_part()) {
                    self.add_part(effect, self.doubt(&effect.kind));
                }
            }
        }
        quorums.extend(Policy::hidden_quorum(policies));
        quorums
    }

    fn has_refused_part(&self) -> bool {
        self.parts.iter().any(|part| part.basis >= Basis::Doubt)
    }

    /// The index of an effect that one of the policy's rules with this demand may match.
    fn effect_under(&self, demand: &Demand, policy: &Policy) -> Option<usize> {
        let judge = Judge { place: self.judge.place, policies: &[policy], mode: Mode::default() };
        let alone = Case {
            only: Some(demand),
            confinement: self.confinement,
            ..Case::new(&judge, self.call, self.conduct, self.cwd, self.effects)
        };
        // In a call that is allowed, all that can have kept an ask rule from matching is a rule that covers a run.
        if self.parts.iter().all(|part| part.verdict == Verdict::Allow) {
            let is_matched_run = |effect: &Effect<'_>| matches!(effect.kind, Kind::Run(_)) && alone.may_ask(effect);
            return self.effects.iter().position(is_matched_run);
        }
        if let Some(found) = alone.refusing_whole_command(Verdict::Ask) {
            return Some(found.at);
        }
        let found = self.effects.iter().position(|effect| alone.may_ask(effect) || alone.may_ask_under(effect));
        // Any file may be where a look failed.
        let may_be_unseen = disk::failure().is_some() && alone.on(Verdict::Ask, Shelf::Paths).next().is_some();
        found.or(may_be_unseen.then_some(0))
    }

    fn may_ask(&self, effect: &Effect<'_>) -> bool {
        let refusal = self.refusing(Verdict::Ask, effect, None);
        refusal.rule.is_some() || (refusal.might_match && !self.enforces_refusals_on(effect))
    }

    /// The same for the files under the folder of a recursive command.
    fn may_ask_under(&self, effect: &Effect<'_>) -> bool {
        let Kind::Path(access, root, Some(walk)) = &effect.kind else { return false };
        if self.refusing_patterns(*access).next().is_none() {
            return false;
        }
        let mut is_found = false;
        let looked = self.with_sieve(*access, |sieve| {
            walk.each(&root.real, sieve, &mut Visited::default(), |visit| {
                is_found |= self.may_ask(&effect.beside(Kind::Path(*access, visit.target, None)));
                if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
        });
        is_found || looked.is_err()
    }
}
