//! A link's running command, and its last words.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use sayso_common::{Group, one_line};
use sayso_gate::Home;
use sayso_policy::mask_secrets;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::environment;
use super::file::Entry;

const SERVE: [&str; 3] = ["sayso", "link", "serve"];
/// How much of the end of its standard error is kept.
const TAIL_BYTES: usize = 8 << 10;
const MOST_LINES: usize = 6;
const LINE_WIDTH: usize = 300;
/// So that a flood on standard error costs no processor time.
const BETWEEN_READS: Duration = Duration::from_millis(10);

/// Advice for what ssh, docker, kubectl, shells and earlier versions of Sayso say. The first that fits is given.
const ADVICE: [(&[&str], &str); 8] = [
    (&["unrecognized subcommand 'link'"], "The Sayso there is of an earlier version, which has no links. Upgrade it"),
    (
        &["sayso: not found", "sayso: command not found", "command not found: sayso", "executable file not found"],
        NOT_ON_PATH,
    ),
    (&["'sayso': No such file", "‘sayso’: No such file", "sayso: No such file"], NOT_ON_PATH),
    (
        &["Permission denied ("],
        "A link has no terminal to ask for a password on. Use a key, load it with `ssh-add`, and add the link again",
    ),
    (&["Host key verification failed"], "Run that ssh command once in a terminal, to check the host's key"),
    (&["not a TTY", "Unable to use a TTY"], "Leave out -t: a link has no terminal"),
    (&["its input has ended"], "The command must pass its input on: docker and kubectl need -i, and ssh no -n"),
    (&["No such file or directory"], "A link runs in your home folder, with your login shell's PATH. Give whole paths"),
];
const NOT_ON_PATH: &str = "Install Sayso there, in a folder such as /usr/local/bin that is on the PATH of a command \
    with no login shell. Or end the link's command with `env PATH=FOLDER:/usr/bin:/bin`";

/// Dropping it kills the command's process group.
pub struct Carrier {
    _minder: Child,
    _group: Group,
    errors: ChildStderr,
    tail: Vec<u8>,
}

pub struct Streams {
    pub input: ChildStdin,
    pub output: ChildStdout,
}

impl Carrier {
    pub async fn start(entry: &Entry, home: &Home) -> Result<(Self, Streams)> {
        let mut command = Command::new(sayso_relay::socket::program()?);
        command.args(["link", "mind", &std::process::id().to_string(), "--"]).args(&entry.command).args(SERVE);
        environment::give_to(&mut command, entry, home).await?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut minder = command.spawn().context("its command does not start")?;
        let group = Group::led_by(minder.id());
        let input = minder.stdin.take().context("its command has no input")?;
        let output = minder.stdout.take().context("its command has no output")?;
        let errors = minder.stderr.take().context("its command has no standard error")?;
        Ok((Self { _minder: minder, _group: group, errors, tail: Vec::new() }, Streams { input, output }))
    }

    /// Reads its standard error to the end. Nothing is lost if the future is dropped.
    pub async fn listen(&mut self) {
        let mut chunk = vec![0; TAIL_BYTES];
        while let Ok(count @ 1..) = self.errors.read(&mut chunk).await {
            self.tail.extend_from_slice(&chunk[..count]);
            self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
            tokio::time::sleep(BETWEEN_READS).await;
        }
    }

    /// Counts a line of its output among its last words. Docker says there why a program does not start.
    pub fn add_first(&mut self, line: &str) {
        self.tail.splice(..0, line.bytes());
    }

    /// The last lines of its standard error as one, masked and safe to show. `None` if it said nothing.
    pub fn last_words(&self) -> Option<String> {
        let text = String::from_utf8_lossy(&self.tail);
        let masked = mask_secrets(&text);
        let lines: Vec<&str> = masked.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let last = &lines[lines.len().saturating_sub(MOST_LINES)..];
        let shown: Vec<String> = last.iter().map(|line| one_line(line.trim_end_matches('.'), LINE_WIDTH)).collect();
        if shown.is_empty() { None } else { Some(shown.join("; ")) }
    }

    pub fn advice(&self) -> Option<&'static str> {
        let text = String::from_utf8_lossy(&self.tail);
        let (_, advice) = ADVICE.into_iter().find(|(signs, _)| signs.iter().any(|sign| text.contains(sign)))?;
        Some(advice)
    }
}
