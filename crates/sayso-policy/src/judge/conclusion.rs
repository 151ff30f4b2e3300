//! Turns the rulings on a call's effects into one decision.

use std::collections::HashSet;

use super::Case;
use super::agents_checks::INSISTS;
use crate::decision::{Basis, Danger, Decision, Part, Verdict};
use crate::footprint::Cover;
use crate::mask::Secrets;
use crate::quorum::Quorum;
use crate::rules::{Policy, Rule};
use crate::suggest::{exact, exact_denial};

/// Nobody reviews a longer list.
pub(super) const MOST_SUGGESTED: usize = 24;

/// What could be denied of one part that asks.
pub(super) struct Denial {
    pub basis: Basis,
    pub danger: Danger,
    /// `None` if only a rule for the whole call is narrow enough.
    pub rule: Option<String>,
}

impl Denial {
    /// A person who rejects `cargo build && git push --force` means the push. Lesser dangers tell too little.
    fn rank(&self) -> impl Ord + use<> {
        (self.basis, self.danger >= Danger::Risky)
    }
}

impl Case<'_> {
    pub(super) fn conclude(mut self, quorums: Vec<Quorum>) -> Decision {
        let mut decision = by_strictest(&self.parts);
        if let Some(problem) = Policy::first_problem(self.judge.policies)
            && decision.verdict != Verdict::Deny
        {
            decision =
                Decision::new(Verdict::Ask, Basis::BrokenPolicy, format!("the policy file is broken: {problem}"));
        }
        // What it denies cannot be told, and a question would let anybody approve that.
        let admins = self.judge.policies.iter().filter(|policy| policy.is_admins());
        if let Some(problem) = admins.flat_map(|policy| policy.problems_among(self.judge.policies)).next()
            && decision.verdict != Verdict::Deny
        {
            let reason = format!("the administrator's policy is broken, so every call is refused: {problem}");
            decision = Decision::new(Verdict::Deny, Basis::BrokenPolicy, reason);
        }
        if self.agent_insists() && decision.verdict == Verdict::Allow && decision.basis != Basis::Grant {
            // It only reads, so no part has a rule to suggest.
            decision = Decision::new(Verdict::Ask, Basis::Default, INSISTS);
            self.suggested.push(exact(&self));
        }
        if let Cover::Failed(why) = &self.conduct.cover
            && decision.verdict == Verdict::Allow
        {
            decision = Decision::new(Verdict::Ask, Basis::Doubt, why);
        }
        // Afk mode says nothing of whether others are there.
        if self.judge.mode.afk && decision.verdict == Verdict::Ask && quorums.is_empty() {
            decision.verdict = Verdict::Deny;
            decision.basis = Basis::Afk;
            decision.reason.push_str("; nobody is there to ask in afk mode");
        }
        if decision.verdict == Verdict::Ask && decision.basis == Basis::Default {
            decision.suggested = self.covering_rules().unwrap_or_default();
        }
        if self.conduct.wants_denials {
            decision.denials = self.denying_rules().unwrap_or_else(|| exact_denial(&self).into_iter().collect());
        }
        decision.parts = without_repeats(self.parts);
        if decision.verdict == Verdict::Ask {
            decision.quorums = quorums;
        }
        decision
    }

    /// Those for the worst parts. `None` if only a rule for the whole call will do.
    fn denying_rules(&self) -> Option<Vec<String>> {
        // What was rejected is then that it leaves the sandbox.
        let is_exit = self.call.can_be_granted_unsandboxed();
        if is_exit || (self.denials.len() > MOST_SUGGESTED && self.call.command().is_some()) {
            return None;
        }
        let worst = self.denials.iter().map(Denial::rank).max()?;
        let secrets = Secrets::of(self.call);
        let mut rules: Vec<Rule> = Vec::new();
        for denial in self.denials.iter().filter(|denial| denial.rank() == worst) {
            let text = denial.rule.as_ref().filter(|rule| secrets.mask(rule) == **rule)?;
            let rule = Rule::denial(text, self.judge.place.glossary).ok()?;
            if !rules.iter().any(|earlier| earlier.includes(&rule)) {
                rules.push(rule);
            }
        }
        Some(rules.into_iter().map(|rule| rule.text).collect())
    }

    /// `None` unless every part that asks has a rule, and all are fit to store.
    fn covering_rules(&self) -> Option<Vec<String>> {
        let suggested: Vec<&str> = self.suggested.iter().map(Option::as_deref).collect::<Option<_>>()?;
        let secrets = Secrets::of(self.call);
        let holds_secret = |rule: &str| secrets.mask(rule) != rule;
        let mut rules: Vec<String> = Vec::new();
        for rule in suggested {
            // The rule for a command that holds a secret is a digest.
            let rule =
                if holds_secret(rule) { exact(self).filter(|rule| !holds_secret(rule))? } else { rule.to_owned() };
            if rules.contains(&rule) {
                continue;
            }
            if rules.len() == MOST_SUGGESTED || Rule::grant(&rule, self.judge.place.glossary).is_err() {
                return None;
            }
            rules.push(rule);
        }
        Some(rules)
    }
}

/// Of equally strict parts, the most dangerous speaks, and of those the first.
fn by_strictest(parts: &[Part]) -> Decision {
    let Some(part) = parts.iter().rev().max_by_key(|part| (part.verdict, part.basis, part.danger)) else {
        return Decision::new(Verdict::Allow, Basis::NoEffect, "it does nothing");
    };
    let reason = match part.verdict {
        Verdict::Allow => part.reason.clone(),
        Verdict::Ask | Verdict::Deny => format!("it {}: {}", part.effect, part.reason),
    };
    Decision { rule: part.rule.clone(), ..Decision::new(part.verdict, part.basis, reason) }
}

fn without_repeats(mut parts: Vec<Part>) -> Vec<Part> {
    if parts.len() > 1 {
        let mut seen = HashSet::new();
        parts.retain(|part| seen.insert((part.source.clone(), part.range.clone(), part.effect.clone(), part.verdict)));
    }
    parts
}
