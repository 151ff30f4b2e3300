//! `sayso acp`: answers an agent's permission requests on their way to the editor.

mod calls;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use futures_util::StreamExt;
use sayso_gate::{Answer, Ask, Ending, Gate, Origin, Question, Scope, Session, Update, Wait, Watch};
use sayso_wire::rpc::{self, Incoming};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::proxy::{self, Door, Relay, child, key};
use crate::doors::hook::{AgentKind, tools};
use calls::Reported;

const MAX_TRACKED_CALLS: usize = 10_000;
const REQUEST_CANCELLED: i64 = -32800;

#[derive(clap::Args)]
pub struct Args {
    /// The command that starts the agent
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

struct Proxy {
    relay: &'static Relay,
    gate: Arc<dyn Gate>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    agent: String,
    /// The editor's requests that open a session, by id, with their folder.
    opening: HashMap<String, PathBuf>,
    folders: HashMap<String, PathBuf>,
    /// By session and tool call.
    calls: HashMap<(String, String), Reported>,
    /// Who waits to hear that the gate needs a person, by the gate's id.
    undecided: HashMap<String, oneshot::Sender<()>>,
    /// Who waits for the editor's reply, by the request's id. One that comes too late is dropped.
    at_editor: HashMap<String, oneshot::Sender<Value>>,
    /// The agent's requests that wait for the gate, by id.
    held: HashMap<String, Held>,
}

struct Held {
    id: Value,
    session: String,
    /// Otherwise it is work for the editor.
    is_permission: bool,
}

pub async fn run(args: Args, gate: std::sync::Arc<dyn Gate>) -> Result<ExitCode> {
    let state =
        RefCell::new(State { agent: agent_name(args.command.first().map_or("", String::as_str)), ..State::default() });
    proxy::run(child::start(&args.command)?, |relay| Proxy { relay, gate, state }).await
}

/// The same name as its hook has, where there is one.
fn agent_name(given: &str) -> String {
    let given = given.rsplit('/').next().unwrap_or(given).to_lowercase();
    AgentKind::ALL.map(AgentKind::name).into_iter().find(|name| given.contains(name)).map_or(given, str::to_owned)
}

fn text(params: &Value, field: &str) -> String {
    params[field].as_str().unwrap_or_default().to_owned()
}

impl Door for Proxy {
    fn on_client(&'static self, message: &Incoming<'_>, _: &[u8]) -> bool {
        let mut state = self.state.borrow_mut();
        let params = || message.params::<Value>().unwrap_or_default();
        match message.method.as_deref() {
            Some("initialize") => {
                state.opening.insert(key(message.id.as_ref()), PathBuf::new());
                self.relay.hold(Some(&json!({ "watch": true })), self.watch());
            }
            Some("session/new" | "session/load" | "session/resume" | "session/fork") => {
                let (params, id) = (params(), key(message.id.as_ref()));
                state.opening.insert(id, text(&params, "cwd").into());
                state.folders.insert(text(&params, "sessionId"), text(&params, "cwd").into());
            }
            Some("session/cancel") => {
                let session = text(&params(), "sessionId");
                state.held.extract_if(|_, held| held.session == session).for_each(|(_, held)| self.cancel(&held));
            }
            None => {
                let waiting = state.at_editor.remove(&key(message.id.as_ref()));
                return waiting.map(|waiting| waiting.send(message.outcome().unwrap_or_default())).is_none();
            }
            _ => {}
        }
        true
    }

