//! Assignments, and the builtins that set variables.

use super::Analysis;
use super::state::{State, Stream};
use super::variables::{is_far_reaching, is_harmless, is_name, is_shell_own};
use crate::programs::Arg;

/// Who is meant to see an assignment.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    /// The shell. Programs see it only if the variable is exported already.
    Shell,
    /// Programs too, as with `export`, `env`, or an assignment before a command.
    Environment,
}

impl Analysis<'_, '_> {
    pub(super) fn assign(&mut self, state: &mut State, name: &str, value: Arg, scope: Scope) {
        let is_exported = scope == Scope::Environment;
        // `IFS= read line` changes nothing for what follows.
        let is_for_read = is_exported && name == "IFS" && self.source.contains(" read ");
        let changes_shell = is_shell_own(name) && !is_for_read;
        if changes_shell || !is_name(name) {
            self.lose_track(format!("setting {name} changes how the shell reads what follows"));
        }
        let reaches_programs = is_exported || is_far_reaching(name) || state.exported.contains_key(name);
        if reaches_programs && !is_harmless(name, value.literal()) && name != "IFS" {
            state.exported.insert(name.to_owned(), value.clone());
        }
        state.variables.insert(name.to_owned(), value);
    }

    /// Returns whether this use of `read` is followed.
    pub(super) fn read(&mut self, args: &[Arg], state: &mut State, input: &Stream) -> bool {
        let names: Vec<&Arg> = args.iter().filter(|arg| arg.literal() != Some("-r")).collect();
        self.assign(state, "REPLY", Arg::unknown_variable("REPLY"), Scope::Shell);
        let takes_whole_line = names.len() == 1;
        for arg in names {
            let Some(name) = variable_name(arg) else { return false };
            let value = match input {
                Stream::Paths(feed) if takes_whole_line && !feed.null_separated => Arg::found_and_split(feed),
                _ => Arg::unknown_variable(name),
            };
            self.assign(state, name, value, Scope::Shell);
        }
        true
    }

    /// Returns whether this use of `unset` is followed.
    pub(super) fn unset(&mut self, args: &[Arg], state: &mut State) -> bool {
        for arg in args {
            let Some(name) = variable_name(arg) else { return false };
            if state.functions.contains_key(name) {
                return false;
            }
            self.assign(state, name, Arg::known(""), Scope::Shell);
            // It may uncover a value that `local`, or an assignment before a command, has hidden.
            state.variables.remove(name);
        }
        true
    }

    /// Returns whether this use of `export`, `local` or their kin is followed.
    pub(super) fn declare(&mut self, builtin: &str, args: &[Arg], state: &mut State) -> bool {
        // With no argument it prints every variable.
        if args.is_empty() {
            return false;
        }
        for arg in args {
            let (name, given) = match arg.text.split_once('=') {
                Some((name, text)) => (name, Some(arg.with_text(text))),
                None => (arg.text.as_str(), None),
            };
            // `declare a='($(cmd))'` runs cmd if `a` is an array.
            let may_be_array = given.as_ref().is_some_and(|value| value.text.starts_with('('));
            if !is_name(name) || may_be_array {
                return false;
            }
            self.declare_one(builtin, name, given, state);
        }
        true
    }

    fn declare_one(&mut self, builtin: &str, name: &str, given: Option<Arg>, state: &mut State) {
        let is_export = builtin == "export";
        // Outside a function `local` fails and assigns nothing.
        let assigns = if builtin == "local" { self.in_function } else { given.is_some() };
        let value = match given {
            Some(value) if assigns => value,
            None if is_export && state.variables.contains_key(name) => state.variables[name].clone(),
            _ => Arg::unknown_variable(name),
        };
        let may_be_inherited = !assigns && !value.is_known();
        let scope = if is_export { Scope::Environment } else { Scope::Shell };
        self.assign(state, name, value, scope);
        if may_be_inherited {
            state.variables.remove(name);
        }
        if !is_export {
            self.locals.push(name.to_owned());
        }
    }
}

fn variable_name(arg: &Arg) -> Option<&str> {
    arg.literal().filter(|text| is_name(text))
}
