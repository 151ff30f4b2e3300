//! Finds out whether a door that offers Sayso's sandbox is to use it.

use std::time::{Duration, Instant};

use sayso_policy::Confinement;

use super::ApprovalRuntime;
use crate::gate::GateError;
use crate::home::Home;
use crate::request::Question;
use crate::sandbox::probe_sandbox;

/// After a failure the sandbox is tried again this much later, since the person may have mended it.
const RETRY_AFTER: Duration = Duration::from_secs(60);
const PROBING_TIME: Duration = Duration::from_secs(5);

/// Whether a sandbox can start on this machine.
#[derive(Default)]
pub(super) enum Readiness {
    #[default]
    Unknown,
    Ready,
    Failed {
        at: Instant,
    },
}

impl ApprovalRuntime {
    /// The confinement to judge a question under. It is Sayso's only if the rules ask for that, and it can start.
    pub(super) async fn confinement_of(&self, question: &Question) -> Result<Confinement, GateError> {
        if question.conduct.confinement != Confinement::Sayso {
            return Ok(question.conduct.confinement);
        }
        let snapshot = self.state.lock().snapshot(&question.session)?;
        let is_used = snapshot.rules.wants_sandbox() && self.can_start_sandbox().await;
        Ok(if is_used { Confinement::Sayso } else { Confinement::None })
    }

    /// Questions that come while it is being tried wait for that one try.
    async fn can_start_sandbox(&self) -> bool {
        let mut readiness = self.sandbox.lock().await;
        match *readiness {
            Readiness::Ready => return true,
            Readiness::Failed { at } if at.elapsed() < RETRY_AFTER => return false,
            Readiness::Failed { .. } | Readiness::Unknown => {}
        }
        let Some(home) = self.state.lock().home.clone() else { return false };
        if let Err(why) = probe_aside(home).await {
            tracing::warn!("no sandbox can start, so commands ask: {why}");
            *readiness = Readiness::Failed { at: Instant::now() };
            return false;
        }
        *readiness = Readiness::Ready;
        true
    }
}

async fn probe_aside(home: Home) -> Result<(), String> {
    let probing = tokio::task::spawn_blocking(move || probe_sandbox(&home));
    match tokio::time::timeout(PROBING_TIME, probing).await {
        Ok(Ok(probed)) => probed,
        Ok(Err(_)) | Err(_) => Err("a trial did not end".to_owned()),
    }
}
