//! Tells whether all that is masked in a command is only data, and not what runs or what it runs on.
//!
//! Each hidden value gives way to a probe, a word that its shape does not give away. Each probe must then stand where
//! only a secret goes.

use std::collections::HashSet;

use super::in_place::{MAX_PLACES, spellings_in};
use super::names::{Secrecy, secrecy};
use super::programs::{self, Takes};
use super::values::is_identifier;
use crate::shell::outline::{Outline, Stage};

const PROBE: &str = "hidden7value";
/// How many texts may stand inside one another, as in `ssh host "sh -c '…'"`.
const MAX_DEPTH: usize = 4;
/// They only pass on what they read.
const FILTERS: &[&str] = &["cat", "tee", "base64"];
/// They may run what they read, whatever else their words say.
const RUNNERS: &[&str] = &[
    "sh", "bash", "dash", "zsh", "ksh", "fish", "eval", "source", "xargs", "python", "python3", "perl", "ruby", "node",
];

/// Gives out probes, no two alike.
#[derive(Default)]
pub(super) struct Probes {
    given: Vec<String>,
}

impl Probes {
    pub fn another(&mut self) -> String {
        let probe = format!("{PROBE}{}z", self.given.len());
        self.given.push(probe.clone());
        probe
    }

    /// For the command that has these probes in it.
    pub fn are_inert_in(mut self, command: &str) -> bool {
        if self.given.is_empty() {
            return true;
        }
        let Some(command) = self.expand_secret_variables(command) else { return false };
        let found = spellings_in(&command);
        let is_found = |probe: &String| found.iter().any(|secret| secret.contains(probe));
        let outline = Outline::of(&command);
        self.given.iter().all(is_found) && !outline.has_gaps && is_inert(&outline, 0)
    }

    /// A variable takes a hidden value to wherever it is used. `None` if those are too many places to check.
    fn expand_secret_variables(&mut self, command: &str) -> Option<String> {
        let is_of_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let assigned = command.split('=').rev().skip(1).filter_map(|before| before.rsplit(|c| !is_of_name(c)).next());
        let names: HashSet<&str> = assigned.filter(|name| secrecy(name) != Secrecy::Plain).collect();
        let mut pieces = command.split('$');
        let mut expanded = pieces.next()?.to_owned();
        for piece in pieces {
            let inside = piece.strip_prefix('{');
            let start = inside.unwrap_or(piece);
            let (name, rest) = start.split_at(start.find(|c| !is_of_name(c)).unwrap_or(start.len()));
            if !names.contains(name) {
                expanded.extend(["$", piece]);
                continue;
            }
            if self.given.len() == MAX_PLACES {
                return None;
            }
            expanded += &self.another();
            expanded += if inside.is_some() { rest.strip_prefix('}')? } else { rest };
        }
        Some(expanded)
    }
}

fn is_inert(outline: &Outline, depth: usize) -> bool {
    for pipeline in &outline.pipelines {
        for (at, stage) in pipeline.iter().enumerate() {
            if stage.output.iter().any(|file| file.contains(PROBE)) || !has_inert_words(stage, depth) {
                return false;
            }
            let from_here = &pipeline[at..];
            let prints_safely = stage.printed().iter().all(|text| flows_safely(text, from_here, outline, depth));
            let reads_safely = stage.input.iter().all(|text| flows_safely(text, from_here, outline, depth));
            if !prints_safely || !reads_safely {
                return false;
            }
        }
    }
    true
}

/// Any program may pass a text on to a shell.
fn is_inert_text(text: &str, depth: usize) -> bool {
    let may_be_script = text.contains(PROBE) && text.contains(char::is_whitespace);
    !may_be_script || (depth < MAX_DEPTH && is_inert(&Outline::of(text), depth + 1))
}

fn has_inert_words(stage: &Stage, depth: usize) -> bool {
    let words = &stage.words[..stage.words.len() - stage.printed().len()];
    let program_at = words.iter().position(|word| word != "sudo" && assignment(word).is_none());
    for (at, word) in words.iter().enumerate() {
        let is_bare_argument = program_at.is_some_and(|program| program < at && takes_bare_secret(&words[program]));
        let is_labelled = match assignment(word) {
            Some((name, value)) if value.starts_with(PROBE) => secrecy(name) != Secrecy::Plain,
            _ => !word.starts_with(PROBE) || ends_in_label(&words[..at]),
        };
        let is_in_place = is_labelled || is_bare_argument;
        if !is_in_place || !is_inert_text(word, depth) {
            return false;
        }
    }
    true
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| is_identifier(name))
}

/// As `vault login SECRET` does.
fn takes_bare_secret(program: &str) -> bool {
    let is_bare = |takes: &Takes| matches!(takes, Takes::Operand(..) | Takes::LastWith(_) | Takes::Pairs);
    programs::takes(program).iter().any(is_bare)
}

/// Whether the next word is the value of a flag, a setting or a header. After `delete secret` it is an operand.
fn ends_in_label(words: &[String]) -> bool {
    match words {
        [] => false,
        [header, _scheme] if header.ends_with(':') => true,
        [.., last] => {
            let is_key = last.contains(['_', '.', '-']) && secrecy(last) == Secrecy::Certain;
            let is_sql = last.eq_ignore_ascii_case("password") || last.eq_ignore_ascii_case("by");
            last.starts_with('-') || last.ends_with([':', '=']) || is_key || is_sql
        }
    }
}

/// For a text that the first of these stages prints or reads.
fn flows_safely(text: &str, stages: &[Stage], outline: &Outline, depth: usize) -> bool {
    let lines = text.lines().flat_map(|line| line.split("\\n"));
    let (bare, labelled): (Vec<&str>, Vec<&str>) = lines.partition(|line| line.trim_start().starts_with(PROBE));
    let is_only_stored = |stage: &Stage| !runs_input(stage) && !writes_for_later(stage, outline);
    is_inert_text(&labelled.join("\n"), depth) && (bare.is_empty() || stages.iter().all(is_only_stored))
}

/// What is not known to store a secret or to pass it on may run it.
fn runs_input(stage: &Stage) -> bool {
    let passes_on = !stage.printed().is_empty() || stage.words.first().is_some_and(|word| FILTERS.contains(&&**word));
    let takes_secret = stage.words.iter().any(|word| programs::is_known(word) || programs::reads_input(word));
    let is_runner = |word: &String| word.rsplit('/').next().is_some_and(|name| RUNNERS.contains(&name));
    !passes_on && (!takes_secret || stage.words.iter().any(is_runner))
}

/// As in `echo SECRET > token; sh token`.
fn writes_for_later(stage: &Stage, outline: &Outline) -> bool {
    let is_tee = stage.words.first().is_some_and(|program| program == "tee");
    let files = if is_tee { &stage.words[1..] } else { &stage.output[..] };
    let names: Vec<&str> = files.iter().filter_map(|file| file.rsplit('/').next()).collect();
    let mut others = outline.pipelines.iter().flatten().filter(|other| !std::ptr::eq(*other, stage));
    others.any(|other| {
        let only_guards = other.words.first().is_some_and(|program| program == "chmod");
        let names_file = |word: &String| word.rsplit('/').next().is_some_and(|name| names.contains(&name));
        !only_guards && other.words.iter().any(names_file)
    })
}
