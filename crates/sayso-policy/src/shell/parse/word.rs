//! Turns the raw words that the parser returns into pieces.

use brush_parser::ast::IoHereDocument;
use brush_parser::word::{self, TildeExpr, WordPiece, WordPieceWithSource};

use super::other_shells::{ZSH_EXPANSION, has_zsh_flag};
use super::{EXPANSION, Parser, unless_it_panics};
use crate::shell::dialect::Dialect;
use crate::shell::guard::{self, RawKind};
use crate::shell::tree::{Piece, Quoting, Word};

/// All that is special inside double quotes or a heredoc.
const SPECIAL_IN_TEXT: [char; 3] = ['$', '`', '\\'];

impl Parser {
    pub(super) fn word(&mut self, raw: &str) -> Word {
        let pieces = if !raw.contains(['$', '`', '\'', '"', '\\', '~']) {
            vec![Piece::Text { text: raw.to_owned(), quoting: Quoting::Bare }]
        } else if let Some(inner) = plainly_quoted(raw) {
            vec![Piece::quoted(inner)]
        } else {
            self.pieces(raw, RawKind::Word)
        };
        Word { raw: self.lifted.restore(raw), pieces }
    }

    pub(super) fn heredoc(&mut self, heredoc: &IoHereDocument) -> Word {
        let body = &heredoc.doc.value;
        let end = &heredoc.here_end.value;
        let is_plain_end =
            end.trim_matches(['\'', '"', '\\']).chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        let pieces = if !is_plain_end {
            vec![Piece::Opaque("the word that ends its heredoc is not plain")]
        } else if !heredoc.requires_expansion || !body.contains(SPECIAL_IN_TEXT) {
            vec![Piece::quoted(body)]
        } else if body.contains("\\\n") {
            vec![Piece::Opaque("a continued line in its heredoc may hide the end")]
        } else {
            self.inside_heredoc_or_backticks(|parser| parser.pieces(body, RawKind::HeredocBody))
        };
        Word { raw: format!("<<{end}"), pieces }
    }

    fn inside_heredoc_or_backticks<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.in_heredoc_or_backticks, true);
        let lowered = lower(self);
        self.in_heredoc_or_backticks = outer;
        lowered
    }

    pub(super) fn pieces(&mut self, raw: &str, kind: RawKind) -> Vec<Piece> {
        if !guard::word_is_shallow(raw, kind) {
            return vec![Piece::Opaque(guard::TOO_DEEP)];
        }
        let parsed = unless_it_panics(|| match kind {
            RawKind::Word => word::parse(raw, &self.options),
            RawKind::HeredocBody => word::parse_heredoc(raw, &self.options),
        });
        let Some(Ok(parsed)) = parsed else { return vec![Piece::Opaque(EXPANSION)] };
        let quoting = match kind {
            RawKind::Word => Quoting::Bare,
            RawKind::HeredocBody => Quoting::Quoted,
        };
        let mut pieces = Vec::new();
        self.lower(parsed, raw, quoting, &mut pieces);
        pieces
    }

    fn lower(&mut self, parsed: Vec<WordPieceWithSource>, raw: &str, quoting: Quoting, pieces: &mut Vec<Piece>) {
        for WordPieceWithSource { piece, start_index, end_index } in parsed {
            let written = raw.get(start_index..end_index).unwrap_or_default();
            if self.dialect != Dialect::Bash && matches!(piece, WordPiece::GettextDoubleQuotedSequence(_)) {
                // The others keep the `$`.
                pieces.push(Piece::unknown(Quoting::Quoted));
            }
            let lowered = match piece {
                WordPiece::Text(text) if self.dialect.may_be_zsh() && has_zsh_expansion(&text, raw, start_index) => {
                    Piece::Opaque(ZSH_EXPANSION)
                }
                WordPiece::AnsiCQuotedText(escaped) if self.dialect.may_be_dash() => ansi_c_text_in_dash(&escaped),
                WordPiece::Text(text) => plain_text(text, raw, start_index, quoting),
                WordPiece::SingleQuotedText(text) => Piece::quoted(text),
                WordPiece::AnsiCQuotedText(escaped) => ansi_c_text(&escaped),
                WordPiece::EscapeSequence(escape) => {
                    let escaped = escape.get(1..).unwrap_or_default();
                    Piece::quoted(escaped.replace('\n', ""))
                }
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    // Quotes make a word even if nothing is in them.
                    pieces.push(Piece::quoted(""));
                    self.lower(inner, raw, Quoting::Quoted, pieces);
                    continue;
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => {
                    Piece::Variable { name: "HOME".into(), quoting: Quoting::Quoted }
                }
                WordPiece::TildeExpansion(_) => Piece::unknown(Quoting::Quoted),
                WordPiece::ParameterExpansion(expression) => {
                    let parameter = self.parameter(expression, written, quoting);
                    self.with_zsh_suffix(parameter, written, raw.get(end_index..).unwrap_or_default(), quoting)
                }
                WordPiece::CommandSubstitution(script) => self.substitution(&script, quoting),
                WordPiece::BackquotedCommandSubstitution(script) => self.backticks(&script, quoting),
                WordPiece::ArithmeticExpression(_) if self.dialect.may_be_dash() && written.starts_with("$[") => {
                    Piece::Opaque("to dash, `$[` is plain text")
                }
                WordPiece::ArithmeticExpression(sum) => self.arithmetic(&sum.value),
            };
            pieces.push(lowered);
        }
    }

    fn substitution(&mut self, script: &str, quoting: Quoting) -> Piece {
        // The parser ends a substitution at the `)` of a case pattern, or at one in a heredoc.
        let has_heredoc = script.contains("<<") && !script.contains("<<<");
        let has_case = script.contains("case") && script.split_whitespace().any(|word| word == "in");
        if has_heredoc || has_case {
            return Piece::Opaque("a `case` or heredoc inside a substitution is not followed");
        }
        let may_be_arithmetic = script.starts_with('(');
        if may_be_arithmetic {
            return Piece::Opaque(EXPANSION);
        }
        Piece::Substitution { node: self.script(script), quoting }
    }

    fn backticks(&mut self, script: &str, quoting: Quoting) -> Piece {
        if script.contains(['\\', '`']) {
            return Piece::Opaque(EXPANSION);
        }
        let node = self.inside_heredoc_or_backticks(|parser| parser.script(script));
        Piece::Substitution { node, quoting }
    }
}

