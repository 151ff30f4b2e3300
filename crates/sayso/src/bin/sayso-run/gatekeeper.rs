//! Puts what a confined command asks for to the daemon, in the command's own session.

use std::fs::File;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use sayso_common::one_line;
use sayso_gate::{
    ApprovalMode, Ask, Call, CallEnd, Conduct, Confinement, Dialect, DisplayBlock, Home, Outcome, Question, Stage,
    Ticket, Tickets,
};
use sayso_policy::Secrets;
use sayso_sandbox::{Gatekeeper, Leaving, Writes};

use crate::sharing::ask_once;

/// The tool that the log names for these requests.
const SENDER: &str = "Sandbox";
const COMMAND_WIDTH: usize = 200;
/// A request that is still open after this time waits for a person.
pub const TELL_AFTER: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Asker {
    pub home: Home,
    pub ticket: Ticket,
}

impl Gatekeeper for Asker {
    fn may_connect(&self, host: &str, port: u16) -> Result<(), String> {
        let address = format!("{host}:{port}");
        let key = &self.ticket.session.key;
        let subject = format!("{}\0{}\0{address}", key.agent, key.session);
        let meeting = Tickets::in_folder(&self.home.data).meeting_file(&subject);
        verdict(&ask_once(&meeting, || self.put(self.connecting(&address)), stands_for_others))
    }

    fn may_leave(&self, leaving: &Leaving) -> Result<(), String> {
        verdict(&self.put(self.leaving(leaving)?))
    }

    fn ended(&self, writes: Option<Writes>) {
        if let Some(step) = self.ticket.step.clone() {
            sayso_relay::tell_end(&self.home, CallEnd::Step { step, writes });
        }
    }
}

/// What a rule allows costs nobody a second answer, so each such connection gets a record of its own.
fn stands_for_others(outcome: &Outcome) -> bool {
    outcome.approval_mode == ApprovalMode::Manual || !outcome.result.may_run()
}

fn verdict(outcome: &Outcome) -> Result<(), String> {
    if outcome.result.may_run() { Ok(()) } else { Err(outcome.explanation()) }
}

impl Asker {
    fn connecting(&self, address: &str) -> Question {
        let ask = Ask {
            action: format!("connect to {address}"),
            description: format!("Connect to `{address}`, for the command `{}`", self.command_in_brief()),
            ..Ask::about(SENDER, Call::Fetch { url: format!("tcp://{address}") })
        };
        self.question(ask.showing([DisplayBlock::shell(&self.ticket.command)]), Confinement::None)
    }

    fn leaving(&self, leaving: &Leaving) -> Result<Question, String> {
        let command = shlex::try_join(leaving.words.iter().map(String::as_str)).map_err(|error| error.to_string())?;
        let mut ask = Ask::about(SENDER, Call::shell(command));
        let text =
            format!("It runs outside the sandbox, with your rights. It is asked for by: {}", self.command_in_brief());
        ask.display.push(DisplayBlock::brief(text));
        let mut question = if leaving.is_exec {
            self.question(ask.unsandboxed(), Confinement::None)
        } else {
            self.question(ask, Confinement::Leaving)
        };
        // The workspace stays that of the session, wherever the command has moved to.
        let session = &mut question.session;
        let was_in = std::mem::replace(&mut session.cwd, leaving.folder.clone());
        session.start.get_or_insert(was_in);
        Ok(question)
    }

    /// The gate masks a description by the secrets of its own call, which is not this command.
    fn command_in_brief(&self) -> String {
        let command = &self.ticket.command;
        one_line(&Secrets::of(&Call::shell(command)).mask(command), COMMAND_WIDTH)
    }

    fn question(&self, ask: Ask, confinement: Confinement) -> Question {
        let Ticket { session, origin, conduct, wait, .. } = &self.ticket;
        // No shell reads the words of an exit, and they are quoted for bash.
        let conduct = Conduct { confinement, shell: Dialect::Bash, tool_names: Vec::new(), ..conduct.clone() };
        Question {
            wait: *wait,
            wait_if_guarded: *wait,
            stage: Stage::Within,
            conduct,
            ..Question::new(session.clone(), origin.clone(), ask)
        }
    }

    fn put(&self, question: Question) -> Outcome {
        let asked_at = Instant::now();
        let mut notice = self.ticket.tells_of_requests.then(|| notice_of(&question));
        sayso_relay::ask(&self.home, question, || {
            if let Some(notice) = notice.take_if(|_| asked_at.elapsed() > TELL_AFTER) {
                // With no terminal, the request still shows in every inbox.
                let _ = tell_terminal(&notice);
            }
        })
    }
}

/// The process that asks has given up the caller's pipes, since it may outlive the command.
fn tell_terminal(notice: &str) -> io::Result<()> {
    File::options().write(true).open("/dev/tty")?.write_all(notice.as_bytes())
}

fn notice_of(question: &Question) -> String {
    let what = one_line(&question.ask.description, COMMAND_WIDTH);
    format!("sayso: {what}: waiting for `sayso approve {}`, or `sayso inbox`\n", question.id)
}
