//! The sandbox, through the real programs.

#[cfg(target_os = "linux")]
mod bounds;
mod doors;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod git;
mod guards;
#[cfg(target_os = "linux")]
mod hooks;
#[cfg(target_os = "linux")]
mod installers;
#[cfg(target_os = "linux")]
mod passing;
#[cfg(target_os = "linux")]
mod registry;
#[cfg(target_os = "linux")]
mod shared;
#[cfg(target_os = "linux")]
mod site;
#[cfg(target_os = "linux")]
mod telling;
#[cfg(target_os = "linux")]
mod work;

use crate::support::{Sandbox, text};

pub const SAYSO_RUN: &str = env!("CARGO_BIN_EXE_sayso-run");
pub const POLICY: &str = "default = \"sandbox\"\n";

/// A home whose policy asks for the sandbox. `None`, with a message, on a machine where none can start.
pub fn confining() -> Option<Sandbox> {
    let sandbox = Sandbox::new();
    let probed = sandbox.program(SAYSO_RUN, &["--probe"]).output().unwrap();
    if !probed.status.success() {
        eprintln!("skipped, since no sandbox can start: {}", text(&probed.stderr));
        return None;
    }
    sandbox.policy(POLICY);
    Some(sandbox)
}
