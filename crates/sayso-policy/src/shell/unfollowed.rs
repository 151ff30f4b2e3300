//! Uses of builtins that are not followed. Each asks, but only some can run a program that the command does not show.

use super::Analysis;
use super::assign::is_special_variable;
use super::state::State;
use crate::programs::Arg;

/// Flags of `declare` and its kin that neither rename a variable nor touch a function.
const PLAIN_ATTRIBUTES: &str = "aAgiprx";

/// The most that a use can do.
enum Reach {
    /// It prints, or sets an option that runs nothing.
    Nothing,
    /// It may evaluate a subscript.
    Evaluates,
    /// It may also set variables or parameters.
    SetsVariables,
    AnyProgram,
}

impl Analysis<'_, '_> {
    pub(super) fn unfollowed_builtin(&mut self, name: &str, args: &[Arg], state: &mut State) {
        let why = format!("this use of `{name}` is not followed");
        if name == "trap"
            && let [script, _, ..] = args
            && let Some(script) = script.literal().filter(|script| *script == "-" || !script.starts_with('-'))
        {
            self.not_understood(why);
            self.trap(script, state);
            return;
        }
        match self.reach(name, args) {
            Reach::AnyProgram => return self.lose_track(why),
            Reach::SetsVariables => {
                state.values_are_lost = true;
                self.unknown_evaluated_in = Some(self.source.clone());
            }
            Reach::Evaluates => self.unknown_evaluated_in = Some(self.source.clone()),
            Reach::Nothing => {}
        }
        self.not_understood(why);
    }

    /// The script may run at any later point, and change what any later command means.
    fn trap(&mut self, script: &str, state: &mut State) {
        if script == "-" {
            return;
        }
        let outer_source = self.source.clone();
        let later = State { exported: state.exported.clone(), functions: state.functions.clone(), ..State::default() };
        let after = self.script(script, later).merged();
        self.source = outer_source;
        state.values_are_lost |= after.values_are_lost || !after.variables.is_empty();
    }

    fn reach(&self, name: &str, args: &[Arg]) -> Reach {
        let flags_are_among = |letters: &str| {
            let mut flags = args.iter().filter_map(|arg| arg.text.strip_prefix(['-', '+']));
            flags.all(|flag| flag.chars().all(|letter| letters.contains(letter)))
        };
        let is_all_known = args.iter().all(Arg::is_known);
        let names_are_plain = args.iter().all(|arg| self.names_plain_variable(arg));
        let first = args.first().and_then(Arg::literal);
        match name {
            "test" | "[" => Reach::Evaluates,
            "jobs" | "history" | "hash" | "alias" | "trap" | "set" if args.is_empty() => Reach::Nothing,
            "jobs" if is_all_known && flags_are_among("lprs") => Reach::Nothing,
            "hash" if args.len() == 1 && first == Some("-r") => Reach::Nothing,
            "print" if flags_are_among("lnr-") && !args.iter().any(Arg::may_hide_flag) => Reach::Nothing,
            "shopt" if is_all_known && flags_are_among("squ") => Reach::Nothing,
            "set" if first == Some("--") => Reach::SetsVariables,
            "printf" if first.is_none() => Reach::SetsVariables,
            "printf" if first == Some("-v") && args.get(1).is_some_and(|name| self.names_plain_variable(name)) => {
                Reach::SetsVariables
            }
            "read" | "let" | "getopts" | "wait" if names_are_plain => Reach::SetsVariables,
            "unset" if names_are_plain && flags_are_among("v") && self.defined_functions == 0 => Reach::SetsVariables,
            "mapfile" | "readarray" if names_are_plain && flags_are_among("tdn") => Reach::SetsVariables,
            "export" | "local" | "declare" | "typeset" | "readonly" | "integer" | "float"
                if names_are_plain && flags_are_among(PLAIN_ATTRIBUTES) =>
            {
                Reach::SetsVariables
            }
            _ => Reach::AnyProgram,
        }
    }

    /// Whether the word surely names no variable that steers the shell.
    fn names_plain_variable(&self, arg: &Arg) -> bool {
        let target = arg.text.split('=').next().unwrap_or_default();
        let is_told = arg.is_known() || (arg.text.contains('=') && !target.contains(['$', '`']));
        let mut names = target.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        is_told && !names.any(|name| is_special_variable(name, self.dialect))
    }
}
