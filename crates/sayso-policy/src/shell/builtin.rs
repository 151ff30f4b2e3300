//! The commands that change the shell itself.

use std::rc::Rc;

use super::dialect::Dialect;
use super::state::{Flow, State, Stream};
use super::{Analysis, MAX_DEPTH, zsh};
use crate::programs::Arg;
use crate::run::Nature;

/// The builtins whose arguments are assignments.
pub(super) const DECLARES: &[&str] = &["export", "local", "declare", "typeset"];
#[rustfmt::skip]
const FOLLOWED: &[&str] = &[
    "cd", "pushd", "popd", "exit", "return", "break", "continue", "shift", "unset", "read", "set", "eval", "command",
    "builtin", "exec", "source", ".", "test", "[", "printf", "wait",
];
#[rustfmt::skip]
const NOT_FOLLOWED: &[&str] = &[
    "alias", "trap", "shopt", "enable", "hash", "let", "mapfile", "readarray", "getopts", "bind", "fc", "history",
    "compgen", "complete", "readonly", "jobs", "setopt", "zmodload", "autoload", "emulate", "select", "time",
];

/// Options that change neither how a command is read nor what it runs.
pub(super) const PLAIN_OPTIONS: &[&str] = &["pipefail", "errexit", "nounset", "xtrace"];

pub(super) fn is_builtin(name: &str, dialect: Dialect) -> bool {
    [DECLARES, FOLLOWED, NOT_FOLLOWED].iter().any(|list| list.contains(&name))
        || (dialect.may_be_zsh() && zsh::BUILTINS.contains(&name))
        || (dialect != Dialect::Bash && name == "chdir")
}

impl Analysis<'_, '_> {
    pub(super) fn builtin_or_program(
        &mut self,
        args: &[Arg],
        mut state: State,
        input: &Stream,
        written: &[String],
    ) -> Flow {
        let Some((first, rest)) = args.split_first() else { return Flow::either(state) };
        let Some(name) = first.literal().filter(|name| is_builtin(name, self.dialect)) else {
            let output = self.program(args, &state, input, written);
            return Flow::either(state).with_output(output);
        };
        let has_flag = leading_flag(rest).is_some();
        if self.dialect.may_be_zsh() {
            self.evaluate_as_zsh(name, rest, &state);
        }
        match name {
            "command" | "builtin" | "exec" if !has_flag && self.depth < MAX_DEPTH => {
                self.plain_run(args, Nature::Transparent);
                self.depth += 1;
                let flow = self.builtin_or_program(rest, state.clone(), input, written);
                self.depth -= 1;
                // zsh's `command` runs no builtin, and dash has no `builtin`.
                let output = flow.output.clone();
                if self.dialect == Dialect::Bash { flow } else { flow.join(Flow::either(state)).with_output(output) }
            }
            "noglob" | "nocorrect" | "-" | "repeat" if self.depth < MAX_DEPTH => {
                self.plain_run(args, Nature::Transparent);
                self.lose_track(format!("zsh's `{name}` is not followed"));
                // So that a refusal of the command holds.
                let command = if name == "repeat" { rest.get(1..).unwrap_or_default() } else { rest };
                self.depth += 1;
                self.builtin_or_program(command, state.clone(), input, written);
                self.depth -= 1;
                Flow::either(state)
            }
            "eval" if !has_flag && rest.iter().all(Arg::is_known) => {
                self.plain_run(args, Nature::Transparent);
                let words: Vec<&str> = rest.iter().map(|arg| arg.text.as_str()).collect();
                self.script(&words.join(" "), state)
            }
            "cd" | "pushd" | "chdir" => {
                self.plain_run(args, Nature::ReadOnly);
                let moved = self.change_folder(name, rest, state.clone());
                let may_be_missing = name == "chdir" || (name == "pushd" && self.dialect.may_be_dash());
                if may_be_missing { Flow { failed: state, ..moved } } else { moved }
            }
            "exit" | "return" | "break" | "continue" => {
                self.plain_run(args, Nature::Transparent);
                self.jump(name, rest, state)
            }
            "source" | "." => {
                self.program(args, &state, input, written);
                state.variables.clear();
                Flow::either(state)
            }
            _ => {
                let is_followed = self.plain_builtin(name, rest, &mut state, input);
                if is_followed {
                    self.plain_run(args, Nature::ReadOnly);
                } else {
                    self.plain_run(args, Nature::Transparent);
                    self.unfollowed_builtin(name, rest, &mut state);
                }
                Flow::either(state)
            }
        }
    }

