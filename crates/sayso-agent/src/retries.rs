//! Asks the model, and again after a failure that may pass.

use std::time::Duration;

use sayso_wire::{Client, Event, rpc};

use crate::model::{Failure, Prompt, Reply};
use crate::steps::Run;

const FIRST_BACK_OFF: Duration = Duration::from_millis(300);
const MAX_DOUBLINGS: u32 = 7;
/// The share of a back-off that chance may add to it.
const MAX_JITTER: f64 = 0.5;
/// If the provider asks for more, the turn ends at once.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const USUAL_ATTEMPTS: u32 = 3;
/// The waits between them add up to two or three minutes.
const ATTEMPTS_WHILE_BUSY: u32 = 10;

impl Run<'_> {
    /// Streams the reply to `listener`. `n` is the step's number.
    pub async fn ask_model(&self, n: u32, prompt: &Prompt<'_>, listener: &Client) -> Result<Reply, rpc::Error> {
        let model = self.agent.model()?;
        let limit = self.agent.options.limits.max_retries_per_step;
        let mut was_busy = false;
        let mut attempt = 1;
        loop {
            let failure = match model.reply(prompt, listener).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            was_busy |= failure.is_busy();
            let max_attempts = limit.unwrap_or(if was_busy { ATTEMPTS_WHILE_BUSY } else { USUAL_ATTEMPTS });
            if !failure.may_pass() || attempt >= max_attempts {
                return Err(rpc::Error::new(rpc::Error::PROVIDER_FAILED, failure.message));
            }
            let wait = wait_after(attempt, &failure);
            if wait > LONGEST_WAIT {
                let said = failure.message.trim_end_matches('.');
                let message = format!("{said}. Try again in {} minutes", wait.as_secs().div_ceil(60));
                return Err(rpc::Error::new(rpc::Error::PROVIDER_FAILED, message));
            }
            attempt += 1;
            let retry = Event::StepRetry {
                n,
                next_attempt: attempt,
                max_attempts,
                wait_s: wait.as_secs_f64(),
                error_type: failure.kind.to_string(),
                status_code: failure.kind.status(),
            };
            self.client.emit(retry).await;
            tokio::time::sleep(wait).await;
        }
    }
}

fn wait_after(attempt: u32, failure: &Failure) -> Duration {
    let doublings = (attempt - 1).min(MAX_DOUBLINGS);
    let back_off = FIRST_BACK_OFF * 2_u32.pow(doublings);
    let jittered = back_off.mul_f64(1.0 + MAX_JITTER * random_fraction());
    let asked_for = failure.retry_after.unwrap_or_default();
    jittered.max(asked_for)
}

/// At least 0, and less than 1.
fn random_fraction() -> f64 {
    let [byte, ..] = uuid::Uuid::new_v4().into_bytes();
    f64::from(byte) / 256.0
}
