//! Limits that are checked before the parser runs, since it recurses and backtracks without any of its own.

use brush_parser::{Token, TokenizerOptions};

/// A longer command is not understood.
pub const MAX_COMMAND_BYTES: usize = 128 * 1024;
const MAX_TOKENS: usize = 8000;
const MAX_NESTING: usize = 8;
const MAX_OPEN_EXPANSIONS: usize = 64;
const MAX_TEST_TOKENS: usize = 100;

pub(super) const ARITHMETIC: &str = "arithmetic can run code, and two opening brackets may be arithmetic";
pub(super) const TOO_DEEP: &str = "it nests too deep, or leaves a bracket open";

pub(super) fn check_text(text: &str) -> Result<(), &'static str> {
    if text.len() > MAX_COMMAND_BYTES {
        return Err("it is longer than 128 KiB");
    }
    if text.contains(['\0', '\u{1}', '\u{7f}']) {
        return Err("it holds a control character that bash treats specially");
    }
    // Quoting is not known yet, so count each expansion that does not plainly end before another can start.
    let may_nest = |rest: &str| {
        let closer = match rest.as_bytes().first() {
            Some(b'(') => ')',
            Some(b'{') => '}',
            Some(b'[') => ']',
            _ => return rest.starts_with("\\\n"),
        };
        !rest[1..].split(['\'', '"', '\\', '`', '#', '(', '<']).next().is_some_and(|plain| plain.contains(closer))
    };
    match text.split('$').skip(1).filter(|rest| may_nest(rest)).count() {
        0..=MAX_OPEN_EXPANSIONS => Ok(()),
        _ => Err("it holds more than 64 nested or quoted expansions"),
    }
}

/// With an empty heredoc tag, the tokenizer never returns unless the text ends in a word. So one is added, and taken off.
pub(super) fn tokenize(text: &str, options: &TokenizerOptions) -> Option<Vec<Token>> {
    let mut tokens = brush_parser::uncached_tokenize_str(&format!("{text}\n:"), options).ok()?;
    (tokens.pop()?.to_str() == ":" && tokens.pop()?.to_str() == "\n").then_some(tokens)
}

pub(super) fn check_tokens(tokens: &[Token]) -> Result<(), &'static str> {
    if tokens.len() > MAX_TOKENS {
        return Err("it has more than 8,000 words");
    }
    let has_heredoc = tokens.iter().any(|token| matches!(token.to_str(), "<<" | "<<-"));
    let (mut open, mut at_command, mut test_start, mut awaits_heredoc) = (Vec::new(), true, None, false);
    for (at, token) in tokens.iter().enumerate() {
        let (text, is_operator) = (token.to_str(), matches!(token, Token::Operator(..)));
        let after_function_name = at > 1 && tokens[at - 2].to_str() == "function";
        let is_keyword = !is_operator && (at_command || after_function_name);
        match text {
            // Bash tries `((` as arithmetic first, and then reads its heredocs in another way.
            "(" if is_operator && has_heredoc && at > 0 && tokens[at - 1].to_str() == "(" => return Err(ARITHMETIC),
            "(" if is_operator && awaits_heredoc => {
                return Err("it opens a bracket between a heredoc's start and its text");
            }
            "<<" | "<<-" | "\n" if is_operator => awaits_heredoc = text != "\n",
            "(" if is_operator => open.push(")"),
            "{" if is_keyword => open.push("}"),
            "if" if is_keyword => open.push("fi"),
            "case" if is_keyword => open.push("esac"),
            "for" | "while" | "until" | "select" if is_keyword => open.push("done"),
            "coproc" if is_keyword => return Err("it starts a coprocess"),
            "[[" if is_keyword => test_start = test_start.or(Some(at)),
            "]]" => test_start = None,
            _ if (is_operator || is_keyword) && open.last() == Some(&text) => _ = open.pop(),
            _ => {}
        }
        if open.len() > MAX_NESTING || test_start.is_some_and(|start| at - start > MAX_TEST_TOKENS) {
            return Err(TOO_DEEP);
        }
        let keeps_command_position =
            ["{", "}", "!", "if", "then", "else", "elif", "fi", "while", "until", "do", "done", "esac", "time", "-p"];
        at_command = is_operator && !text.contains(['<', '>']) || is_keyword && keeps_command_position.contains(&text);
    }
    // A heredoc's end can hide a closing word from this count, so the parser has the last say on shallow ones.
    if open.len() > 3 { Err(TOO_DEEP) } else { Ok(()) }
}

/// The tokenizer can lose the inside of an expansion, as it does after a heredoc's opening on the same line.
pub(super) fn check_nothing_lost(text: &str, tokens: &[Token]) -> Result<(), &'static str> {
    let is_kept = |c: &char| !c.is_whitespace() && *c != '\\';
    let mut expansions = tokens.iter().filter(|token| token.to_str().contains(['$', '`'])).peekable();
    let source: Vec<char> = expansions.peek().map(|_| text.chars().collect()).unwrap_or_default();
    let is_whole = |token: &Token| {
        let mut written = source.iter().skip(token.location().start.index).copied().filter(is_kept);
        token.to_str().chars().filter(is_kept).all(|c| written.next() == Some(c))
    };
    if expansions.all(is_whole) { Ok(()) } else { Err("it has an expansion in a place where that is not followed") }
}

/// Whether the brackets and quotes of one word close, within the limit.
pub(super) fn word_is_shallow(word: &str, is_heredoc: bool) -> bool {
    let (mut open, mut bytes) = (Vec::new(), word.bytes());
    let mut previous = 0;
    while let Some(byte) = bytes.next() {
        let in_text = open.last().map_or(is_heredoc, |closer| *closer == b'"');
        let in_parentheses = open.last() == Some(&b')');
        match byte {
            b'\\' => _ = bytes.next(),
            _ if open.last() == Some(&byte) => _ = open.pop(),
            b'\'' if !in_text && open.last() != Some(&b'}') && open.last() != Some(&b'`') => {
                while let Some(inside) = bytes.next().filter(|inside| *inside != b'\'') {
                    if inside == b'\\' && previous == b'$' {
                        bytes.next();
                    }
                }
            }
            b'"' if !in_text => open.push(byte),
            b'`' => open.push(byte),
            b'(' if previous == b'$' || !in_text => open.push(b')'),
            b'{' if previous == b'$' => open.push(b'}'),
            b'[' if previous == b'$' || open.last().is_some_and(|closer| b"]}".contains(closer)) => open.push(b']'),
            // The parser does not see comments inside a substitution, where one can hide a closing bracket.
            b'#' if in_parentheses && (previous.is_ascii_whitespace() || b"(;&|)".contains(&previous)) => return false,
            _ => {}
        }
        if open.len() > MAX_NESTING / 2 + 2 {
            return false;
        }
        previous = byte;
    }
    open.is_empty()
}
