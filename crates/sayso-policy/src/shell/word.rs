//! Turns the raw words that the parser returns into pieces.

use brush_parser::ast::IoHereDocument;
use brush_parser::word::{
    self, BraceExpressionMember as Member, BraceExpressionOrText as Brace, Parameter, ParameterExpr as Expr,
    SpecialParameter as Special, TildeExpr, WordPiece, WordPieceWithSource,
};

use super::guard;
use super::heredoc::Lifted;
use super::parse::{Parser, opaque};
use super::tree::{Piece, Word};

const MAX_BRACE_WORDS: usize = 256;
const EXPANSION: &str = "it uses an expansion that is not followed";

fn text(text: impl Into<String>, quoted: bool) -> Piece {
    Piece::Text { text: text.into(), quoted }
}

impl Parser {
    /// The words that one raw word becomes by brace expansion.
    pub fn words(&mut self, raw: &str) -> Vec<Word> {
        let word = self.word(raw);
        let has_unquoted = |sign| {
            word.pieces.iter().any(|piece| matches!(piece, Piece::Text { text, quoted: false } if text.contains(sign)))
        };
        if !has_unquoted("{") || !has_unquoted(",") && !has_unquoted("..") {
            return vec![word];
        }
        let is_simple = raw.matches('{').count() <= 6 && raw.len() < 2000 && !raw.contains(['$', '`', '\\']);
        let parse = || std::panic::catch_unwind(|| word::parse_brace_expansions(raw, &self.options).ok()?).ok()?;
        match is_simple.then(parse).flatten().and_then(|parts| expand_braces(&parts)) {
            Some(raws) => raws.iter().map(|raw| self.word(raw)).collect(),
            None => vec![opaque(raw, "its braces expand to too much, or in a way that is not followed")],
        }
    }

    pub fn word(&mut self, raw: &str) -> Word {
        let in_quotes = |quote| raw.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
        let pieces = if !raw.contains(['$', '`', '\'', '"', '\\', '~']) {
            vec![text(raw, false)]
        } else if let Some(inner) = in_quotes('\'').or(in_quotes('"').filter(|inner| !inner.contains(['$', '`', '\\'])))
        {
            vec![text(inner, true)]
        } else {
            self.parsed(raw, false)
        };
        Word { raw: if self.uses.is_empty() { raw.to_owned() } else { self.lifted.restore(raw) }, pieces }
    }

    pub fn heredoc(&mut self, heredoc: &IoHereDocument) -> Word {
        let (body, end) = (&heredoc.doc.value, &heredoc.here_end.value);
        let is_plain_end =
            end.trim_matches(['\'', '"', '\\']).chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        let pieces = if !is_plain_end {
            vec![Piece::Opaque("the word that ends its heredoc is not plain")]
        } else if !heredoc.requires_expansion || !body.contains(['$', '`', '\\']) {
            vec![text(body, true)]
        } else if body.contains("\\\n") {
            vec![Piece::Opaque("a continued line in its heredoc may hide the end")]
        } else {
            let outer = std::mem::replace(&mut self.in_heredoc_or_backticks, true);
            let pieces = self.parsed(body, true);
            self.in_heredoc_or_backticks = outer;
            pieces
        };
        Word { raw: format!("<<{end}"), pieces }
    }

    fn parsed(&mut self, raw: &str, is_heredoc: bool) -> Vec<Piece> {
        if !guard::word_is_shallow(raw, is_heredoc) {
            return vec![Piece::Opaque(guard::TOO_DEEP)];
        }
        let parse = if is_heredoc { word::parse_heredoc } else { word::parse };
        let mut pieces = Vec::new();
        match std::panic::catch_unwind(|| parse(raw, &self.options).ok()) {
            Ok(Some(parsed)) => self.lower(parsed, raw, is_heredoc, &mut pieces),
            _ => pieces.push(Piece::Opaque(EXPANSION)),
        }
        pieces
    }

    fn lower(&mut self, parsed: Vec<WordPieceWithSource>, raw: &str, quoted: bool, pieces: &mut Vec<Piece>) {
        for WordPieceWithSource { piece, start_index, end_index } in parsed {
            let lowered = match piece {
                WordPiece::Text(plain) => {
                    // What the parser could not read as an expansion, it passes on as text.
                    let with_next = raw.get(start_index..).map_or("", |rest| rest);
                    let opens =
                        |(at, _)| with_next.get(at + 1..).is_some_and(|rest: &str| rest.starts_with(['(', '{', '[']));
                    let hides = plain.contains('`') || plain.match_indices('$').any(opens);
                    let has_tilde = !quoted && (plain.contains("=~") || plain.contains(":~"));
                    match (hides, has_tilde) {
                        (true, _) => Piece::Opaque(EXPANSION),
                        (_, true) if !raw.starts_with('-') => Piece::Derived { from: Vec::new(), quoted: true },
                        _ => text(plain, quoted),
                    }
                }
                WordPiece::SingleQuotedText(plain) => text(plain, true),
                WordPiece::AnsiCQuotedText(escaped) => match escaped.replace("\\n", "\n").replace("\\t", "\t") {
                    plain if plain.contains('\\') => Piece::Derived { from: Vec::new(), quoted: true },
                    plain => text(plain, true),
                },
                WordPiece::EscapeSequence(escape) => text(escape.get(1..).unwrap_or_default().replace('\n', ""), true),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    pieces.push(text("", true));
                    self.lower(inner, raw, true, pieces);
                    continue;
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => Piece::Variable { name: "HOME".into(), quoted: true },
                WordPiece::TildeExpansion(_) => Piece::Derived { from: Vec::new(), quoted: true },
                WordPiece::ParameterExpansion(expression) => {
                    self.parameter(expression, raw.get(start_index..end_index).unwrap_or_default(), quoted)
                }
                // The parser ends a substitution at the `)` of a case pattern, or at one in a heredoc.
                WordPiece::CommandSubstitution(script)
                    if script.contains("<<") && !script.contains("<<<")
                        || script.contains("case") && script.split_whitespace().any(|word| word == "in") =>
                {
                    Piece::Opaque("a `case` or heredoc inside a substitution is not followed")
                }
                WordPiece::CommandSubstitution(script) => match script.trim_start().strip_prefix('(') {
                    Some(_) if script.starts_with('(') => Piece::Opaque(EXPANSION),
                    _ => Piece::Substitution { node: self.script(&script), quoted },
                },
                WordPiece::BackquotedCommandSubstitution(script) if !script.contains(['\\', '`']) => {
                    let outer = std::mem::replace(&mut self.in_heredoc_or_backticks, true);
                    let node = self.script(&script);
                    self.in_heredoc_or_backticks = outer;
                    Piece::Substitution { node, quoted }
                }
                WordPiece::ArithmeticExpression(sum) if is_constant(&sum.value) => Piece::Number,
                WordPiece::ArithmeticExpression(_) => Piece::Opaque("arithmetic over variables can run code"),
                WordPiece::BackquotedCommandSubstitution(_) => Piece::Opaque(EXPANSION),
            };
            pieces.push(lowered);
        }
    }

