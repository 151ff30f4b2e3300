//! Arithmetic. A shell evaluates a variable's value in its turn, and runs a `$(…)` in a subscript there.
//!
//! So arithmetic over numbers is understood, and over anything else it is not. It counts as hiding a program only if
//! the command itself holds text that would run one.

use super::Analysis;
use super::assign::Scope;
use super::state::{Flow, State, Stream};
use super::tree::{Node, Piece};
use super::variables::is_name;
use crate::programs::{Arg, Value};

const NOT_A_NUMBER: &str = "it does arithmetic on a value that may not be a number";
pub(super) const MAY_RUN_CODE: &str = "it does arithmetic on a value that can run code";
/// The shell itself keeps a number in each.
const NUMBERS_OF_SHELL: &[&str] = &["RANDOM", "SECONDS", "LINENO", "UID", "EUID", "PPID"];
const OPERATORS: &str = "+-*/%()<>=!&|^~?:,#.";
const UPDATES: &[&str] =
    &["++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "**=", "&&=", "||="];
/// Each prints one number, or nothing.
const COUNTERS: &[[&str; 2]] = &[["wc", "-l"], ["wc", "-c"], ["wc", "-w"], ["wc", "-m"], ["date", "+%s"]];

/// A variable that an expression names.
struct Mention<'text> {
    name: &'text str,
    usage: Usage,
}

#[derive(Clone, Copy, PartialEq)]
enum Usage {
    Read,
    /// As in `i++`.
    Update,
    /// As in `i = 0`.
    Set,
}

impl Analysis<'_, '_> {
    /// Follows `$((…))`, a subscript, or an operand of `-eq`.
    pub(super) fn arithmetic(&mut self, expression: &[Piece], state: &State) {
        let text = self.expression_text(expression, state);
        self.evaluate_in_word(&text, state);
    }

    /// Follows an argument that a builtin evaluates.
    pub(super) fn evaluate_argument(&mut self, arg: &Arg, state: &State) {
        match arg.literal() {
            Some(text) => self.evaluate_in_word(text, state),
            None if arg.is_number() => {}
            None => self.evaluate_unknown(),
        }
    }

    /// Follows `((…))`.
    pub(super) fn arithmetic_command(&mut self, expression: &[Piece], before: State) -> Flow {
        let text = self.expression_text(expression, &before);
        let mut after = before.clone();
        for Mention { name, usage } in self.evaluate(&text, &before) {
            if usage == Usage::Read {
                continue;
            }
            let was_number = before.variables.get(name).is_some_and(Arg::is_number);
            let is_sure = was_number || (usage == Usage::Set && !text.contains(['?', '&', '|']));
            let value = if is_sure { Arg::number(format!("${name}")) } else { Arg::unknown_variable(name) };
            self.assign(&mut after, name, value, Scope::Shell);
        }
        // It also fails on an error, and may have assigned nothing then.
        let failed = if sets_constant(&text) { after.clone() } else { after.clone().join(before) };
        Flow { ok: after, failed, output: Stream::Other }
    }

    /// The shell evaluates text that cannot be told.
    pub(super) fn evaluate_unknown(&mut self) {
        self.unknown_evaluated_in = Some(self.source.clone());
        self.not_understood(NOT_A_NUMBER);
    }

    /// Notes text that would run a command if it were evaluated. It may reach any value that cannot be told.
    pub(super) fn note_text(&mut self, text: &str) {
        let Some((_, bracketed)) = text.split_once(['[', '(']) else { return };
        self.holds_code_as_text |= bracketed.contains("$(") || bracketed.contains("${") || bracketed.contains('`');
    }

