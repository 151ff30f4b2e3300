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
use crate::hazard::Runnable;

#[derive(Default)]
pub(crate) struct Findings {
    pub behind: Vec<Behind>,
    pub runnables: Vec<Runnable>,
    /// The files whose text is shown.
    pub files: Vec<BoundFile>,
}

struct Look<'a> {
    judge: &'a Judge<'a>,
    secrets: &'a Secrets,
    deadline: Instant,
    found: Findings,
}

/// Whether following it may start another program or walk a folder.
pub(crate) fn is_costly(lead: &Lead) -> bool {
    matches!(lead, Lead::Push(_) | Lead::Removal(_))
}

/// It blocks, until the deadline at most.
pub(crate) fn find(leads: &[Lead], judge: &Judge<'_>, secrets: &Secrets, deadline: Instant) -> Findings {
    let mut look = Look { judge, secrets, deadline, found: Findings::default() };
    let mut removals = Vec::new();
    for lead in leads {
        match lead {
            Lead::Push(push) => look.add_push(push),
            Lead::Removal(removal) => removals.push(removal),
            Lead::Script(_) | Lead::PackageScript(_) | Lead::Targets(_) => look.add_bodies(lead.clone()),
        }
    }
    // Counting gets the time that is left.
    let deletion = look.deletion(&removals);
    look.found.behind.extend(deletion);
    look.found
}

impl Look<'_> {
    fn is_late(&self) -> bool {
        Instant::now() >= self.deadline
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
