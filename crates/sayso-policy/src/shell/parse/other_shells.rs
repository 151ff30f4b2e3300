//! Syntax that bash accepts, and that zsh or dash reads in another way. What they refuse to parse needs no mark.

use brush_parser::Token;

use super::Parser;
use crate::shell::dialect::Dialect;
use crate::shell::tree::{Node, Piece, Quoting, Redirect, Simple, Word};

pub(super) const ZSH_EXPANSION: &str = "it uses an expansion that means something else to zsh";
/// In dash, an assignment before one of these stays.
#[rustfmt::skip]
const SPECIAL_BUILTINS: &[&str] = &[
    ":", ".", "break", "continue", "eval", "exec", "exit", "export", "local", "readonly", "return", "set", "shift",
    "source", "times", "trap", "unset",
];
/// The letters that zsh takes for a modifier in `$name:h`.
const MODIFIERS: &str = "aAcefFghlpPqQrsStuwWx&";

impl Parser {
    /// Lowers a command, and lowers it again for dash if that has no braces or `time` where the command has.
    pub(super) fn also_for_dash(&mut self, lower: impl Fn(&mut Self) -> Node) -> Node {
        let outer_differs = std::mem::take(&mut self.dash_differs);
        let node = lower(self);
        let differs = std::mem::replace(&mut self.dash_differs, outer_differs);
        if !differs || !self.dialect.may_be_dash() {
            return node;
        }
        let uses = self.uses.clone();
        let dialect = std::mem::replace(&mut self.dialect, Dialect::Dash);
        let for_dash = lower(self);
        self.dialect = dialect;
        self.uses = uses;
        Node::Either(node.into(), for_dash.into())
    }

    pub(super) fn check_other_shells(&self, tokens: &[Token]) -> Result<(), &'static str> {
        for (at, token) in tokens.iter().enumerate() {
            let Token::Operator(operator, _) = token else { continue };
            let after = &tokens[at + 1..];
            if self.dialect.may_be_zsh() {
                check_operator_for_zsh(operator, after)?;
            }
            if self.dialect.may_be_dash() && operator.starts_with("&>") && !ends_command(after.get(1)) {
                return Err("to dash, `&>` ends the command");
            }
            if self.dialect != Dialect::Bash && follows_long_number(&tokens[..at], token) {
                return Err("only bash has file descriptors above 9");
            }
        }
        if self.dialect.may_be_dash() {
            check_keywords_for_dash(tokens)?;
        }
        Ok(())
    }

    /// Why another shell may run something else for this command.
    pub(super) fn other_reading(&self, simple: &Simple) -> Option<&'static str> {
        let name = simple.words.first()?;
        if self.dialect.may_be_zsh() {
            // `{ls}` is a group, and `a &!b` runs b.
            if name.raw.starts_with(['{', '!']) || simple.words.iter().any(closes_group) {
                return Some("to zsh, a brace or `!` in it is no part of a word");
            }
        }
        let may_be_special = SPECIAL_BUILTINS.contains(&name.raw.as_str()) || name.raw.contains(['\'', '"', '\\', '$']);
        let keeps_assignment = self.dialect.may_be_dash() && may_be_special && !simple.assignments.is_empty();
        keeps_assignment.then_some("in dash, an assignment before a special builtin stays")
    }

    /// zsh joins all of a command's inputs, so a heredoc among others is not the whole input.
    pub(super) fn join_inputs(&self, redirects: &mut Vec<Redirect>, piped_inputs: usize) {
        let inputs =
            redirects.iter().filter(|redirect| matches!(redirect, Redirect::Read(_) | Redirect::Text(_))).count();
        let has_text = redirects.iter().any(|redirect| matches!(redirect, Redirect::Text(_)));
        if self.dialect.may_be_zsh() && has_text && inputs + piped_inputs > 1 {
            redirects
                .push(Redirect::Text(Word { raw: "<<".to_owned(), pieces: vec![Piece::unknown(Quoting::Quoted)] }));
        }
    }

    /// What `$name` is to zsh, given the text after it.
    pub(super) fn with_zsh_suffix(&mut self, piece: Piece, written: &str, after: &str, quoting: Quoting) -> Piece {
        if !self.dialect.may_be_zsh() || written.starts_with("${") {
            return piece;
        }
        let after = after.trim_start_matches("\\\n");
        if let Some(rest) = after.strip_prefix('[') {
            let subscript = rest.split_once(']').map(|(subscript, _)| subscript);
            let Some(subscript) = subscript.filter(|text| !text.contains(['(', '['])) else {
                return Piece::Opaque(ZSH_EXPANSION);
            };
            if rest[subscript.len()..].starts_with("][") {
                return Piece::Opaque(ZSH_EXPANSION);
            }
            return Piece::Derived { from: vec![piece, self.arithmetic(subscript)], quoting: Quoting::Bare };
        }
        let has_modifier = after.strip_prefix(':').is_some_and(|rest| rest.starts_with(|c| MODIFIERS.contains(c)));
        // `$#name` is a length, and `:F` takes arithmetic.
        let is_length = written == "$#" && after.starts_with(|c: char| c.is_alphanumeric() || "_@*".contains(c));
        if is_length || (has_modifier && after.contains(":F")) {
            return Piece::Opaque(ZSH_EXPANSION);
        }
        let is_digit = |c: char| c.is_ascii_digit();
        let has_more_digits = written.ends_with(is_digit) && after.starts_with(is_digit);
        if has_modifier || has_more_digits { Piece::Derived { from: vec![piece], quoting } } else { piece }
    }
}

