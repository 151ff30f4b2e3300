//! The commands that change the shell itself.

use std::path::Path;
use std::rc::Rc;

use super::Analysis;
use super::state::{Flow, Folder, State, Stream};
use super::variables::{is_far_reaching, is_harmless, is_name, is_shell_own};
use crate::effect::Nature;
use crate::place::lexical;
use crate::programs::{Arg, Value};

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

pub(super) fn is_builtin(name: &str) -> bool {
    [DECLARES, FOLLOWED, NOT_FOLLOWED].iter().any(|list| list.contains(&name))
}

impl Analysis<'_, '_> {
    pub(super) fn assign(&mut self, state: &mut State, name: &str, value: Arg, exported: bool) {
        if is_shell_own(name) && !(exported && name == "IFS" && self.source.contains(" read ")) || !is_name(name) {
            self.lose_track(format!("setting {name} changes how the shell reads what follows"));
        }
        let reaches_programs = exported || is_far_reaching(name) || state.exported.contains_key(name);
        if reaches_programs && !is_harmless(name, value.literal()) && name != "IFS" {
            state.exported.insert(name.to_owned(), value.clone());
        }
        state.variables.insert(name.to_owned(), value);
    }

    pub(super) fn builtin_or_program(
        &mut self,
        args: &[Arg],
        mut state: State,
        input: &Stream,
        written: &[String],
    ) -> Flow {
        let Some((first, rest)) = args.split_first() else { return Flow::either(state) };
        let Some(name) = first.literal().filter(|name| is_builtin(name)) else {
            let output = self.program(args, &state, input, written);
            return Flow { output, ..Flow::either(state) };
        };
        let flag = rest.first().and_then(Arg::literal).filter(|word| word.starts_with('-'));
        let is_followed = match name {
            "command" | "builtin" | "exec" if flag.is_none() && self.depth < super::MAX_DEPTH => {
                self.plain_run(args, Nature::Transparent);
                self.depth += 1;
                let flow = self.builtin_or_program(rest, state, input, written);
                self.depth -= 1;
                return flow;
            }
            "eval" if rest.iter().all(Arg::is_known) && flag.is_none() => {
                self.plain_run(args, Nature::Transparent);
                return self.script(&rest.iter().map(|arg| arg.text.as_str()).collect::<Vec<_>>().join(" "), state);
            }
            "cd" | "pushd" => {
                self.plain_run(args, Nature::ReadOnly);
                return self.change_folder(rest, state, name == "cd");
            }
            "exit" | "return" | "break" | "continue" => {
                self.plain_run(args, Nature::Transparent);
                self.jumps.push(state.clone());
                // The others do nothing where they are out of place, and `exit` when it has too many arguments.
                let ends = name == "exit" && rest.len() <= 1 && rest.iter().all(|arg| !arg.may_split());
                return Flow::either(if ends { state.ended() } else { state });
            }
            "source" | "." => {
                self.program(args, &state, input, written);
                state.variables.clear();
                return Flow::either(state);
            }
            "popd" => {
                state.folders = Rc::default();
                true
            }
            "shift" => {
                state.parameters = None;
                true
            }
            "command" => matches!(flag, Some("-v" | "-V")),
            "wait" => flag.is_none() && !rest.iter().any(may_be_flag),
            "printf" => {
                flag.is_none_or(|flag| flag == "--")
                    && rest.iter().find(|arg| arg.text != "--").is_some_and(is_plain_format)
            }
            "test" | "[" => is_plain_test(rest),
            "set" => sets_only_options(rest),
            "read" => self.read(rest, &mut state, input),
            "unset" => rest.iter().all(|arg| {
                let name = arg.literal().filter(|name| is_name(name) && !state.functions.contains_key(*name));
                name.map(|name| self.assign(&mut state, name, Arg::known(""), false)).is_some()
            }),
            _ if DECLARES.contains(&name) => {
                !rest.is_empty() && rest.iter().all(|arg| self.declare(name, arg, &mut state))
            }
            _ => false,
        };
        self.plain_run(args, if is_followed { Nature::ReadOnly } else { Nature::Transparent });
        if !is_followed {
            self.lose_track(format!("this use of `{name}` is not followed"));
        }
        Flow::either(state)
    }

