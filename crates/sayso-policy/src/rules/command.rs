//! The pattern of a `Bash` rule.

use super::wildcard::matches;
use crate::decision::Verdict;
use crate::effect::{Risk, Run};
use crate::programs::{Arg, Invocation, Positional};

/// Joins words for matching, so that a space inside one is never taken for a boundary.
pub(crate) const SEPARATOR: &str = "\0";

#[derive(Debug, Clone)]
pub(crate) struct CommandPattern {
    /// Without a final `*` that stands alone.
    words: Vec<String>,
    joined: String,
    /// The pattern for a command with more arguments, if the rule ends in ` *`.
    with_more: Option<String>,
    /// For refusals: the rule read as a command, so that the order and spelling of flags do not matter.
    shape: Option<Invocation>,
    raw: String,
    pub has_operator: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    /// It depends on a word whose value is not known.
    Maybe,
    Yes,
}

impl CommandPattern {
    pub fn parse(text: &str, verdict: Verdict) -> Self {
        let raw = text.strip_suffix(":*").map_or_else(|| text.to_owned(), |head| format!("{head} *"));
        let plain_split = || raw.split_whitespace().map(str::to_owned).collect();
        let mut words: Vec<String> = shlex::split(&raw).filter(|_| !raw.contains('#')).unwrap_or_else(plain_split);
        let has_operator = raw.split_whitespace().any(|word| matches!(word, "|" | "||" | "&&") || word.ends_with(';'));
        let open = words.len() > 1 && words.pop_if(|last| last == "*").is_some();
        let joined = words.join(SEPARATOR);
        let args: Vec<Arg> = words.iter().map(Arg::known).collect();
        let shape = (verdict != Verdict::Allow && !has_operator).then(|| Invocation::parse(&args));
        Self { with_more: open.then(|| format!("{joined}{SEPARATOR}*")), words, joined, shape, raw, has_operator }
    }

    /// The word that this rule is filed under, unless any command might match.
    pub fn program(&self) -> Option<&str> {
        let first = self.words.first().filter(|first| !first.contains('*') && !self.has_operator)?;
        Some(self.shape.as_ref().map_or(first, |shape| &shape.program))
    }

    pub fn is_exact(&self) -> bool {
        !self.raw.contains('*')
    }

    pub fn has_riskier_forms(&self) -> bool {
        let entry = Invocation::parse(&self.words.iter().map(Arg::known).collect::<Vec<_>>()).entry;
        !self.is_exact() && entry.is_some_and(|entry| entry.has_riskier_forms() || entry.has_subcommands())
    }

    pub fn matches_words(&self, joined: &str) -> bool {
        matches(&self.joined, joined) || self.with_more.as_ref().is_some_and(|pattern| matches(pattern, joined))
    }

    /// Whether the rule holds this word, alone or among short flags.
    pub fn spells(&self, spelling: &str) -> bool {
        let letter = spelling.strip_prefix('-').filter(|letter| letter.len() == 1);
        self.words.iter().any(|word| {
            let is_cluster = word.starts_with('-') && !word.starts_with("--");
            word.split(['=', '*']).next() == Some(spelling) || is_cluster && letter.is_some_and(|l| word.contains(l))
        })
    }

    pub fn covers_risk(&self, risk: &Risk) -> bool {
        self.is_exact() || risk.spellings.iter().any(|spelling| self.spells(spelling))
    }

    /// For a refusal that spans several commands, such as `curl * | sh`.
    pub fn matches_whole(&self, command: &str) -> bool {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        self.has_operator && matches(&format!("*{}*", squeezed(&self.raw)), &squeezed(command))
    }

    /// How a refusal fits a command, whatever the order of its flags and its global options.
    pub fn fit(&self, run: &Run) -> Fit {
        let call = &run.invocation;
        if [Some(&run.words), run.written.as_ref()]
            .iter()
            .flatten()
            .any(|words| self.matches_words(&words.join(SEPARATOR)))
        {
            return Fit::Yes;
        }
        let Some(shape) = self.shape.as_ref().filter(|shape| matches(&shape.program, &call.program)) else {
            return Fit::No;
        };
        let has_flag = |wanted: &crate::programs::Flag| {
            call.flags.iter().any(|flag| {
                matches(&wanted.name, &flag.name)
                    && wanted.value.as_ref().zip(flag.value.as_ref()).is_none_or(|(wanted, got)| {
                        !got.is_known() || matches(&wanted.text.to_lowercase(), &got.text.to_lowercase())
                    })
            })
        };
        let flags = match shape.flags.iter().all(has_flag) {
            true => Fit::Yes,
            false if call.may_hide_flags => Fit::Maybe,
            false => Fit::No,
        };
        // More flags never make a refused command safe, so only more operands need the final `*`.
        let open = self.with_more.is_some() || self.joined.ends_with('*');
        flags.min(fit_operands(&shape.positionals, &call.positionals, open))
    }
}

fn fit_operands(wanted: &[Positional], got: &[Positional], open: bool) -> Fit {
    // reached[n]: how well the words so far can be taken for the first n wanted ones.
    let mut reached = vec![Fit::No; wanted.len() + 1];
    reached[0] = Fit::Yes;
    for word in got {
        let before = std::mem::replace(&mut reached, vec![Fit::No; wanted.len() + 1]);
        for (count, fit) in before.into_iter().enumerate() {
            let next = wanted.get(count);
            if word.may_be_value || next.map_or(open, |next| next.may_be_value) {
                reached[count] = reached[count].max(fit);
            }
            if !word.arg.is_known() {
                let most = if word.arg.may_split() { wanted.len() } else { wanted.len().min(count + 1) };
                reached[count..=most].iter_mut().for_each(|slot| *slot = (*slot).max(fit.min(Fit::Maybe)));
            } else if next.is_some_and(|next| matches(&next.arg.text, &word.arg.text)) {
                reached[count + 1] = reached[count + 1].max(fit);
            }
        }
    }
    reached[wanted.len()]
}
