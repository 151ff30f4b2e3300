//! Lowers arithmetic, where it is sure that the shell takes the text for that.

use brush_parser::{SourceSpan, ast};

use super::Parser;
use super::placing::covering;
use crate::shell::guard::{self, RawKind};
use crate::shell::tree::{Link, Node, Piece, Placement};

impl Parser {
    /// `$((…))`, a subscript or an offset.
    pub(super) fn arithmetic(&mut self, expression: &str) -> Piece {
        Piece::Arithmetic(self.expression(expression))
    }

    pub(super) fn arithmetic_command(&mut self, command: &ast::ArithmeticCommand) -> Node {
        if self.dialect.may_be_dash() {
            return Node::Opaque("to dash, `((` starts two subshells");
        }
        // The parser takes `( (a) )` for arithmetic too.
        let source = self.text_at(&command.loc);
        match source.strip_prefix("((").and_then(|rest| rest.strip_suffix("))")) {
            Some(expression) => self.expression_command(expression, self.place(covering([&command.loc]))),
            None => Node::Opaque(guard::ARITHMETIC),
        }
    }

    pub(super) fn arithmetic_for(&mut self, clause: &ast::ArithmeticForClauseCommand) -> Node {
        let source = self.text_at(&clause.loc);
        let Some([start, condition, step]) = head_of_loop(&source) else { return Node::Opaque(guard::ARITHMETIC) };
        let head = self.place(clause.loc.start.index..clause.body.loc.start.index);
        let first = self.expression_command(start, head.clone()).into();
        let condition = self.expression_command(condition, head.clone()).into();
        let body = Node::Sequence(vec![self.list(&clause.body.list), self.expression_command(step, head)]).into();
        Node::Chain { first, rest: vec![Link::And(Node::While { condition, body })] }
    }

    fn expression_command(&mut self, expression: &str, range: Placement) -> Node {
        let source = self.lifted.restore(&format!("(({expression}))")).into();
        Node::Arithmetic { expression: self.expression(expression), source, range }
    }

    fn expression(&mut self, text: &str) -> Vec<Piece> {
        if !is_surely_expression(text) {
            return vec![Piece::Opaque(guard::ARITHMETIC)];
        }
        self.pieces(text, RawKind::HeredocBody)
    }

    fn text_at(&self, span: &SourceSpan) -> String {
        self.text.get(span.start.index..span.end.index).unwrap_or_default().iter().collect()
    }
}

/// The three expressions of `for ((a; b; c))`.
fn head_of_loop(source: &str) -> Option<[&str; 3]> {
    let head = source.strip_prefix("for")?.trim_start().strip_prefix("((")?;
    let (start, rest) = head.split_once(';')?;
    let (condition, rest) = rest.split_once(';')?;
    let (step, _body) = rest.split_once("))")?;
    Some([start, condition, step])
}

/// Shells count brackets to tell arithmetic from subshells, each in its own way around quotes and comments.
fn is_surely_expression(text: &str) -> bool {
    let mut depth = 0_usize;
    let mut previous = ' ';
    let mut in_double_quotes = false;
    for c in text.chars() {
        match c {
            '\'' | '\\' | '`' | ';' => return false,
            '"' if depth == 0 => return false,
            '"' => in_double_quotes = !in_double_quotes,
            '(' | ')' if in_double_quotes => return false,
            '#' if !previous.is_ascii_digit() && !matches!(previous, '$' | '{') => return false,
            ')' if depth == 0 => return false,
            ')' => depth -= 1,
            '(' => depth += 1,
            _ => {}
        }
        previous = c;
    }
    depth == 0
}
