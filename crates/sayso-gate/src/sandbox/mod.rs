//! What a door needs to have `sayso-run` confine a command.

mod prefix;
mod ticket;
mod tickets;

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use sayso_policy::Decision;
use sayso_policy::bounds::{Exit, ExitWord};
pub use ticket::Ticket;
pub use tickets::{TicketError, TicketName, Tickets};

use crate::home::{Home, RUN_PROGRAM};
use crate::own_program::own_program;

/// Where `sayso-run` is: beside this program.
pub fn run_program() -> io::Result<PathBuf> {
    Ok(own_program()?.with_file_name(RUN_PROGRAM))
}

/// The exits in a decision's bounds, in words for a person.
pub fn runs_outside(decision: &Decision) -> Vec<String> {
    decision.bounds.iter().flat_map(|bounds| &bounds.exits).map(spelled).collect()
}

fn spelled(exit: &Exit) -> String {
    let words = exit.words.iter().map(|word| match word {
        ExitWord::Known(text) => text.as_str(),
        ExitWord::One | ExitWord::Many => "…",
    });
    words.collect::<Vec<_>>().join(" ")
}

/// Starts an empty sandbox, and waits for it. The error says why none can start, and how to mend that.
pub fn probe_sandbox(home: &Home) -> Result<(), String> {
    let program = run_program().map_err(|error| format!("{RUN_PROGRAM} could not be found: {error}"))?;
    let mut probe = Command::new(&program);
    probe.arg("--data").arg(&home.data).arg("--probe").current_dir("/").stdin(Stdio::null());
    let output = match probe.output() {
        Ok(output) => output,
        Err(error) => return Err(format!("{} does not start: {error}. Install Sayso again", program.display())),
    };
    if output.status.success() {
        return Ok(());
    }
    match String::from_utf8_lossy(&output.stderr).trim() {
        "" => Err(format!("{RUN_PROGRAM} ended with {}", output.status)),
        why => Err(why.to_owned()),
    }
}
