//! `sayso exec`: gates any command.

use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::Result;
use futures_util::StreamExt;
use sayso_gate::{Ask, Call, Gate, Origin, Question, Session, Update, Watch};

use crate::inboxes::terminal::prompt::Keyboard;
use crate::inboxes::view::ending;
use crate::output::{short_id, warn};
use crate::process::termination;

/// What a shell returns for a command that it may not run, and for one that it cannot find.
const REFUSED: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub struct Args {
    /// Commands with one name share session grants. By default those of one script or shell do
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

pub async fn run(args: Args, gate: std::sync::Arc<dyn Gate>) -> Result<ExitCode> {
    // A process number comes round again, but hardly on the same day and in the same project.
    let caller = || format!("{}-{}", std::os::unix::process::parent_id(), jiff::Timestamp::now().strftime("%Y%m%d"));
    let session = Session::new("exec", args.session.unwrap_or_else(caller), std::env::current_dir()?);
    let call = Call::shell(shlex::try_join(args.command.iter().map(String::as_str))?);
    let question = Question::new(session.clone(), Origin::default(), Ask::about("Shell", call));
    let id = question.id.clone();
    let prompting = prompt(gate.as_ref(), gate.watch(Watch::Session(session.key)), &id);
    let outcome = tokio::select! {
        biased;
        outcome = gate.ask(question) => outcome,
        signal = prompting => return Ok(ExitCode::from(128 + signal)),
    };
    if !outcome.result.may_run() {
        let feedback = if outcome.feedback.is_empty() { String::new() } else { format!(": {}", outcome.feedback) };
        warn(format_args!("not run: {}{feedback}", ending(&outcome)));
        return Ok(ExitCode::from(REFUSED));
    }
    let error = std::process::Command::new(&args.command[0]).args(&args.command[1..]).exec();
    warn(format_args!("cannot run {}: {error}", args.command[0]));
    Ok(ExitCode::from(if error.kind() == std::io::ErrorKind::NotFound { NOT_FOUND } else { REFUSED }))
}

/// Asks on the terminal, if there is one. Returns only the number of a signal that ends the wait.
async fn prompt(
    gate: &(dyn Gate + 'static),
    mut updates: futures_util::stream::BoxStream<'static, Update>,
    id: &str,
) -> u8 {
    const INTERRUPT: u8 = 2;
    while let Some(update) = updates.next().await {
        let Update::Requested(request) = update else { continue };
        if request.id != id {
            continue;
        }
        // A job in the background would be stopped for touching the terminal.
        let Some(mut keyboard) = Keyboard::is_there().then(Keyboard::open).and_then(Result::ok) else {
            warn(format_args!("waiting for an answer: `sayso approve {}`, or `sayso inbox`", short_id(id)));
            break;
        };
        tokio::select! {
            signal = termination(true) => return signal,
            answer = keyboard.ask(&request) => match answer {
                Ok(answer) => _ = gate.answer(answer).await.map_err(warn),
                Err(_) => return INTERRUPT,
            },
        }
    }
    std::future::pending().await
}
