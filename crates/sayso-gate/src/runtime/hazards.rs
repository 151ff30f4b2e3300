//! Weighs the scripts that a request shows, on another thread.

use std::time::{Duration, Instant};

use sayso_policy::resolve;

use super::ApprovalRuntime;
use super::explaining::aside;
use crate::hazard::{Runnable, hazards_in};
use crate::request::Request;

const WEIGHING_TIME: Duration = Duration::from_millis(300);

impl ApprovalRuntime {
    pub(super) async fn add_hazards(&self, request: &mut Request, bodies: Vec<Runnable>) {
        if bodies.is_empty() {
            return;
        }
        let Ok(snapshot) = self.state.lock().snapshot(&request.session) else { return };
        let deadline = Instant::now() + WEIGHING_TIME;
        let session = request.session.clone();
        let weigh = move || {
            let cwd = resolve(&session.cwd);
            snapshot.with_judge(&session, |judge| hazards_in(&bodies, judge, &cwd, deadline)).unwrap_or_default()
        };
        request.context.hazards = aside(deadline, weigh).await;
    }
}
