//! What an agent says of a call over ACP. Each puts the arguments somewhere else.

use std::path::PathBuf;

use sayso_gate::Conduct;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub struct AcpDialect {
    /// Finds a call by the marks of this agent's own way of reporting it.
    pub recognise: fn(&AcpCall) -> Option<Recognised>,
    /// Its permission requests are requests to leave its sandbox.
    pub asks_to_leave_sandbox: bool,
    /// Its own checks, which a permission request may come from, given the id of the session's mode.
    pub conduct: fn(&str) -> Conduct,
}

pub struct Recognised {
    /// An MCP tool's name is given as rules know it.
    pub tool: String,
    /// `None` if the agent does not send them.
    pub arguments: Option<Value>,
}

/// A `tool_call`, a `tool_call_update`, or the call in a permission request.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AcpUpdate {
    /// Absent in a permission request.
    pub session_update: Option<String>,
    pub tool_call_id: String,
    pub name: Option<String>,
    pub title: Option<String>,
    pub kind: Option<String>,
    pub locations: Option<Vec<AcpLocation>>,
    pub content: Option<Vec<AcpContent>>,
    pub raw_input: Value,
    #[serde(rename = "_meta")]
    pub meta: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
pub struct AcpLocation {
    pub path: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum AcpContent {
    Content {
        content: AcpText,
    },
    Diff {
        path: PathBuf,
        old_text: Option<String>,
        new_text: Option<String>,
    },
    #[serde(other)]
    Other,
}

#[derive(Serialize, Deserialize)]
pub struct AcpText {
    /// Media have none.
    pub text: Option<String>,
}

/// All that is known of one call, from its updates and its permission request.
#[derive(Default)]
pub struct AcpCall {
    pub id: String,
    /// The tool's name, from an agent that gives it in the protocol's own field.
    pub name: Option<String>,
    /// Some agents give the tool's name here, and later replace it.
    pub first_title: Option<String>,
    /// The first text of the update that announced the call.
    pub first_text: Option<String>,
    pub title: String,
    pub kind: String,
    pub locations: Vec<PathBuf>,
    pub content: Vec<AcpContent>,
    pub meta: Map<String, Value>,
    pub input: Option<Map<String, Value>>,
}

impl AcpCall {
    /// What an update leaves out stays, since a permission request often has less than the updates before it.
    pub fn add(&mut self, update: AcpUpdate) {
        self.id = update.tool_call_id;
        if let Some(name) = update.name.filter(|name| !name.is_empty()) {
            self.name = Some(name);
        }
        if let Some(title) = update.title {
            self.first_title.get_or_insert_with(|| title.clone());
            self.title = title;
        }
        if let Some(kind) = update.kind {
            self.kind = kind;
        }
        if let Some(locations) = update.locations.filter(|locations| !locations.is_empty()) {
            self.locations = locations.into_iter().map(|location| location.path).collect();
        }
        if let Some(content) = update.content.filter(|content| !content.is_empty()) {
            self.content = content;
            if update.session_update.is_some() && self.first_text.as_deref().is_none_or(is_unfinished_json) {
                self.first_text = self.text().map(str::to_owned);
            }
        }
        self.meta.extend(update.meta.unwrap_or_default());
        if let Value::Object(input) = update.raw_input
            && !input.is_empty()
        {
            self.input.get_or_insert_default().extend(input);
        }
    }

    /// The reason that the model gave for a command.
    pub fn claim(&self, dialect: Option<&AcpDialect>) -> Option<String> {
        let recognised = dialect.and_then(|dialect| (dialect.recognise)(self)?.arguments);
        let arguments = recognised.or_else(|| self.arguments())?;
        let given = ["description", "justification"].into_iter().find_map(|key| arguments.get(key)?.as_str());
        given.map(str::to_owned)
    }

    /// The text at the start of its latest content.
    pub fn text(&self) -> Option<&str> {
        match self.content.first()? {
            AcpContent::Content { content } => content.text.as_deref(),
            AcpContent::Diff { .. } | AcpContent::Other => None,
        }
    }

    pub fn arguments(&self) -> Option<Value> {
        self.input.clone().map(Value::Object)
    }

    /// The tool's name, or else the first title if that can be one.
    pub fn tool(&self) -> Option<&str> {
        self.name.as_deref().or(self.first_title.as_deref().filter(|title| !title.contains(' ')))
    }
}

/// Arguments that are given as text come in longer and longer pieces while the model writes them.
fn is_unfinished_json(text: &str) -> bool {
    serde_json::from_str::<Map<String, Value>>(text).is_err()
}
