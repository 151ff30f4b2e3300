//! Takes a command from a hook's answer to `sayso-run`.

use anyhow::{Context, Result, bail};
use sayso_gate::{Home, Outcome, Question, Ticket, Tickets};
use sayso_relay::HookReply;
use serde_json::Value;

use super::agent::{Shell, Wrapping, command_in};
use super::amender::Amender;

/// All that is needed to wrap a command once it is decided.
pub struct Passage {
    wrapping: Wrapping,
    shell: Shell,
    arguments: Value,
    /// They are not the agent's own any more, so it must be given them even if the command runs unconfined.
    pub are_arguments_changed: bool,
    /// An earlier event of the call has issued the ticket for its command.
    pub has_ticket: bool,
    pub amender: Option<Amender>,
    draft: Ticket,
    tickets: Tickets,
}

impl Passage {
    /// `None` if the call is no command.
    pub fn of(question: &Question, wrapping: Wrapping, shell: Shell, arguments: Value, home: &Home) -> Option<Self> {
        question.ask.call.as_ref()?.command()?;
        let draft = Ticket::draft(question, home);
        Some(Self {
            wrapping,
            shell,
            arguments,
            are_arguments_changed: false,
            has_ticket: false,
            amender: None,
            draft,
            tickets: Tickets::in_folder(&home.data),
        })
    }

    /// Whether an outcome that lets the command start needs [`Self::open`].
    pub fn is_needed(&self, outcome: &Outcome) -> bool {
        if self.has_ticket && outcome.amended.is_none() {
            return false;
        }
        match self.wrapping {
            // With no ticket, the prefix runs a command only if it finds itself in the agent's own sandbox.
            Wrapping::Prefix => outcome.bounds.is_some() || !outcome.sandboxed,
            Wrapping::Rewriting(_) | Wrapping::None => outcome.bounds.is_some() || self.are_arguments_changed,
        }
    }

    /// For an outcome with another command. Gives the hook's reply, and issues the ticket if that needs one.
    pub fn open_amended(mut self, outcome: &Outcome) -> Result<HookReply> {
        let amender = self.amender.as_ref().context("this agent cannot be given another")?;
        let as_it_is = amender.apply(outcome, &self.draft, &mut self.arguments)?;
        self.are_arguments_changed = false;
        // The agent's reason to ask was about the call, and not about all that the command will ask for as it runs.
        self.draft.conduct.agent_insists = false;
        let wrapped = if self.is_needed(outcome) { self.open(outcome)? } else { None };
        Ok(wrapped.unwrap_or(as_it_is))
    }

    /// Issues the ticket. Gives the hook's reply, if that is not the usual one.
    pub fn open(self, outcome: &Outcome) -> Result<Option<HookReply>> {
        let ticket = self.draft.granted(outcome);
        match self.wrapping {
            Wrapping::None => bail!("this agent's commands cannot be wrapped"),
            Wrapping::Prefix => {
                let command = command_in(&self.arguments).context("it has no command")?;
                self.tickets.issue_for_command(&ticket, command)?;
                Ok(None)
            }
            Wrapping::Rewriting(how) if ticket.bounds.is_none() => Ok(Some((how.reply)(&self.arguments))),
            Wrapping::Rewriting(how) => how.rewrite(self.arguments, self.shell, ticket, &self.tickets).map(Some),
        }
    }
}
