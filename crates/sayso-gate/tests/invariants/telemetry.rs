//! The events that the gate gives to `tracing`.

use std::fmt::Debug;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_gate::{Question, Wait};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber};

use crate::rig::Rig;

/// Keeps the name and the result of each event.
#[derive(Clone, Default)]
struct Listener {
    heard: Arc<Mutex<Vec<String>>>,
}

impl Visit for Listener {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if ["event", "result"].contains(&field.name()) {
            self.heard.lock().push(format!("{value:?}").replace('"', ""));
        }
    }
}

impl Subscriber for Listener {
    fn event(&self, event: &Event<'_>) {
        event.record(&mut self.clone());
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[tokio::test]
async fn every_decision_yields_its_telemetry_events() {
    let rig = Rig::new();
    let listener = Listener::default();
    // With two subscribers alive, tracing asks each thread's own, and caches nothing that another test could spoil.
    let _other = Dispatch::new(Listener::default());
    let _listening = tracing::subscriber::set_default(listener.clone());
    for (command, wanted) in [
        ("ls", ["tool_approved", "permission_approval_result", "approved"]),
        ("make", ["tool_rejected", "permission_approval_result", "denied"]),
    ] {
        let _outcome = rig.gate.ask(Question { wait: Wait::Refuse, ..rig.question(command) }).await;
        let heard = std::mem::take(&mut *listener.heard.lock());
        assert_eq!(heard, wanted, "{command}");
    }
}
