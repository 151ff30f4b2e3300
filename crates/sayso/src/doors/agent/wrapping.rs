//! How an agent's commands come to pass through `sayso-run`.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sayso_gate::{RUN_PROGRAM, Ticket, Tickets};
use sayso_relay::HookReply;
use serde_json::Value;

use super::{Shell, Surroundings};

/// The way in for one call.
#[derive(Clone, Copy)]
pub enum Wrapping {
    None,
    /// The agent hands each command to our prefix, which runs none without a ticket.
    Prefix,
    Rewriting(&'static Rewriting),
}

/// How a hook has its agent run another command.
pub struct Rewriting {
    /// The reply that gives the tool these arguments.
    pub reply: fn(&Value) -> HookReply,
    /// The agent refuses a command that names a file outside the project, which `sayso-run` and its ticket are.
    pub checks_paths: bool,
    /// The model finds the new command among its earlier calls, and may copy its first line.
    pub shows_model: bool,
}

/// What `install --sandbox` sets up for an agent, and `doctor` looks at.
pub enum Sandboxing {
    Prefix(PrefixSetting),
    /// Its hook rewrites commands, and needs no setting for that.
    Rewriting,
    /// It keeps a sandbox of its own.
    Own,
}

/// A setting in the file of the agent's hook.
pub struct PrefixSetting {
    /// The file's text with this prefix, or with none of ours.
    pub with_prefix: fn(&str, Option<&Path>, &Surroundings) -> Result<String>,
    /// Why commands in the current project would not be confined. It says what to do.
    pub gap: fn(&Surroundings) -> Option<String>,
}

/// The argument of every agent's shell tool that holds the command.
const COMMAND: &str = "command";
const OR_EXIT: &str = " || exit";

pub fn command_in(arguments: &Value) -> Option<&str> {
    arguments.get(COMMAND)?.as_str()
}

/// For arguments that have a command.
pub fn set_command(arguments: &mut Value, command: String) {
    arguments[COMMAND] = command.into();
}

impl Wrapping {
    /// Takes the lines that a model has copied from an earlier wrapper off a command. Gives whether there were any.
    pub fn drop_copies(self, arguments: &mut Value) -> bool {
        let Self::Rewriting(Rewriting { shows_model: true, .. }) = self else { return false };
        let Some(whole) = command_in(arguments) else { return false };
        let mut command = whole;
        while let Some((_, rest)) = command.split_once('\n').filter(|(line, _)| is_wrapper(line)) {
            command = rest;
        }
        if command == whole {
            return false;
        }
        arguments[COMMAND] = command.to_owned().into();
        true
    }
}

fn is_wrapper(line: &str) -> bool {
    let starts_so = line.starts_with("exec ") || line.starts_with("eval ");
    starts_so && line.contains(RUN_PROGRAM) && line.contains(" --ticket ") && line.ends_with(OR_EXIT)
}

impl Rewriting {
    /// Issues the ticket, and has the agent run this:
    ///
    /// ```text
    /// exec sayso-run --ticket NAME || exit
    /// COMMAND
    /// ```
    ///
    /// The shell never gets to the command, which runs from the ticket. But each of these agents applies its own rules
    /// after the hook, so it must still find the command there.
    pub fn rewrite(&self, mut arguments: Value, shell: Shell, ticket: Ticket, tickets: &Tickets) -> Result<HookReply> {
        let command = command_in(&arguments).context("it has no command")?.to_owned();
        let own_shell = match shell {
            Shell::Bash => {
                check_is_whole(&command)?;
                ""
            }
            Shell::Users | Shell::Picked => r#" --shell "$0""#,
        };
        let words = vec!["bash".to_owned(), "-c".to_owned(), command.clone()];
        let wrapper = tickets.issue(&Ticket { words, ..ticket })?;
        let mut line = format!("exec {}{own_shell}", shlex::try_join(wrapper.iter().map(String::as_str))?);
        if self.checks_paths {
            line = format!("eval {}", shlex::try_quote(&line)?);
        }
        arguments[COMMAND] = format!("{line}{OR_EXIT}\n{command}").into();
        Ok((self.reply)(&arguments))
    }
}

/// An agent may put the text in brackets, and `exec` then ends only that subshell. What came after a stray `)` would
/// run unconfined, so bash is asked whether the command stands on its own.
fn check_is_whole(command: &str) -> Result<()> {
    if !command.contains(')') {
        return Ok(());
    }
    let mut bash = Command::new("bash");
    bash.args(["--norc", "-n", "-c", "--", command]).env_clear().stdin(Stdio::null());
    let parsed = bash.output().context("bash does not start")?;
    ensure!(parsed.status.success(), "{}", String::from_utf8_lossy(&parsed.stderr).trim());
    Ok(())
}
