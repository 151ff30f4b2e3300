//! The prompts and the summary in Gemini's transcript.

use std::path::PathBuf;

use sayso_gate::Purpose;
use serde::Deserialize;

use crate::doors::agent::transcript::{NEAR_BYTES, Words, from_end, prompts};

/// What Gemini puts in the user's mouth starts with one of these.
const ADDED_STARTS: &[&str] = &["<session_context>", "<hook_context>", "<state_snapshot>", "System: "];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    content: Words,
    /// The prompt as it was typed, if the files that it names were added to `content`.
    display_content: Option<Words>,
}

#[derive(Deserialize)]
struct Change {
    #[serde(rename = "$set")]
    set: Summary,
}

#[derive(Deserialize)]
struct Summary {
    summary: String,
}

pub fn of(transcript: PathBuf) -> Purpose {
    Purpose::in_transcript(move || Purpose {
        title: from_end::<Change>(&transcript, NEAR_BYTES).next().map(|change| change.set.summary),
        ..prompts(&transcript, prompt_in)
    })
}

fn prompt_in(line: Line) -> Option<String> {
    if line.kind != "user" {
        return None;
    }
    line.display_content.unwrap_or(line.content).text_without(ADDED_STARTS)
}
