//! Programs that wait for what is typed to them, and run it.

use super::aliases::without_version;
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
    "psql", "mysql", "sqlite", "duckdb", "mongo", "mongosh", "ssh", "sftp", "su", "gdb", "lldb", "pdb", "iex",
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
/// The same for an interpreter alone.
const WORK_FLAGS_OF_INTERPRETERS: &[&str] = &["-v", "-p", "-r", "--test", "--run"];
/// Subcommands that open a console, as in `rails console`.
const CONSOLE_WORDS: &[&str] = &["console", "repl", "shell", "dbshell", "tinker", "attach"];

/// Whether a command whose input is a terminal plainly waits there for more to run.
pub(crate) fn waits_for_typing(call: &Invocation, args: &[Arg]) -> bool {
    let given = args.get(1..).unwrap_or_default();
    match without_version(&call.program) {
        program if INTERPRETERS.contains(&program) => interpreter_waits(call, given),
        program if CONSOLES.contains(&program) => console_waits(program, call, given),
        "redis-cli" => sure_operands(call) == 0 && !has_any(given, WORK_FLAGS),
        "sudo" | "doas" => call.positionals.is_empty() && has_any(given, &["-i", "-s", "--login", "--shell"]),
        "docker" | "podman" | "kubectl" => has_any(given, &["-it", "-ti", "attach"]),
        _ => {
            let mut first_words = call.positionals.iter().take(2);
            first_words.any(|word| CONSOLE_WORDS.contains(&word.arg.text.as_str())) && !call.is_open_ended()
        }
    }
}

fn interpreter_waits(call: &Invocation, given: &[Arg]) -> bool {
    let flags = || given.iter().map(|arg| arg.text.as_str()).take_while(|word| word.starts_with('-'));
    let is_told_to = flags().any(|flag| ["-i", "-s", "--interactive"].contains(&flag));
    let has_work = flags().any(|flag| WORK_FLAGS.contains(&flag) || WORK_FLAGS_OF_INTERPRETERS.contains(&flag));
    let has_script = call.positionals.iter().any(|word| word.arg.text != "-");
    is_told_to || !(has_script || has_work)
}

fn console_waits(program: &str, call: &Invocation, given: &[Arg]) -> bool {
    let is_given_command = CONSOLES_WITH_COMMANDS.contains(&program) && sure_operands(call) > 1;
    let last = call.positionals.last().map(|word| without_version(&word.arg.text));
    let ends_in_interpreter = last.is_some_and(|last| INTERPRETERS.contains(&last));
    let reads_file = program == "psql" && has_any(given, &["-f", "-l"]);
    ends_in_interpreter || !(is_given_command || reads_file || has_any(given, WORK_FLAGS))
}

fn sure_operands(call: &Invocation) -> usize {
    call.positionals.iter().filter(|word| !word.may_be_value).count()
}

/// It goes by the words alone, since the table does not know the flags of most of these programs.
fn has_any(given: &[Arg], wanted: &[&str]) -> bool {
    given.iter().any(|arg| wanted.contains(&arg.text.split('=').next().unwrap_or_default()))
}
