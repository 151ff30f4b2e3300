//! No failure is silent, and nothing leaves the machine that should not.

mod doctor;
mod export;
#[cfg(target_os = "linux")]
mod full_disk;
mod log;
mod private_rules;
mod webhook;

use std::process::Child;

use crate::support::{Sandbox, eventually, text, wait_until};

const CONFIG: &str = "~/.config/sayso/config.toml";
const LOG: &str = "~/.local/share/sayso/daemon.log";

fn doctor(sandbox: &Sandbox) -> String {
    text(&sandbox.run(&["doctor"]).stdout)
}

/// Waits until `doctor` finds fault with a part, and returns that line.
#[track_caller]
fn fault_of(sandbox: &Sandbox, part: &str) -> String {
    let start = format!("WRONG  {part}:");
    eventually(|| doctor(sandbox).lines().find(|line| line.starts_with(&start)).map(str::to_owned))
}

#[track_caller]
fn wait_until_well(sandbox: &Sandbox, part: &str) {
    wait_until(|| !doctor(sandbox).contains(&format!("WRONG  {part}:")));
}

/// A call that waits for a person for as long as this lives.
struct Waiting(Child);

impl Waiting {
    fn to_run(sandbox: &Sandbox, command: &str) -> Self {
        Self(sandbox.hook(&["claude", "--wait"], &sandbox.bash(command)))
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
