//! Reads the plain calls of a Starlark file, without running it.

use anyhow::{Context, Result};
use tree_sitter::{Node, Parser};

/// A pattern's list, and the lists of alternatives in it.
const MAX_LIST_DEPTH: usize = 2;

pub(super) struct Statement<'text> {
    pub line: usize,
    pub text: &'text str,
    /// An error says why it is not a plain call.
    pub call: Result<Call<'text>, String>,
}

pub(super) struct Call<'text> {
    pub function: &'text str,
    pub arguments: Vec<Argument<'text>>,
}

pub(super) struct Argument<'text> {
    /// `None` if it is given by its position.
    pub name: Option<&'text str>,
    pub value: Literal,
}

pub(super) enum Literal {
    Text(String),
    List(Vec<Literal>),
    /// Anything else, such as a variable or a sum.
    Other,
}

/// All that is at the top of the file, but comments.
pub(super) fn statements(source: &str) -> Result<Vec<Statement<'_>>> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_starlark::LANGUAGE.into())?;
    let tree = parser.parse(source, None).context("it is not Starlark")?;
    let root = tree.root_node();
    let mut statements = Vec::new();
    for node in parts(root) {
        let start = node.start_position();
        // After a mistake, the parser may take the body of an `if` for the top of the file.
        let is_astray = root.has_error() && start.column > 0;
        let call = if node.has_error() || is_astray {
            // An open bracket takes in the rules after it.
            Err(format!("it is not valid Starlark, up to line {}", node.end_position().row + 1))
        } else {
            call(node, source)
                .ok_or_else(|| "only plain calls are read, and no variables, loops or functions".to_owned())
        };
        statements.push(Statement { line: start.row + 1, text: text(node, source), call });
    }
    Ok(statements)
}

fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    let is_filler = |part: &Node<'_>| matches!(part.kind(), "comment" | "line_continuation");
    node.named_children(&mut node.walk()).filter(|part| !is_filler(part)).collect()
}

fn text<'text>(node: Node<'_>, source: &'text str) -> &'text str {
    source.get(node.byte_range()).unwrap_or_default()
}

fn call<'text>(statement: Node<'_>, source: &'text str) -> Option<Call<'text>> {
    let call = match parts(statement)[..] {
        [only] if statement.kind() == "expression_statement" && only.kind() == "call" => only,
        _ => return None,
    };
    let function = text(call.child_by_field_name("function")?, source);
    let mut arguments = Vec::new();
    for node in parts(call.child_by_field_name("arguments")?) {
        let name = node.child_by_field_name("name").filter(|_| node.kind() == "keyword_argument");
        let value = if name.is_some() { node.child_by_field_name("value")? } else { node };
        let name = name.map(|name| text(name, source));
        arguments.push(Argument { name, value: literal(value, source, MAX_LIST_DEPTH) });
    }
    Some(Call { function, arguments })
}

fn literal(node: Node<'_>, source: &str, depth_left: usize) -> Literal {
    match node.kind() {
        "string" => string(text(node, source)).map_or(Literal::Other, Literal::Text),
        "list" if depth_left > 0 => {
            Literal::List(parts(node).into_iter().map(|item| literal(item, source, depth_left - 1)).collect())
        }
        _ => Literal::Other,
    }
}

/// `None` for a format string, or for bytes.
fn string(written: &str) -> Option<String> {
    let raw = written.strip_prefix('r');
    let quoted = raw.unwrap_or(written);
    let quotes = ["\"\"\"", "'''", "\"", "'"];
    let inside = quotes.into_iter().find_map(|quote| quoted.strip_prefix(quote)?.strip_suffix(quote))?;
    if raw.is_some() { Some(inside.to_owned()) } else { unescaped(inside) }
}

/// `None` if it holds a rare escape, such as a character by its number.
fn unescaped(inside: &str) -> Option<String> {
    let mut plain = String::new();
    let mut characters = inside.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            plain.push(character);
            continue;
        }
        match characters.next()? {
            'n' => plain.push('\n'),
            't' => plain.push('\t'),
            '\n' => {}
            itself @ ('\\' | '"' | '\'') => plain.push(itself),
            _ => return None,
        }
    }
    Some(plain)
}
