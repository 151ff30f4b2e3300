//! Runs the system's git and find, so that they start nothing of the project's and end by the deadline.

use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::Look;

/// The user's own `PATH` may lead into the project.
const SYSTEM_PATH: &str = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin";
const MAX_OUTPUT_BYTES: usize = 32 << 20;
const CHUNK_BYTES: usize = 64 << 10;

impl Look<'_> {
    /// Only for subcommands that read no file's contents from the checkout: those would run its filters.
    pub(super) fn git(&self, folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
        let mut git = system_program("git", folder);
        git.env("HOME", self.judge.place.home());
        git.env("GIT_OPTIONAL_LOCKS", "0");
        // A push sends the real commits, whatever `git replace` has put in their place.
        git.env("GIT_NO_REPLACE_OBJECTS", "1");
        // A partial clone fetches what it lacks, with a program that its settings name. Older gits know only the second.
        git.env("GIT_NO_LAZY_FETCH", "1");
        git.env("GIT_ALLOW_PROTOCOL", "");
        git.arg("--no-pager");
        for setting in
            ["core.fsmonitor=", "core.hooksPath=/dev/null", "log.showSignature=false", "core.quotePath=false"]
        {
            git.args(["-c", setting]);
        }
        output_of(git.args(arguments), self.deadline)
    }

    pub(super) fn git_text(&self, folder: &Path, arguments: &[&str]) -> Option<String> {
        Some(String::from_utf8_lossy(&self.git(folder, arguments)?).trim_end().to_owned())
    }

    pub(super) fn find(&self, folder: &Path, arguments: &[String]) -> Option<Vec<u8>> {
        output_of(system_program("find", folder).args(arguments), self.deadline)
    }
}

fn system_program(name: &str, folder: &Path) -> Command {
    let mut command = Command::new(name);
    command.current_dir(folder).env_clear().env("PATH", SYSTEM_PATH);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// `None` if it fails, is late, or prints too much.
fn output_of(command: &mut Command, deadline: Instant) -> Option<Vec<u8>> {
    let mut child = command.spawn().ok()?;
    let output = read_output(&mut child, deadline);
    if output.is_none() {
        // It fails only if the child has ended already.
        let _ = child.kill();
    }
    let status = child.wait().ok()?;
    output.filter(|_| status.success())
}

fn read_output(child: &mut Child, deadline: Instant) -> Option<Vec<u8>> {
    let mut pipe = child.stdout.take()?;
    let mut output = Vec::new();
    let mut chunk = vec![0; CHUNK_BYTES];
    while output.len() < MAX_OUTPUT_BYTES {
        let left = Timespec::try_from(deadline.checked_duration_since(Instant::now())?).ok()?;
        match poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&left)) {
            Err(Errno::INTR) => continue,
            Ok(0) | Err(_) => return None,
            Ok(_) => {}
        }
        match pipe.read(&mut chunk).ok()? {
            0 => return Some(output),
            size => output.extend_from_slice(&chunk[..size]),
        }
    }
    None
}
