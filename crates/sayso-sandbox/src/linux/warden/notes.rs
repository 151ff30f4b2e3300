//! Tells whoever ran a command which bounds it met, and how to ask.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::guard::Bound;
use crate::linux::message::Ending;

const MOST_TOLD: usize = 5;
const HOW_TO_ASK: &str = "If it must, ask the user by running that one command as `sayso exec -- COMMAND`.";

#[derive(Default)]
pub(super) struct Notes {
    /// Programs often try a file and do without it, so these are told only if the command fails.
    files: Mutex<Vec<FileNote>>,
    /// These too.
    variables: Mutex<Vec<String>>,
    connections: Mutex<Vec<String>>,
    /// Git ends well after these, so they are always told.
    of_git: Mutex<Vec<String>>,
    losses: Mutex<Vec<String>>,
}

#[derive(PartialEq)]
struct FileNote {
    path: PathBuf,
    text: String,
}

fn add<Note: PartialEq>(notes: &Mutex<Vec<Note>>, note: Note) {
    let mut notes = notes.lock();
    notes.retain(|earlier| *earlier != note);
    // The latest are the likeliest cause of a failure.
    if notes.len() == MOST_TOLD {
        notes.remove(0);
    }
    notes.push(note);
}

fn reason(bound: Bound) -> &'static str {
    match bound {
        Bound::Outside => "it is outside the workspace",
        Bound::Hidden => "it may hold secrets, or a rule closes it",
        Bound::Protected => "a rule protects it, or it can make later commands run code",
        Bound::HoldsMore => "something under that name is protected",
        Bound::Repository => "the repository's history, hooks and settings are protected",
        Bound::Socket => "a server outside may be listening there",
    }
}

impl Notes {
    fn add_of_file(&self, path: &Path, text: String) {
        add(&self.files, FileNote { path: path.to_owned(), text });
    }

    pub fn refused_change(&self, path: &Path, bound: Bound) {
        self.add_of_file(path, format!("the sandbox refused a change to {path:?}: {}.", reason(bound)));
    }

    pub fn refused_read(&self, path: &Path, bound: Bound) {
        let is_told = self.files.lock().iter().any(|note| note.path == path);
        if !is_told {
            self.add_of_file(path, format!("the sandbox hides {path:?}: {}.", reason(bound)));
        }
    }

    pub fn stopped_git(&self, path: &Path) {
        let way_on =
            "Ask the user to finish it, with `sayso exec -- git checkout …` or `sayso exec -- git restore FILE`";
        add(&self.of_git, format!("git could not change the protected {path:?}, so its work is half done. {way_on}."));
    }

    pub fn kept_log(&self, path: &Path) {
        add(&self.of_git, format!("the sandbox kept all of {path:?}, by which lost commits can be found."));
    }

    pub fn refused_connection(&self, why: String) {
        add(&self.connections, why);
    }

    pub fn refused_socket(&self, name: &Path) {
        self.add_of_file(
            name,
            format!("the sandbox refused a connection to the socket {name:?}: it was made outside."),
        );
    }

    pub fn withheld(&self, name: &str) {
        let advice = format!("If the command needs it, ask the user for the allow rule `Env({name})`.");
        add(&self.variables, format!("the sandbox withholds {name}: {}. {advice}", reason(Bound::Hidden)));
    }

    pub fn not_kept(&self, path: &Path, home: &Path) {
        let Ok(in_home) = path.strip_prefix(home) else { return };
        let name = format!("~/{}", in_home.to_string_lossy().escape_debug());
        let rule = if path.is_dir() { format!("Edit({name}/**)") } else { format!("Edit({name})") };
        let advice = format!("To keep it, ask the user to make that path and to add the allow rule `{rule}`.");
        add(&self.losses, format!("the sandbox does not keep what the command wrote to {name}. {advice}"));
    }

    pub fn for_ending(&self, ending: Ending) -> Vec<String> {
        let mut notes = std::mem::take(&mut *self.connections.lock());
        notes.append(&mut self.of_git.lock());
        notes.append(&mut self.losses.lock());
        if ending == Ending::Exited(0) {
            return notes;
        }
        notes.append(&mut self.variables.lock());
        let files = std::mem::take(&mut *self.files.lock());
        if !files.is_empty() {
            notes.extend(files.into_iter().map(|note| note.text));
            notes.push(HOW_TO_ASK.to_owned());
        }
        notes
    }
}
