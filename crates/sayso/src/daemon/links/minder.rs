//! The process between the daemon and a link's command. It takes the terminal away, so that nothing waits for a
//! password, and ends the command's whole group even if the daemon is killed.

use std::io::Write;
use std::os::unix::process::parent_id;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Signal, kill_current_process_group, setsid};
use tokio::process::Command;

const BETWEEN_LOOKS_AT_DAEMON: Duration = Duration::from_millis(500);

/// Its last line on standard error says how the command ended.
pub async fn run(daemon: u32, command: &[String]) -> Result<()> {
    let (program, arguments) = command.split_first().context("there is no command")?;
    setsid()?;
    let ending = tokio::select! {
        ended = Command::new(program).args(arguments).status() => match ended {
            Ok(status) => format!("{program} ended ({status})"),
            Err(why) => format!("{program} does not start: {why}"),
        },
        () = death_of(daemon) => "the daemon has gone".to_owned(),
    };
    // Nobody may be left to read it.
    let _ = writeln!(std::io::stderr(), "\n{ending}");
    Ok(kill_current_process_group(Signal::KILL)?)
}

async fn death_of(parent: u32) {
    while parent_id() == parent {
        tokio::time::sleep(BETWEEN_LOOKS_AT_DAEMON).await;
    }
}
