//! What the proxy has learnt from the messages that passed: the agent, its sessions and their tool calls.

use std::collections::HashMap;
use std::path::PathBuf;

use sayso_gate::{Call, OpenStep, Purpose, Session};
use sayso_wire::rpc::Incoming;
use serde::Deserialize;
use serde_json::Value;

use super::editor_work::Approved;
use crate::doors::agent::transcript::Words;
use crate::doors::agent::{AcpCall, AcpUpdate, Agent};
use crate::doors::agents;
use crate::doors::proxy::key;

const MAX_TRACKED_CALLS: usize = 10_000;
/// The kind of update that gives a session its title.
pub(super) const SESSION_INFO: &str = "session_info_update";

#[derive(Default)]
pub(super) struct Sessions {
    /// The same name as its hook has, where there is one.
    pub agent_name: String,
    /// The editor's requests that may open a session, by id.
    opening: HashMap<String, Opening>,
    by_id: HashMap<String, Known>,
    pub calls: HashMap<CallKey, Tracked>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CallKey {
    pub session: String,
    pub call: String,
}

#[derive(Default)]
pub(super) struct Tracked {
    pub call: AcpCall,
    /// Something that was said of it could not be read, so the rest may not be all.
    pub is_unreadable: bool,
    pub approved: Option<Approved>,
    pub running: Option<Running>,
}

/// A call that has its checkpoint.
pub(super) struct Running {
    pub step: OpenStep,
    pub call: Call,
}

#[derive(Default)]
struct Known {
    folder: Option<PathBuf>,
    added_folders: Vec<PathBuf>,
    /// The id of the agent's own mode, such as `plan`.
    mode: String,
    purpose: Purpose,
}

/// The parameters of any message that is about a session.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Opening {
    pub session_id: String,
    cwd: Option<PathBuf>,
    /// A fault in this list must not cost the other fields.
    additional_directories: Value,
}

impl Opening {
    /// The protocol allows only absolute paths.
    fn added_folders(&self) -> Vec<PathBuf> {
        let given = self.additional_directories.as_array().into_iter().flatten();
        given.filter_map(Value::as_str).map(PathBuf::from).filter(|folder| folder.is_absolute()).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Opened {
    session_id: Option<String>,
    agent_info: Option<AgentInfo>,
    modes: Option<Modes>,
}

#[derive(Deserialize)]
struct AgentInfo {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Modes {
    current_mode_id: String,
}

/// Of `session/set_mode` or `session/set_config_option`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ModeChoice {
    session_id: String,
    mode_id: Option<String>,
    config_id: Option<String>,
    value: Value,
}

impl Sessions {
    pub fn agent(&self) -> Option<&'static Agent> {
        agents::named(&self.agent_name)
    }

    /// `given` is the agent's program, or what it calls itself.
    pub fn name_agent(&mut self, given: &str) {
        let given = given.rsplit('/').next().unwrap_or(given).to_lowercase();
        let known = agents::ALL.iter().find(|agent| given.contains(agent.name));
        self.agent_name = known.map_or(given, |agent| agent.name.to_owned());
    }

    pub fn session(&self, id: &str) -> Session {
        let known = self.by_id.get(id);
        let folder = known.and_then(|known| known.folder.clone());
        let folder = folder.unwrap_or_else(|| std::env::current_dir().unwrap_or_default());
        let added_folders = known.map(|known| known.added_folders.clone()).unwrap_or_default();
        Session { added_folders, ..Session::new(&self.agent_name, id, folder) }
    }

    pub fn mode(&self, id: &str) -> &str {
        self.by_id.get(id).map_or("", |known| &known.mode)
    }

    pub fn purpose(&self, id: &str) -> Purpose {
        self.by_id.get(id).map(|known| known.purpose.clone()).unwrap_or_default()
    }

    /// Takes a `session/prompt`.
    pub fn note_prompt(&mut self, request: &Incoming<'_>) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Prompt {
            session_id: String,
            prompt: Words,
        }
        if let Ok(Prompt { session_id, prompt }) = request.params()
            && let Some(text) = prompt.text()
        {
            self.known(&session_id).purpose.note_prompt(&text);
        }
    }

