//! Limits that are checked before the parser runs, since it recurses and backtracks without any of its own.

use brush_parser::{Token, TokenizerOptions};

/// A longer command is not understood.
pub const MAX_COMMAND_BYTES: usize = 128 * 1024;
const MAX_TOKENS: usize = 8000;
const MAX_NESTING: usize = 8;
const MAX_NESTING_IN_WORD: usize = 6;
/// A heredoc's end can hide a closing word from our count, so the parser has the last say on this many.
const MAX_LEFT_OPEN: usize = 3;
const MAX_OPEN_EXPANSIONS: usize = 64;
const MAX_TEST_TOKENS: usize = 100;

pub(super) const ARITHMETIC: &str = "it cannot be told what in it is arithmetic, and what a command";
pub(super) const TOO_DEEP: &str = "it nests too deep, or leaves a bracket open";
pub(super) const COPROCESS: &str = "it starts a coprocess";

/// After one of these keywords, another may come.
const KEEP_COMMAND_POSITION: &[&str] =
    &["{", "}", "!", "if", "then", "else", "elif", "fi", "while", "until", "do", "done", "esac", "time", "-p"];

pub(super) fn check_length(text: &str) -> Result<(), &'static str> {
    if text.len() > MAX_COMMAND_BYTES {
        return Err("it is longer than 128 KiB");
    }
    Ok(())
}

pub(super) fn check_text(text: &str) -> Result<(), &'static str> {
    check_length(text)?;
    if text.contains(['\0', '\u{1}', '\u{7f}']) {
        return Err("it holds a control character that bash treats specially");
    }
    let open_expansions = text.split('$').skip(1).filter(|after_dollar| may_nest(after_dollar)).count();
    if open_expansions > MAX_OPEN_EXPANSIONS {
        return Err("it holds more than 64 nested or quoted expansions");
    }
    Ok(())
}

/// Quoting is not known yet, so each expansion counts that does not plainly end before another can start.
fn may_nest(after_dollar: &str) -> bool {
    let closer = match after_dollar.as_bytes().first() {
        Some(b'(') => ')',
        Some(b'{') => '}',
        Some(b'[') => ']',
        _ => return after_dollar.starts_with("\\\n"),
    };
    let plain_start = after_dollar[1..].split(['\'', '"', '\\', '`', '#', '(', '<']).next().unwrap_or_default();
    !plain_start.contains(closer)
}

/// With an empty heredoc tag, the tokenizer never returns unless the text ends in a word. So one is added, and taken off.
pub(super) fn tokenize(text: &str, options: &TokenizerOptions) -> Option<Vec<Token>> {
    let mut tokens = brush_parser::uncached_tokenize_str(&format!("{text}\n:"), options).ok()?;
    let added_word = tokens.pop()?;
    let added_newline = tokens.pop()?;
    if added_word.to_str() != ":" || added_newline.to_str() != "\n" {
        return None;
    }
    Some(tokens)
}

pub(super) fn check_tokens(tokens: &[Token]) -> Result<(), &'static str> {
    if tokens.len() > MAX_TOKENS {
        return Err("it has more than 8,000 words");
    }
    let has_heredoc = tokens.iter().any(|token| matches!(token.to_str(), "<<" | "<<-"));
    let mut nesting = Nesting { tokens, has_heredoc, at_command: true, ..Nesting::default() };
    for at in 0..tokens.len() {
        nesting.take(at)?;
    }
    if nesting.closers.len() > MAX_LEFT_OPEN {
        return Err(TOO_DEEP);
    }
    Ok(())
}

/// What is open at one point of a script's tokens.
#[derive(Default)]
struct Nesting<'tokens> {
    tokens: &'tokens [Token],
    has_heredoc: bool,
    /// The token that ends each open construct, innermost last.
    closers: Vec<&'static str>,
    /// The next word starts a command, and so may be a keyword.
    at_command: bool,
    /// Where the open `[[` is.
    test_start: Option<usize>,
    /// A heredoc has started on this line, and its text is still to come.
    awaits_heredoc: bool,
}

