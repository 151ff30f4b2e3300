//! Tries a `Bash` rule on a command that is made from its own text.

use super::{Pattern, Policy, Rule};
use crate::call::{Call, Mode};
use crate::decision::Verdict;
use crate::effect::Kind;
use crate::judge::Judge;
use crate::place::Place;

/// What stands for a `*`. It is no flag, path or word of danger.
const FILLER: &str = "x";

/// The command that the rule should match and does not, if there is one.
pub(super) fn unmatched(rule: &Rule, place: &Place) -> Option<String> {
    let Pattern::Command(pattern) = &rule.pattern else { return None };
    let mut alone = Policy::default();
    alone.add(rule.without_exceptions().with_demand(None));
    let judge = Judge { place, policies: &[&alone], mode: Mode::default() };
    let with_arguments = pattern.text.replace('*', FILLER);
    let without = pattern.text.strip_suffix(" *").map(|head| head.replace('*', FILLER));
    let is_matched = |command: &String| {
        let call = Call::shell(command);
        match rule.verdict {
            Verdict::Allow => judge.covers_all(&call, |kind| matches!(kind, Kind::Run(_) | Kind::NotUnderstood { .. })),
            Verdict::Ask | Verdict::Deny => judge.decide(&call, &place.start).rule.is_some(),
        }
    };
    let matches_one = is_matched(&with_arguments) || without.as_ref().is_some_and(is_matched);
    (!matches_one).then_some(with_arguments)
}
