//! Lowers `$name` and `${…}`.

use brush_parser::word::{Parameter, ParameterExpr as Expr, SpecialParameter as Special};

use super::{EXPANSION, Parser};
use crate::shell::guard::RawKind;
use crate::shell::tree::{Piece, Quoting};

/// The parameter that an expansion uses, and how.
struct Reference {
    parameter: Parameter,
    /// `${!name}`: the parameter only names another.
    indirect: bool,
    /// The result is worked out from the value, as in `${name%.rs}`, and is not the value itself.
    is_derived: bool,
}

impl Parser {
    pub(super) fn parameter(&mut self, expression: Expr, written: &str, quoting: Quoting) -> Piece {
        let inside = written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).unwrap_or_default();
        if !is_plain_inside(inside) {
            return Piece::Opaque(EXPANSION);
        }
        let mut from = Vec::new();
        match &expression {
            Expr::MemberKeys { .. } => return Piece::unknown(Quoting::Bare),
            Expr::ParameterLength { parameter: Parameter::NamedWithAllIndices { .. }, indirect: false } => {
                return Piece::Number;
            }
            Expr::Substring { offset, length, .. } => {
                for bound in [offset].into_iter().chain(length) {
                    from.push(self.arithmetic(&bound.value));
                }
            }
            _ if inside.contains('$') => from = self.pieces(inside, RawKind::HeredocBody),
            // It may be the value, as in `${x:-text}`.
            _ if inside.contains('[') => from.push(Piece::quoted(inside)),
            _ => {}
        }
        let Some(Reference { parameter, indirect: false, is_derived }) = reference(expression) else {
            return Piece::Opaque(EXPANSION);
        };
        let name = match parameter {
            other if is_number(&other) && !is_derived => return Piece::Number,
            Parameter::Named(name) => name,
            Parameter::Positional(number) => number.to_string(),
            Parameter::Special(Special::AllPositionalParameters { concatenate: false }) => "@".to_owned(),
            Parameter::Special(_) => return Piece::Derived { from, quoting },
            Parameter::NamedWithIndex { name, index } => {
                from.extend([self.arithmetic(&index), Piece::Variable { name, quoting }]);
                // In zsh, `${a[1,2]}` is several words.
                return Piece::Derived { from, quoting: if index.contains(',') { Quoting::Bare } else { quoting } };
            }
            Parameter::NamedWithAllIndices { name, .. } => {
                from.push(Piece::Variable { name, quoting });
                return Piece::Derived { from, quoting: Quoting::Bare };
            }
        };
        if let Some(index) = self.lifted.index_of(&name)
            && !self.in_heredoc_or_backticks
        {
            return self.use_lifted(index, quoting);
        }
        let variable = Piece::Variable { name, quoting };
        if !is_derived {
            return variable;
        }
        // `"${x:-${a[@]}}"` is many words.
        let has_many_words = inside.contains('@') && inside.contains('$');
        from.push(variable);
        Piece::Derived { from, quoting: if has_many_words { Quoting::Bare } else { quoting } }
    }

    fn use_lifted(&mut self, index: usize, quoting: Quoting) -> Piece {
        self.uses[index] += 1;
        match quoting {
            Quoting::Quoted => Piece::quoted(self.lifted.text(index)),
            Quoting::Bare => Piece::unknown(Quoting::Bare),
        }
    }
}

/// Quotes and brackets inside `${…}` follow rules of their own, which differ from shell to shell.
fn is_plain_inside(inside: &str) -> bool {
    let opens_only = |bracket: char| inside.matches(bracket).count() == inside.matches(&format!("${bracket}")).count();
    let has_nesting = inside.contains(['(', '{', '}']);
    let has_plain_quotes = !inside.contains('"') || (!has_nesting && inside.matches('"').count().is_multiple_of(2));
    let escapes_plainly = |escaped: &str| escaped.starts_with(|c: char| c.is_alphanumeric() || "/.*?-_ ".contains(c));
    !inside.contains(['`', '\'', '\n'])
        && (!has_nesting || (opens_only('(') && opens_only('{') && !inside.contains('\\')))
        && has_plain_quotes
        && inside.split('\\').skip(1).all(escapes_plainly)
}

/// `None` for a form that is not followed.
fn reference(expression: Expr) -> Option<Reference> {
    match expression {
        Expr::Parameter { parameter, indirect } => Some(Reference { parameter, indirect, is_derived: false }),
        Expr::Substring { parameter, indirect, .. }
        | Expr::UseDefaultValues { parameter, indirect, .. }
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
        | Expr::ReplaceSubstring { parameter, indirect, .. } => {
            Some(Reference { parameter, indirect, is_derived: true })
        }
        _ => None,
    }
}

fn is_number(parameter: &Parameter) -> bool {
    match parameter {
        Parameter::Special(special) => matches!(
            special,
            Special::PositionalParameterCount
                | Special::LastExitStatus
                | Special::ProcessId
                | Special::LastBackgroundProcessId
        ),
        Parameter::NamedWithIndex { name, index } => name == "PIPESTATUS" && is_constant(index),
        _ => false,
    }
}

/// Whether arithmetic names no variable, and so can run nothing.
fn is_constant(arithmetic: &str) -> bool {
    arithmetic.chars().all(|c| c.is_ascii_digit() || " +-*/%()".contains(c))
}
