//! How the flags and operands that a refusal names fit those of a command.

use std::collections::HashMap;

use super::wildcard::{matches, matches_in_any_case};
use crate::programs::{Flag, Invocation, Positional};

/// A shorter start of a long flag is taken for no flag at all.
const SHORTEST_ABBREVIATION: usize = "--ab".len();

/// Ordered from the worst fit to the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    /// It is a near relative of what the rule names, as `--force-with-lease` is of `--force`.
    Near,
    /// It depends on a word whose value is not known.
    Maybe,
    Yes,
}

/// What a rule makes of operands that it does not name.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum MoreOperands {
    Fit,
    DoNotFit,
}

/// Whether the command has all the wanted flags, in any order.
pub(super) fn fit_flags(wanted: &[Flag], call: &Invocation) -> Fit {
    wanted.iter().map(|wanted| fit_flag(wanted, call)).min().unwrap_or(Fit::Yes)
}

fn fit_flag(wanted: &Flag, call: &Invocation) -> Fit {
    if call.flags.iter().any(|got| flag_matches(wanted, got)) {
        return Fit::Yes;
    }
    match call.entry {
        Some(entry) if stands_for(&entry.implies, wanted, call) => Fit::Yes,
        _ if call.may_hide_flags => Fit::Maybe,
        Some(entry) if stands_for(&entry.resembles, wanted, call) => Fit::Near,
        _ => Fit::No,
    }
}

/// Whether the command has the flags or words for which `forms` lists the wanted flag.
fn stands_for(forms: &HashMap<String, String>, wanted: &Flag, call: &Invocation) -> bool {
    let is_given = |part: &str| {
        let values = call.own_flags().filter_map(|flag| flag.value.as_ref());
        let mut words = call.operands().map(|word| &word.arg).chain(values);
        call.has_any(part) || words.any(|word| matches(part, &word.text))
    };
    forms
        .iter()
        .any(|(form, flags)| flags.split(' ').any(|flag| matches(&wanted.name, flag)) && form.split(' ').all(is_given))
}

/// Values count only where both have one, and the command's is known.
fn flag_matches(wanted: &Flag, got: &Flag) -> bool {
    if !is_same_flag(wanted, got) {
        return false;
    }
    let Some(wanted_value) = &wanted.value else { return true };
    let Some(value) = &got.value else { return true };
    !value.is_known() || matches_in_any_case(&wanted_value.text, &value.text)
}

fn is_same_flag(wanted: &Flag, got: &Flag) -> bool {
    match got.spec {
        Some(spec) => spec.spellings.iter().any(|spelling| matches(&wanted.name, spelling)),
        None => {
            let is_abbreviation = got.name.len() >= SHORTEST_ABBREVIATION && wanted.name.starts_with(&got.name);
            is_abbreviation || matches(&wanted.name, &got.name)
        }
    }
}

/// The words of a refusal that are no flags.
pub(super) struct Operands<'rule> {
    pub wanted: &'rule [Positional],
    /// How many of them must come first in the command. Other words may stand between the rest.
    pub anchored: usize,
    pub more: MoreOperands,
    pub is_same: &'rule dyn Fn(&str, &str) -> bool,
}

impl Operands<'_> {
    /// Whether the command's words can be taken for the wanted ones, in their order.
    pub fn fit(&self, got: &[Positional]) -> Fit {
        // reached[n]: how well the words so far can be taken for the first n wanted ones.
        let mut reached = vec![Fit::No; self.wanted.len() + 1];
        reached[0] = Fit::Yes;
        for word in got {
            self.pass_optional(&mut reached);
            reached = self.after_word(word, &reached);
        }
        self.pass_optional(&mut reached);
        reached[self.wanted.len()]
    }

    /// The `run` of `npm run TASK` need not be there, and nor need anything in the place of a `*`.
    fn pass_optional(&self, reached: &mut [Fit]) {
        for (count, wanted) in self.wanted.iter().enumerate() {
            let is_optional_run = wanted.may_be_value && wanted.arg.text == "run";
            if is_optional_run || wanted.arg.text == "*" {
                reached[count + 1] = reached[count + 1].max(reached[count]);
            }
        }
    }

    /// What is reached with one more word of the command.
    fn after_word(&self, word: &Positional, before: &[Fit]) -> Vec<Fit> {
        let mut reached = vec![Fit::No; before.len()];
        for (count, &fit) in before.iter().enumerate().filter(|(_, fit)| **fit != Fit::No) {
            let next = self.wanted.get(count);
            let is_past_subcommands = count >= self.anchored || next.is_none();
            let rule_may_skip = next.is_some_and(|next| next.may_be_value && next.arg.text != "run")
                || (self.more == MoreOperands::Fit && is_past_subcommands);
            if word.may_be_value || rule_may_skip {
                raise(&mut reached[count], fit);
            }
            if next.is_some_and(|next| (self.is_same)(&next.arg.text, &word.arg.text)) {
                raise(&mut reached[count + 1], fit);
            }
            if !word.arg.is_known() {
                // It may stand for no wanted word, for the next, or if it splits for any number of them.
                let most = if word.arg.may_split() { self.wanted.len() } else { self.wanted.len().min(count + 1) };
                for slot in &mut reached[count..=most] {
                    raise(slot, fit.min(Fit::Maybe));
                }
            }
        }
        reached
    }
}

fn raise(best: &mut Fit, fit: Fit) {
    *best = fit.max(*best);
}
