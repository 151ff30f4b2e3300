//! The `sayso` command: the daemon, the doors and the front-ends. It holds no decision logic.

mod browser;
mod commands;
mod daemon;
mod daemon_log;
mod doors;
mod health;
mod inboxes;
mod network;
mod output;
mod process;
mod project_files;
mod settings;
mod span;
mod text_file;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    sayso_gate::note_own_program();
    let words = commands::with_wire_command(std::env::args_os().collect());
    // A hook runs before every tool call, so it does not pay for building the whole command line.
    if words.get(1).is_some_and(|word| word == "hook")
        && let Ok(args) = commands::hook::Args::try_parse_from(&words[1..])
    {
        return commands::hook::run(&args);
    }
    let cli = match commands::Cli::try_parse_from(&words) {
        Ok(cli) => cli,
        Err(error) => return commands::help::explain(&words, error),
    };
    cli.run().unwrap_or_else(|error| {
        let is_closed_pipe = |cause: &std::io::Error| cause.kind() == std::io::ErrorKind::BrokenPipe;
        if error.chain().any(|cause| cause.downcast_ref().is_some_and(is_closed_pipe)) {
            return ExitCode::SUCCESS;
        }
        output::warn(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
