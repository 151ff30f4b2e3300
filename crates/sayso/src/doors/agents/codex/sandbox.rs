//! Tells whether Codex's own sandbox holds a call. No event says so, but the transcript does at the start of a turn.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::settings::folder;
use super::{Input, TAIL_BYTES};
use crate::doors::agent::transcript::tail_of;
use crate::doors::agent::{Surroundings, command_in};

/// In a turn that is longer than this, it cannot be told.
const LONG_TURN_BYTES: u64 = 8 << 20;
const TURN_CONTEXT: &str = r#""type":"turn_context""#;

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    payload: Turn,
}

#[derive(Deserialize)]
struct Turn {
    turn_id: String,
    sandbox_policy: SandboxPolicy,
}

#[derive(Deserialize)]
struct SandboxPolicy {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    network_access: bool,
}

pub(super) fn holds(input: &Input, around: &Surroundings) -> bool {
    if !["Bash", "apply_patch"].contains(&input.tool_name.as_str()) {
        return false;
    }
    let Some(turn) = input.transcript_path.as_deref().and_then(latest_turn) else { return false };
    let SandboxPolicy { kind, network_access } = turn.sandbox_policy;
    let is_on = ["read-only", "workspace-write"].contains(&kind.as_str()) && !network_access;
    if !is_on || turn.turn_id != input.turn_id {
        return false;
    }
    input.tool_name != "Bash" || command_in(&input.tool_input).is_some_and(|command| !may_be_let_out(command, around))
}

fn latest_turn(transcript: &Path) -> Option<Turn> {
    for bytes in [TAIL_BYTES, LONG_TURN_BYTES] {
        let tail = tail_of(transcript, bytes);
        if let Some(line) = tail.lines().rev().find(|line| line.contains(TURN_CONTEXT)) {
            let line: Line = serde_json::from_str(line).ok()?;
            return (line.kind == "turn_context").then_some(line.payload);
        }
    }
    None
}

/// Codex runs a command outside, with no prompt, if one of its rules allows it. Rules are programs, so any command
/// counts that shares a word with a quoted text in one.
fn may_be_let_out(command: &str, around: &Surroundings) -> bool {
    let unquoted = command.replace(['"', '\'', '\\'], "");
    let words: Vec<&str> = unquoted.split(|c: char| c.is_whitespace() || ";&|()".contains(c)).collect();
    let names: Vec<&str> = words.iter().filter_map(|word| word.rsplit('/').next()).collect();
    for file in rule_files(around) {
        let Some(rules) = file.is_file().then(|| std::fs::read_to_string(&file).ok()).flatten() else { return true };
        let mut texts = rules.split(['"', '\'']).filter(|text| !text.is_empty());
        if texts.any(|text| words.contains(&text) || names.contains(&text)) {
            return true;
        }
    }
    false
}

fn rule_files(around: &Surroundings) -> Vec<PathBuf> {
    let mut folders = vec![folder(around), PathBuf::from("/etc/codex")];
    folders.extend(around.cwd.ancestors().map(|up| up.join(".codex")));
    let entries = folders.iter().filter_map(|folder| folder.join("rules").read_dir().ok()).flatten().flatten();
    entries.map(|entry| entry.path()).filter(|file| file.extension().is_some_and(|ending| ending == "rules")).collect()
}
