//! The `sayso` command: the daemon, the doors and the front-ends. It holds no decision logic.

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

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    sayso_gate::note_own_program();
    let mut args: Vec<OsString> = std::env::args_os().collect();
    let first = args.get(1).and_then(|word| word.to_str()).unwrap_or_default();
    // A hook runs before every tool call, so it does not pay for building the whole command line.
    if first == "hook" {
        return commands::hook::run(&commands::hook::Args::parse_from(&args[1..]));
    }
    // Wire clients run `sayso --wire …`, with the flags in any order.
    if first.starts_with('-') && args.iter().any(|word| word == "--wire") {
        args.insert(1, "agent".into());
    }
    commands::Cli::parse_from(args).run().unwrap_or_else(|error| {
        let is_closed_pipe = |cause: &std::io::Error| cause.kind() == std::io::ErrorKind::BrokenPipe;
        if error.chain().any(|cause| cause.downcast_ref().is_some_and(is_closed_pipe)) {
            return ExitCode::SUCCESS;
        }
        output::warn(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
