//! Lets commands that want the same thing at once make one request.
//!
//! Whoever has the file's lock asks. It takes the file out of its folder before it writes the answer there, so only
//! those who were waiting already can read that.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use sayso_gate::Outcome;

/// An outcome for which `is_shared` does not hold leaves the others to ask for themselves, as does any failure here.
pub fn ask_once(meeting: &Path, ask: impl FnOnce() -> Outcome, is_shared: fn(&Outcome) -> bool) -> Outcome {
    let Ok(mut file) = wait_for_turn(meeting) else { return ask() };
    if let Some(outcome) = answer_in(&mut file) {
        return outcome;
    }
    let outcome = ask();
    let is_removed = std::fs::remove_file(meeting).is_ok();
    if is_removed
        && is_shared(&outcome)
        && let Ok(answer) = serde_json::to_vec(&outcome)
    {
        let _ = file.write_all(&answer);
    }
    outcome
}

fn wait_for_turn(meeting: &Path) -> io::Result<File> {
    let file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(meeting)?;
    file.lock()?;
    Ok(file)
}

fn answer_in(file: &mut File) -> Option<Outcome> {
    let mut answer = Vec::new();
    file.read_to_end(&mut answer).ok()?;
    serde_json::from_slice(&answer).ok()
}
