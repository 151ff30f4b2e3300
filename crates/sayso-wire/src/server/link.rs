//! One client's connection, as the server and the agent share it.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use parking_lot::Mutex;
use sayso_gate::{Request, Update};
use serde_json::Value;
use tokio::sync::oneshot;

use super::Agent;
use crate::approvals::{ApprovalRequest, ApprovalResponse};
use crate::events::Event;
use crate::handshake::{Capabilities, ExternalTool, HookSubscription};
use crate::outbox::Outbox;
use crate::requests::ServerRequest;
use crate::rpc;
use crate::view::Layout;

#[derive(Default)]
pub(super) struct Link {
    pub outbox: Outbox,
    pub agent: Option<Arc<dyn Agent>>,
    pub layout: OnceLock<Layout>,
    pub peer: Mutex<Peer>,
    pub approvals: Mutex<Approvals>,
    /// Who waits for the client's reply to each request, other than an approval.
    pub waiting: Mutex<HashMap<String, oneshot::Sender<Result<Value, rpc::Error>>>>,
    /// The last event, which the next may continue. A replay gives them whole.
    pub unrecorded: Mutex<Option<Event>>,
    pub plan_mode: AtomicBool,
}

/// What the client said of itself.
#[derive(Default)]
pub(super) struct Peer {
    pub capabilities: Capabilities,
    pub tools: Vec<ExternalTool>,
    pub hooks: Vec<(HookSubscription, Option<regex::Regex>)>,
}

#[derive(Default)]
pub(super) struct Approvals {
    pub updates: Option<BoxStream<'static, Update>>,
    /// Sent to this client and not settled. It can answer no others.
    pub shown: HashMap<String, Arc<Request>>,
    pub forwarder: Option<Waker>,
}

impl Link {
    /// Whatever the gate did first goes out first, so a tool's result never overtakes its approval.
    pub fn send_event(&self, event: Event) {
        self.catch_up();
        self.outbox.push(&rpc::notification("event", &event));
        let mut last = self.unrecorded.lock();
        let next = match last.as_mut() {
            Some(last) => last.absorb(event),
            None => Some(event),
        };
        if let Some(next) = next {
            self.record(last.replace(next));
        }
    }

    pub fn finish_recording(&self) {
        self.record(self.unrecorded.lock().take());
    }

    fn record(&self, event: Option<Event>) {
        if let (Some(agent), Some(Ok(json))) = (&self.agent, event.as_ref().map(serde_json::to_string)) {
            agent.record(None, json);
        }
    }

    pub fn catch_up(&self) {
        let mut approvals = self.approvals.lock();
        let waker = approvals.forwarder.clone().unwrap_or_else(|| Waker::noop().clone());
        while self.forward_one(&mut approvals, &mut Context::from_waker(&waker)).is_ready() {}
    }

    /// Sends the gate's updates for as long as the client takes them. The gate copes with one that falls behind.
    pub async fn forward_approvals(&self) {
        loop {
            self.outbox.room().await;
            let next = std::future::poll_fn(|context| {
                let mut approvals = self.approvals.lock();
                approvals.forwarder = Some(context.waker().clone());
                self.forward_one(&mut approvals, context)
            });
            next.await;
            tokio::task::coop::consume_budget().await;
        }
    }

    fn forward_one(&self, approvals: &mut Approvals, context: &mut Context<'_>) -> Poll<()> {
        match approvals.updates.as_mut().map(|updates| updates.poll_next_unpin(context)) {
            Some(Poll::Ready(Some(Update::Requested(request)))) => {
                if approvals.shown.insert(request.id.clone(), request.clone()).is_none() {
                    self.send_approval(&request);
                }
            }
            Some(Poll::Ready(Some(Update::Settled(outcome)))) => {
                if approvals.shown.remove(&outcome.request_id).is_some() {
                    let response = ApprovalResponse::new(&outcome, self.peer.lock().capabilities.sayso.is_some());
                    self.outbox.push(&rpc::notification("event", Event::ApprovalResponse(response)));
                }
            }
            Some(Poll::Ready(None)) => approvals.updates = None,
            Some(Poll::Pending) | None => return Poll::Pending,
        }
        Poll::Ready(())
    }

    pub fn send_approval(&self, request: &Request) {
        let peer = self.peer.lock();
        let extensions = peer.capabilities.sayso.as_ref();
        let wants_view = extensions.is_some_and(|extensions| extensions.views);
        let view = self.layout.get().filter(|_| wants_view).map(|lay_out| lay_out(request));
        let payload = ApprovalRequest::new(request, extensions.is_some(), view);
        self.outbox.push(&rpc::request(&request.id, "request", ServerRequest::ApprovalRequest(payload.into())));
    }
}