impl Nesting<'_> {
    fn take(&mut self, at: usize) -> Result<(), &'static str> {
        let text = self.tokens[at].to_str();
        let after_function_name = at >= 2 && self.tokens[at - 2].to_str() == "function";
        if text == "]]" {
            self.test_start = None;
        }
        if matches!(self.tokens[at], Token::Operator(..)) {
            self.take_operator(text, at)?;
            let is_redirect = text.contains(['<', '>']);
            self.at_command = !is_redirect;
        } else if self.at_command || after_function_name {
            self.take_keyword(text, at)?;
            self.at_command = KEEP_COMMAND_POSITION.contains(&text);
        }
        let test_is_too_long = self.test_start.is_some_and(|start| at - start > MAX_TEST_TOKENS);
        if self.closers.len() > MAX_NESTING || test_is_too_long {
            return Err(TOO_DEEP);
        }
        Ok(())
    }

    fn take_operator(&mut self, text: &str, at: usize) -> Result<(), &'static str> {
        let after_bracket = at >= 1 && self.tokens[at - 1].to_str() == "(";
        match text {
            // Bash tries `((` as arithmetic first, and then reads its heredocs in another way.
            "(" if after_bracket && self.has_heredoc => return Err(ARITHMETIC),
            "(" if self.awaits_heredoc => return Err("it opens a bracket between a heredoc's start and its text"),
            "(" => self.closers.push(")"),
            "<<" | "<<-" => self.awaits_heredoc = true,
            "\n" => self.awaits_heredoc = false,
            _ => self.close(text),
        }
        Ok(())
    }

    /// Takes a word that stands where a keyword may.
    fn take_keyword(&mut self, text: &str, at: usize) -> Result<(), &'static str> {
        match text {
            "{" => self.closers.push("}"),
            "if" => self.closers.push("fi"),
            "case" => self.closers.push("esac"),
            "for" | "while" | "until" | "select" => self.closers.push("done"),
            "coproc" => return Err(COPROCESS),
            "[[" => self.test_start = self.test_start.or(Some(at)),
            _ => self.close(text),
        }
        Ok(())
    }

    fn close(&mut self, text: &str) {
        if self.closers.last() == Some(&text) {
            self.closers.pop();
        }
    }
}

/// The tokenizer can lose the inside of an expansion, as it does after a heredoc's opening on the same line.
pub(super) fn check_nothing_lost(text: &str, tokens: &[Token]) -> Result<(), &'static str> {
    let mut expansions = tokens.iter().filter(|token| token.to_str().contains(['$', '`'])).peekable();
    if expansions.peek().is_none() {
        return Ok(());
    }
    let source: Vec<char> = text.chars().collect();
    if !expansions.all(|token| is_as_written(token, &source)) {
        return Err("it has an expansion in a place where that is not followed");
    }
    Ok(())
}

/// Whether the source has the token's text at the token's place, spaces and backslashes aside.
fn is_as_written(token: &Token, source: &[char]) -> bool {
    let is_kept = |c: &char| !c.is_whitespace() && *c != '\\';
    let mut written = source.iter().skip(token.location().start.index).copied().filter(is_kept);
    for c in token.to_str().chars().filter(is_kept) {
        if written.next() != Some(c) {
            return false;
        }
    }
    true
}

/// The two kinds of text that the parser returns raw.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RawKind {
    Word,
    /// It reads as if it stood in double quotes.
    HeredocBody,
}

/// Whether the brackets and quotes of one word close, within the limit.
pub(super) fn word_is_shallow(word: &str, kind: RawKind) -> bool {
    let mut closers = Vec::new();
    let mut bytes = word.bytes();
    let mut previous = 0;
    while let Some(byte) = bytes.next() {
        let closer = closers.last().copied();
        let in_text = match closer {
            Some(closer) => closer == b'"',
            None => kind == RawKind::HeredocBody,
        };
        let single_quotes_count = !in_text && !matches!(closer, Some(b'}' | b'`'));
        let after_dollar = previous == b'$';
        match byte {
            b'\\' => {
                bytes.next();
            }
            _ if closer == Some(byte) => {
                closers.pop();
            }
            b'\'' if single_quotes_count => skip_single_quotes(&mut bytes, previous),
            b'"' if !in_text => closers.push(b'"'),
            b'`' => closers.push(b'`'),
            b'(' if after_dollar || !in_text => closers.push(b')'),
            b'{' if after_dollar => closers.push(b'}'),
            b'[' if after_dollar || matches!(closer, Some(b']' | b'}')) => closers.push(b']'),
            // The parser does not see comments inside a substitution, where one can hide a closing bracket.
            b'#' if closer == Some(b')') && ends_word(previous) => return false,
            _ => {}
        }
        if closers.len() > MAX_NESTING_IN_WORD {
            return false;
        }
        previous = byte;
    }
    closers.is_empty()
}

fn ends_word(byte: u8) -> bool {
    byte.is_ascii_whitespace() || b"(;&|)".contains(&byte)
}

/// Moves past the closing quote. Only in `$'…'` can a backslash escape it.
fn skip_single_quotes(bytes: &mut std::str::Bytes<'_>, before_quote: u8) {
    while let Some(byte) = bytes.next() {
        if byte == b'\'' {
            return;
        }
        if byte == b'\\' && before_quote == b'$' {
            bytes.next();
        }
    }
}
