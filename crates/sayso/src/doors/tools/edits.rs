//! The diffs of other agents' edits.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sayso_gate::{Ask, Block, BoundFile, Call, DisplayBlock, UNKNOWN_LINE, diff_blocks};

use super::{Reading, Use};

const MAX_FILE_BYTES: usize = 8 << 20;
const MAX_RESULT_BYTES: usize = 4 * MAX_FILE_BYTES;
const NOT_SHOWN: &str = "The file is there already, and is too large or not text, so only what is written is shown.";
const NOT_FOUND: &str = "Sayso cannot find the old text in the file, so it cannot say where this goes.";

pub struct Replacement<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// Otherwise only the first is replaced.
    pub all: bool,
}

/// A change as the agent gave it, with no place in its file.
pub(super) struct Hunk {
    pub old_text: String,
    pub new_text: String,
}

impl Use<'_> {
    pub fn write(&self, path: PathBuf, content: &str) -> Reading {
        self.edit(path, |path| written(path, current_text(path), |_| content.to_owned()))
    }

    pub fn append(&self, path: PathBuf, content: &str) -> Reading {
        self.edit(path, |path| written(path, current_text(path), |old| format!("{old}{content}")))
    }

    pub fn replace(&self, path: PathBuf, replacements: &[Replacement<'_>]) -> Reading {
        self.edit(path, |path| replaced(path, replacements))
    }

    /// An edit that has no diff, so its arguments are shown.
    pub fn edit_as_given(&self, path: PathBuf) -> Reading {
        self.edit(path, |_| vec![DisplayBlock::Other(self.arguments.clone())])
    }

    fn edit(&self, path: PathBuf, display: impl FnOnce(&Path) -> Vec<DisplayBlock>) -> Reading {
        let ask = Ask::about(self.tool, Call::edit(&path));
        if self.is_over {
            return Ok(ask);
        }
        let bound_to = vec![BoundFile::of(&path)];
        Ok(Ask { bound_to, display: display(&path), ..ask })
    }
}

/// The file's text, which is empty if there is no such file. `None` if it cannot be shown.
pub fn current_text(path: &Path) -> Option<String> {
    match path.metadata() {
        Ok(found) if found.is_file() && found.len() <= MAX_FILE_BYTES as u64 => std::fs::read_to_string(path).ok(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Some(String::new()),
        Ok(_) | Err(_) => None,
    }
}

/// The diff of a file that gets a new text, which `new` makes from the old one.
pub(super) fn written(path: &Path, old: Option<String>, new: impl FnOnce(&str) -> String) -> Vec<DisplayBlock> {
    let shown = old.as_deref().unwrap_or_default();
    let mut blocks = diff_blocks(&path.to_string_lossy(), shown, &new(shown));
    if old.is_none() {
        blocks.push(DisplayBlock::brief(NOT_SHOWN));
    }
    blocks
}

fn replaced(path: &Path, replacements: &[Replacement<'_>]) -> Vec<DisplayBlock> {
    if let Some(old) = current_text(path)
        && let Some(new) = replacements.iter().try_fold(old.clone(), |text, replacement| replacement.applied_to(&text))
    {
        return diff_blocks(&path.to_string_lossy(), &old, &new);
    }
    // Agents match loosely, so an edit that does not fit may still be made.
    unplaced(path, replacements.iter().map(Replacement::as_given))
}

pub(super) fn unplaced(path: &Path, hunks: impl Iterator<Item = Hunk>) -> Vec<DisplayBlock> {
    let shown = |Hunk { old_text, new_text }| {
        DisplayBlock::Known(Block::Diff {
            path: path.to_string_lossy().into_owned(),
            old_text,
            new_text,
            old_start: UNKNOWN_LINE,
            new_start: UNKNOWN_LINE,
            is_summary: false,
        })
    };
    hunks.map(shown).chain([DisplayBlock::brief(NOT_FOUND)]).collect()
}

impl Replacement<'_> {
    fn as_given(&self) -> Hunk {
        Hunk { old_text: self.old.to_owned(), new_text: self.new.to_owned() }
    }

    /// `None` if it does not fit, or would make too much to show.
    fn applied_to(&self, text: &str) -> Option<String> {
        let fits = if self.old.is_empty() { text.is_empty() } else { text.contains(self.old) };
        let count = if self.all { text.matches(self.old).count() } else { 1 };
        let is_small = text.len().saturating_add(count.saturating_mul(self.new.len())) <= MAX_RESULT_BYTES;
        (fits && is_small).then(|| text.replacen(self.old, self.new, count))
    }
}
