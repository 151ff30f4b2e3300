//! How the flags and operands that a refusal names fit those of a command.

use super::wildcard::matches;
use crate::programs::{Flag, Invocation, Positional};

/// Ordered from the worst fit to the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    /// It depends on a word whose value is not known.
    Maybe,
    Yes,
}

/// What a rule makes of operands after the last one that it names.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MoreOperands {
    Fit,
    DoNotFit,
}

/// Whether the command has all the wanted flags, in any order.
pub(super) fn fit_flags(wanted: &[Flag], call: &Invocation) -> Fit {
    let is_given = |wanted: &Flag| call.flags.iter().any(|got| flag_matches(wanted, got));
    if wanted.iter().all(is_given) {
        Fit::Yes
    } else if call.may_hide_flags {
        Fit::Maybe
    } else {
        Fit::No
    }
}

/// Values count only where both have one, and the command's is known.
fn flag_matches(wanted: &Flag, got: &Flag) -> bool {
    if !matches(&wanted.name, &got.name) {
        return false;
    }
    let Some(wanted_value) = &wanted.value else { return true };
    let Some(value) = &got.value else { return true };
    !value.is_known() || matches(&wanted_value.text.to_lowercase(), &value.text.to_lowercase())
}

/// Whether the command's words can be taken for the wanted ones, in their order.
pub(super) fn fit_operands(wanted: &[Positional], got: &[Positional], more: MoreOperands) -> Fit {
    // reached[n]: how well the words so far can be taken for the first n wanted ones.
    let mut reached = vec![Fit::No; wanted.len() + 1];
    reached[0] = Fit::Yes;
    for word in got {
        reached = after_word(word, &reached, wanted, more);
    }
    reached[wanted.len()]
}

/// What is reached with one more word of the command.
fn after_word(word: &Positional, before: &[Fit], wanted: &[Positional], more: MoreOperands) -> Vec<Fit> {
    let mut reached = vec![Fit::No; before.len()];
    for (count, &fit) in before.iter().enumerate() {
        let next = wanted.get(count);
        let rule_may_skip = match next {
            Some(next) => next.may_be_value,
            None => more == MoreOperands::Fit,
        };
        if word.may_be_value || rule_may_skip {
            raise(&mut reached[count], fit);
        }
        if !word.arg.is_known() {
            // It may stand for no wanted word, for the next, or if it splits for any number of them.
            let most = if word.arg.may_split() { wanted.len() } else { wanted.len().min(count + 1) };
            for slot in &mut reached[count..=most] {
                raise(slot, fit.min(Fit::Maybe));
            }
        } else if next.is_some_and(|next| matches(&next.arg.text, &word.arg.text)) {
            raise(&mut reached[count + 1], fit);
        }
    }
    reached
}

fn raise(best: &mut Fit, fit: Fit) {
    *best = fit.max(*best);
}
