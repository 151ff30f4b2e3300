//! Tells a waiting hook when to stop: it is late, it was signalled, or its agent has gone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, getppid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::relay::Failure;

const SHELLS: [&str; 7] = ["sh", "dash", "ash", "bash", "zsh", "ksh", "fish"];

pub struct Patience {
    until: Instant,
    parent: Option<Pid>,
    /// Set up at the first look, so that a call that is decided at once does not pay for it.
    watch: Option<Watch>,
}

struct Watch {
    was_signalled: Arc<AtomicBool>,
    /// The shells between the agent and this hook.
    shells: Vec<Process>,
}

#[derive(PartialEq)]
struct Process {
    id: i32,
    name: String,
    parent: i32,
}

impl Patience {
    pub fn until(until: Instant) -> Self {
        Self { until, parent: getppid(), watch: None }
    }

    pub fn check(&mut self) -> Result<(), Failure> {
        if Instant::now() > self.until {
            return Err(Failure::TimedOut);
        }
        let watch = self.watch.get_or_insert_with(|| Watch::start(self.parent));
        // A shell outlives the agent that started it, and stays this hook's parent.
        let is_orphaned = getppid() != self.parent
            || watch.shells.iter().any(|shell| Process::find(shell.id).is_none_or(|now| now.parent != shell.parent));
        if is_orphaned || nobody_listens() || watch.was_signalled.load(Ordering::Relaxed) {
            return Err(Failure::Cancelled);
        }
        Ok(())
    }
}

impl Watch {
    fn start(parent: Option<Pid>) -> Self {
        let was_signalled = Arc::new(AtomicBool::new(false));
        for signal in [SIGTERM, SIGINT, SIGHUP] {
            // Uncaught, the signal still ends the hook, and with it the request.
            let _ = signal_hook::flag::register(signal, was_signalled.clone());
        }
        let ancestors = std::iter::successors(Process::find(Pid::as_raw(parent)), |child| Process::find(child.parent));
        let shells = ancestors.take_while(|process| SHELLS.contains(&process.name.as_str())).collect();
        Self { was_signalled, shells }
    }
}

impl Process {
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