    fn jump(&mut self, name: &str, args: &[Arg], state: State) -> Flow {
        self.jumps.push(state.clone());
        // The others do nothing where they are out of place, and `exit` when it has too many arguments.
        let has_too_many = args.len() > 1 || args.iter().any(Arg::may_split);
        let ends = name == "exit" && !has_too_many;
        Flow::either(if ends { state.ended() } else { state })
    }

    /// Applies a builtin that at most changes the state. Returns whether this use of it is followed.
    fn plain_builtin(&mut self, name: &str, args: &[Arg], state: &mut State, input: &Stream) -> bool {
        match name {
            "popd" => {
                state.folders = Rc::default();
                true
            }
            "shift" => {
                state.parameters = None;
                true
            }
            "command" => matches!(leading_flag(args), Some("-v" | "-V")),
            "wait" => leading_flag(args).is_none() && !args.iter().any(Arg::may_hide_flag),
            "printf" => is_plain_printf(args),
            "test" | "[" => is_plain_test(args),
            "set" => sets_only_options(args),
            "read" => self.read(args, state, input),
            "unset" => self.unset(args, state),
            _ if DECLARES.contains(&name) => self.declare(name, args, state),
            _ => false,
        }
    }
}

fn leading_flag(args: &[Arg]) -> Option<&str> {
    args.first()?.literal().filter(|word| word.starts_with('-'))
}

/// `%n` assigns to a variable, as `-v` does.
fn is_plain_printf(args: &[Arg]) -> bool {
    if leading_flag(args).is_some_and(|flag| flag != "--") {
        return false;
    }
    let Some(format) = args.iter().find(|arg| arg.text != "--").and_then(Arg::literal) else { return false };
    let is_modifier = |c: char| c.is_ascii_digit() || "-+ #.*'$hlLjzt".contains(c);
    let assigns = |conversion: &str| conversion.trim_start_matches(is_modifier).starts_with('n');
    !format.split('%').skip(1).any(assigns)
}

/// `test -v 'a[$(cmd)]'` runs cmd, so no word may be able to turn into that.
fn is_plain_test(args: &[Arg]) -> bool {
    if args.iter().any(Arg::is_unknown_words) {
        return false;
    }
    let may_be_v = |arg: &Arg| arg.may_hide_flag() || matches!(arg.literal(), Some("-v" | "-R"));
    let may_be_subscript = |arg: &Arg| arg.literal().is_none_or(|text| text.contains('['));
    !args.array_windows().any(|[word, next]| may_be_v(word) && may_be_subscript(next))
}

/// Any other word would become a parameter, or change how the shell reads what follows.
fn sets_only_options(args: &[Arg]) -> bool {
    let mut name_may_follow = false;
    for arg in args {
        let Some(word) = arg.literal() else { return false };
        let is_harmless = match word.strip_prefix(['-', '+']) {
            Some(letters) => !letters.is_empty() && letters.chars().all(|letter| "euxvo".contains(letter)),
            None => name_may_follow && PLAIN_OPTIONS.contains(&word),
        };
        if !is_harmless {
            return false;
        }
        name_may_follow = word.ends_with('o');
    }
    // With no argument it prints every variable.
    !args.is_empty()
}
