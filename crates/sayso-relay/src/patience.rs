//! Tells a waiting hook when to stop: it is late, it was signalled, or its agent has gone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, getppid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::exchange::Waiter;
use crate::relay::Failure;

const SHELLS: [&str; 7] = ["sh", "dash", "ash", "bash", "zsh", "ksh", "fish"];

pub struct Patience {
    until: Instant,
    parent: Option<Pid>,
    /// The shells between the agent and this hook.
    shells: Option<Vec<Process>>,
    /// Set up at the first look, so that a call that is decided at once does not pay for it.
    was_signalled: Option<Arc<AtomicBool>>,
}

#[derive(PartialEq)]
struct Process {
    id: i32,
    name: String,
    parent: i32,
}

impl Patience {
    pub fn until(until: Instant) -> Self {
        Self { until, parent: getppid(), shells: None, was_signalled: None }
    }

    /// Call it as soon as there is time to spare: once the agent has died, its shells no longer lead to it.
    fn note_shells(&mut self) {
        if self.shells.is_none() {
            let parent = Process::find(Pid::as_raw(self.parent));
            let is_shell = |process: &Process| SHELLS.contains(&process.name.as_str());
            let ancestors =
                std::iter::successors(parent.filter(is_shell), |child| Process::find(child.parent).filter(is_shell));
            self.shells = Some(ancestors.collect());
        }
    }
}

impl Waiter for Patience {
    fn idle(&mut self) {
        self.note_shells();
    }

    fn check(&mut self) -> Result<(), Failure> {
        if Instant::now() > self.until {
            return Err(Failure::TimedOut);
        }
        self.note_shells();
        let was_signalled = self.was_signalled.get_or_insert_with(catch_signals).load(Ordering::Relaxed);
        // A shell outlives the agent that started it, and stays this hook's parent.
        let is_orphaned = getppid() != self.parent || self.shells.iter().flatten().any(Process::has_lost_parent);
        if is_orphaned || nobody_listens() || was_signalled {
            return Err(Failure::Cancelled);
        }
        Ok(())
    }
}

fn catch_signals() -> Arc<AtomicBool> {
    let was_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT, SIGHUP] {
        // Uncaught, the signal still ends the hook, and with it the request.
        let _ = signal_hook::flag::register(signal, was_signalled.clone());
    }
    was_signalled
}

impl Process {
    fn has_lost_parent(&self) -> bool {
        Self::find(self.id).is_none_or(|now| now.parent != self.parent)
    }

    /// Only Linux says.
    fn find(id: i32) -> Option<Self> {
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        // The state comes first.
        let parent = rest.split_whitespace().nth(1)?.parse().ok()?;
        Some(Self { id, name: name.to_owned(), parent })
    }
}

/// Whether the other end of standard output is closed.
fn nobody_listens() -> bool {
    let stdout = rustix::stdio::stdout();
    let mut polled = [PollFd::new(&stdout, PollFlags::OUT)];
    poll(&mut polled, Some(&Timespec::default())).is_ok()
        && polled[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}
