//! Keeps a child's own children from outliving it.

use rustix::process::{Pid, Signal, kill_process_group};

/// Dropping it kills the process group, unless that was released first.
#[derive(Default)]
pub struct Group {
    leader: Option<Pid>,
}

impl Group {
    pub fn led_by(process: Option<u32>) -> Self {
        let leader = process.and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Self { leader }
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(leader) = self.leader {
            // It fails only if the group has ended already.
            let _ = kill_process_group(leader, signal);
        }
    }

    /// Lets the processes live on.
    pub fn release(&mut self) {
        self.leader = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
