//! A server that runs as a child process.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::Signal;
use sayso_common::Group;

use super::Server;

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
    let (input, output) = process.stdout.take().zip(process.stdin.take()).context("the server has no pipes")?;
    let group = Group::led_by(process.id());
    Ok(Server { input: Box::new(input), output: Box::new(output), child: Some(Child { process, group }) })
}

/// Never resolves for a server that is no child.
pub(super) async fn exited(child: Option<&mut Child>) {
    match child {
        Some(child) => _ = child.process.wait().await,
        None => std::future::pending().await,
    }
}

impl Child {
    /// Its exit status, as a shell gives it. If it does not end by itself, it is asked to, and then made to.
    pub(super) async fn end(mut self) -> u8 {
        for signal in [Signal::TERM, Signal::KILL] {
            if tokio::time::timeout(PATIENCE, self.process.wait()).await.is_err() {
                self.group.signal(signal);
            }
        }
        let status = self
            .process
            .wait()
            .await
            .ok()
            .and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
        status.and_then(|status| status.try_into().ok()).unwrap_or(1)
    }
}
