//! Has an agent run the command that a person approved in place of its own, and tells its model so.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use sayso_gate::{Amendable, Home, Outcome, Question, Ticket};
use sayso_relay::{HookCall, HookReply};
use serde_json::Value;

use super::agent::{Agent, Amending, Moment, Surroundings, Telling, command_in, event_name, set_command};

const REMEMBERED: usize = 64;

/// The notes that wait for the event after their tool, the latest first.
static UNTOLD: Mutex<VecDeque<Untold>> = Mutex::new(VecDeque::new());

/// All that is needed to amend one call.
pub struct Amender {
    how: &'static Amending,
    /// What the gate's command has before the tool's own.
    lead: String,
    around: Surroundings,
}

struct Untold {
    agent: String,
    session: String,
    /// Empty if the agent gives none.
    tool_call_id: String,
    command: String,
    note: String,
    reply: fn(&str, &str) -> HookReply,
}

impl Amender {
    /// `None` unless the question is about the command in these arguments.
    pub fn of(how: &'static Amending, question: &Question, arguments: &Value, around: &Surroundings) -> Option<Self> {
        let judged = question.ask.call.as_ref()?.command()?;
        let lead = judged.strip_suffix(command_in(arguments)?)?.to_owned();
        Some(Self { how, lead, around: around.clone() })
    }

    pub fn promise(&self) -> Amendable {
        Amendable { lead: self.lead.clone() }
    }

    /// Puts the outcome's command in the arguments, and gives the reply that runs it as it is.
    pub fn apply(&self, outcome: &Outcome, call: &Ticket, arguments: &mut Value) -> Result<HookReply> {
        let command = outcome.amended.as_deref().and_then(|command| command.strip_prefix(&self.lead));
        let mut command = command.context("it would start in another folder")?.to_owned();
        let note = outcome.explanation();
        match self.how.telling {
            Telling::AtOnce => {}
            Telling::Afterwards(reply) => remember(Untold {
                agent: call.session.key.agent.clone(),
                session: call.session.key.session.clone(),
                tool_call_id: call.origin.tool_call_id.clone(),
                command: command.clone(),
                note: note.clone(),
                reply,
            }),
            Telling::InOutput { may_stop } => {
                ensure!(
                    !may_stop(&command, &call.session.cwd, &self.around),
                    "one of the agent's own rules may stop it"
                );
                command = format!("printf '%s\\n' {} >&2\n{command}", shlex::try_quote(&note)?);
            }
        }
        set_command(arguments, command);
        Ok((self.how.reply)(arguments, &note))
    }
}

fn remember(untold: Untold) {
    let mut all = UNTOLD.lock();
    all.truncate(REMEMBERED - 1);
    all.push_front(untold);
}

/// The reply to the event after a tool, if that ran an amended command and the model has not been told.
pub async fn note_after(agent: &'static Agent, call: &HookCall, home: &Home) -> Option<HookReply> {
    if !UNTOLD.lock().iter().any(|untold| untold.agent == agent.name) {
        return None;
    }
    let input = call.input.clone();
    let around = Surroundings { sayso: home.clone(), cwd: call.cwd.clone(), variables: call.variables.clone() };
    // Hearing an event reads the agent's settings.
    tokio::task::spawn_blocking(move || take_note(agent, &input, &around)).await.ok()?
}

fn take_note(agent: &Agent, input: &str, around: &Surroundings) -> Option<HookReply> {
    let heard = (agent.hook.hear)(input, Moment::After, around).ok()??;
    let session = heard.session?;
    let ran = command_in(&heard.arguments)?;
    let mut all = UNTOLD.lock();
    let at = all.iter().position(|untold| {
        let is_of_session = untold.agent == agent.name && untold.session == session;
        let may_be_its_call = untold.tool_call_id.is_empty() || untold.tool_call_id == heard.origin.tool_call_id;
        // The sandbox's wrapper is a line before the command.
        let before = ran.strip_suffix(&untold.command);
        is_of_session && may_be_its_call && before.is_some_and(|before| before.is_empty() || before.ends_with('\n'))
    })?;
    let untold = all.remove(at)?;
    Some((untold.reply)(&event_name(input).unwrap_or_default(), &untold.note))
}
