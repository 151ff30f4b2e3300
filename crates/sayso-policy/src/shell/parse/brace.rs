//! Brace expansion: `{a,b}` and `{1..3}`.

use brush_parser::word::{self, BraceExpressionMember as Member, BraceExpressionOrText as Brace};

use super::sequence::spelled_out;
use super::{Parser, unless_it_panics};
use crate::shell::dialect::Dialect;
use crate::shell::tree::{Piece, Quoting, Word};

const NOT_FOLLOWED: &str = "its braces expand to too much, or in a way that is not followed";
const MAX_WORDS: usize = 256;
/// The parser is not given a word with more opening braces than this, or one as long as `TOO_MANY_BYTES`.
const MAX_BRACES: usize = 6;
const TOO_MANY_BYTES: usize = 2000;

impl Parser {
    /// The words that one raw word becomes by brace expansion.
    pub(super) fn words(&mut self, raw: &str) -> Vec<Word> {
        let mut word = self.word(raw);
        let may_expand = has_bare(&word, "{") && (has_bare(&word, ",") || has_bare(&word, ".."));
        if !may_expand || self.dialect == Dialect::Dash {
            return vec![word];
        }
        self.dash_differs = true;
        if let Some(raws) = self.expand_braces(raw) {
            return raws.iter().map(|raw| self.word(raw)).collect();
        }
        word.pieces.push(if may_spell_expansion(raw) {
            Piece::Opaque(NOT_FOLLOWED)
        } else {
            Piece::Untold(NOT_FOLLOWED)
        });
        vec![word]
    }

    fn expand_braces(&self, raw: &str) -> Option<Vec<String>> {
        let is_too_big = raw.matches('{').count() > MAX_BRACES || raw.len() >= TOO_MANY_BYTES;
        if is_too_big || raw.contains(['$', '`', '\\']) {
            return None;
        }
        let listed = spelled_out(raw, self.dialect, MAX_WORDS)?;
        match unless_it_panics(|| word::parse_brace_expansions(&listed, &self.options)) {
            Some(Ok(Some(parts))) => combinations(&parts),
            _ => None,
        }
    }
}

/// Bash expands what the braces yield, and `{$,}{x}` or `{Z..a}` yields syntax that was not there.
fn may_spell_expansion(raw: &str) -> bool {
    let starts_name = |text: &str| text.trim_start_matches('{').starts_with(|c: char| c.is_alphanumeric() || c == '_');
    let has_letter_range = raw.split("..").skip(1).any(|end| end.starts_with(char::is_alphabetic));
    raw.contains(['`', '\\', '[']) || has_letter_range || !raw.split('$').skip(1).all(starts_name)
}

fn has_bare(word: &Word, sign: &str) -> bool {
    word.pieces.iter().any(|piece| matches!(piece, Piece::Text { text, quoting: Quoting::Bare } if text.contains(sign)))
}

/// Every way to take one choice from each part. `None` if there are too many, or a part is not followed.
fn combinations(parts: &[Brace]) -> Option<Vec<String>> {
    let mut words = vec![String::new()];
    for part in parts {
        let choices = choices(part)?;
        if words.len() * choices.len() > MAX_WORDS {
            return None;
        }
        let mut longer = Vec::with_capacity(words.len() * choices.len());
        for word in &words {
            longer.extend(choices.iter().map(|choice| format!("{word}{choice}")));
        }
        words = longer;
    }
    Some(words)
}

fn choices(part: &Brace) -> Option<Vec<String>> {
    let members = match part {
        Brace::Text(plain) => return Some(vec![plain.clone()]),
        Brace::Expr(members) => members,
    };
    let mut choices = Vec::new();
    for member in members {
        match member {
            Member::Child(parts) => choices.extend(combinations(parts)?),
            // Those that are followed have been spelled out.
            Member::NumberSequence { .. } | Member::CharSequence { .. } => return None,
        }
    }
    Some(choices)
}
