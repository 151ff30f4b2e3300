//! Where one program's words end, and those of a command that it runs begin.

use super::arg::Arg;
use super::grant::is_plain;
use super::invocation::Invocation;
use super::role::Role;
use super::split::program_name;
use super::table::{Does, Remote, lookup};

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
/// After one of these, a text that starts with a program's name is a command line.
const LINE_INTRODUCERS: &[&str] = &["--", "-a", "-c", "-C", "--command", "--run", "exec", "run", "shell", "ssh"];

/// A command within another.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Launch {
    /// The word at which it starts.
    pub start: usize,
    /// It only looks like a command, and may be a subcommand or a task of the outer program.
    pub is_guess: bool,
    /// How it reaches the container or the machine that runs it.
    pub remote: Option<Remote>,
}

/// `sudo`, `npx` and the like run a command. So may an unknown program that is given a known one.
pub(crate) fn launch_of(call: &Invocation, args: &[Arg]) -> Option<Launch> {
    let remote = call.entry.and_then(|entry| entry.remote);
    let sure = |start| Launch { start, is_guess: false, remote };
    let guess = |start| Launch { start, is_guess: true, remote };
    let Some(entry) = call.entry else { return first_known_program(args, 1).map(guess).or_else(|| quoted_line(args)) };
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
    if entry.reaches_machines {
        let after_run = args.iter().position(|arg| INTRODUCERS.contains(&arg.text.as_str()));
        let start = after_run.and_then(|at| first_known_program(args, at + 1));
        let as_words = start.map(|start| Launch { start, is_guess: true, remote: Some(Remote::Words) });
        return as_words.or_else(|| quoted_line(args));
    }
    let word = call.operands().nth(entry.launches?)?;
    let name = word.arg.literal().filter(|name| !ALSO_VERBS.contains(name))?;
    // Unlike npm, its relatives run any installed program by its name.
    let may_be_installed =
        matches!(call.program.as_str(), "pnpm" | "yarn" | "bun") && seems_unknown_command(args, word.at);
    (is_notable_program(name) || may_be_installed).then_some(guess(word.at))
}

/// As in `vagrant ssh -c 'make test'`.
fn quoted_line(args: &[Arg]) -> Option<Launch> {
    let is_line = |at: &usize| {
        let program = args[*at].literal().and_then(|text| text.split_once(' ')).map(|(program, _)| program);
        let is_introduced = LINE_INTRODUCERS.contains(&args[at - 1].text.as_str());
        is_introduced && program.is_some_and(|program| program == "cd" || lookup(program).is_some())
    };
    let start = (1..args.len()).find(is_line)?;
    Some(Launch { start, is_guess: true, remote: Some(Remote::Line) })
}

/// Whether the words from `at` on look like a program that the table lacks, and a subcommand of it.
fn seems_unknown_command(args: &[Arg], at: usize) -> bool {
    let [program, subcommand, ..] = &args[at..] else { return false };
    let is_name = |arg: &Arg| arg.is_known() && is_plain(arg);
    is_name(program) && is_name(subcommand) && lookup(&program_name(&program.text)).is_none()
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
        let is_executed = before == "exec" && seems_unknown_command(args, *at);
        is_handed_over || is_executed || (is_notable_program(word) && !may_be_subcommand)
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
