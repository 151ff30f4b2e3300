//! An agent's side of the conversation with its hook.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use sayso_gate::{Conduct, Origin, Purpose, Stage};
use sayso_relay::HookReply;
use serde::de::{DeserializeOwned, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::{Amending, Surroundings, Wrapping};

pub struct HookDialect {
    /// The events that the gate has something to say to. Empty for an agent whose input names no event.
    pub events: &'static [HookEvent],
    /// For such an agent, the fields that only the input after a tool has.
    pub after_fields: &'static [&'static str],
    /// Reads the hook's input. `None` for one that the gate has nothing to say to.
    pub hear: fn(&str, Moment, &Surroundings) -> Result<Option<Heard>>,
    pub answer: fn(Moment, &Told) -> HookReply,
    /// The input for a call of this tool, with no arguments, in this folder. `doctor` sends it.
    pub sample: fn(&str, &Path) -> Value,
    /// Just inside the time that the agent gives a hook unless it is told otherwise.
    pub usual_deadline: Duration,
}

pub struct HookEvent {
    /// As in the input's `hook_event_name`.
    pub name: &'static str,
    pub moment: Moment,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Moment {
    /// Before the agent's own checks.
    Before,
    /// Before a command in some text that the agent loads, such as a skill. Its own checks have passed.
    Embedded,
    /// The agent is about to ask the person itself.
    Prompt,
    /// The tool has run.
    After,
}

/// A call, as its agent reported it.
pub struct Heard {
    /// Without one, no two calls share grants.
    pub session: Option<String>,
    /// Where the call is made.
    pub cwd: PathBuf,
    pub start: Start,
    pub added_folders: Vec<PathBuf>,
    pub origin: Origin,
    /// A claim that is among the arguments is added later.
    pub purpose: Purpose,
    /// An MCP tool's name is given as rules know it: `mcp__SERVER__TOOL`.
    pub tool: String,
    pub arguments: Value,
    /// The event shows that the call leaves the agent's sandbox, though its arguments may not.
    pub leaves_sandbox: bool,
    pub stage: Stage,
    pub own_prompt: OwnPrompt,
    /// Its `confinement` may be Sayso's only with a way to wrap the command.
    pub conduct: Conduct,
    pub wrapping: Wrapping,
    /// `None` if the reply to this event cannot give the agent another command.
    pub amending: Option<&'static Amending>,
}

/// Which folder gives a session its workspace.
pub enum Start {
    /// The one that its first call was made in.
    FirstCall,
    Known(PathBuf),
}

/// What becomes of a call that the gate leaves to the agent.
#[derive(Clone, Copy, PartialEq)]
pub enum OwnPrompt {
    /// It may run unasked.
    Uncertain,
    /// The hook can make it end at a person, or in a refusal.
    OnRequest,
    /// The agent comes to its prompt if the hook is silent. It has no dialog, so it refuses if the hook insists.
    Headless,
    /// The agent asks once the hook has returned, or refuses.
    Next,
    /// The agent's own dialog is up already.
    Showing,
}

/// What the gate has to tell the agent. Each text is for the model.
pub enum Told {
    Allowed(String),
    /// No opinion: the agent's own permission flow goes on.
    Nothing,
    /// A person must be asked. Only for [`OwnPrompt::OnRequest`] and [`OwnPrompt::Headless`].
    MustAsk(String),
    Refused(String),
    /// The gate could not decide, so the call must not run.
    Failed(String),
}

impl HookDialect {
    /// `None` for an event that the gate has nothing to say to. The input need not be whole, or valid to its end.
    pub fn moment_of(&self, input: &str) -> Result<Option<Moment>> {
        if self.events.is_empty() {
            let fields: HashMap<String, IgnoredAny> = parse_input(input).unwrap_or_default();
            let is_after = self.after_fields.iter().any(|field| fields.contains_key(*field));
            return Ok(Some(if is_after { Moment::After } else { Moment::Before }));
        }
        let name = event_name(input)?;
        Ok(self.events.iter().find(|event| event.name == name).map(|event| event.moment))
    }
}

pub fn event_name(input: &str) -> Result<String> {
    let mut name = None;
    // Stopping at the name is an error too, so this one counts only if there is no name.
    let read = serde_json::Deserializer::from_str(without_mark(input)).deserialize_map(EventName(&mut name));
    let Some(name) = name else {
        read.context("its input is not JSON")?;
        anyhow::bail!("its input has no `hook_event_name`");
    };
    Ok(name)
}

pub fn parse_input<T: DeserializeOwned>(input: &str) -> Result<T> {
    serde_json::from_str(without_mark(input)).context("its input is not as expected")
}

fn without_mark(input: &str) -> &str {
    input.trim_start_matches('\u{feff}')
}

/// Reads an object only as far as its `hook_event_name`.
struct EventName<'found>(&'found mut Option<String>);

impl<'de> Visitor<'de> for EventName<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<Fields: MapAccess<'de>>(self, mut fields: Fields) -> Result<(), Fields::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            if key == "hook_event_name" {
                *self.0 = Some(fields.next_value()?);
                break;
            }
            fields.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
