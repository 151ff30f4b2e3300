//! Assignments, and the builtins that set variables.

use super::Analysis;
use super::dialect::Dialect;
use super::state::{State, Stream};
use super::variables::{is_far_reaching, is_harmless, is_name, is_shell_own};
use super::zsh;
use crate::programs::Arg;

/// What is assigned to one of these is evaluated.
const INTEGER_VARIABLES: &[&str] = &["RANDOM", "SRANDOM", "SECONDS", "OPTIND", "LINENO", "HISTCMD", "MAILCHECK"];
/// The shell overwrites these as it goes.
const FLEETING_VARIABLES: &[&str] = &["_", "MATCH"];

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
        let is_zsh_integer = self.dialect.may_be_zsh() && zsh::INTEGER_VARIABLES.contains(&name);
        if is_zsh_integer || INTEGER_VARIABLES.contains(&name) {
            self.evaluate_argument(&value, state);
        }
        if INTEGER_VARIABLES.contains(&name) {
            return;
        }
        if FLEETING_VARIABLES.contains(&name) {
            state.variables.insert(name.to_owned(), Arg::unknown_variable(name));
            return;
        }
        if name == "path" && self.dialect.may_be_zsh() {
            // zsh ties the two together.
            self.assign(state, "PATH", value.clone(), scope);
        }
        if name == "IFS" {
            // `IFS= read line` changes nothing for what follows.
            let is_for_read = is_exported && self.source.contains(" read ");
            if !is_for_read {
                state.values_are_lost = true;
                self.not_understood("setting IFS changes how the shell reads what follows");
            }
        } else if is_special_variable(name, self.dialect) || !is_name(name) {
            self.lose_track(format!("setting {name} changes how the shell reads what follows"));
        }
        let reaches_programs = is_exported || is_far_reaching(name) || state.exported.contains_key(name);
        if reaches_programs && !is_harmless(name, value.literal()) && name != "IFS" {
            state.exported.insert(name.to_owned(), value.clone());
            self.last_exports.insert(name.to_owned(), self.effects.len());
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
        let prints_in_zsh = !is_export && given.is_none() && !self.in_function;
        if prints_in_zsh && self.dialect.may_be_zsh() {
            self.report_inherited(name);
        }
        let assigns = match builtin {
            // Outside a function it fails in bash, and assigns nothing.
            "local" => self.in_function,
            "declare" | "typeset" if self.dialect.may_be_dash() => false,
            _ => given.is_some(),
        };
        if let Some(value) = given.as_ref().filter(|_| !assigns) {
            // One of the shells may assign it after all.
            self.assign(state, name, value.clone(), Scope::Shell);
        }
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

/// Whether setting it may change what a later word runs.
pub(super) fn is_special_variable(name: &str, dialect: Dialect) -> bool {
    if zsh::STEERING_VARIABLES.contains(&name) {
        // An exported one reaches a zsh that is started later.
        return dialect.may_be_zsh() || name.starts_with(char::is_uppercase);
    }
    let is_followed = name == "path" || INTEGER_VARIABLES.contains(&name) || FLEETING_VARIABLES.contains(&name);
    is_shell_own(name) && !is_followed
}

fn variable_name(arg: &Arg) -> Option<&str> {
    arg.literal().filter(|text| is_name(text))
}
