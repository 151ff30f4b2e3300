//! The one turn or replay that runs at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::agent::Steers;
use super::{Handled, Response, WireServer};
use crate::rpc::{self, Error, Incoming};

pub(super) struct Running {
    pub job: Job,
    control: Arc<Control>,
    task: JoinSet<()>,
}

pub(super) enum Job {
    Turn(Steers),
    Replay,
}

/// What the server shares with the task that does the job.
#[derive(Default)]
pub(super) struct Control {
    cancel: Notify,
    /// Set before the response goes out, so that a client which has seen that never finds the server busy.
    is_done: AtomicBool,
}

impl Control {
    pub async fn cancelled(&self) {
        self.cancel.notified().await;
    }
}

impl Running {
    pub fn cancel(&self) {
        self.control.cancel.notify_one();
    }

    fn is_done(&self) -> bool {
        self.control.is_done.load(Ordering::Acquire)
    }
}

impl WireServer {
    pub(super) fn running(&self) -> Option<&Running> {
        self.running.as_ref().filter(|running| !running.is_done())
    }

    pub(super) fn check_idle(&self) -> Result<(), Error> {
        if self.running().is_some() {
            return Err(Error::new(Error::INVALID_STATE, "An agent turn is already in progress"));
        }
        Ok(())
    }

    /// What `work` gives is the response to `message`.
    pub(super) fn start<Work, Output>(
        &mut self,
        job: Job,
        message: &Incoming<'_>,
        work: impl FnOnce(Arc<Control>) -> Work,
    ) -> Handled
    where
        Work: Future<Output = Result<Output, Error>> + Send + 'static,
        Output: Serialize,
    {
        self.check_idle()?;
        let control = Arc::new(Control::default());
        let work = work(control.clone());
        let task_control = control.clone();
        let link = self.link.clone();
        let id = message.id.clone();
        let mut task = JoinSet::new();
        task.spawn(async move {
            let outcome = work.await;
            task_control.is_done.store(true, Ordering::Release);
            link.outbox.push(&rpc::response(id, outcome));
        });
        self.running = Some(Running { job, control, task });
        Ok(Response::Apart)
    }

    /// A turn is cancelled. A replay may finish.
    pub(super) async fn end_running(&mut self) {
        let Some(running) = &mut self.running else { return };
        if let Job::Turn(_) = running.job {
            running.cancel();
        }
        running.task.join_next().await;
    }
}
