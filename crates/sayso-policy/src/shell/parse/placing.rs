//! Finds where a node stands in the command as it was written.

use std::ops::Range;

use brush_parser::{SourceSpan, ast};

use super::Parser;
use crate::shell::tree::Placement;

/// The characters from the first of the spans to the last.
pub(super) fn covering<'a>(spans: impl IntoIterator<Item = &'a SourceSpan>) -> Range<usize> {
    let ranges = spans.into_iter().map(|span| span.start.index..span.end.index);
    ranges.reduce(|all, next| all.start.min(next.start)..all.end.max(next.end)).unwrap_or_default()
}

impl Parser {
    /// For characters of the script being lowered. The parser's spans can take in blanks, which are left out.
    pub(super) fn place(&self, characters: Range<usize>) -> Placement {
        let is_in_substitution = self.depth > 1;
        if is_in_substitution {
            return None;
        }
        let text = self.text.get(characters.start..characters.end.min(self.text.len()))?;
        let first = characters.start + text.iter().position(|c| !c.is_whitespace())?;
        let last = characters.start + text.iter().rposition(|c| !c.is_whitespace())?;
        Some(*self.offsets.get(first)?..*self.offsets.get(last + 1)?)
    }

    pub(super) fn place_words<'a>(&self, words: impl IntoIterator<Item = &'a ast::Word>) -> Placement {
        self.place(covering(words.into_iter().filter_map(|word| word.loc.as_ref())))
    }
}
