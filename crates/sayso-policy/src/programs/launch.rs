//! Where one program's words end, and those of a command that it runs begin.

use super::arg::Arg;
use super::invocation::Invocation;
use super::role::Role;
use super::split::program_name;
use super::table::{Does, lookup};

/// Among how many words of an unknown program's command a known program is looked for.
const WORDS_SEARCHED: usize = 12;

/// Programs whose names are everyday subcommands too, as in `pueue kill`.
#[rustfmt::skip]
const ALSO_VERBS: &[&str] = &[
    "at", "defaults", "env", "find", "install", "kill", "less", "more", "mount", "open", "patch", "ps", "reboot",
    "script", "security", "shutdown", "source", "task", "time", "top", "touch", "unlink", "view", "watch",
];
/// After one of these, a program's name is surely meant as a program.
const INTRODUCERS: &[&str] = &["--", "exec", "run"];

/// A command within another.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Launch {
    /// The word at which it starts.
    pub start: usize,
    /// It only looks like a command, and may be a subcommand or a task of the outer program.
    pub is_guess: bool,
}

/// `sudo`, `npx` and the like run a command. So may an unknown program that is given a known one.
pub(crate) fn launch_of(call: &Invocation, args: &[Arg]) -> Option<Launch> {
    let sure = |start| Launch { start, is_guess: false };
    let guess = |start| Launch { start, is_guess: true };
    let Some(entry) = call.entry else { return first_known_program(args, 1).map(guess) };
    if entry.usual_roles().contains(&Role::Command) {
        // Container tools have too many flags to list.
        if entry.remote.is_some() && call.has_unknown_flag() {
            return first_known_program(args, call.operands().next()?.at + 1).map(guess);
        }
        return call.inner.map(sure);
    }
    if let Some(module) = module_word(call) {
        return Some(sure(module));
    }
    let word = call.operands().nth(entry.launches?)?;
    let is_program = word.arg.literal().is_some_and(|name| is_notable_program(name) && !ALSO_VERBS.contains(&name));
    is_program.then_some(guess(word.at))
}

/// The index of the word that names the module in `python -m module`.
fn module_word(call: &Invocation) -> Option<usize> {
    let flag = call.flags_with_role(Role::Script).find(|flag| flag.name == "-m" && flag.words.len() == 2)?;
    Some(flag.words.end - 1)
}

fn first_known_program(args: &[Arg], from: usize) -> Option<usize> {
    (from..args.len().min(from + WORDS_SEARCHED)).find(|at| {
        let Some(word) = args[*at].literal() else { return false };
        let before = args[at - 1].text.as_str();
        // An unknown program's first word is its subcommand, and so is a word after another like it.
        let may_be_subcommand = ALSO_VERBS.contains(&word) && !INTRODUCERS.contains(&before);
        let is_handed_over = before == "--" && before != word && !word.starts_with('-') && has_introducer(args, *at);
        is_handed_over || (is_notable_program(word) && !may_be_subcommand)
    })
}

/// As in `vault-like run -- COMMAND`.
fn has_introducer(args: &[Arg], before: usize) -> bool {
    args[1..before].iter().any(|arg| matches!(arg.literal(), Some("exec" | "run")))
}

/// Whether the word names a program of the table that may do more than read.
fn is_notable_program(word: &str) -> bool {
    // As an argument, a dot is a folder, and `src/make` a file.
    let is_path = word == "." || (word.contains('/') && !word.contains("bin/"));
    let entry = if is_path { None } else { lookup(&program_name(word)) };
    entry.is_some_and(|entry| entry.does != Does::Read || entry.has_subcommands())
}
