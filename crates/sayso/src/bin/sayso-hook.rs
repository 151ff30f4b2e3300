//! `sayso-hook AGENT`: the same as `sayso hook AGENT`, in a program that is small enough to start fast.

use std::process::ExitCode;
use std::time::Duration;

use sayso_relay::{HookReply, Options, parse_seconds};

const USAGE: &str = "usage: sayso-hook AGENT [--wait] [--deadline SECS]. `sayso install AGENT` sets it up";
/// Within the time that any agent gives a hook unless it is told otherwise.
const USUAL_DEADLINE: Duration = Duration::from_secs(25);

fn main() -> ExitCode {
    match options(std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned())) {
        Some(options) => sayso_relay::run(&options, |_, failure| HookReply::refusal(&failure.to_string())),
        None => {
            let refusal = HookReply::refusal(USAGE);
            eprint!("{}", refusal.stderr);
            refusal.status.into()
        }
    }
}

/// Building a parser for the command line would take longer than all else that this program does.
fn options(mut words: impl Iterator<Item = String>) -> Option<Options> {
    let agent = words.next().filter(|word| !word.starts_with('-'))?;
    let mut options = Options { agent, waits: false, deadline: USUAL_DEADLINE };
    while let Some(word) = words.next() {
        match word.as_str() {
            "--wait" => options.waits = true,
            "--deadline" => options.deadline = parse_seconds(&words.next()?).ok()?,
            _ => return None,
        }
    }
    Some(options)
}
