//! Stands in as Claude Code's `CLAUDE_CODE_SHELL_PREFIX`, as of 2.1.358.
//!
//! Claude passes it one argument: the script of a Bash call, after its own checks, or the command of a hook, an MCP
//! server or the status line.

use std::convert::Infallible;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use sayso_gate::{Ticket, TicketError, Tickets};
use sayso_policy::bounds::Bounds;
use sayso_policy::resolve;

use crate::unhooked::put_to_hook;

/// The last step of a Bash call's script, by which `cd` lasts.
const NOTES_FOLDER: &str = " && pwd -P >| ";
const SNAPSHOTS: &str = "shell-snapshots";

/// The script of a Bash call: `source SNAPSHOT … && eval COMMAND [< /dev/null] && pwd -P >| FILE`.
struct Script {
    snapshot: Option<PathBuf>,
    command: String,
    folder_file: PathBuf,
}

pub fn run_as_prefix(data: &Path, mut arguments: impl Iterator<Item = OsString>) -> Result<Infallible> {
    let (Some(text), None) = (arguments.next(), arguments.next()) else { bail!("a prefix takes one argument") };
    if is_persons_own(&text.to_string_lossy()) {
        return become_shell(vec!["/bin/sh".into(), "-c".into(), text]);
    }
    let script = text.to_str().and_then(Script::parse).context("this version of Claude Code is not understood")?;
    let session = std::env::var("CLAUDE_CODE_SESSION_ID").context("Claude Code names no session")?;
    let words = vec![shell(), "-c".into(), text];
    // Claude's own sandbox holds this process too, so no ticket can be used up, and no second sandbox can start.
    if std::env::var_os("SANDBOX_RUNTIME").is_some() {
        ensure!(
            !Tickets::in_folder(data).confines(&session, &script.command)?,
            "it was allowed for Sayso's sandbox, but Claude's own is on. The user can say so in Claude's settings file"
        );
        return become_shell(words);
    }
    let ticket = ticket_for(data, &session, &script.command)?;
    let Some(bounds) = &ticket.bounds else { return become_shell(words) };
    let mut job = crate::job(data, &ticket, Bounds::clone(bounds), words)?;
    script.open_in(&mut job.bounds);
    crate::confine(data, ticket, job)
}

fn ticket_for(data: &Path, session: &str, command: &str) -> Result<Ticket> {
    let tickets = Tickets::in_folder(data);
    match tickets.take_for_command(session, command) {
        Err(TicketError::Missing) => {}
        taken => return Ok(taken?),
    }
    let refusal = put_to_hook(data, session, command)?;
    match tickets.take_for_command(session, command) {
        Err(TicketError::Missing) => bail!(refusal),
        taken => Ok(taken?),
    }
}

/// Whether it is a command from the person's settings. Each sign must say so: a Bash call must never pass for one.
fn is_persons_own(text: &str) -> bool {
    let looks_like_call = text.contains(NOTES_FOLDER) || text.contains(&format!("/{SNAPSHOTS}/snapshot-"));
    std::env::var_os("CLAUDE_PROJECT_DIR").is_some() && !looks_like_call
}

/// For a Bash call, Claude names the shell that it has picked.
fn shell() -> OsString {
    std::env::var_os("SHELL").unwrap_or_else(|| "bash".into())
}

fn become_shell(words: Vec<OsString>) -> Result<Infallible> {
    Err(Command::new(&words[0]).args(&words[1..]).exec()).context("its shell does not start")
}

impl Script {
    fn parse(text: &str) -> Option<Self> {
        let words = shlex::split(text)?;
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let [start @ .., "&&", "pwd", "-P", ">|", folder_file] = words.as_slice() else { return None };
        let start = start.strip_suffix(&["<", "/dev/null"]).unwrap_or(start);
        let [.., "eval", command] = start else { return None };
        let snapshot = match start {
            ["source", file, ..] => Some(PathBuf::from(file)),
            _ => None,
        };
        Some(Self { snapshot, command: (*command).to_owned(), folder_file: folder_file.into() })
    }

    /// Opens what Claude's part of the script needs.
    fn open_in(&self, bounds: &mut Bounds) {
        let snapshot = self.snapshot.as_deref().map(resolve);
        bounds.read.extend(snapshot.filter(|file| file.parent().is_some_and(|folder| folder.ends_with(SNAPSHOTS))));
        // The snapshot has `grep` and `find` run Claude's own program.
        let program = std::env::var_os("CLAUDE_CODE_EXECPATH").map(|program| resolve(program.as_ref()));
        bounds.read.extend(program.filter(|program| program.is_file()));
        // A command may have left a link of that name, so only the folder is resolved.
        let (Some(folder), Some(name)) = (self.folder_file.parent(), self.folder_file.file_name()) else { return };
        let file = resolve(folder).join(name);
        if !bounds.write.iter().any(|open| file.starts_with(open)) {
            bounds.entries.push(file);
        }
    }
}
