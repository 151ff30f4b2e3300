//! Programs that wait for what is typed to them, and run it.

use super::arg::Arg;
use super::invocation::Invocation;

/// These wait unless they are given a script.
#[rustfmt::skip]
const INTERPRETERS: &[&str] = &[
    "sh", "ash", "bash", "dash", "ksh", "zsh", "csh", "tcsh", "fish", "nu", "pwsh", "python", "pypy", "ipython", "node",
    "deno", "tsx", "ts-node", "ruby", "irb", "pry", "perl", "php", "lua", "luajit", "r", "julia", "ghci", "erl", "scala",
    "tclsh", "script",
];
/// These wait even when they are given a host, a database or a file.
#[rustfmt::skip]
const CONSOLES: &[&str] = &[
    "psql", "mysql", "mariadb", "sqlite", "duckdb", "mongo", "mongosh", "ssh", "sftp", "su", "gdb", "lldb", "pdb", "iex",
    "jshell", "vi", "vim", "nvim", "emacs", "ed", "less",
];
/// A console's operands after the first are the work that it does in place of waiting.
const CONSOLES_WITH_COMMANDS: &[&str] = &["ssh", "sqlite", "duckdb"];
/// Flags that give a program its work, or have it print something and end.
const WORK_FLAGS: &[&str] = &[
    "-c",
    "-e",
    "-E",
    "-m",
    "--command",
    "--execute",
    "--eval",
    "--file",
    "--list",
    "--batch",
    "-batch",
    "-V",
    "--version",
    "--help",
];
/// Subcommands that open a console, as in `rails console`.
const CONSOLE_WORDS: &[&str] = &["console", "repl", "shell", "dbshell", "tinker", "attach"];

/// Whether a command whose input is a terminal plainly waits there for more to run.
pub(crate) fn waits_for_typing(call: &Invocation, args: &[Arg]) -> bool {
    let words: Vec<&str> = args.iter().skip(1).map(|arg| arg.text.as_str()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.split('=').next().unwrap_or(word)));
    let operands: Vec<&str> = call.positionals.iter().map(|word| word.arg.text.as_str()).collect();
    let certain = call.positionals.iter().filter(|word| !word.may_be_value).count();
    let program = without_version(&call.program);
    if INTERPRETERS.contains(&program) {
        let flags: Vec<&str> = words.iter().copied().take_while(|word| word.starts_with('-')).collect();
        let is_told_to = flags.iter().any(|flag| ["-i", "-s", "--interactive"].contains(flag));
        let has_work =
            flags.iter().any(|flag| WORK_FLAGS.contains(flag) || ["-v", "-p", "-r", "--test", "--run"].contains(flag));
        let has_script = operands.iter().any(|word| *word != "-");
        return is_told_to || !(has_script || has_work);
    }
    if CONSOLES.contains(&program) {
        let is_given_command = CONSOLES_WITH_COMMANDS.contains(&program) && certain > 1;
        let ends_in_interpreter = operands.last().is_some_and(|last| INTERPRETERS.contains(&without_version(last)));
        let reads_file = program == "psql" && has(&["-f", "-l"]);
        return ends_in_interpreter || !(is_given_command || reads_file || has(WORK_FLAGS));
    }
    match program {
        "redis-cli" => certain == 0 && !has(WORK_FLAGS),
        "sudo" | "doas" => operands.is_empty() && has(&["-i", "-s", "--login", "--shell"]),
        "docker" | "podman" | "kubectl" => has(&["-it", "-ti", "attach"]),
        _ => !call.is_open_ended() && operands.iter().take(2).any(|word| CONSOLE_WORDS.contains(word)),
    }
}

/// `python3.12` is `python`.
fn without_version(program: &str) -> &str {
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}
