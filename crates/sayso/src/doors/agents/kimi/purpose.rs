//! The prompts in Kimi Code's record of a session, which its hook is not told of.

use std::path::{Path, PathBuf};

use sayso_gate::Purpose;
use serde::Deserialize;

use crate::doors::agent::transcript::{Words, prompts};

/// It has one folder of sessions for each folder that it has worked in.
const MAX_FOLDERS: usize = 10_000;

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    input: Words,
    origin: Origin,
}

#[derive(Deserialize)]
struct Origin {
    kind: String,
}

pub fn of(sessions: PathBuf, session: String) -> Purpose {
    Purpose::in_transcript(move || match record_of(&sessions, &session) {
        Some(record) => prompts(&record, prompt_in),
        None => Purpose::default(),
    })
}

fn record_of(sessions: &Path, session: &str) -> Option<PathBuf> {
    let folders = sessions.read_dir().ok()?.map_while(Result::ok).take(MAX_FOLDERS);
    folders.map(|folder| folder.path().join(session).join("agents/main/wire.jsonl")).find(|record| record.exists())
}

fn prompt_in(line: Line) -> Option<String> {
    let is_users = line.kind.starts_with("turn.") && line.origin.kind == "user";
    line.input.text().filter(|_| is_users)
}
