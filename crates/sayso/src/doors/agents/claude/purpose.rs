//! The prompts and the title in Claude's transcript.

use std::path::{Path, PathBuf};

use sayso_gate::Purpose;
use serde::Deserialize;

use crate::doors::agent::transcript::{MAX_TAIL_BYTES, NEAR_BYTES, Words, await_writing, from_end, prompts, tail_of};

/// What Claude puts in the user's mouth starts with one of these.
#[rustfmt::skip]
const ADDED_STARTS: &[&str] = &[
    "<bash-", "<ide_", "<local-command-", "<system-reminder>", "<task-notification>", "[Request interrupted",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    message: Option<Message>,
    attachment: Option<Attachment>,
    #[serde(default)]
    is_meta: bool,
    #[serde(default)]
    is_sidechain: bool,
    #[serde(default)]
    is_compact_summary: bool,
}

#[derive(Deserialize)]
struct Message {
    content: Words,
}

/// It holds a prompt if the user typed one in the middle of a turn.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment {
    command_mode: Option<String>,
    prompt: Option<Words>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Turn {
    prompt_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Titles {
    custom_title: Option<String>,
    ai_title: Option<String>,
}

/// `turn` is the `prompt_id` of the call, if the transcript must have come that far.
pub fn of(transcript: PathBuf, turn: Option<String>) -> Purpose {
    Purpose::in_transcript(move || {
        let is_up_to_date = turn.as_deref().is_none_or(|turn| await_writing(|| comes_to(&transcript, turn)));
        let found = prompts(&transcript, prompt_in);
        Purpose { title: title(&transcript), prompt: found.prompt.filter(|_| is_up_to_date), ..found }
    })
}

fn comes_to(transcript: &Path, wanted: &str) -> bool {
    let latest = from_end::<Turn>(transcript, MAX_TAIL_BYTES).next();
    latest.is_some_and(|turn| turn.prompt_id == wanted) || tail_of(transcript, NEAR_BYTES).contains(wanted)
}

fn prompt_in(line: Line) -> Option<String> {
    if line.is_meta || line.is_sidechain || line.is_compact_summary {
        return None;
    }
    let words = match line.kind.as_str() {
        "user" => line.message?.content,
        "attachment" => line.attachment.filter(|queued| queued.command_mode.as_deref() == Some("prompt"))?.prompt?,
        _ => return None,
    };
    let text = words.text_without(ADDED_STARTS)?;
    Some(slash_command(&text).unwrap_or(text))
}

/// As it was typed.
fn slash_command(text: &str) -> Option<String> {
    let within = |tag: &str| Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0);
    let name = within("command-name").filter(|_| text.starts_with("<command-"))?;
    Some(format!("{name} {}", within("command-args").unwrap_or_default()))
}

/// The user's own comes before the one that Claude made.
fn title(transcript: &Path) -> Option<String> {
    let mut made = None;
    for Titles { custom_title, ai_title } in from_end(transcript, NEAR_BYTES) {
        if custom_title.is_some() {
            return custom_title;
        }
        made = made.or(ai_title);
    }
    made
}
