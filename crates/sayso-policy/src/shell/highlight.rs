//! Splits a command into coloured pieces for front-ends. Nothing is decided by it.

use std::ops::Range;

use brush_parser::Token as Parsed;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::guard;
use super::heredoc::Lifted;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenKind {
    #[default]
    Plain,
    Program,
    Flag,
    Quoted,
    Expansion,
    Operator,
}

/// A range of a command's characters, and what they are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    pub characters: Range<usize>,
    pub kind: TokenKind,
}

/// The tokens of a command. There are none if it does not parse.
pub fn tokens(command: &str) -> Vec<Token> {
    if guard::check_text(command).is_err() {
        return Vec::new();
    }
    // Blanking the texts that the parser cannot read keeps every position.
    let lifted = Lifted::from(command).unwrap_or_default();
    let blank =
        |text: String, (written, _): &(String, String)| text.replace(written, &"_".repeat(written.chars().count()));
    let text = lifted.texts.iter().fold(command.to_owned(), blank);
    let parsed = std::panic::catch_unwind(|| super::guard::tokenize(&text, &Default::default()));
    let (mut at_command, mut heredoc_words) = (true, 0_u8);
    let classify = |token: &Parsed| {
        let text = token.to_str();
        let is_keyword = ["if", "then", "else", "elif", "while", "until", "do", "time", "!", "{"].contains(&text);
        let kind = match token {
            Parsed::Operator(..) => TokenKind::Operator,
            _ if heredoc_words > 0 || text.starts_with(['\'', '"']) => TokenKind::Quoted,
            _ if text.contains(['$', '`']) || at_command && text.contains('=') => TokenKind::Expansion,
            _ if at_command => TokenKind::Program,
            _ if text.starts_with('-') => TokenKind::Flag,
            _ => TokenKind::Plain,
        };
        heredoc_words = if matches!(text, "<<" | "<<-") { 3 } else { heredoc_words.saturating_sub(1) };
        at_command = match kind {
            TokenKind::Operator => !text.contains(['<', '>']),
            _ => at_command && (is_keyword || text.contains('=')),
        };
        Token { characters: token.location().start.index..token.location().end.index, kind }
    };
    parsed.ok().flatten().unwrap_or_default().iter().map(classify).collect()
}
