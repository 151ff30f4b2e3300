//! The `replay` method, which sends again what the agent has recorded.

use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;

use super::link::Link;
use super::running::{Control, Job};
use super::{Agent, Handled, RecordedMessage, WireServer};
use crate::outbox::Outbox;
use crate::rpc::{self, Error, Incoming};

/// The result of `replay`.
#[derive(Serialize)]
struct Replayed {
    status: ReplayEnding,
    #[serde(flatten)]
    sent: Sent,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum ReplayEnding {
    Finished,
    Cancelled,
}

#[derive(Default, Serialize)]
struct Sent {
    events: usize,
    requests: usize,
}

impl WireServer {
    pub(super) fn replay(&mut self, message: &Incoming<'_>) -> Handled {
        let agent = self.agent()?;
        let link = self.link.clone();
        self.start(Job::Replay, message, |control| run_replay(agent, link, control))
    }
}

async fn run_replay(agent: Arc<dyn Agent>, link: Arc<Link>, control: Arc<Control>) -> Result<Replayed, Error> {
    link.finish_recording();
    let mut sent = Sent::default();
    let mut after = 0;
    let status = loop {
        let page = agent.recorded(after)?;
        if page.is_empty() {
            break ReplayEnding::Finished;
        }
        for entry in page {
            send_again(entry.message, &link.outbox, &mut sent)?;
            after = entry.position;
        }
        tokio::select! {
            biased;
            () = control.cancelled() => break ReplayEnding::Cancelled,
            () = pause(&link.outbox) => {}
        }
    };
    Ok(Replayed { status, sent })
}

fn send_again(message: RecordedMessage, outbox: &Outbox, sent: &mut Sent) -> Result<(), Error> {
    let params = RawValue::from_string(message.params).map_err(Error::internal)?;
    match message.request_id {
        Some(id) => {
            outbox.push(&rpc::request(id, "request", params));
            sent.requests += 1;
        }
        None => {
            outbox.push(&rpc::notification("event", params));
            sent.events += 1;
        }
    }
    Ok(())
}

/// Yields even when there is room, so that a `cancel` can be read.
async fn pause(outbox: &Outbox) {
    tokio::join!(outbox.room(), tokio::task::yield_now());
}
