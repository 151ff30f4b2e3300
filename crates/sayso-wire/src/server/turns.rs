//! The methods that start an agent's turn, or bear on one.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use sayso_gate::ModeChange;
use serde::{Deserialize, Serialize};

use super::link::Link;
use super::running::{Control, Job};
use super::{Agent, Client, Handled, Response, Turn, TurnEnding, WireServer};
use crate::events::{Content, Event, Status};
use crate::rpc::{Error, Incoming};

/// The parameters of `prompt` and `steer`.
#[derive(Deserialize)]
struct Input {
    user_input: Content,
}

/// The parameters of `set_plan_mode`.
#[derive(Deserialize)]
struct Switch {
    enabled: bool,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Acknowledgement {
    Steered,
    #[serde(rename = "ok")]
    Switched {
        plan_mode: bool,
    },
}

fn idle() -> Error {
    Error::new(Error::INVALID_STATE, "No agent turn is in progress")
}

fn no_agent() -> Error {
    Error::new(Error::INVALID_STATE, "This server has no agent. Start one with `sayso --wire`")
}

impl WireServer {
    pub(super) fn agent(&self) -> Result<Arc<dyn Agent>, Error> {
        self.link.agent.clone().ok_or_else(no_agent)
    }

    pub(super) fn prompt(&mut self, message: &Incoming<'_>) -> Handled {
        let Input { user_input } = message.params()?;
        let agent = self.agent()?;
        let link = self.link.clone();
        let turn = Turn::new(Client::new(link.clone()));
        let job = Job::Turn(turn.steers.clone());
        self.start(job, message, |control| run_turn(agent, link, user_input, turn, control))
    }

    pub(super) fn steer(&self, message: &Incoming<'_>) -> Handled {
        let Input { user_input } = message.params()?;
        let running = self.running().ok_or_else(idle)?;
        let Job::Turn(steers) = &running.job else { return Err(idle()) };
        steers.lock().push(user_input);
        Response::now(&Acknowledgement::Steered)
    }

    pub(super) fn cancel(&self) -> Handled {
        let running = self.running().ok_or_else(idle)?;
        running.cancel();
        Response::empty()
    }

    /// The next line is not read until the mode is stored, so that a prompt sent right behind it runs in that mode.
    pub(super) async fn set_plan_mode(&mut self, message: &Incoming<'_>) -> Handled {
        let Switch { enabled } = message.params()?;
        let agent = self.agent()?;
        let approval = self.approval.clone().ok_or_else(no_agent)?;
        let change = ModeChange { plan: Some(enabled), ..ModeChange::default() };
        let mode = approval.set_mode(change, &self.name).await?;
        self.link.plan_mode.store(mode.plan, Ordering::Relaxed);
        self.link.send_event(Event::StatusUpdate(Status { plan_mode: Some(mode.plan), ..Status::default() }));
        self.link.finish_recording();
        agent.save()?;
        Response::now(&Acknowledgement::Switched { plan_mode: mode.plan })
    }
}

async fn run_turn(
    agent: Arc<dyn Agent>,
    link: Arc<Link>,
    input: Content,
    turn: Turn,
    control: Arc<Control>,
) -> Result<TurnEnding, Error> {
    link.send_event(Event::TurnBegin { user_input: input.clone() });
    let work = AssertUnwindSafe(agent.clone().turn(input, turn)).catch_unwind();
    let crashed = |_panic| Err(Error::new(Error::INTERNAL, "The agent crashed"));
    let ending = tokio::select! {
        biased;
        () = control.cancelled() => Ok(TurnEnding::Cancelled),
        ending = work => ending.unwrap_or_else(crashed),
    };
    link.send_event(Event::TurnEnd {});
    link.finish_recording();
    agent.save()?;
    ending
}
