//! Gates any command, and then becomes it.

use std::io::ErrorKind;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use sayso_gate::{
    Ask, Call, Confinement, Dialect, Gate, Home, Origin, Outcome, Question, Session, Ticket, Tickets, Update, Watch,
};

use crate::inboxes::terminal::prompt::Keyboard;
use crate::inboxes::view::ending;
use crate::output::{short_id, warn};
use crate::process::{Interrupt, SIGNALLED, termination};

/// What a shell returns for a command that it may not run.
const REFUSED: u8 = 126;
/// What a shell returns for a command that it cannot find.
const NOT_FOUND: u8 = 127;
/// The number of the signal that Ctrl-C sends.
const INTERRUPT: u8 = 2;

pub struct Options {
    /// Commands with one name share session grants. Without one, those of one script or shell do.
    pub session: Option<String>,
    /// The program, and then its arguments.
    pub command: Vec<String>,
}

pub async fn run(options: Options, gate: Arc<dyn Gate>, home: &Home) -> Result<ExitCode> {
    ensure!(!options.command.is_empty(), "name the command after `--`");
    let session = Session::new("exec", options.session.unwrap_or_else(callers_session), std::env::current_dir()?);
    let call = Call::shell(shlex::try_join(options.command.iter().map(String::as_str))?);
    let mut question = Question::new(session.clone(), Origin::default(), Ask::about("Shell", call));
    // No shell runs it, and its words were quoted for bash.
    question.conduct.shell = Dialect::Bash;
    question.conduct.confinement = Confinement::Sayso;
    let draft = Ticket::draft(&question, home);
    let id = question.id.clone();
    let updates = gate.watch(Watch::Session(session.key));
    let outcome = tokio::select! {
        biased;
        outcome = gate.ask(question) => outcome,
        signal = prompt(gate.as_ref(), updates, &id) => return Ok(ExitCode::from(SIGNALLED + signal)),
    };
    if !outcome.result.may_run() {
        return Ok(refuse(&outcome));
    }
    if outcome.bounds.is_none() {
        return Ok(replace_process(&options.command));
    }
    let ticket = Ticket { words: options.command, tells_of_requests: true, ..draft.granted(&outcome) };
    match Tickets::in_folder(&home.data).issue(&ticket) {
        Ok(words) => Ok(replace_process(&words)),
        Err(error) => {
            warn(format_args!("not run: its ticket for the sandbox cannot be stored: {error}"));
            Ok(ExitCode::from(REFUSED))
        }
    }
}

/// A process number comes round again, but hardly on the same day and in the same project.
fn callers_session() -> String {
    format!("{}-{}", parent_id(), jiff::Timestamp::now().strftime("%Y%m%d"))
}

fn refuse(outcome: &Outcome) -> ExitCode {
    let feedback = if outcome.feedback.is_empty() { String::new() } else { format!(": {}", outcome.feedback) };
    warn(format_args!("not run: {}{feedback}", ending(outcome)));
    ExitCode::from(REFUSED)
}

/// Returns only if the program cannot be started.
fn replace_process(words: &[String]) -> ExitCode {
    let Some((program, arguments)) = words.split_first() else { return ExitCode::from(NOT_FOUND) };
    let error = Command::new(program).args(arguments).exec();
    warn(format_args!("cannot run {program}: {error}"));
    ExitCode::from(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { REFUSED })
}

/// Asks on the terminal, if there is one. Returns only the number of a signal that ends the wait.
async fn prompt(gate: &(dyn Gate + 'static), mut updates: BoxStream<'static, Update>, id: &str) -> u8 {
    while let Some(update) = updates.next().await {
        let Update::Requested(request) = update else { continue };
        if request.id != id {
            continue;
        }
        let Some(mut keyboard) = open_keyboard() else {
            warn(format_args!("waiting for an answer: `sayso approve {}`, or `sayso inbox`", short_id(id)));
            break;
        };
        let typed = tokio::select! {
            signal = termination(Interrupt::Ends) => return signal,
            typed = keyboard.ask(&request) => typed,
        };
        let Ok(answer) = typed else { return INTERRUPT };
        if let Err(error) = gate.answer(answer).await {
            warn(error);
        }
    }
    std::future::pending().await
}

fn open_keyboard() -> Option<Keyboard> {
    // A job in the background would be stopped for touching the terminal.
    if !Keyboard::is_there() {
        return None;
    }
    Keyboard::open().ok()
}
