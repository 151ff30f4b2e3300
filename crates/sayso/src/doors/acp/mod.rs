//! `sayso acp`: answers an agent's permission requests on their way to the editor.

mod describe;
mod editor_work;
mod permission;
mod sessions;

use std::cell::RefCell;
use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use editor_work::Method;
use futures_util::StreamExt;
use sayso_gate::{Gate, OpenStep, Update, Watch};
use sayso_policy::Quorum;
use sayso_wire::rpc::{self, Incoming};
use serde::Deserialize;
use serde_json::{Value, json};
use sessions::{Opening, Sessions};
use tokio::sync::oneshot;

use super::agent::Surroundings;
use super::proxy::{self, Door, JudgedKeys, Relay, child, key};
use crate::output::warn;

const REQUEST_CANCELLED: i64 = -32800;

struct Proxy {
    relay: &'static Relay,
    gate: Arc<dyn Gate>,
    around: Surroundings,
    sessions: RefCell<Sessions>,
    waiting: RefCell<Waiting>,
}

#[derive(Default)]
struct Waiting {
    /// Who waits to hear that the gate needs a person, by the gate's id.
    undecided: HashMap<String, oneshot::Sender<()>>,
    /// Who waits for the editor's reply, by the request's id. One that comes too late is dropped.
    at_editor: HashMap<String, oneshot::Sender<Value>>,
    /// The agent's requests that wait for the gate, by id.
    held: HashMap<String, Held>,
    /// The steps of files that the editor is writing, by the request's id.
    writing: HashMap<String, OpenStep>,
}

struct Held {
    id: Value,
    session: String,
    kind: HeldKind,
}

enum HeldKind {
    Permission,
    /// A file or a terminal that the agent asks the editor for.
    EditorWork,
}

/// `command` starts the agent.
pub async fn run(command: &[String], gate: Arc<dyn Gate>, around: Surroundings) -> Result<ExitCode> {
    let mut sessions = Sessions::default();
    sessions.name_agent(command.first().map_or("", String::as_str));
    let door = |relay| Proxy { relay, gate, around, sessions: sessions.into(), waiting: RefCell::default() };
    proxy::run(child::start(command)?, door).await
}

impl Door for Proxy {
    fn judged_keys(method: &str) -> Option<JudgedKeys> {
        match method {
            "session/update" => Some(&[&["sessionId", "update"]]),
            "session/request_permission" => Some(&[&["sessionId", "toolCall", "options"]]),
            _ if method.parse::<Method>().is_ok() => Some(editor_work::JUDGED_KEYS),
            _ => None,
        }
    }

    fn on_client(&'static self, message: &Incoming<'_>, _: &[u8]) -> bool {
        match message.method.as_deref() {
            Some("initialize") => {
                self.sessions.borrow_mut().note_opening(message);
                // No request can have this id.
                self.relay.hold(Some(&json!({ "watch": true })), self.watch());
            }
            Some("session/new" | "session/load" | "session/resume" | "session/fork") => {
                self.sessions.borrow_mut().note_opening(message);
            }
            Some("session/set_mode" | "session/set_config_option") => {
                self.sessions.borrow_mut().note_mode_choice(message)
            }
            Some("session/prompt") => self.sessions.borrow_mut().note_prompt(message),
            Some("session/cancel") => {
                let Opening { session_id, .. } = message.params().unwrap_or_default();
                for (_, held) in self.waiting.borrow_mut().held.extract_if(|_, held| held.session == session_id) {
                    self.cancel(&held);
                }
            }
            Some(_) => {}
            None => {
                let written = self.waiting.borrow_mut().writing.remove(&key(message.id.as_ref()));
                if let Some(step) = written {
                    self.end(step);
                }
                if let Some(waiting) = self.waiting.borrow_mut().at_editor.remove(&key(message.id.as_ref())) {
                    let _ = waiting.send(message.outcome().unwrap_or_default());
                    return false;
                }
            }
        }
        true
    }

    fn on_server(&'static self, message: &Incoming<'_>, line: &[u8]) -> bool {
        let Some(method) = message.method.as_deref() else {
            self.sessions.borrow_mut().note_response(message);
            return true;
        };
        if let Ok(method) = method.parse::<Method>() {
            self.take_editor_work(method, message, line);
            return false;
        }
        match (method, &message.id) {
            ("session/update", _) => self.take_update(message),
            ("session/request_permission", Some(id)) => return self.take_permission(id, message, line),
            ("$/cancel_request", _) => {
                let params: Value = message.params().unwrap_or_default();
                if let Some(held) = self.waiting.borrow_mut().held.remove(&key(params.get("requestId"))) {
                    self.cancel(&held);
                }
            }
            _ => {}
        }
        true
    }
}

impl Proxy {
    async fn watch(&self) {
        let mut updates = self.gate.watch(Watch::Quietly);
        while let Some(update) = updates.next().await {
            let Update::Requested(request) = update else { continue };
            let mut waiting = self.waiting.borrow_mut();
            let quorums = &request.decision.quorums;
            if quorums.is_empty() {
                if let Some(asks_editor) = waiting.undecided.remove(&request.id) {
                    let _ = asks_editor.send(());
                }
            } else if waiting.undecided.contains_key(&request.id) {
                warn(format_args!("a call waits for the approval of {}", Quorum::in_words(quorums)));
            }
        }
    }

    fn take_update(&'static self, message: &Incoming<'_>) {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Params {
            session_id: String,
            update: Value,
        }
        // Most updates are streamed text, which is not worth parsing.
        let text = message.params.map_or("", |params| params.get());
        if ["toolCallId", "currentModeId", sessions::SESSION_INFO].iter().any(|word| text.contains(word)) {
            let Params { session_id, update } = message.params().unwrap_or_default();
            let ended = self.sessions.borrow_mut().note_update(&session_id, &update);
            if let Some(step) = ended {
                self.end(step);
            }
        }
    }

    /// Messages keep their order, so none waits for this.
    fn end(&'static self, step: OpenStep) {
        // No request can have this id.
        self.relay.hold(Some(&json!({ "end": step.id })), async move {
            let _ = self.gate.ended(step.into()).await;
        });
    }

    fn cancel(&self, held: &Held) {
        self.relay.withdraw(Some(&held.id));
        match held.kind {
            HeldKind::Permission => self.reply(&held.id, None),
            HeldKind::EditorWork => {
                let error = rpc::Error::new(REQUEST_CANCELLED, "The request was cancelled");
                self.relay.server.push(&rpc::failure(&held.id, error));
            }
        }
    }
}
