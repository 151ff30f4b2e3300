//! Puts a command that no hook has seen to the gate, as Claude Code's hook would have. The user types such a one as
//! `!command`. It looks just like the model's, so it gets no more trust than those.

use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sayso_gate::{Home, run_program};
use serde::Deserialize;
use serde_json::json;

use crate::gatekeeper::TELL_AFTER;

/// Claude's event for a command that no prompt of its own will follow.
const EVENT: &str = "PreSkillShellCommand";
const DEADLINE_SECONDS: &str = "3600";
const LOOK_EVERY: Duration = Duration::from_millis(2);
const NO_REASON: &str = "Sayso's hook has not passed this command. The user can run `sayso doctor`";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    hook_specific_output: Answer,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    permission_decision: String,
    permission_decision_reason: String,
}

/// Only a ticket lets the command run. This gives what to say if the hook has left none.
pub fn put_to_hook(data: &Path, session: &str, command: &str) -> Result<String> {
    let home = Home::of_prefix(data).context("the prefix is not set up. Run `sayso install claude --sandbox`")?;
    let cwd = std::env::current_dir()?;
    let event = json!({
        "hook_event_name": EVENT,
        "session_id": session,
        "cwd": cwd.to_str().context("the working folder's name is not UTF-8")?,
        "permission_mode": "default",
        "tool_name": "Bash",
        "tool_input": { "command": command },
    });
    let mut hook = start_hook(&home).context("Sayso's hook does not start")?;
    hook.stdin.take().context("Sayso's hook takes no input")?.write_all(event.to_string().as_bytes())?;
    if !ends_soon(&mut hook)? {
        eprintln!("sayso: waiting for the gate. `sayso inbox` shows what needs an answer");
    }
    let output = hook.wait_with_output()?;
    let complaint = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    Ok(match serde_json::from_slice(&output.stdout) {
        Ok(Reply { hook_specific_output: answer }) if answer.permission_decision == "deny" => {
            answer.permission_decision_reason
        }
        _ if complaint.is_empty() => NO_REASON.to_owned(),
        _ => complaint,
    })
}

/// It waits, since a call that it left to Claude's prompt would get a ticket with nobody asked.
fn start_hook(home: &Home) -> std::io::Result<Child> {
    let mut hook = Command::new(run_program()?.with_file_name("sayso"));
    hook.args(["hook", "claude", "--wait", "--deadline", DEADLINE_SECONDS]);
    hook.arg("--config").arg(&home.config).arg("--data").arg(&home.data);
    hook.env("HOME", &home.user).env("CLAUDE_CODE_SHELL_PREFIX", home.prefix_link());
    hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

/// It polls, since this process must keep to one thread.
fn ends_soon(hook: &mut Child) -> std::io::Result<bool> {
    let started = Instant::now();
    while started.elapsed() < TELL_AFTER {
        if hook.try_wait()?.is_some() {
            return Ok(true);
        }
        std::thread::sleep(LOOK_EVERY);
    }
    Ok(false)
}
