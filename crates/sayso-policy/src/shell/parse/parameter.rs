//! Lowers `$name` and `${…}`.

use brush_parser::word::{Parameter, ParameterExpr as Expr, SpecialParameter as Special};

use super::{EXPANSION, Parser};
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
        let Some(Reference { parameter, indirect, is_derived }) = reference(expression) else {
            return Piece::Opaque(EXPANSION);
        };
        // Quotes and substitutions inside `${…}` follow rules of their own.
        let inside = written.get("${".len()..).unwrap_or_default();
        if indirect || inside.contains(['$', '`', '(', '\'', '"', '\\']) {
            return Piece::Opaque(EXPANSION);
        }
        let name = match parameter {
            Parameter::Named(name) => name,
            Parameter::Positional(number) => number.to_string(),
            Parameter::Special(Special::AllPositionalParameters { concatenate: false }) => "@".to_owned(),
            Parameter::Special(
                Special::AllPositionalParameters { .. } | Special::ShellName | Special::CurrentOptionFlags,
            ) => return Piece::unknown(quoting),
            other if is_number(&other) && !is_derived => return Piece::Number,
            _ => return Piece::Opaque(EXPANSION),
        };
        if let Some(index) = self.lifted.index_of(&name)
            && !self.in_heredoc_or_backticks
        {
            return self.use_lifted(index, quoting);
        }
        let variable = Piece::Variable { name, quoting };
        if is_derived { Piece::Derived { from: vec![variable], quoting } } else { variable }
    }

    fn use_lifted(&mut self, index: usize, quoting: Quoting) -> Piece {
        self.uses[index] += 1;
        match quoting {
            Quoting::Quoted => Piece::quoted(self.lifted.text(index)),
            Quoting::Bare => Piece::unknown(Quoting::Bare),
        }
    }
}

/// `None` for a form that is not followed.
fn reference(expression: Expr) -> Option<Reference> {
    match expression {
        Expr::Parameter { parameter, indirect } => Some(Reference { parameter, indirect, is_derived: false }),
        Expr::Substring { parameter, indirect, offset, length } => {
            let has_constant_bounds =
                is_constant(&offset.value) && length.is_none_or(|length| is_constant(&length.value));
            has_constant_bounds.then_some(Reference { parameter, indirect, is_derived: true })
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
pub(super) fn is_constant(arithmetic: &str) -> bool {
    arithmetic.chars().all(|c| c.is_ascii_digit() || " +-*/%()".contains(c))
}