    fn parameter(&mut self, expression: Expr, written: &str, quoted: bool) -> Piece {
        let (parameter, indirect, is_derived) = match expression {
            Expr::Parameter { parameter, indirect } => (parameter, indirect, false),
            Expr::Substring { parameter, indirect, offset, length }
                if is_constant(&offset.value) && length.as_ref().is_none_or(|length| is_constant(&length.value)) =>
            {
                (parameter, indirect, true)
            }
            Expr::UseDefaultValues { parameter, indirect, .. }
            | Expr::UseAlternativeValue { parameter, indirect, .. }
            | Expr::IndicateErrorIfNullOrUnset { parameter, indirect, .. }
            | Expr::ParameterLength { parameter, indirect }
            | Expr::RemoveSmallestSuffixPattern { parameter, indirect, .. }
            | Expr::RemoveLargestSuffixPattern { parameter, indirect, .. }
            | Expr::RemoveSmallestPrefixPattern { parameter, indirect, .. }
            | Expr::RemoveLargestPrefixPattern { parameter, indirect, .. }
            | Expr::UppercaseFirstChar { parameter, indirect, .. }
            | Expr::UppercasePattern { parameter, indirect, .. }
            | Expr::LowercaseFirstChar { parameter, indirect, .. }
            | Expr::LowercasePattern { parameter, indirect, .. }
            | Expr::ReplaceSubstring { parameter, indirect, .. } => (parameter, indirect, true),
            _ => return Piece::Opaque(EXPANSION),
        };
        // Quotes and substitutions inside `${…}` follow rules of their own.
        if indirect || written.get(2..).is_some_and(|inner| inner.contains(['$', '`', '(', '\'', '"', '\\'])) {
            return Piece::Opaque(EXPANSION);
        }
        let name = match parameter {
            Parameter::Named(name) => name,
            Parameter::Positional(number) => number.to_string(),
            Parameter::Special(Special::AllPositionalParameters { concatenate: false }) => "@".to_owned(),
            Parameter::Special(
                Special::AllPositionalParameters { .. } | Special::ShellName | Special::CurrentOptionFlags,
            ) => {
                return Piece::Derived { from: Vec::new(), quoted };
            }
            Parameter::Special(_) if !is_derived => return Piece::Number,
            Parameter::NamedWithIndex { name, index } if name == "PIPESTATUS" && is_constant(&index) && !is_derived => {
                return Piece::Number;
            }
            _ => return Piece::Opaque(EXPANSION),
        };
        match Lifted::index_of(&name).filter(|n| *n < self.uses.len() && !self.in_heredoc_or_backticks) {
            Some(n) => {
                self.uses[n] += 1;
                let yielded = text(&self.lifted.texts[n].1, true);
                if quoted { yielded } else { Piece::Derived { from: Vec::new(), quoted } }
            }
            None if is_derived => Piece::Derived { from: vec![Piece::Variable { name, quoted }], quoted },
            None => Piece::Variable { name, quoted },
        }
    }
}

fn is_constant(arithmetic: &str) -> bool {
    arithmetic.chars().all(|c| c.is_ascii_digit() || " +-*/%()".contains(c))
}

fn expand_braces(parts: &[Brace]) -> Option<Vec<String>> {
    let mut words = vec![String::new()];
    for part in parts {
        let mut choices = Vec::new();
        match part {
            Brace::Text(plain) => choices.push(plain.clone()),
            Brace::Expr(members) => {
                for member in members {
                    match member {
                        Member::Child(parts) => choices.extend(expand_braces(parts)?),
                        Member::NumberSequence { start, end, increment: 1 } if start <= end => {
                            choices.extend((*start..=*end).take(MAX_BRACE_WORDS + 1).map(|n| n.to_string()));
                        }
                        _ => return None,
                    }
                }
            }
        }
        if words.len() * choices.len() > MAX_BRACE_WORDS {
            return None;
        }
        words = words.iter().flat_map(|word| choices.iter().map(move |choice| format!("{word}{choice}"))).collect();
    }
    Some(words)
}
