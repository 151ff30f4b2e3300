//! `sayso-hook AGENT`: the same as `sayso hook AGENT`, in a program that is small enough to start fast.

use std::process::ExitCode;
use std::time::Duration;

use sayso_relay::{Failure, HookReply, Options, parse_seconds};
use serde::Deserialize;

const USAGE: &str = "usage: sayso-hook AGENT [--wait] [--deadline SECS] [--config FOLDER] [--data FOLDER]";
/// Within the time that any agent gives a hook unless it is told otherwise.
const USUAL_DEADLINE: Duration = Duration::from_secs(25);

fn main() -> ExitCode {
    sayso_gate::note_own_program();
    match options(std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned())) {
        Some(options) => sayso_relay::run(&options, reply_to_failure),
        None => {
            let refusal = HookReply::refusal(USAGE);
            eprint!("{}", refusal.stderr);
            refusal.status.into()
        }
    }
}

fn reply_to_failure(input: &str, failure: &Failure) -> HookReply {
    #[derive(Deserialize)]
    struct Event {
        hook_event_name: String,
    }
    // Once the tool has run, there is nothing left to refuse.
    let has_run =
        serde_json::from_str(input).is_ok_and(|event: Event| event.hook_event_name.starts_with("PostToolUse"));
    if has_run { HookReply::silence() } else { HookReply::refusal(&failure.to_string()) }
}

/// Building a parser for the command line would take longer than all else that this program does.
fn options(mut words: impl Iterator<Item = String>) -> Option<Options> {
    let agent = words.next().filter(|word| !word.starts_with('-'))?;
    let mut options = Options { agent, waits: false, deadline: USUAL_DEADLINE, config: None, data: None };
    while let Some(word) = words.next() {
        match word.as_str() {
            "--wait" => options.waits = true,
            "--deadline" => options.deadline = parse_seconds(&words.next()?).ok()?,
            "--config" => options.config = Some(words.next()?.into()),
            "--data" => options.data = Some(words.next()?.into()),
            _ => return None,
        }
    }
    Some(options)
}
