//! Turns a command into our tree, by way of `brush-parser`.

mod arithmetic;
mod brace;
mod compound;
mod other_shells;
mod parameter;
mod placing;
mod sequence;
mod simple;
mod word;

use std::panic::{AssertUnwindSafe, catch_unwind};

use brush_parser::{ParserOptions, ast};

use super::dialect::Dialect;
use super::guard;
use super::heredoc::Lifted;
use super::tree::Node;

const NOT_BASH: &str = "it does not parse as bash";
const EXPANSION: &str = "it uses an expansion that is not followed";
/// How many scripts may stand inside one another as substitutions.
const MAX_SCRIPT_DEPTH: usize = 8;

struct Parser {
    options: ParserOptions,
    dialect: Dialect,
    /// The command being lowered has syntax that is plain text to dash.
    dash_differs: bool,
    lifted: Lifted,
    /// How often each lifted text was met where bash would have run it.
    uses: Vec<usize>,
    in_heredoc_or_backticks: bool,
    /// How many scripts are being lowered.
    depth: usize,
    /// The script being lowered, for cutting out each command's source.
    text: Vec<char>,
    /// The byte of the call's command at which each character of the outermost script stands. Empty for a nested text.
    offsets: Vec<usize>,
}

/// For a text that is not the call's own command, so its nodes have no ranges.
pub(super) fn parse(text: &str, dialect: Dialect) -> Node {
    parse_with(text, dialect, Parser::script)
}

pub(super) fn parse_placed(command: &str, dialect: Dialect) -> Node {
    parse_with(command, dialect, Parser::placed_script)
}

fn parse_with(command: &str, dialect: Dialect, lower: fn(&mut Parser, &str) -> Node) -> Node {
    if let Err(why) = guard::check_length(command) {
        return Node::Opaque(why);
    }
    if let Some(mut lifted) = Lifted::from(command) {
        let text = std::mem::take(&mut lifted.command);
        let mut parser = Parser::new(lifted, dialect);
        let node = lower(&mut parser, &text);
        // One that stood in quotes or a comment was no substitution at all.
        if parser.uses.iter().all(|uses| *uses == 1) {
            return node;
        }
    }
    lower(&mut Parser::new(Lifted::default(), dialect), command)
}

impl Parser {
    fn new(lifted: Lifted, dialect: Dialect) -> Self {
        let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
        let uses = vec![0; lifted.texts.len()];
        Self {
            options,
            dialect,
            dash_differs: false,
            lifted,
            uses,
            in_heredoc_or_backticks: false,
            depth: 0,
            text: Vec::new(),
            offsets: Vec::new(),
        }
    }

    fn placed_script(&mut self, text: &str) -> Node {
        self.offsets = self.lifted.written_offsets(text);
        self.script(text)
    }

    fn script(&mut self, text: &str) -> Node {
        let program = match self.program(text) {
            Ok(program) => program,
            Err(why) => return Node::Opaque(why),
        };
        let outer = std::mem::replace(&mut self.text, text.chars().collect());
        self.depth += 1;
        let node = sequence(program.complete_commands.iter().map(|list| self.list(list)).collect());
        self.depth -= 1;
        self.text = outer;
        node
    }

    fn program(&self, text: &str) -> Result<ast::Program, &'static str> {
        guard::check_text(text)?;
        if self.depth > MAX_SCRIPT_DEPTH {
            return Err(guard::TOO_DEEP);
        }
        unless_it_panics(|| self.tokenize_and_parse(text)).unwrap_or(Err(NOT_BASH))
    }

    fn tokenize_and_parse(&self, text: &str) -> Result<ast::Program, &'static str> {
        let tokens = guard::tokenize(text, &self.options.tokenizer_options()).ok_or(NOT_BASH)?;
        guard::check_tokens(&tokens)?;
        guard::check_nothing_lost(text, &tokens)?;
        self.check_other_shells(&tokens)?;
        brush_parser::parse_tokens(&tokens, &self.options).map_err(|_| NOT_BASH)
    }
}

/// The parser has panicked on odd input before, and a panic must not pass for an answer.
fn unless_it_panics<T>(parse: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(parse)).ok()
}

/// A single node stands for itself.
fn sequence(nodes: Vec<Node>) -> Node {
    match <[Node; 1]>::try_from(nodes) {
        Ok([only]) => only,
        Err(nodes) => Node::Sequence(nodes),
    }
}
