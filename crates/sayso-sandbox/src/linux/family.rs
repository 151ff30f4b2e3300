//! Finds and ends the processes under this one, by whichever `/proc` is mounted.

use std::collections::HashMap;

use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use rustix::process::{Signal, pidfd_send_signal};

pub struct Process {
    pub pid: i32,
    pub parent: i32,
    /// 0 for a group whose leader is outside.
    pub group: i32,
}

impl Process {
    pub fn with_pid(pid: i32) -> Option<Self> {
        let line = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The program's name comes before, in brackets, and may hold anything.
        let after_name = line.rsplit(|byte| *byte == b')').next()?;
        let mut fields = std::str::from_utf8(after_name).ok()?.split_whitespace().skip(1);
        Some(Self { pid, parent: fields.next()?.parse().ok()?, group: fields.next()?.parse().ok()? })
    }

    /// It fails only if the process has gone.
    pub fn signal(&self, signal: Signal) {
        if let Ok(folder) = std::fs::File::open(format!("/proc/{}", self.pid)) {
            let _ = pidfd_send_signal(folder, signal);
        }
    }
}

pub fn all_pids() -> impl Iterator<Item = i32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

pub fn descendants() -> Vec<Process> {
    let own_pid = std::fs::read_link("/proc/self").ok().and_then(|link| link.to_str()?.parse().ok());
    let mut children: HashMap<i32, Vec<Process>> = HashMap::new();
    for process in all_pids().filter_map(Process::with_pid) {
        children.entry(process.parent).or_default().push(process);
    }
    let mut found = Vec::new();
    let mut parents: Vec<i32> = own_pid.into_iter().collect();
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            parents.push(child.pid);
            found.push(child);
        }
    }
    found
}

/// Kills them all, also those that start meanwhile. Orphans must come to this process.
pub fn kill_all() {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::__WALL)) {
            Ok(WaitStatus::StillAlive) => {
                for process in descendants() {
                    process.signal(Signal::KILL);
                }
                let _ = waitpid(None, Some(WaitPidFlag::__WALL));
            }
            Err(nix::Error::ECHILD) => return,
            Ok(_) | Err(_) => {}
        }
    }
}
