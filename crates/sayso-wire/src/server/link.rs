//! One client's connection, as the server and the agent share it.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker, ready};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use parking_lot::Mutex;
use sayso_gate::{Outcome, Request, Update};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;

use super::hooks::Hook;
use super::{Agent, RecordedMessage};
use crate::approvals::{ApprovalRequest, ApprovalResponse};
use crate::events::Event;
use crate::handshake::{Capabilities, ExternalTool};
use crate::outbox::Outbox;
use crate::requests::ServerRequest;
use crate::rpc;
use crate::view::{Extent, Layout};

/// A heavier request is laid out and written on another thread, so that it holds up no call.
const LIGHT_BYTES: usize = 4 << 10;

/// How a client wants its approval requests.
#[derive(Clone, Copy)]
enum Shape {
    Plain,
    Extended,
    WithView(Layout),
    InParts(Layout),
}

impl Shape {
    fn message(self, request: &Request) -> impl Serialize {
        let payload = match self {
            Self::Plain => ApprovalRequest::new(request, false, None),
            Self::Extended => ApprovalRequest::new(request, true, None),
            Self::WithView(lay_out) => ApprovalRequest::new(request, true, Some(lay_out(request, Extent::Whole))),
            Self::InParts(lay_out) => ApprovalRequest::outline(request, lay_out(request, Extent::Part { from: 0 })),
        };
        rpc::request(&request.id, "request", ServerRequest::ApprovalRequest(payload.into()))
    }
}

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
    pub hooks: Vec<Hook>,
}

#[derive(Default)]
pub(super) struct Approvals {
    pub updates: Option<BoxStream<'static, Update>>,
    /// Sent to this client and not settled. It can answer no others.
    pub shown: HashMap<String, Arc<Request>>,
    /// Wakes [`Link::forward_approvals`], whoever polled `updates` last.
    pub forwarder: Option<Waker>,
}

impl Link {
    /// Whether the client asked for the extensions.
    pub fn is_extended(&self) -> bool {
        self.peer.lock().capabilities.sayso.is_some()
    }

    /// Whatever the gate did first goes out first, so a tool's result never overtakes its approval.
    pub fn send_event(&self, event: Event) {
        self.catch_up();
        self.outbox.push(&rpc::notification("event", &event));
        self.absorb_or_record(event);
    }

    /// For any request but an approval.
    pub fn send_request(&self, id: &str, request: &ServerRequest) {
        self.catch_up();
        self.outbox.push(&rpc::request(id, "request", request));
        let is_replayed = !matches!(request, ServerRequest::HookRequest { .. });
        if is_replayed {
            self.finish_recording();
            self.record(Some(id), request);
        }
    }

    fn absorb_or_record(&self, event: Event) {
        let mut unrecorded = self.unrecorded.lock();
        let Some(last) = unrecorded.as_mut() else {
            *unrecorded = Some(event);
            return;
        };
        if let Some(next) = last.absorb(event) {
            self.record(None, last);
            *last = next;
        }
    }

    pub fn finish_recording(&self) {
        let mut unrecorded = self.unrecorded.lock();
        if let Some(last) = unrecorded.take() {
            self.record(None, &last);
        }
    }

    fn record(&self, request_id: Option<&str>, params: &impl Serialize) {
        if let Some(agent) = &self.agent
            && let Ok(params) = serde_json::to_string(params)
        {
            agent.record(RecordedMessage { request_id: request_id.map(str::to_owned), params });
        }
    }

    /// Sends the gate's updates that are ready now.
    fn catch_up(&self) {
        let mut approvals = self.approvals.lock();
        let waker = approvals.forwarder.clone().unwrap_or_else(|| Waker::noop().clone());
        let mut context = Context::from_waker(&waker);
        while self.forward_one(&mut approvals, &mut context).is_ready() {}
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
        let Some(updates) = &mut approvals.updates else { return Poll::Pending };
        match ready!(updates.poll_next_unpin(context)) {
            Some(Update::Requested(request)) => {
                let is_new = approvals.shown.insert(request.id.clone(), request.clone()).is_none();
                if is_new {
                    self.send_approval(&request);
                }
            }
            Some(Update::Settled(outcome)) => {
                let was_shown = approvals.shown.remove(&outcome.request_id).is_some();
                if was_shown {
                    self.send_outcome(&outcome);
                }
            }
            None => approvals.updates = None,
        }
        Poll::Ready(())
    }

    pub fn send_approval(&self, request: &Arc<Request>) {
        let shape = self.shape();
        if request.weight() <= LIGHT_BYTES {
            self.outbox.push(&shape.message(request));
            return;
        }
        let request = request.clone();
        self.outbox.push_large(Value::Null, move || serde_json::to_vec(&shape.message(&request)));
    }

    pub fn wants_views(&self) -> bool {
        matches!(self.shape(), Shape::WithView(_) | Shape::InParts(_))
    }

    fn shape(&self) -> Shape {
        let peer = self.peer.lock();
        let Some(extensions) = &peer.capabilities.sayso else { return Shape::Plain };
        match self.layout.get() {
            Some(&layout) if extensions.views && extensions.parts => Shape::InParts(layout),
            Some(&layout) if extensions.views => Shape::WithView(layout),
            _ => Shape::Extended,
        }
    }

    fn send_outcome(&self, outcome: &Outcome) {
        let response = ApprovalResponse::new(outcome, self.is_extended());
        self.outbox.push(&rpc::notification("event", Event::ApprovalResponse(response)));
    }
}
