//! The pattern of a `Bash` rule.

use super::fit::{Fit, MoreOperands, fit_flags, fit_operands};
use super::wildcard::matches;
use crate::decision::Verdict;
use crate::effect::{Risk, Run};
use crate::programs::{Arg, Invocation};

/// Joins words for matching, so that a space inside one is never taken for a boundary.
pub(crate) const SEPARATOR: &str = "\0";

#[derive(Debug, Clone)]
pub(crate) struct CommandPattern {
    /// Without a final `*` that stands alone.
    words: Vec<String>,
    /// The words, joined by `SEPARATOR`.
    joined: String,
    /// The pattern for a command with more arguments, if the rule ends in ` *`.
    with_more: Option<String>,
    /// For refusals: the rule read as a command, so that the order and spelling of flags do not matter.
    shape: Option<Invocation>,
    /// As written, but with a final `:*` turned into ` *`.
    raw: String,
    /// It spans several commands, as `curl * | sh` does.
    pub has_operator: bool,
}

impl CommandPattern {
    pub fn parse(text: &str, verdict: Verdict) -> Self {
        let raw = match text.strip_suffix(":*") {
            Some(head) => format!("{head} *"),
            None => text.to_owned(),
        };
        let has_operator = raw.split_whitespace().any(is_operator);

        let mut words = split_words(&raw);
        let takes_more = matches!(&words[..], [_, .., last] if last == "*");
        if takes_more {
            words.pop();
        }
        let joined = words.join(SEPARATOR);
        let with_more = takes_more.then(|| format!("{joined}{SEPARATOR}*"));

        let refuses_one_command = verdict != Verdict::Allow && !has_operator;
        let shape = refuses_one_command.then(|| as_command(&words));
        Self { words, joined, with_more, shape, raw, has_operator }
    }

    /// The word that this rule is filed under, unless any command might match.
    pub fn program(&self) -> Option<&str> {
        let first = self.words.first()?;
        if first.contains('*') || self.has_operator {
            return None;
        }
        match &self.shape {
            Some(shape) => Some(&shape.program),
            None => Some(first),
        }
    }

    pub fn is_exact(&self) -> bool {
        !self.raw.contains('*')
    }

    pub fn has_riskier_forms(&self) -> bool {
        if self.is_exact() {
            return false;
        }
        let Some(entry) = as_command(&self.words).entry else { return false };
        entry.has_riskier_forms() || entry.has_subcommands()
    }

    pub fn matches_words(&self, joined: &str) -> bool {
        matches(&self.joined, joined) || self.with_more.as_ref().is_some_and(|pattern| matches(pattern, joined))
    }

    /// Whether the rule holds this word, alone or among short flags.
    pub fn spells(&self, spelling: &str) -> bool {
        self.words.iter().any(|word| name_in(word) == spelling || is_among_short_flags(spelling, word))
    }

    pub fn covers_risk(&self, risk: &Risk) -> bool {
        self.is_exact() || risk.spellings.iter().any(|spelling| self.spells(spelling))
    }

    /// For a refusal that spans several commands, such as `curl * | sh`.
    pub fn matches_whole(&self, command: &str) -> bool {
        if !self.has_operator {
            return false;
        }
        let anywhere = format!("*{}*", without_whitespace(&self.raw));
        matches(&anywhere, &without_whitespace(command))
    }

    /// How a refusal fits a command, whatever the order of its flags and its global options.
    pub fn fit(&self, run: &Run) -> Fit {
        if self.matches_word_for_word(run) {
            return Fit::Yes;
        }
        let call = &run.invocation;
        let Some(shape) = &self.shape else { return Fit::No };
        if !matches(&shape.program, &call.program) {
            return Fit::No;
        }
        let flags = fit_flags(&shape.flags, call);
        let operands = fit_operands(&shape.positionals, &call.positionals, self.more_operands());
        flags.min(operands)
    }

    fn matches_word_for_word(&self, run: &Run) -> bool {
        if self.matches_words(&run.words.join(SEPARATOR)) {
            return true;
        }
        run.written.as_ref().is_some_and(|written| self.matches_words(&written.join(SEPARATOR)))
    }

    /// More flags never make a refused command safe, so only more operands need the final `*`.
    fn more_operands(&self) -> MoreOperands {
        let ends_in_star = self.with_more.is_some() || self.joined.ends_with('*');
        if ends_in_star { MoreOperands::Fit } else { MoreOperands::DoNotFit }
    }
}

fn is_operator(word: &str) -> bool {
    matches!(word, "|" | "||" | "&&") || word.ends_with(';')
}

/// Splits as a shell would, unless a quote is left open or a `#` could start a comment.
fn split_words(text: &str) -> Vec<String> {
    if !text.contains('#')
        && let Some(words) = shlex::split(text)
    {
        return words;
    }
    text.split_whitespace().map(str::to_owned).collect()
}

fn as_command(words: &[String]) -> Invocation {
    let args: Vec<Arg> = words.iter().map(Arg::known).collect();
    Invocation::parse(&args)
}

/// The word up to its value or its wildcard.
fn name_in(word: &str) -> &str {
    word.split_once(['=', '*']).map_or(word, |(name, _)| name)
}

/// As `-f` is in `-rf`.
fn is_among_short_flags(flag: &str, word: &str) -> bool {
    let Some(letter) = flag.strip_prefix('-') else { return false };
    let is_cluster = word.starts_with('-') && !word.starts_with("--");
    letter.len() == 1 && is_cluster && word.contains(letter)
}

fn without_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}
