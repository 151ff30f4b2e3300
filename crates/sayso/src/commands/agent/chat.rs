//! The built-in agent in a terminal. It is a Wire client like any other.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use reedline::{DefaultPrompt, DefaultPromptSegment, Reedline, Signal};
use sayso_gate::{Gate, Session};
use sayso_wire::{Capabilities, Extensions, Initialize, Lines, Outbox, TurnEnding, WireServer, rpc};
use tokio::task::JoinSet;

pub use super::asking::Person;
use super::transcript::Transcript;
use super::turn::{Connection, Turn};
use crate::output::{say, wants_colour, warn};

const PIPE_BYTES: usize = 64 << 10;
const WAYS_TO_LEAVE: [&str; 2] = ["/exit", "/quit"];

pub struct Chat {
    connection: Connection,
    person: Person,
    transcript: Transcript,
    server: JoinSet<()>,
}

impl Chat {
    pub fn start(server: WireServer, gate: Arc<dyn Gate>, person: Person) -> Self {
        let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
        let (input, output) = tokio::io::split(ours);
        let (their_input, their_output) = tokio::io::split(theirs);
        let outbox = Outbox::default();
        let writer = outbox.clone();
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            tokio::join!(server.serve(their_input, their_output), writer.write_to(output));
        });
        let capabilities = Capabilities {
            supports_question: person == Person::Keyboard,
            sayso: Some(Extensions::default()),
            ..Default::default()
        };
        outbox.push(&rpc::request("init", "initialize", Initialize::extended("terminal", capabilities)));
        let connection = Connection { outbox, lines: Lines::new(input), gate };
        Self { connection, person, transcript: Transcript::default(), server: tasks }
    }

    pub async fn once(mut self, prompt: &str) -> Result<ExitCode> {
        if prompt.trim().is_empty() {
            bail!("there is no prompt. Give one with -p, or run this in a terminal");
        }
        let finished = self.turn(prompt).await?;
        self.server.shutdown().await;
        Ok(if finished { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    pub async fn converse(mut self, model: &str, session: &Session) -> Result<ExitCode> {
        let folder = session.cwd.display();
        say!("Sayso with {model} in {folder}. /help lists commands, Ctrl-C stops a turn, Ctrl-D leaves.");
        let mut editor = Reedline::create().use_bracketed_paste(true).with_ansi_colors(wants_colour());
        loop {
            let prompt = DefaultPrompt::new(DefaultPromptSegment::Empty, DefaultPromptSegment::Empty);
            // The editor goes to the thread that waits for the keyboard, and comes back with the line.
            let reading = tokio::task::spawn_blocking(move || {
                let typed = editor.read_line(&prompt);
                (typed, editor)
            });
            let (typed, returned) = reading.await?;
            editor = returned;
            match typed? {
                Signal::Success(line) if WAYS_TO_LEAVE.contains(&line.trim()) => break,
                Signal::Success(line) if !line.trim().is_empty() => {
                    self.turn(&line).await?;
                }
                Signal::CtrlD => break,
                _ => {}
            }
        }
        say!("To go on later: sayso agent --session {}", session.key.session);
        Ok(ExitCode::SUCCESS)
    }

    /// Returns whether the turn ran to its end. If not, it says why.
    pub async fn turn(&mut self, prompt: &str) -> Result<bool> {
        let turn = Turn::new(&mut self.connection, &mut self.transcript, self.person);
        match turn.run(prompt).await? {
            Ok(TurnEnding::Finished) => return Ok(true),
            Ok(TurnEnding::Cancelled) => warn("the turn was cancelled"),
            Ok(TurnEnding::MaxStepsReached { steps }) => {
                warn(format_args!("the turn stopped after {steps} steps. --max-steps-per-turn raises the limit"));
            }
            Err(error) => warn(error),
        }
        Ok(false)
    }
}