    fn known(&mut self, id: &str) -> &mut Known {
        self.by_id.entry(id.to_owned()).or_default()
    }

    /// Takes a request whose response may name the agent or a session.
    pub fn note_opening(&mut self, request: &Incoming<'_>) {
        let opening: Opening = request.params().unwrap_or_default();
        // A fork names the session that it copies, which keeps its own folders.
        let is_fork = request.method.as_deref() == Some("session/fork");
        if !opening.session_id.is_empty() && !is_fork {
            self.known(&opening.session_id).folder.clone_from(&opening.cwd);
        }
        self.opening.insert(key(request.id.as_ref()), opening);
    }

    pub fn note_response(&mut self, response: &Incoming<'_>) {
        let Some(opening) = self.opening.remove(&key(response.id.as_ref())) else { return };
        let Ok(opened) = response.outcome::<Opened>() else { return };
        if let Some(info) = opened.agent_info {
            self.name_agent(&info.name);
        }
        let known = self.known(opened.session_id.as_ref().unwrap_or(&opening.session_id));
        known.added_folders = opening.added_folders();
        known.folder = opening.cwd;
        if let Some(modes) = opened.modes {
            known.mode = modes.current_mode_id;
        }
    }

    pub fn note_mode_choice(&mut self, request: &Incoming<'_>) {
        let choice: ModeChoice = request.params().unwrap_or_default();
        let as_option = choice.value.as_str().filter(|_| choice.config_id.as_deref() == Some("mode"));
        if let Some(mode) = choice.mode_id.as_deref().or(as_option) {
            mode.clone_into(&mut self.known(&choice.session_id).mode);
        }
    }

    /// Takes the `update` of a `session/update`. Gives the step of a call that it ends.
    pub fn note_update(&mut self, session: &str, update: &Value) -> Option<OpenStep> {
        if let Some(mode) = update["currentModeId"].as_str() {
            mode.clone_into(&mut self.known(session).mode);
            return None;
        }
        if update["sessionUpdate"] == SESSION_INFO {
            if let Some(title) = update["title"].as_str() {
                self.known(session).purpose.title = Some(title.to_owned());
            }
            return None;
        }
        if self.calls.len() > MAX_TRACKED_CALLS {
            self.calls.clear();
        }
        let has_ended = matches!(update["status"].as_str(), Some("completed" | "failed"));
        // An agent may use an id again, and nothing of the old call must count for the new one.
        let is_over = has_ended || update["sessionUpdate"] == "tool_call";
        let old = if is_over { self.calls.remove(&CallKey::of(session, update)) } else { None };
        if !has_ended {
            self.track(session, update);
        }
        Some(old?.running?.step)
    }

    /// Whether work that the agent gives its editor belongs to a call that has its checkpoint.
    pub fn is_running(&self, session: &str, work: &Call) -> bool {
        let of_session = self.calls.iter().filter(|(key, _)| key.session == session);
        let mut running = of_session.filter_map(|(_, tracked)| tracked.running.as_ref());
        running
            .any(|Running { call, .. }| call.inner() == work || (call.command().is_some() && work.command().is_some()))
    }

    pub fn track(&mut self, session: &str, update: &Value) {
        let tracked = self.calls.entry(CallKey::of(session, update)).or_default();
        match AcpUpdate::deserialize(update) {
            Ok(update) => tracked.call.add(update),
            Err(_) => tracked.is_unreadable = true,
        }
    }
}

impl CallKey {
    pub fn of(session: &str, update: &Value) -> Self {
        Self { session: session.to_owned(), call: update["toolCallId"].as_str().unwrap_or_default().to_owned() }
    }
}