    /// The expression with its expansions made. A number that cannot be told stands as 0.
    fn expression_text(&mut self, expression: &[Piece], state: &State) -> String {
        let mut text = String::new();
        for piece in expression {
            let arg = self.value(piece, state).arg;
            if let Some(known) = arg.literal() {
                text += known;
                continue;
            }
            let is_of_shell =
                matches!(piece, Piece::Variable { name, .. } if NUMBERS_OF_SHELL.contains(&name.as_str()));
            let lengthens_name = text.ends_with(is_name_character);
            let may_vanish_after_name = arg.value == Value::Count && text.trim_end().ends_with(is_name_character);
            if !(arg.is_number() || is_of_shell) || lengthens_name || may_vanish_after_name {
                self.evaluate_unknown();
            }
            text += "0 ";
        }
        text
    }

    /// A word cannot change the state, so it may assign only where the number is not known anyway.
    fn evaluate_in_word(&mut self, text: &str, state: &State) {
        for Mention { name, usage } in self.evaluate(text, state) {
            let is_any_number = state.variables.get(name).is_some_and(|value| value.is_number() && !value.is_known());
            if usage != Usage::Read && !is_any_number {
                self.not_understood(format!("arithmetic inside a word sets {name}"));
            }
        }
    }

    fn evaluate<'text>(&mut self, text: &'text str, state: &State) -> Vec<Mention<'text>> {
        if text.contains(['$', '`']) {
            self.lose_track(MAY_RUN_CODE);
            return Vec::new();
        }
        let mentions = mentions(text);
        self.spend(mentions.len());
        let mut is_all_numbers =
            text.chars().all(|c| is_name_character(c) || c.is_whitespace() || OPERATORS.contains(c));
        for mention in mentions.iter().filter(|mention| mention.usage != Usage::Set) {
            let value = state.variables.get(mention.name).filter(|_| !state.values_are_lost);
            if value.and_then(Arg::literal).is_some_and(|text| text.contains(['[', '$', '`'])) {
                self.lose_track(MAY_RUN_CODE);
            }
            is_all_numbers &= value.map_or(NUMBERS_OF_SHELL.contains(&mention.name), Arg::is_number);
        }
        if !is_all_numbers {
            self.evaluate_unknown();
        }
        mentions
    }
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn mentions(text: &str) -> Vec<Mention<'_>> {
    let mut mentions = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(is_name_character) {
        let (before, from_word) = rest.split_at(start);
        let (name, after) = from_word.split_at(from_word.find(|c| !is_name_character(c)).unwrap_or(from_word.len()));
        if is_name(name) {
            mentions.push(Mention { name, usage: usage(before.trim_end(), after.trim_start()) });
        }
        rest = after;
    }
    mentions
}

/// How a name is used, by what stands on either side of it.
fn usage(before: &str, after: &str) -> Usage {
    let is_stepped = before.ends_with("++") || before.ends_with("--");
    if is_stepped || UPDATES.iter().any(|operator| after.starts_with(operator)) {
        return Usage::Update;
    }
    if !after.starts_with('=') || after.starts_with("==") {
        return Usage::Read;
    }
    // After an operator, the shell may read the variable before it sees the `=`.
    if before.is_empty() || before.ends_with([',', '(']) { Usage::Set } else { Usage::Update }
}

/// Whether it is as plain as `i = 0`, which cannot go wrong.
fn sets_constant(text: &str) -> bool {
    let Some((name, value)) = text.split_once('=') else { return false };
    let value = value.trim();
    is_name(name.trim()) && value.parse::<u32>().is_ok_and(|number| number.to_string() == value)
}

/// Whether a substitution of this command is surely a number, as `$(wc -l < file)` is.
pub(super) fn prints_count(node: &Node, state: &State) -> bool {
    match node {
        // zsh sends an earlier stage's redirected output down the pipe too, which changes only the count.
        Node::Pipe(stages) => stages.last().is_some_and(|last| prints_count(last, state)),
        Node::Simple(simple) => {
            let [program, argument] = &simple.words[..] else { return false };
            let is_counter = COUNTERS.contains(&[program.raw.as_str(), argument.raw.as_str()]);
            is_counter && !state.functions.contains_key(&program.raw) && !simple.source.contains(">&")
        }
        _ => false,
    }
}
