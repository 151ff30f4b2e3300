//! Splits a command into its words and operators, within the analyser's limits.

use std::ops::Range;

use brush_parser::Token;

use super::guard;
use super::heredoc::{Lifted, Substitution};

/// A word or an operator of a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Piece {
    pub text: String,
    /// Where it is, counted in characters.
    pub characters: Range<usize>,
    pub is_operator: bool,
}

/// There are none if the command does not parse.
pub fn pieces(command: &str) -> Vec<Piece> {
    if guard::check_text(command).is_err() {
        return Vec::new();
    }
    // Blanking the texts that the parser cannot read keeps every position.
    let mut text = command.to_owned();
    for Substitution { written, .. } in Lifted::from(command).unwrap_or_default().texts {
        text = text.replace(&written, &"_".repeat(written.chars().count()));
    }
    let Ok(Some(tokens)) = std::panic::catch_unwind(|| guard::tokenize(&text, &Default::default())) else {
        return Vec::new();
    };
    tokens.iter().map(piece).collect()
}

fn piece(token: &Token) -> Piece {
    let span = token.location();
    Piece {
        text: token.to_str().to_owned(),
        characters: span.start.index..span.end.index,
        is_operator: matches!(token, Token::Operator(..)),
    }
}