/// Whether the text after a `$` makes it `$~name`, `$=name`, `$^name` or `$+name`.
pub(super) fn has_zsh_flag(after_dollar: &str) -> bool {
    let after_dollar = after_dollar.trim_start_matches("\\\n");
    // These take effect even with no name after them.
    if after_dollar.starts_with(['~', '=', '^']) {
        return true;
    }
    after_dollar.strip_prefix('+').is_some_and(|name| name.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}

fn check_operator_for_zsh(operator: &str, after: &[Token]) -> Result<(), &'static str> {
    let Some(next) = after.first().map(Token::to_str) else { return Ok(()) };
    if operator.contains('>') && next.starts_with('!') {
        return Err("to zsh, `>!` is one operator");
    }
    let is_range = next.contains('-') && next.chars().all(|c| c.is_ascii_digit() || c == '-');
    if operator.ends_with('<') && is_range && after.get(1).is_some_and(|end| end.to_str().starts_with('>')) {
        return Err("to zsh, `<1-9>` is a glob");
    }
    Ok(())
}

/// To dash these are plain words, so the operators after them act.
fn check_keywords_for_dash(tokens: &[Token]) -> Result<(), &'static str> {
    let mut in_test = false;
    let mut previous = "\n";
    for token in tokens {
        let text = token.to_str();
        let is_operator = matches!(token, Token::Operator(..));
        if in_test && ((is_operator && text != "&&") || (previous == "=~" && text.contains(['|', '&', ';', '<', '>'])))
        {
            return Err("to dash, the operators inside `[[` are redirects and lists");
        }
        in_test = text == "[[" || (in_test && text != "]]");
        previous = text;
    }
    let starts_body = |token: &Token| matches!(token.to_str(), "{" | "\n" | "(");
    if tokens.array_windows().any(|[keyword, _name, body]| keyword.to_str() == "function" && starts_body(body)) {
        return Err("dash has no `function`, and runs the body at once");
    }
    Ok(())
}

fn ends_command(token: Option<&Token>) -> bool {
    token.is_none_or(|token| matches!(token, Token::Operator(text, _) if !text.contains(['<', '>'])))
}

fn follows_long_number(before: &[Token], operator: &Token) -> bool {
    let Some(number) = before.last() else { return false };
    let is_long_number = number.to_str().len() > 1 && number.to_str().bytes().all(|byte| byte.is_ascii_digit());
    let is_adjacent = number.location().end.index == operator.location().start.index;
    is_long_number && is_adjacent && operator.to_str().starts_with(['<', '>'])
}

/// zsh ends a group at a `}` that closes nothing in its word, wherever the word stands.
fn closes_group(word: &Word) -> bool {
    let ends_bare =
        matches!(word.pieces.last(), Some(Piece::Text { text, quoting: Quoting::Bare }) if text.ends_with('}'));
    ends_bare && word.raw.matches('}').count() > word.raw.matches('{').count()
}
