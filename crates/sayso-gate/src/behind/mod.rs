//! Follows a call's leads to what is behind it. It runs none of the project's code, and leaves out what it cannot tell.

mod bodies;
mod deletion;
mod programs;
mod push;
mod recipes;

use std::time::{Duration, Instant, SystemTime};

use sayso_policy::{Judge, Lead, Secrets, disk};

use crate::binding::BoundFile;
use crate::context::Behind;

/// A command that runs more scripts or pushes than this shows only the first.
const MAX_FINDINGS: usize = 16;

#[derive(Default)]
pub(crate) struct Findings {
    pub behind: Vec<Behind>,
    /// The files whose text is shown.
    pub files: Vec<BoundFile>,
}

struct Look<'a> {
    judge: &'a Judge<'a>,
    secrets: &'a Secrets,
    deadline: Instant,
    found: Findings,
}

/// It blocks, until the deadline at most.
pub(crate) fn find(leads: &[Lead], judge: &Judge<'_>, secrets: &Secrets, deadline: Instant) -> Findings {
    let mut look = Look { judge, secrets, deadline, found: Findings::default() };
    // The quickest come first, and counting gets the time that is left.
    for lead in leads {
        look.add_bodies(lead);
    }
    let mut removals = Vec::new();
    for lead in leads {
        match lead {
            Lead::Push(push) => look.add_push(push),
            Lead::Removal(removal) => removals.push(removal),
            Lead::Script { .. } | Lead::PackageScript(_) | Lead::Targets(_) => {}
        }
    }
    let deletion = look.deletion(&removals);
    look.found.behind.extend(deletion);
    look.found
}

impl Look<'_> {
    fn is_late(&self) -> bool {
        Instant::now() >= self.deadline
    }

    fn has_room(&self) -> bool {
        self.found.behind.len() < MAX_FINDINGS && !self.is_late()
    }
}

impl Findings {
    /// For a request that an earlier gate showed: the person may have read a file as it was then.
    pub fn outdate_if_changed_since(&mut self, asked_at: i64) {
        let asked_at = SystemTime::UNIX_EPOCH + Duration::from_millis(asked_at.unsigned_abs());
        for file in &mut self.files {
            if file.path.metadata().is_ok_and(|found| disk::change_time(&found) > asked_at) {
                file.outdate();
            }
        }
    }
}
