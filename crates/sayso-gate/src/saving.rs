//! Reads a policy file that an editor may be saving.
//!
//! For a moment such a file is missing, empty or cut short, and each of those is a valid policy. Nothing tells when a
//! save is over, so for a second after a change what the file said before still counts.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use sayso_policy::disk;

use crate::policies::{MAX_CACHED, PolicyFiles};

const LONGEST_SAVE: Duration = Duration::from_secs(1);
/// Of a file that never comes to rest, the first text and the latest ones are kept.
const MAX_EARLIER: usize = 8;

/// What each file was last seen to hold.
#[derive(Default)]
pub(crate) struct Saves(HashMap<PathBuf, Seen>);

/// What a file counts as holding.
pub(crate) struct Reading {
    /// `None` if there is no such file.
    pub text: Option<String>,
    /// What it held before a save that may not be over. Their refusals still hold.
    pub earlier: Vec<String>,
    /// It is not there at this moment, whatever it counts as holding.
    pub is_missing: bool,
}

impl Reading {
    /// With no thought of a save.
    pub fn as_it_stands(path: &Path) -> io::Result<Self> {
        PolicyFiles::read(path).map(Self::of)
    }

    fn of(text: Option<String>) -> Self {
        Self { is_missing: text.is_none(), text, earlier: Vec::new() }
    }
}

struct Seen {
    text: String,
    changed: SystemTime,
    last_read: Instant,
    earlier: Vec<String>,
    /// Since when every read has found less than `text`.
    cut_since: Option<Instant>,
}

impl Saves {
    pub fn read(&mut self, path: &Path) -> io::Result<Reading> {
        let text = PolicyFiles::read(path)?;
        let Some(seen) = self.0.get_mut(path) else { return self.first_read(path, text) };
        // After the text, so that it is no older.
        let changed = last_change(path)?;
        let differs = text.as_ref() != Some(&seen.text);
        // A file is cut to nothing before its change time is set.
        let is_being_cut = differs && text.as_deref() == Some("") && changed == seen.changed;
        if !is_recent(changed) && !is_being_cut {
            match &text {
                Some(text) => *seen = Seen::new(text, changed),
                None => drop(self.0.remove(path)),
            }
            return Ok(Reading::of(text));
        }
        let is_missing = text.is_none();
        seen.update(text.unwrap_or_default(), changed);
        Ok(Reading { text: Some(seen.text.clone()), earlier: seen.earlier.clone(), is_missing })
    }

    /// Whether the file was there when it was last at rest.
    pub fn has_seen(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    fn first_read(&mut self, path: &Path, text: Option<String>) -> io::Result<Reading> {
        if let Some(text) = &text {
            let changed = last_change(path)?;
            if text.is_empty() && is_recent(changed) && !is_new(path)? {
                return Err(io::Error::new(io::ErrorKind::WouldBlock, "it was emptied a moment ago"));
            }
            if self.0.len() >= MAX_CACHED {
                self.forget_oldest();
            }
            self.0.insert(path.to_owned(), Seen::new(text, changed));
        } else if has_new_backup(path)? {
            return Err(io::Error::new(io::ErrorKind::WouldBlock, "an editor is saving it"));
        }
        Ok(Reading::of(text))
    }

    fn forget_oldest(&mut self) {
        let oldest = self.0.iter().min_by_key(|(_, seen)| seen.changed).map(|(path, _)| path.clone());
        if let Some(path) = oldest {
            self.0.remove(&path);
        }
    }
}

impl Seen {
    fn new(text: &str, changed: SystemTime) -> Self {
        Self { text: text.to_owned(), changed, last_read: Instant::now(), earlier: Vec::new(), cut_since: None }
    }

    /// Takes in what was read during a save. The mere start of the known text does not replace it yet.
    fn update(&mut self, text: String, changed: SystemTime) {
        let is_cut_short = text.len() < self.text.len() && self.text.starts_with(&text);
        // A text that was last read long ago may have been removed since, so only its refusals may linger.
        let was_there_just_now = self.last_read.elapsed() < LONGEST_SAVE || changed == self.changed;
        if is_cut_short && was_there_just_now {
            let since = self.cut_since.get_or_insert_with(Instant::now);
            if since.elapsed() < LONGEST_SAVE {
                return;
            }
        }
        self.cut_since = None;
        self.changed = changed;
        self.last_read = Instant::now();
        if text == self.text {
            return;
        }
        let before = std::mem::replace(&mut self.text, text);
        if !self.earlier.contains(&before) {
            self.earlier.push(before);
        }
        if self.earlier.len() > MAX_EARLIER {
            self.earlier.remove(1);
        }
    }
}

/// That of the file, or if it is missing, of the folder that it went from.
fn last_change(path: &Path) -> io::Result<SystemTime> {
    for nearest in path.ancestors() {
        if let Some(found) = disk::metadata(nearest)? {
            return Ok(disk::change_time(&found));
        }
    }
    Ok(SystemTime::UNIX_EPOCH)
}

/// Vim and Emacs move a file to this name before they write it anew.
fn has_new_backup(path: &Path) -> io::Result<bool> {
    let mut backup = path.as_os_str().to_owned();
    backup.push("~");
    let found = disk::metadata(backup.as_ref())?;
    Ok(found.is_some_and(|found| is_recent(disk::change_time(&found))))
}

/// A file that has only just been made had no rules to lose.
fn is_new(path: &Path) -> io::Result<bool> {
    let made = disk::metadata(path)?.and_then(|found| found.created().ok());
    Ok(made.is_some_and(is_recent))
}

/// A file server's clock may be a little ahead of ours.
fn is_recent(time: SystemTime) -> bool {
    time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < LONGEST_SAVE
}
