//! Marks the runs that a sandbox would have run outside, with all that they do.

use std::rc::Rc;

use super::expand::PIPE_PATH;
use super::state::State;
use super::variables::is_name;
use super::{Analysis, FRESH_PATH};
use crate::bounds::{EXEC_WORDS, Exit, ExitWord};
use crate::effect::{Execution, Kind, Side};
use crate::programs::{Arg, Invocation, acts_as_user, keeps_up_repository};

impl Analysis<'_, '_> {
    /// The effects from `at` on are those of one program. `args` are its words as the shell passes them.
    pub(super) fn mark_exit(&mut self, at: usize, call: &Invocation, args: &[Arg], state: &State, written: &[String]) {
        let place = self.place;
        let Some(run) = self.run_at(at).filter(|run| run.acts() && call.is_system_program()) else { return };
        let is_upkeep = keeps_up_repository(call) && !run.is_in_throwaway_repository(place);
        let executed = call.inner.filter(|_| call.is("sayso exec")).and_then(|inner| args.get(inner..));
        let leaves = executed.is_some() || is_upkeep || acts_as_user(call) || self.makes_own_repository(call, state);
        if !leaves {
            return;
        }
        let mut exit = Exit {
            words: Vec::new(),
            folders: state.folders.iter().map(|folder| folder.real.clone()).collect(),
            variables: variables_set(state, written),
        };
        let mut side = Side::Outside;
        if let Some(command) = executed {
            exit.words.extend(EXEC_WORDS.map(|word| ExitWord::Known(word.to_owned())));
            exit.words.extend(command.iter().map(exit_word));
            side = Side::Exec(execution(&exit, state).map(Rc::new));
        } else if let Some((program, rest)) = args.split_first() {
            let name = program.text.rsplit('/').next().unwrap_or_default();
            exit.words.push(ExitWord::Known(name.to_owned()));
            exit.words.extend(rest.iter().map(exit_word));
        }
        for effect in &mut self.effects[at..] {
            effect.side = side.clone();
        }
        if let Some(run) = self.run_at(at) {
            run.exit = Some(exit);
        }
    }

    /// The effects from `first` on happen wherever the program that hosts them runs.
    pub(super) fn unmark_exits(&mut self, first: usize) {
        for effect in &mut self.effects[first..] {
            effect.side = Side::Inside;
            if let Kind::Run(run) = &mut effect.kind {
                run.exit = None;
            }
        }
    }

    /// Nothing inside can make the workspace's own `.git`.
    fn makes_own_repository(&self, call: &Invocation, state: &State) -> bool {
        if call.program != "git" || call.has_any("-C") {
            return false;
        }
        let words: Vec<&str> =
            call.positionals.iter().filter(|word| !word.may_be_value).map(|word| word.arg.text.as_str()).collect();
        let is_at_top = state.only_folder().is_some_and(|folder| folder.real == self.place.root());
        is_at_top && matches!(words[..], ["init"] | ["init", "."])
    }
}

fn exit_word(arg: &Arg) -> ExitWord {
    match arg.literal() {
        // These only stand for what the shell will pass.
        Some(text) if text.contains(FRESH_PATH) || text.contains(PIPE_PATH) => ExitWord::One,
        Some(text) => ExitWord::Known(text.to_owned()),
        None if arg.may_split() => ExitWord::Many,
        None => ExitWord::One,
    }
}

/// Each as `NAME=value`. One whose value cannot be told is left out.
fn variables_set(state: &State, written: &[String]) -> Vec<String> {
    let mut variables = Vec::new();
    for (name, value) in &state.exported {
        variables.extend(value.literal().map(|text| format!("{name}={text}")));
    }
    // Harmless ones are not among the exported.
    for word in written {
        let Some((name, value)) = word.split_once('=') else { continue };
        if is_name(name) && !state.exported.contains_key(name) && !value.contains(['$', '`']) {
            variables.push(word.clone());
        }
    }
    variables
}

/// `None` unless the words say all that `sayso exec` will run.
fn execution(exit: &Exit, state: &State) -> Option<Execution> {
    if !state.exported.is_empty() {
        return None;
    }
    let mut words = Vec::new();
    for word in exit.words.iter().skip(EXEC_WORDS.len()) {
        let ExitWord::Known(text) = word else { return None };
        let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_./:=@+,%".contains(c));
        words.push(if is_plain { text.into() } else { shlex::try_quote(text).ok()? });
    }
    Some(Execution { command: words.join(" "), folder: state.only_folder()?.real.clone() })
}
