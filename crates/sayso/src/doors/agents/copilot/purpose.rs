//! The prompts and the name in Copilot's folder for a session.

use std::path::{Path, PathBuf};

use sayso_gate::Purpose;
use sayso_policy::disk;
use serde::Deserialize;

use crate::doors::agent::transcript::prompts;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    data: Message,
    /// It is a subagent's.
    agent_id: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: String,
    /// What sent it, if not the user: a skill, for one.
    source: Option<String>,
}

pub fn of(state: PathBuf) -> Purpose {
    Purpose::in_transcript(move || Purpose {
        title: name_in(&state),
        ..prompts(&state.join("events.jsonl"), prompt_in)
    })
}

fn prompt_in(event: Event) -> Option<String> {
    let is_users = event.agent_id.is_none() && event.data.source.is_none_or(|source| source == "user");
    (event.kind == "user.message" && is_users).then_some(event.data.content)
}

/// `None` for a name that is quoted or folded. It is then nearly always the first prompt.
fn name_in(state: &Path) -> Option<String> {
    let text = String::from_utf8(disk::read(&state.join("workspace.yaml")).ok()??).ok()?;
    let name = text.lines().find_map(|line| line.strip_prefix("name: "))?;
    (!name.starts_with(['"', '\'', '|', '>'])).then(|| name.to_owned())
}