    fn on_server(&'static self, message: &Incoming<'_>, line: &[u8]) -> bool {
        let params = || message.params::<Value>().unwrap_or_default();
        match (message.method.as_deref(), &message.id) {
            // Most updates are streamed text, which is not worth parsing.
            (Some("session/update"), _) if message.params.is_some_and(|params| params.get().contains("toolCallId")) => {
                self.track(&params())
            }
            (Some("session/request_permission"), Some(id)) => return self.take_permission(id, params(), line),
            (Some(method @ ("fs/read_text_file" | "fs/write_text_file" | "terminal/create")), id) => {
                let question = self.editor_question(method, &params());
                let held = id.clone().map(|id| Held {
                    id,
                    session: question.session.key.session.clone(),
                    is_permission: false,
                });
                self.state.borrow_mut().held.extend(held.map(|held| (key(id.as_ref()), held)));
                self.relay.hold(id.as_ref(), self.gate_editor_work(id.clone(), question, line.to_owned()));
                return false;
            }
            (Some("$/cancel_request"), _) => {
                self.state.borrow_mut().held.remove(&key(params().get("requestId"))).inspect(|held| self.cancel(held));
            }
            (None, id) => {
                let mut state = self.state.borrow_mut();
                if let Some((folder, result)) = state
                    .opening
                    .remove(&key(id.as_ref()))
                    .and_then(|folder| Some((folder, message.outcome::<Value>().ok()?)))
                {
                    state.folders.extend(result["sessionId"].as_str().map(|session| (session.to_owned(), folder)));
                    result["agentInfo"]["name"].as_str().into_iter().for_each(|name| state.agent = agent_name(name));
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
            if let Update::Requested(request) = update {
                self.state.borrow_mut().undecided.remove(&request.id).map(|waiting| waiting.send(()));
            }
        }
    }

    fn track(&self, params: &Value) {
        let (update, calls) = (&params["update"], &mut self.state.borrow_mut().calls);
        let call = (text(params, "sessionId"), text(update, "toolCallId"));
        if calls.len() > MAX_TRACKED_CALLS {
            calls.clear();
        }
        // An agent may use an id again, and nothing of the old call must count for the new one.
        if update["sessionUpdate"] == "tool_call" || matches!(update["status"].as_str(), Some("completed" | "failed")) {
            calls.remove(&call);
        }
        if !matches!(update["status"].as_str(), Some("completed" | "failed")) {
            calls.entry(call).or_default().add(update);
        }
    }

    fn session(&self, params: &Value) -> Session {
        let (state, id) = (self.state.borrow(), text(params, "sessionId"));
        let folder = state.folders.get(&id).cloned().unwrap_or_else(|| std::env::current_dir().unwrap_or_default());
        Session::new(&state.agent, id, folder)
    }

    fn cancel(&self, Held { id, is_permission, .. }: &Held) {
        self.relay.withdraw(Some(id));
        match is_permission {
            true => self.reply(id, None),
            false => self
                .relay
                .server
                .push(&rpc::failure(id, rpc::Error::new(REQUEST_CANCELLED, "The request was cancelled"))),
        }
    }

    /// `None` tells the agent that the request was cancelled.
    fn reply(&self, id: &Value, option: Option<&Value>) {
        let outcome = option.map_or(
            json!({ "outcome": "cancelled" }),
            |option| json!({ "outcome": "selected", "optionId": option["optionId"] }),
        );
        self.relay.server.push(&rpc::response(id, Ok(json!({ "outcome": outcome }))));
    }

    fn take_permission(&'static self, id: &Value, params: Value, line: &[u8]) -> bool {
        let session = self.session(&params);
        let call = (session.key.session.clone(), text(&params["toolCall"], "toolCallId"));
        let mut state = self.state.borrow_mut();
        state.at_editor.remove(&key(Some(id)));
        let reported = state.calls.entry(call.clone()).or_default();
        reported.add(&params["toolCall"]);
        if reported.is_for_the_person(&session.key.agent) {
            return true;
        }
        let mut ask = reported.ask(&session.key.agent, &session.cwd);
        // Codex asks only in order to leave its sandbox.
        if session.key.agent == "codex" {
            ask = ask.unsandboxed();
        }
        state.held.insert(key(Some(id)), Held { id: id.clone(), session: call.0.clone(), is_permission: true });
        let question = Question::new(session, Origin { tool_call_id: call.1.clone(), ..Origin::default() }, ask);
        self.relay.hold(Some(id), self.gate_permission(id.clone(), call, question, params, line.to_owned()));
        false
    }

    async fn gate_permission(
        &self,
        id: Value,
        call: (String, String),
        question: Question,
        params: Value,
        line: Vec<u8>,
    ) {
        let options = || params["options"].as_array().into_iter().flatten();
        let of_kind = |kind: &str| options().find(|option| option["kind"] == kind);
        let (gate_id, (tell, needs_person)) = (question.id.clone(), oneshot::channel());
        self.state.borrow_mut().undecided.insert(gate_id.clone(), tell);
        let (mut chosen, asked) = (None, question.ask.call.clone());
        let editor = async {
            let (tell, replied) = oneshot::channel();
            needs_person.await.ok()?;
            self.state.borrow_mut().at_editor.insert(key(Some(&id)), tell);
            self.relay.client.push_line(&line);
            let reply = replied.await.ok()?;
            chosen = options().find(|option| {
                reply["outcome"]["outcome"] == "selected" && option["optionId"] == reply["outcome"]["optionId"]
            });
            let answer = match chosen?["kind"].as_str() {
                Some("allow_once") => Answer::approve(&gate_id),
                Some("allow_always") => Answer::grant(&gate_id, Scope::Session),
                _ => Answer::reject(&gate_id, None),
            };
            let _ = self.gate.answer(answer).await;
            std::future::pending::<Option<()>>().await
        };
        // If the editor cancels or fails, the question is dropped, which withdraws it.
        let outcome = tokio::select! { biased; outcome = self.gate.ask(question) => Some(outcome), _ = editor => None };
        let mut state = self.state.borrow_mut();
        state.undecided.remove(&gate_id);
        state.held.remove(&key(Some(&id)));
        if state.at_editor.contains_key(&key(Some(&id))) {
            self.relay.client.push(&rpc::notification("$/cancel_request", json!({ "requestId": id })));
        }
        let Some(outcome) = outcome else { return self.reply(&id, None) };
        let kind = if outcome.result.may_run() { "allow_once" } else { "reject_once" };
        state
            .calls
            .get_mut(&call)
            .into_iter()
            .for_each(|call| call.passed_guard = asked.clone().filter(|_| outcome.guarded && outcome.result.may_run()));
        if matches!(outcome.result, Ending::Denied | Ending::Error) {
            crate::output::warn(outcome.explanation());
        }
        self.reply(&id, chosen.filter(|option| option["kind"] == kind).or(of_kind(kind)));
    }

    /// The agent has asked its own leave by now, or needs none, so only refusals and guards count.
    fn editor_question(&self, method: &str, params: &Value) -> Question {
        let session = self.session(params);
        let ask = match method {
            "fs/read_text_file" => tools::translate("Read", params, &session.cwd),
            "fs/write_text_file" => tools::translate("Write", params, &session.cwd),
            _ => terminal_command(params).map_or_else(
                || tools::opaque("Bash", params),
                |command| tools::translate("Bash", &json!({ "command": command, "cwd": params["cwd"] }), &session.cwd),
            ),
        };
        let was_approved = self
            .state
            .borrow_mut()
            .calls
            .iter_mut()
            .any(|((of, _), call)| *of == session.key.session && call.admits(method, params, &session.cwd));
        let wait_if_guarded = if was_approved { Wait::Defer } else { Wait::HoldOrRefuse };
        Question {
            wait: Wait::Defer,
            wait_if_guarded,
            ..Question::new(session, Origin::default(), Ask { sender: method.to_owned(), ..ask })
        }
    }

    async fn gate_editor_work(&self, id: Option<Value>, question: Question, line: Vec<u8>) {
        let outcome = self.gate.ask(question).await;
        self.state.borrow_mut().held.remove(&key(id.as_ref()));
        if outcome.result.may_run() || outcome.result == Ending::Deferred {
            self.relay.client.push_line(&line);
        } else if let Some(id) = id {
            self.relay.server.push(&rpc::failure(id, rpc::Error::new(rpc::Error::INTERNAL, outcome.explanation())));
        }
    }
}

/// Editors hand `command` to a shell as it is, and quote `args`.
fn terminal_command(params: &Value) -> Option<String> {
    let list = |field: &str| params[field].as_array().into_iter().flatten();
    let export = |variable: &Value| {
        let assignment = format!("{}={}", variable["name"].as_str()?, variable["value"].as_str()?);
        Some(format!("export {}\n", shlex::try_quote(&assignment).ok()?))
    };
    let args = shlex::try_join(list("args").map(Value::as_str).collect::<Option<Vec<_>>>()?).ok()?;
    Some(
        format!("{}{} {args}", list("env").map(export).collect::<Option<String>>()?, params["command"].as_str()?)
            .trim_end()
            .to_owned(),
    )
}
