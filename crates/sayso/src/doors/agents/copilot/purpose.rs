//! The prompts and the name in Copilot's folder for a session.

use std::path::{Path, PathBuf};

use sayso_gate::Purpose;
use sayso_policy::disk;
use serde::Deserialize;

use crate::doors::agent::transcript::{NEAR_BYTES, await_writing, from_end, prompts};

/// The event that starts a hook is stamped this much before its input, at most.
const STAMP_GAP_MS: i64 = 20;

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

#[derive(Deserialize)]
struct Stamped {
    timestamp: jiff::Timestamp,
}

/// `called_at` is in milliseconds since 1970.
pub fn of(state: PathBuf, called_at: Option<i64>) -> Purpose {
    Purpose::in_transcript(move || {
        let events = state.join("events.jsonl");
        if let Some(called_at) = called_at.filter(|_| state.exists()) {
            // A call that waited behind another has no event of its own, so the wait may be in vain.
            await_writing(|| comes_to(&events, called_at.saturating_sub(STAMP_GAP_MS)));
        }
        Purpose { title: name_in(&state), ..prompts(&events, prompt_in) }
    })
}

fn comes_to(events: &Path, time: i64) -> bool {
    from_end::<Stamped>(events, NEAR_BYTES).next().is_some_and(|event| event.timestamp.as_millisecond() >= time)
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
