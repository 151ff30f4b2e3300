//! Puts an agent's permission request to the gate and, if it needs a person, to the editor as well.

use sayso_gate::{Answer, ApprovalMode, Conduct, Ending, Origin, Outcome, Question, Scope};
use sayso_wire::rpc::{self, Incoming};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::describe::Described;
use super::editor_work::Approved;
use super::sessions::{CallKey, Running};
use super::{Held, HeldKind, Proxy};
use crate::doors::agent::Shell;
use crate::doors::proxy::key;
use crate::output::warn;

const ALLOW_ONCE: &str = "allow_once";
const ALLOW_ALWAYS: &str = "allow_always";
const REJECT_ONCE: &str = "reject_once";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    session_id: String,
    tool_call: Value,
    options: Vec<Choice>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Choice {
    option_id: Value,
    kind: String,
}

/// A permission request that is with the gate.
struct Asking {
    id: Value,
    call: CallKey,
    options: Vec<Choice>,
    /// The request as it came, for the editor.
    line: Vec<u8>,
}

impl Asking {
    fn option(&self, kind: &str) -> Option<&Choice> {
        self.options.iter().find(|option| option.kind == kind)
    }
}

impl Proxy {
    /// Returns whether the request is only for the editor.
    pub(super) fn take_permission(&'static self, id: &Value, message: &Incoming<'_>, line: &[u8]) -> bool {
        let Params { session_id, tool_call, options } = message.params().unwrap_or_default();
        self.waiting.borrow_mut().at_editor.remove(&key(Some(id)));
        self.sessions.borrow_mut().track(&session_id, &tool_call);
        let asking =
            Asking { id: id.clone(), call: CallKey::of(&session_id, &tool_call), options, line: line.to_owned() };
        match self.question(&asking.call) {
            None => return true,
            Some(Err(why)) => {
                warn(format_args!("Sayso denied a call, because {why}."));
                self.reply(id, asking.option(REJECT_ONCE));
            }
            Some(Ok(question)) => {
                let held = Held { id: id.clone(), session: session_id, kind: HeldKind::Permission };
                self.waiting.borrow_mut().held.insert(key(Some(id)), held);
                self.relay.hold(Some(id), self.gate_permission(asking, question));
            }
        }
        false
    }

    /// `None` for a call that is the person's to answer. An error says why it is refused outright.
    fn question(&self, key: &CallKey) -> Option<Result<Question, String>> {
        let sessions = self.sessions.borrow();
        let tracked = sessions.calls.get(key)?;
        let session = sessions.session(&key.session);
        let agent = sessions.agent();
        let folders = self.around.folders(&session.cwd);
        let described = Described { call: &tracked.call, agent, folders, users_shell: self.around.shell() };
        if described.is_for_the_person() {
            return None;
        }
        let name = described.name();
        let reading = if tracked.is_unreadable { Ok(described.unknown(&name)) } else { described.ask() };
        let mut ask = match reading {
            Ok(ask) => ask,
            Err(why) => return Some(Err(why)),
        };
        if agent.is_some_and(|agent| agent.acp.asks_to_leave_sandbox) {
            ask = ask.unsandboxed();
        }
        let mut conduct = agent.map_or_else(Conduct::default, |agent| (agent.acp.conduct)(sessions.mode(&key.session)));
        conduct.tool_names.extend(tracked.call.name.clone().filter(|given| *given != name));
        conduct.tool_names.push(name);
        conduct.shell = agent.map_or(Shell::Users, |agent| agent.shell).dialect(self.around.shell());
        let origin = Origin { tool_call_id: key.call.clone(), ..Origin::default() };
        let mut purpose = sessions.purpose(&key.session);
        if ask.call().command().is_some() {
            purpose.claim = tracked.call.claim(agent.map(|agent| &agent.acp));
        }
        Some(Ok(Question { purpose, conduct, ..Question::new(session, origin, ask) }))
    }

    async fn gate_permission(&self, asking: Asking, question: Question) {
        let gate_id = question.id.clone();
        let ask = question.ask.clone();
        let (tell, needs_person) = oneshot::channel();
        self.waiting.borrow_mut().undecided.insert(gate_id.clone(), tell);
        let mut chosen = None;
        let editor = async {
            needs_person.await.ok()?;
            let choice = self.ask_editor(&asking).await?;
            chosen = Some(choice);
            // Whichever answer was first, the outcome comes to the question.
            let _ = self.gate.answer(answer(&gate_id, choice)).await;
            std::future::pending::<Option<()>>().await
        };
        // If the editor cancels or fails, the question is dropped, which withdraws it.
        let outcome = tokio::select! {
            biased;
            outcome = self.gate.ask(question) => Some(outcome),
            _ = editor => None,
        };
        self.stop_waiting(&asking.id, &gate_id);
        let Some(outcome) = outcome else { return self.reply(&asking.id, None) };
        if let Some(tracked) = self.sessions.borrow_mut().calls.get_mut(&asking.call) {
            if let Some(step) = outcome.step.as_deref() {
                tracked.running = Some(Running { step: step.clone(), call: ask.call().into_owned() });
            }
            if is_a_persons_yes(&outcome) {
                tracked.approved = Some(Approved::new(gate_id, ask));
            }
        }
        if matches!(outcome.result, Ending::Denied | Ending::Error) {
            warn(outcome.explanation());
        }
        // "Always" is kept by the gate, so the agent goes on asking.
        let kind = if outcome.result.may_run() { ALLOW_ONCE } else { REJECT_ONCE };
        self.reply(&asking.id, chosen.filter(|choice| choice.kind == kind).or(asking.option(kind)));
    }

    /// `None` if the editor chooses none of the options.
    async fn ask_editor<'asking>(&self, asking: &'asking Asking) -> Option<&'asking Choice> {
        let (tell, replied) = oneshot::channel();
        self.waiting.borrow_mut().at_editor.insert(key(Some(&asking.id)), tell);
        self.relay.client.push_line(&asking.line);
        let reply = replied.await.ok()?;
        let selection = Some(&reply["outcome"]).filter(|outcome| outcome["outcome"] == "selected")?;
        asking.options.iter().find(|option| option.option_id == selection["optionId"])
    }

    fn stop_waiting(&self, id: &Value, gate_id: &str) {
        let mut waiting = self.waiting.borrow_mut();
        waiting.undecided.remove(gate_id);
        waiting.held.remove(&key(Some(id)));
        if waiting.at_editor.contains_key(&key(Some(id))) {
            self.relay.client.push(&rpc::notification("$/cancel_request", json!({ "requestId": id })));
        }
    }

    /// `None` tells the agent that the request was cancelled.
    pub(super) fn reply(&self, id: &Value, choice: Option<&Choice>) {
        let outcome = match choice {
            Some(choice) => json!({ "outcome": "selected", "optionId": choice.option_id }),
            None => json!({ "outcome": "cancelled" }),
        };
        self.relay.server.push(&rpc::response(id, Ok(json!({ "outcome": outcome }))));
    }
}

fn answer(gate_id: &str, choice: &Choice) -> Answer {
    match choice.kind.as_str() {
        ALLOW_ONCE => Answer::approve(gate_id),
        ALLOW_ALWAYS => Answer::grant(gate_id, Scope::Session),
        _ => Answer::reject(gate_id, None),
    }
}

fn is_a_persons_yes(outcome: &Outcome) -> bool {
    outcome.result.may_run() && outcome.approval_mode == ApprovalMode::Manual
}
