//! Keeps a child's own children from outliving it.

use rustix::process::{Pid, Signal, kill_process_group};

/// Dropping it kills the process group, unless its leader was taken out first.
pub struct Group(pub(crate) Option<Pid>);

impl Group {
    pub fn led_by(process: Option<u32>) -> Self {
        Self(process.and_then(|id| Pid::from_raw(id.try_into().ok()?)))
    }

    pub fn signal(&self, signal: Signal) {
        self.0.map(|leader| kill_process_group(leader, signal));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
