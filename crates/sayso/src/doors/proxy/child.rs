//! A server that runs as a child process.

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::Signal;
use sayso_common::Group;

use super::{FAILED, SIGNALLED, Server};

const PATIENCE: Duration = Duration::from_millis(700);

/// Dropping it kills the child and all that it started.
pub struct Child {
    process: tokio::process::Child,
    group: Group,
}

pub fn start(command: &[String]) -> Result<Server> {
    let (program, args) = command.split_first().context("name the server's command after `--`")?;
    let mut command = tokio::process::Command::new(program);
    let started = command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn();
    let mut process = started.with_context(|| {
        format!("cannot start `{program}`. Give its whole path if it is not on this program's PATH")
    })?;
    let input = process.stdout.take().context("the server has no pipes")?;
    let output = process.stdin.take().context("the server has no pipes")?;
    let group = Group::led_by(process.id());
    Ok(Server { input: Box::new(input), output: Box::new(output), child: Some(Child { process, group }) })
}

impl Child {
    pub(super) async fn exited(&mut self) {
        let _ = self.process.wait().await;
    }

    /// Its exit status, as a shell gives it. If it does not end by itself, it is asked to, and then made to.
    pub(super) async fn end(mut self) -> u8 {
        for signal in [Signal::TERM, Signal::KILL] {
            if tokio::time::timeout(PATIENCE, self.exited()).await.is_err() {
                self.group.signal(signal);
            }
        }
        let status = self.process.wait().await;
        status.ok().and_then(shell_status).unwrap_or(FAILED)
    }
}

fn shell_status(status: ExitStatus) -> Option<u8> {
    let number = match status.code() {
        Some(code) => code,
        None => i32::from(SIGNALLED) + status.signal()?,
    };
    number.try_into().ok()
}
