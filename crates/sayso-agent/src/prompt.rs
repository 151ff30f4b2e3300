//! The system prompt.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use sayso_policy::{Glossary, git_root, resolve};

const MAX_INSTRUCTION_BYTES: u64 = 32 << 10;

const BASE: &str = "You are Sayso's coding agent. Use your tools to do what the user asks, and keep your replies short.

Every tool call passes an approval gate. If a call is rejected or denied, do not try to reach the same result another \
way: follow the user's feedback, or stop and say what you need. Calls made in one step run in parallel. Prefer \
ReadFile, Glob and Grep to shell commands for reading.";

pub(crate) const PLAN_MODE: &str = "Plan mode is on: only reads will run. Look around, then propose a plan.";
pub(crate) const SUBAGENT: &str =
    "You are a subagent. Your last message is all that your parent will see, so make it a complete report.";

pub(crate) fn system_prompt(folder: &Path, glossary: &Glossary) -> String {
    let mut prompt = format!("{BASE}\n\nYou work in {} on {}.", folder.display(), std::env::consts::OS);
    let root = git_root(folder).unwrap_or(folder);
    let mut folders: Vec<&Path> = folder.ancestors().take_while(|up| up.starts_with(root)).collect();
    folders.reverse();
    for folder in folders {
        let file = folder.join("AGENTS.md");
        if let Some(instructions) = read_instructions(&file, root, glossary) {
            prompt += &format!("\n\nInstructions from {}:\n\n{instructions}", file.display());
        }
    }
    prompt
}

fn read_instructions(file: &Path, root: &Path, glossary: &Glossary) -> Option<String> {
    if !file.is_file() {
        return None;
    }
    // It is read without asking, so a link must not lead it to a secret or out of the project.
    let real = resolve(file);
    if !real.starts_with(root) || glossary.is_secret_file(&real) {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(&real).ok()?.take(MAX_INSTRUCTION_BYTES).read_to_end(&mut bytes).ok()?;
    let mut text = String::from_utf8_lossy(&bytes).into_owned();
    if bytes.len() as u64 == MAX_INSTRUCTION_BYTES {
        text += "\n(Cut at 32 KiB. Read the file for the rest.)";
    }
    Some(text)
}
