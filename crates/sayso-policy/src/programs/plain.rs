//! A word that is not known, but that holds only harmless values such as `$(nproc)` besides known text.
//!
//! The command that gives such a value may fail and print nothing, so the word must be harmless without it too.

use super::arg::{Arg, Value};

/// What a command prints that cannot be a flag or a wildcard. Ordered from the most to the least that is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shape {
    Number,
    /// Such as a hash, a date or the name of a branch.
    Word,
    /// Any number of numbers or parts of a date.
    Several,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Plain {
    pub shape: Shape,
    /// It is not quoted, so it may become no word or several.
    pub splits: bool,
    /// The word's known text, which is all that is left if the values are empty.
    pub known: String,
}

impl Arg {
    pub fn of_shape(shape: Shape) -> Self {
        Self { text: String::new(), value: Value::Plain(Plain { shape, splits: false, known: String::new() }) }
    }

    pub fn plain(&self) -> Option<&Plain> {
        match &self.value {
            Value::Plain(plain) => Some(plain),
            _ => None,
        }
    }
}

impl Plain {
    /// Whether `written` is `-j$(nproc)`, or a flag whose whole name is known.
    pub fn is_flag(&self, written: &str) -> bool {
        let known_start = before_expansions(written);
        let counts_jobs = known_start == "-j" && self.known == "-j" && self.shape == Shape::Number;
        let has_whole_name = known_start.starts_with('-') && known_start.contains('=');
        !self.splits && (counts_jobs || has_whole_name)
    }

    /// Whether the known text is no flag, subcommand or refspec, with the values or without them.
    pub fn is_harmless(&self, written: &str) -> bool {
        let known_start = before_expansions(written);
        if !known_start.is_empty() {
            // Rules look at the word as it is written, so quotes must not hide how it starts.
            let starts_as_written = self.known.starts_with(known_start);
            return starts_as_written && (!self.known.starts_with('-') || self.is_flag(written));
        }
        // As in `$(git merge-base main HEAD)..HEAD` and `$(date +%F).log`.
        self.known.is_empty() || self.known.starts_with(['.', '^', '~', '_'])
    }
}

/// The start of a word as it is written, up to its first variable or substitution.
pub(super) fn before_expansions(written: &str) -> &str {
    written.split(['$', '`']).next().unwrap_or_default()
}
