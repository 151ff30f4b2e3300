//! Runs a command.

use std::collections::VecDeque;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use sayso_common::Group;
use sayso_gate::{Ask, Call, Ticket, Tickets};
use sayso_wire::{Content, ToolReturn};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use super::{Builtin, MAX_OUTPUT_BYTES, Prepared, Work, failed};
use crate::dispatch::Step;

const LONGEST_TIMEOUT_SECS: u64 = 24 * 3600;
/// How much is kept of each end of the output.
const END_BYTES: usize = MAX_OUTPUT_BYTES / 2;
const BUFFER_BYTES: usize = 16 << 10;
/// Bounds the reading after the command has ended.
const MAX_LAST_READS: usize = 64;

/// Runs a command in a new bash, in the working folder, with no input.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Shell {
    command: String,
    /// Seconds after which it is killed.
    #[serde(default = "usual_timeout")]
    timeout: u64,
}

fn usual_timeout() -> u64 {
    60
}

/// The start and the end of the output.
#[derive(Default)]
struct Output {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Output {
    fn add(&mut self, bytes: &[u8]) {
        let room = END_BYTES - self.head.len();
        let (first, rest) = bytes.split_at(bytes.len().min(room));
        self.head.extend(first);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(END_BYTES);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    fn into_text(mut self) -> String {
        if self.left_out > 0 {
            self.head.extend(format!("\n[… {} bytes of output truncated …]\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

impl Shell {
    pub fn prepare(self) -> Prepared<'static> {
        let ask = Ask::about(Builtin::Shell.name(), Call::shell(&self.command));
        Prepared { ask, builds_on: None, run: Work::Command(self) }
    }

    pub fn with_command(self, command: String) -> Self {
        Self { command, ..self }
    }

    pub async fn run_in_time(self, step: &Step, ticket: Option<Ticket>) -> ToolReturn {
        let mut output = Output::default();
        let limit = Duration::from_secs(self.timeout.clamp(1, LONGEST_TIMEOUT_SECS));
        let result = match tokio::time::timeout(limit, self.run(step, ticket, &mut output)).await {
            Ok(Ok(status)) => ended(status),
            Ok(Err(error)) => failed(&format_args!("Could not run bash: {error}")),
            Err(_) => failed(&format_args!("Killed by its timeout of {} s", limit.as_secs())),
        };
        ToolReturn { output: Content::Text(output.into_text()), ..result }
    }

    /// The program to start, and its arguments.
    fn words(&self, step: &Step, ticket: Option<Ticket>) -> io::Result<Vec<String>> {
        let words = vec!["bash".to_owned(), "-c".to_owned(), self.command.clone()];
        let Some(ticket) = ticket else { return Ok(words) };
        let home = step.agent.options.sandbox.as_ref().ok_or_else(|| io::Error::other("there is no sandbox"))?;
        Tickets::in_folder(&home.data).issue(&Ticket { words, ..ticket })
    }

    async fn run(&self, step: &Step, ticket: Option<Ticket>, output: &mut Output) -> io::Result<ExitStatus> {
        let (reader, writer) = io::pipe()?;
        let words = self.words(step, ticket)?;
        let mut command = step.agent.command(&words[0]);
        command.args(&words[1..]).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        // The policy reads a command as a plain bash would run it.
        command.env_remove("CDPATH").env_remove("BASH_ENV").env("PWD", &step.agent.folder);
        let mut child = command.process_group(0).spawn()?;
        drop(command);
        let mut group = Group::led_by(child.id());
        let mut reader = pipe::Receiver::from_owned_fd(reader.into())?;
        let mut buffer = vec![0; BUFFER_BYTES];
        let mut is_open = true;
        let status = loop {
            tokio::select! {
                status = child.wait() => break status?,
                read = reader.read(&mut buffer), if is_open => match read? {
                    0 => is_open = false,
                    count => output.add(&buffer[..count]),
                },
            }
        };
        group.release();
        // Something left running in the background may hold the pipe, so take only what is in it now.
        for _ in 0..MAX_LAST_READS {
            let Ok(count @ 1..) = rustix::io::read(&reader, &mut buffer) else { break };
            output.add(&buffer[..count]);
        }
        Ok(status)
    }
}

fn ended(status: ExitStatus) -> ToolReturn {
    match status.code() {
        Some(0) => ToolReturn::ok("", "The command succeeded."),
        Some(code) => failed(&format_args!("Failed with exit code {code}")),
        None => failed(&format_args!("Killed by signal {}", status.signal().unwrap_or_default())),
    }
}
