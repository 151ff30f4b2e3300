//! The words of a rule for one command, matched in their order.

use super::frame::Frame;
use super::wildcard::matches;
use crate::programs::{Arg, Invocation, danger, is_known_program, respelled};
use crate::run::{PathRole, Risk, Run};

/// Joins words for matching, so that a space inside one is never taken for a boundary.
const SEPARATOR: &str = "\0";

#[derive(Debug, Clone)]
pub(super) struct Words {
    /// In their usual spelling, and without a final `*` that stands alone.
    pub fixed: Vec<String>,
    /// The rule ends in ` *`.
    pub takes_more: bool,
}

impl Words {
    pub fn new(mut words: Vec<String>) -> Self {
        let takes_more = matches!(&words[..], [_, .., last] if last == "*");
        if takes_more {
            words.pop();
        }
        let variables = words.iter().take_while(|word| word.contains('=')).count();
        let command: Vec<Arg> = words.drain(variables..).map(Arg::known).collect();
        let command = respelled(&command).unwrap_or(command);
        let call = Invocation::parse(&command);
        for (at, arg) in command.iter().enumerate() {
            let usual = if at == 0 { Some(call.written_program.as_str()) } else { call.spelled_out(at) };
            words.push(usual.unwrap_or(&arg.text).to_owned());
        }
        Self { fixed: words, takes_more }
    }

    pub fn as_args(&self) -> Vec<Arg> {
        self.fixed.iter().map(Arg::known).collect()
    }

    pub fn is_exact(&self) -> bool {
        !self.takes_more && !self.fixed.iter().any(|word| word.contains('*'))
    }

    /// Whether they fit `got`, which are words of the run. Its paths count by the files that they name.
    pub fn match_run(&self, got: &[String], run: &Run, frame: Frame<'_>) -> bool {
        let mut rest = got;
        for (at, wanted) in self.fixed.iter().enumerate() {
            let role = rest.first().and_then(|word| run.path_role(word)).filter(|_| !wanted.starts_with('*'));
            if role.is_none() && wanted.contains('*') {
                return self.match_as_text(at, rest, frame) && self.names_each_operand(run, frame);
            }
            let fits = |word: &String| match run.path_role(word) {
                Some(role) => frame.is_same_path(wanted, word, role, run),
                None => frame.is_same_text(wanted, word) || is_same_cluster(wanted, word, &run.invocation),
            };
            if !rest.split_off_first().is_some_and(fits) {
                return false;
            }
            // The shell has made many words of a pattern.
            let still_wanted = self.fixed.len() - at - 1;
            while wanted.contains('*') && rest.len() > still_wanted && fits(&rest[0]) {
                rest = &rest[1..];
            }
        }
        let ends_open = self.takes_more || self.fixed.last().is_some_and(|last| last.ends_with('*'));
        (rest.is_empty() || ends_open) && self.names_each_operand(run, frame)
    }

    /// Whether the words from `from` on fit `got` as one text, in which a `*` may span words.
    pub fn match_as_text(&self, from: usize, got: &[String], frame: Frame<'_>) -> bool {
        let wanted: Vec<_> = self.fixed[from..].iter().map(|word| frame.with_home(word)).collect();
        let pattern = wanted.join(SEPARATOR);
        let text = got.join(SEPARATOR);
        matches(&pattern, &text) || (self.takes_more && matches(&format!("{pattern}{SEPARATOR}*"), &text))
    }

    /// `rm *.tmp` and `rm -rf /tmp/scratch*` speak of files like those, and not of others beside one.
    fn names_each_operand(&self, run: &Run, frame: Frame<'_>) -> bool {
        let [_, .., last] = &self.fixed[..] else { return true };
        let mut operands = run.paths.iter().filter(|(_, role)| **role == PathRole::Operand).map(|(word, _)| word);
        let is_file_pattern = last.contains('*') && last.contains(['/', '.']) && !last.starts_with('-');
        if self.takes_more || !is_file_pattern {
            return true;
        }
        let names = |wanted: &String, path: &str| {
            if wanted.starts_with('*') {
                return matches(wanted, path);
            }
            frame.is_same_path(wanted, path, PathRole::Operand, run)
        };
        operands.all(|path| self.fixed.iter().any(|wanted| names(wanted, path)))
    }

    /// Whether the rule holds this word, alone or among short flags.
    pub fn spell(&self, spelling: &str) -> bool {
        self.fixed.iter().any(|word| word == spelling || name_in(word) == spelling || is_among_flags(spelling, word))
    }

    pub fn cover_risk(&self, risk: &Risk) -> bool {
        // A word of danger may be part of a longer one, as in `db:reset*`.
        let holds_part = |spelling: &str| {
            let mut words = self.fixed.iter().skip(1).filter(|word| word.contains('*') && !word.starts_with('-'));
            words.any(|word| danger::parts(word).any(|part| part.eq_ignore_ascii_case(spelling)))
        };
        self.is_exact() || risk.spellings.iter().any(|spelling| self.spell(spelling) || holds_part(spelling))
    }

    /// A rule that names one task is for that task, while one that names none is for all.
    pub fn cover_tasks(&self, tasks: &[String]) -> bool {
        let is_named = |task: &String| self.fixed.iter().skip(1).any(|word| word != "*" && matches(word, task));
        // In `ssh * cat *` the `cat` is meant as the command, and not as an argument of another.
        let names_none = !self.names_program_after_star() && !tasks.iter().any(is_named);
        self.is_exact() || tasks.iter().all(is_named) || names_none
    }

    fn names_program_after_star(&self) -> bool {
        self.fixed.iter().skip_while(|word| *word != "*").any(|word| is_known_program(word))
    }
}

/// As `-rf` and `-fr` are, where the table knows each letter for a flag without a value.
fn is_same_cluster(wanted: &str, got: &str, call: &Invocation) -> bool {
    let Some(entry) = call.entry.filter(|entry| !entry.unclustered) else { return false };
    let Some(letters) = wanted.strip_prefix('-') else { return false };
    let is_switch = |letter| entry.flag(&format!("-{letter}")).is_some_and(|flag| flag.value.is_none());
    got.starts_with('-')
        && got.len() == wanted.len()
        && got.chars().all(|letter| wanted.contains(letter))
        && letters.chars().all(|letter| got.contains(letter) && is_switch(letter))
}

/// The word up to its value or its wildcard.
fn name_in(word: &str) -> &str {
    word.split_once(['=', '*']).map_or(word, |(name, _)| name)
}

/// As `-f` is in `-rf`.
fn is_among_flags(flag: &str, word: &str) -> bool {
    let Some(letter) = flag.strip_prefix('-') else { return false };
    let is_cluster = word.starts_with('-') && !word.starts_with("--");
    letter.len() == 1 && is_cluster && word.contains(letter)
}
