//! The methods that need an agent. One turn or replay runs at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use parking_lot::Mutex;
use sayso_gate::{Approval, ModeChange};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::{Agent, Client, Handled, Turn, TurnEnding, WireServer};
use crate::events::{Content, Event, Status};
use crate::rpc::{self, Error, Incoming};

pub(super) struct Running {
    /// `None` for a replay.
    steers: Option<Arc<Mutex<Vec<Content>>>>,
    control: Arc<Control>,
    task: JoinSet<()>,
}

#[derive(Default)]
struct Control {
    cancel: Notify,
    is_done: AtomicBool,
}

#[derive(Deserialize)]
struct Input {
    user_input: Content,
}

pub(super) fn busy() -> Error {
    Error::new(Error::INVALID_STATE, "An agent turn is already in progress")
}

fn idle() -> Error {
    Error::new(Error::INVALID_STATE, "No agent turn is in progress")
}

impl WireServer {
    fn agent(&self) -> Result<(Arc<dyn Agent>, &Approval), Error> {
        let no_agent = || Error::new(Error::INVALID_STATE, "This server has no agent. Start one with `sayso --wire`");
        self.link.agent.clone().zip(self.approval.as_ref()).ok_or_else(no_agent)
    }

    fn running(&self) -> Option<&Running> {
        self.running.as_ref().filter(|running| !running.control.is_done.load(Ordering::Acquire))
    }

    pub(super) fn is_running(&self) -> bool {
        self.running().is_some()
    }

    fn start<F>(
        &mut self,
        steers: Option<Arc<Mutex<Vec<Content>>>>,
        message: &Incoming<'_>,
        work: impl FnOnce(Arc<Control>) -> F,
    ) -> Handled
    where
        F: Future<Output = Result<serde_json::Value, Error>> + Send + 'static,
    {
        if self.is_running() {
            return Err(busy());
        }
        let (control, link, id) = (Arc::new(Control::default()), self.link.clone(), message.id.clone());
        let (work, done, mut task) = (work(control.clone()), control.clone(), JoinSet::new());
        task.spawn(async move {
            let outcome = work.await;
            done.is_done.store(true, Ordering::Release);
            link.outbox.push(&rpc::response(id, outcome));
        });
        self.running = Some(Running { steers, control, task });
        Ok(None)
    }

    pub(super) fn prompt(&mut self, message: &Incoming<'_>) -> Handled {
        let Input { user_input } = message.params()?;
        let ((agent, _), link) = (self.agent()?, self.link.clone());
        let turn =
            Turn { id: uuid::Uuid::new_v4().to_string(), client: Client::new(link.clone()), steers: Arc::default() };
        self.start(Some(turn.steers.clone()), message, |control| async move {
            link.send_event(Event::TurnBegin { user_input: user_input.clone() });
            let work = std::panic::AssertUnwindSafe(agent.clone().turn(user_input, turn)).catch_unwind();
            let ending = tokio::select! {
                biased;
                () = control.cancel.notified() => Ok(TurnEnding::Cancelled),
                ending = work => ending.unwrap_or_else(|_| Err(Error::new(Error::INTERNAL, "The agent crashed"))),
            };
            link.send_event(Event::TurnEnd {});
            link.finish_recording();
            agent.save()?;
            Ok(json!(ending?))
        })
    }

    pub(super) fn steer(&self, message: &Incoming<'_>) -> Handled {
        let Input { user_input } = message.params()?;
        self.running().and_then(|running| running.steers.as_ref()).ok_or_else(idle)?.lock().push(user_input);
        Ok(Some(json!({ "status": "steered" })))
    }

    pub(super) fn cancel(&self) -> Handled {
        self.running().ok_or_else(idle)?.control.cancel.notify_one();
        Ok(Some(json!({})))
    }

    /// A turn is cancelled. A replay may finish.
    pub(super) async fn end_running(&mut self) {
        if let Some(running) = &mut self.running {
            running.steers.iter().for_each(|_| running.control.cancel.notify_one());
            running.task.join_next().await;
        }
    }

    pub(super) fn replay(&mut self, message: &Incoming<'_>) -> Handled {
        let ((agent, _), link) = (self.agent()?, self.link.clone());
        self.start(None, message, |control| async move {
            link.finish_recording();
            let (mut after, mut events, mut requests) = (0, 0, 0);
            let status = loop {
                let page = agent.recorded(after)?;
                if page.is_empty() {
                    break "finished";
                }
                for (position, id, params) in page {
                    let params =
                        RawValue::from_string(params).map_err(|why| Error::new(Error::INTERNAL, why.to_string()))?;
                    match id {
                        Some(id) => (link.outbox.push(&rpc::request(id, "request", params)), requests += 1),
                        None => (link.outbox.push(&rpc::notification("event", params)), events += 1),
                    };
                    after = position;
                }
                tokio::select! {
                    biased;
                    () = control.cancel.notified() => break "cancelled",
                    () = async { tokio::join!(link.outbox.room(), tokio::task::yield_now()).0 } => {}
                }
            };
            Ok(json!({ "status": status, "events": events, "requests": requests }))
        })
    }

    /// The next line is not read until the mode is stored, so that a prompt sent right behind it runs in that mode.
    pub(super) async fn set_plan_mode(&mut self, message: &Incoming<'_>) -> Handled {
        #[derive(Deserialize)]
        struct Switch {
            enabled: bool,
        }
        let change = ModeChange { plan: Some(message.params::<Switch>()?.enabled), ..ModeChange::default() };
        let (agent, approval) = self.agent()?;
        let plan = approval.clone().set_mode(change, &self.name).await?.plan;
        self.link.plan_mode.store(plan, Ordering::Relaxed);
        self.link.send_event(Event::StatusUpdate(Status { plan_mode: Some(plan), ..Status::default() }));
        self.link.finish_recording();
        agent.save()?;
        Ok(Some(json!({ "status": "ok", "plan_mode": plan })))
    }
}