    fn change_folder(&mut self, args: &[Arg], state: State, bare_is_home: bool) -> Flow {
        let target = match args {
            [] if bare_is_home => Some(self.place.home.as_path()),
            [only] => only.literal().filter(|path| !path.starts_with(['-', '+'])).map(Path::new),
            [dashes, only] if dashes.literal() == Some("--") => {
                only.literal().filter(|path| *path != "-").map(Path::new)
            }
            _ => None,
        };
        let (mut folders, mut may_fail) = (Vec::new(), self.disk_may_differ);
        if let Some(target) = target {
            let root = [Folder { logical: "/".into(), real: "/".into() }];
            for from in if target.is_absolute() { &root[..] } else { &state.folders } {
                let logical = lexical(&from.logical, target);
                let physical = self.place.target(&from.real, target).real;
                let real = if logical == physical { physical.clone() } else { crate::place::resolve(&logical) };
                may_fail |= !from.real.join(target).join(".").exists() || physical != real;
                // Bash falls back on the physical path when the logical one is not there.
                folders.extend((physical != real).then(|| Folder { logical: physical.clone(), real: physical }));
                folders.push(Folder { logical, real });
            }
        }
        let ok = State { folders: if folders.len() > 8 { Rc::default() } else { folders.into() }, ..state.clone() };
        let failed = if may_fail || ok.folders.is_empty() { state } else { state.ended() };
        Flow { ok, failed, output: Stream::Other }
    }

    fn read(&mut self, args: &[Arg], state: &mut State, input: &Stream) -> bool {
        let names: Vec<&Arg> = args.iter().filter(|arg| arg.literal() != Some("-r")).collect();
        let whole_line = match input {
            Stream::Paths(feed) if names.len() == 1 && !feed.null_separated => Some(Arg::found(feed, true)),
            _ => None,
        };
        self.assign(state, "REPLY", Arg::unknown("$REPLY", false), false);
        names.iter().all(|arg| {
            let value = whole_line.clone().unwrap_or_else(|| Arg::unknown(format!("${}", arg.text), false));
            arg.literal().filter(|name| is_name(name)).map(|name| self.assign(state, name, value, false)).is_some()
        })
    }

    fn declare(&mut self, builtin: &str, arg: &Arg, state: &mut State) -> bool {
        let (name, given) = arg.text.split_once('=').map_or((arg.text.as_str(), None), |(n, v)| (n, Some(v)));
        // `declare a='($(cmd))'` runs cmd if `a` is an array.
        if !is_name(name) || given.is_some_and(|value| value.starts_with('(')) {
            return false;
        }
        let value = match given {
            // Outside a function `local` fails and assigns nothing.
            Some(text) if builtin != "local" || state.parameters.is_some() => {
                Arg { text: text.to_owned(), value: arg.value.clone() }
            }
            None if builtin == "export" && state.variables.contains_key(name) => state.variables[name].clone(),
            _ => Arg::unknown(format!("${name}"), false),
        };
        let is_set = value.is_known()
            || given.is_some() && builtin != "local"
            || state.parameters.is_some() && builtin == "local";
        self.assign(state, name, value, builtin == "export");
        if !is_set {
            state.variables.remove(name);
        }
        if builtin != "export" {
            self.locals.push(name.to_owned());
        }
        true
    }
}

fn may_be_flag(arg: &Arg) -> bool {
    matches!(arg.value, Value::Unknown { splits, may_be_flag } if splits || may_be_flag)
}

/// `%n` assigns to a variable, as `-v` does.
fn is_plain_format(format: &Arg) -> bool {
    let assigns = |spec: &str| {
        spec.trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #.*'hlLjzt".contains(c)).starts_with('n')
    };
    format.literal().is_some_and(|text| !text.split('%').skip(1).any(assigns))
}

/// `test -v 'a[$(cmd)]'` runs cmd, so no word may be able to turn into that.
fn is_plain_test(args: &[Arg]) -> bool {
    let may_be_v = |arg: &Arg| may_be_flag(arg) || matches!(arg.literal(), Some("-v" | "-R"));
    let may_be_subscript = |arg: &Arg| arg.literal().is_none_or(|text| text.contains('['));
    !args.iter().any(|arg| matches!(arg.value, Value::Unknown { splits: true, .. }))
        && !args.windows(2).any(|pair| may_be_v(&pair[0]) && may_be_subscript(&pair[1]))
}

fn sets_only_options(args: &[Arg]) -> bool {
    let is_option = |word: &str| match word.strip_prefix(['-', '+']) {
        Some(letters) => !letters.is_empty() && letters.chars().all(|letter| "euxvo".contains(letter)),
        None => ["pipefail", "errexit", "nounset", "xtrace"].contains(&word),
    };
    args.first().is_some_and(|first| first.text.starts_with(['-', '+']))
        && args.iter().all(|arg| arg.literal().is_some_and(is_option))
        && args.windows(2).all(|pair| pair[1].text.starts_with(['-', '+']) || pair[0].text.ends_with('o'))
}
