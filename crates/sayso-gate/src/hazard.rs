//! The dangerous commands in the scripts that a request shows.

use std::cmp::Reverse;
use std::path::Path;
use std::time::Instant;

use sayso_policy::{Danger, Judge};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::Behind;

const MOST_HAZARDS: usize = 3;
const SHELLS: &[&str] = &["sh", "bash", "dash", "ksh", "zsh"];
const RECIPE_RUNNERS: &[&str] = &["make", "just"];

/// A risky or grave command that a call runs through a script.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hazard {
    /// The name of the body that holds it.
    pub body: String,
    pub command: String,
    pub danger: Danger,
}

/// The worst few. The bodies are masked already, so what is picked out of them is too.
pub(crate) fn hazards_in(behind: &[Behind], judge: &Judge<'_>, cwd: &Path, deadline: Instant) -> Vec<Hazard> {
    let mut found = Vec::new();
    for body in behind {
        // In a whole file of rules, it is not known which of them run.
        let Behind::Body { name, file, text, has_other_rules: false, .. } = body else { continue };
        for script in shell_scripts(name, file, text).iter().take_while(|_| Instant::now() < deadline) {
            for (danger, command) in judge.hazards_in(script, cwd) {
                found.push(Hazard { body: name.clone(), command, danger });
            }
        }
    }
    found.sort_by_key(|hazard| Reverse(hazard.danger));
    let mut worst: Vec<Hazard> = Vec::new();
    for hazard in found {
        let is_new = !hazard.command.is_empty() && worst.iter().all(|known| known.command != hazard.command);
        if is_new && worst.len() < MOST_HAZARDS {
            worst.push(hazard);
        }
    }
    worst
}

/// The parts of a body that a shell runs.
fn shell_scripts(name: &str, file: &Path, text: &str) -> Vec<String> {
    if name.split(' ').next().is_some_and(|program| RECIPE_RUNNERS.contains(&program)) {
        let joined = text.replace("\\\n", " ");
        let indented = joined.lines().filter(|line| line.starts_with([' ', '\t']));
        return indented.map(|line| line.trim_start_matches([' ', '\t', '@', '-', '+']).to_owned()).collect();
    }
    let is_for_shell = match text.lines().next().and_then(|line| line.strip_prefix("#!")) {
        Some(interpreter) => interpreter.split(['/', ' ']).any(|word| SHELLS.contains(&word)),
        None if file.ends_with("package.json") => true,
        None => file.extension().is_none_or(|ending| SHELLS.iter().any(|shell| ending == *shell)),
    };
    if is_for_shell { vec![text.to_owned()] } else { Vec::new() }
}
