//! Ends the steps that checkpoints have begun, and forgets old ones.

use std::time::Duration;

use sayso_sandbox::checkpoints::{Checkpoints, Error, Workspace, Writer};
use tokio::time::{sleep, timeout};

use super::ApprovalRuntime;
use crate::step::{CallEnd, OpenStep};

const SWEEP_EVERY: Duration = Duration::from_secs(60);
const SWEEPS_BETWEEN_EXPIRIES: u32 = 60;

impl ApprovalRuntime {
    /// Gives whether the call had a step.
    pub(super) async fn end_call(&self, end: CallEnd) -> bool {
        let (step, writer) = match end {
            CallEnd::Step { step, writes } => (step, writes.map_or(Writer::Unwatched, Writer::Watched)),
            CallEnd::Call { session, tool_call_id, call } => {
                let Some(step) = self.steps.lock().take_call(&session, &tool_call_id, &call) else { return false };
                (step, Writer::Unwatched)
            }
        };
        self.close(vec![step], move |workspace, id| workspace.end(id, &writer)).await;
        true
    }

    /// The work starts at once, and goes on if nobody waits for it.
    pub(super) fn end_as_gone(&self, steps: Vec<OpenStep>) -> impl Future<Output = ()> + use<> {
        self.close(steps, |workspace, id| workspace.end(id, &Writer::Gone))
    }

    /// For a call that has not run.
    pub(super) async fn forget_step(&self, step: OpenStep) {
        self.close(vec![step], |workspace, id| workspace.forget(id)).await;
    }

    fn close<Close>(&self, steps: Vec<OpenStep>, close: Close) -> impl Future<Output = ()> + use<Close>
    where
        Close: Fn(&mut Workspace, &str) -> Result<(), Error> + Send + 'static,
    {
        for step in &steps {
            self.steps.lock().remove(&step.id);
        }
        let patience = steps.iter().map(|step| self.patience_for(step)).max().unwrap_or_default();
        let closing = self.checkpoints.clone().filter(|_| !steps.is_empty()).map(|checkpoints| {
            tokio::task::spawn_blocking(move || {
                for OpenStep { id, workspaces } in steps {
                    for root in workspaces.iter().filter(|root| checkpoints.has(root)) {
                        let closed = checkpoints.of(root).and_then(|workspace| close(&mut workspace.lock(), &id));
                        if let Err(error) = closed {
                            tracing::warn!("what a call changed in {} was not recorded: {error}", root.display());
                        }
                    }
                }
                tokio::task::spawn_blocking(move || expire_with(&checkpoints, Checkpoints::expire_if_full));
            })
        });
        async move {
            if let Some(closing) = closing {
                // The call is over, so there is nothing to refuse if this is late.
                let _ = timeout(patience, closing).await;
            }
        }
    }

    /// Ends the steps that nobody has, and lets old checkpoints expire. It runs until it is dropped.
    pub async fn tend_checkpoints(&self) {
        let Some(checkpoints) = &self.checkpoints else { return };
        for sweep in 0_u32.. {
            sleep(SWEEP_EVERY).await;
            let overdue = self.steps.lock().take_overdue();
            self.end_as_gone(overdue).await;
            if !sweep.is_multiple_of(SWEEPS_BETWEEN_EXPIRIES) {
                continue;
            }
            let checkpoints = checkpoints.clone();
            let _ = tokio::task::spawn_blocking(move || expire_with(&checkpoints, Checkpoints::expire)).await;
        }
    }
}

fn expire_with(checkpoints: &Checkpoints, expire: fn(&Checkpoints) -> Result<(), Error>) {
    if let Err(error) = expire(checkpoints) {
        tracing::warn!("old checkpoints were not removed: {error}");
    }
}