/// The text of a word that is one pair of quotes with nothing special inside.
fn plainly_quoted(raw: &str) -> Option<&str> {
    if let Some(inner) = between_quotes(raw, '\'') {
        return Some(inner);
    }
    between_quotes(raw, '"').filter(|inner| !inner.contains(SPECIAL_IN_TEXT))
}

fn between_quotes(raw: &str, quote: char) -> Option<&str> {
    raw.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote))
}

/// Text that stands at `start` in the word `raw`.
fn plain_text(text: String, raw: &str, start: usize, quoting: Quoting) -> Piece {
    // What the parser could not read as an expansion, it passes on as text. The bracket may be in the next piece.
    let from_start = raw.get(start..).unwrap_or_default();
    let has_bracket_at = |at: usize| from_start.get(at..).is_some_and(|rest| rest.starts_with(['(', '{', '[']));
    let hides_expansion = text.contains('`') || text.match_indices('$').any(|(dollar, _)| has_bracket_at(dollar + 1));
    if hides_expansion {
        return Piece::Opaque(EXPANSION);
    }
    // Bash expands these in a word that looks like an assignment.
    let has_tilde = quoting == Quoting::Bare && (text.contains("=~") || text.contains(":~"));
    if has_tilde && !raw.starts_with('-') {
        return unknown_from(&text);
    }
    Piece::Text { text, quoting }
}

fn has_zsh_expansion(text: &str, raw: &str, start: usize) -> bool {
    text.match_indices('$').any(|(dollar, _)| raw.get(start + dollar + 1..).is_some_and(has_zsh_flag))
}

/// Older versions of dash read a `$` and plain quotes, which end at an escaped quote too.
fn ansi_c_text_in_dash(escaped: &str) -> Piece {
    if escaped.contains('\'') { Piece::Opaque("to dash, `$'` starts plain quotes") } else { unknown_from(escaped) }
}

/// The inside of `$'…'`. Only the two usual escapes are followed.
fn ansi_c_text(escaped: &str) -> Piece {
    let text = escaped.replace("\\n", "\n").replace("\\t", "\t");
    if text.contains('\\') { unknown_from(escaped) } else { Piece::quoted(text) }
}

/// The text stays in the tree, since it may hold code that arithmetic would run.
fn unknown_from(text: &str) -> Piece {
    Piece::Derived { from: vec![Piece::quoted(text)], quoting: Quoting::Quoted }
}
