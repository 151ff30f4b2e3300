//! The dangerous commands in the scripts that a request shows.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::Instant;

use sayso_policy::{Danger, Judge};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MOST_HAZARDS: usize = 3;
const SHELLS: &[&str] = &["sh", "bash", "dash", "ksh", "zsh"];

/// A risky or grave command that a call runs through a script.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hazard {
    /// The name of the body that holds it.
    pub body: String,
    pub command: String,
    pub danger: Danger,
}

/// A body on show, all of which the call runs.
pub(crate) struct Runnable {
    pub name: String,
    pub file: PathBuf,
    pub text: String,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// In any language.
    Script,
    PackageEntry,
    /// Of make or just.
    Rules,
}

/// The worst few. The bodies are masked already, so what is picked out of them is too.
pub(crate) fn hazards_in(bodies: &[Runnable], judge: &Judge<'_>, cwd: &Path, deadline: Instant) -> Vec<Hazard> {
    let mut found = Vec::new();
    for body in bodies {
        for script in body.shell_scripts().iter().take_while(|_| Instant::now() < deadline) {
            for (danger, command) in judge.hazards_in(script, cwd) {
                found.push(Hazard { body: body.name.clone(), command, danger });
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

impl Runnable {
    /// The parts that a shell runs.
    fn shell_scripts(&self) -> Vec<String> {
        match self.form {
            Form::Rules => recipe_lines(&self.text),
            Form::Script if !self.is_for_shell() => Vec::new(),
            Form::Script | Form::PackageEntry => vec![self.text.clone()],
        }
    }

    fn is_for_shell(&self) -> bool {
        match self.text.lines().next().and_then(|line| line.strip_prefix("#!")) {
            Some(interpreter) => interpreter.split(['/', ' ']).any(|word| SHELLS.contains(&word)),
            None => self.file.extension().is_none_or(|ending| SHELLS.iter().any(|shell| ending == *shell)),
        }
    }
}

fn recipe_lines(rules: &str) -> Vec<String> {
    let joined = rules.replace("\\\n", " ");
    let indented = joined.lines().filter(|line| line.starts_with([' ', '\t']));
    indented.map(|line| line.trim_start_matches([' ', '\t', '@', '-', '+']).to_owned()).collect()
}
