//! Who an asker is, by this member's own `[approvers]`. Anybody can make a key, and call it anything.

use std::time::Duration;

use sayso_gate::ApprovalRuntime;
use sayso_policy::Approver;
use tokio::time::Instant;

/// So that a flood of requests does not keep the gate reading its policy.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

pub struct Colleagues {
    runtime: ApprovalRuntime,
    listed: Vec<Approver>,
    next_look: Instant,
}

impl Colleagues {
    pub fn new(runtime: ApprovalRuntime) -> Self {
        Self { runtime, listed: Vec::new(), next_look: Instant::now() }
    }

    pub fn with_key(&mut self, key: &str) -> Option<&Approver> {
        if Instant::now() >= self.next_look {
            self.listed = self.runtime.listed_people().unwrap_or_default();
            self.next_look = Instant::now() + BETWEEN_LOOKS;
        }
        self.listed.iter().find(|colleague| colleague.key == key)
    }
}
