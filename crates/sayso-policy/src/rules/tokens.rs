//! Splits the text of a `Bash` rule into words and operators, as a shell would.

/// Pasted text brings these along unseen.
const INVISIBLE: [char; 5] = ['\u{200b}', '\u{200c}', '\u{200d}', '\u{2060}', '\u{feff}'];
/// The longer of two that start alike comes first.
const OPERATORS: &[(&str, Operator)] = &[
    ("&&", Operator::Then),
    ("||", Operator::Then),
    (";", Operator::Then),
    ("|&", Operator::Pipe),
    ("|", Operator::Pipe),
    ("&>>", Operator::Write),
    ("&>", Operator::Write),
    (">>", Operator::Write),
    (">|", Operator::Write),
    (">", Operator::Write),
    ("<", Operator::Read),
];
/// These look like redirects, but open no file. Rules treat them as words.
const NO_OPERATORS: &[&str] = &["2>&1", "1>&2", ">&2", "<<<", "<<", "<(", ">("];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    /// `&&`, `||` or `;`.
    Then,
    Pipe,
    Write,
    Read,
}

/// The words up to the next operator.
#[derive(Debug)]
pub(super) struct Segment {
    /// The operator before them.
    pub after: Option<Operator>,
    pub words: Vec<String>,
}

/// The text with ordinary spaces for all others, and without invisible characters.
pub(super) fn cleaned(text: &str) -> String {
    let visible = text.chars().filter(|c| !INVISIBLE.contains(c));
    visible.map(|c| if c.is_whitespace() && !c.is_ascii() { ' ' } else { c }).collect()
}

pub(super) fn segments(text: &str) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut after = None;
    let mut start = 0;
    let mut scanner = Scanner::default();
    let mut at = 0;
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        if scanner.is_at_top() {
            if let Some(word) = NO_OPERATORS.iter().find(|word| rest.starts_with(**word)) {
                at += word.trim_end_matches('(').len();
                continue;
            }
            if let Some((spelling, operator)) = OPERATORS.iter().find(|(spelling, _)| rest.starts_with(spelling)) {
                segments.push(Segment { after, words: words(without_descriptor(&text[start..at], *operator)) });
                after = Some(*operator);
                at += spelling.len();
                start = at;
                continue;
            }
        }
        scanner.take(c);
        at += c.len_utf8();
    }
    segments.push(Segment { after, words: words(&text[start..]) });
    segments
}

/// The `2` of `2>` belongs to the operator.
fn without_descriptor(text: &str, operator: Operator) -> &str {
    let shorter = text.strip_suffix(" 2").or(text.strip_suffix(" 1"));
    shorter.filter(|_| operator == Operator::Write).unwrap_or(text)
}

/// Follows quotes, escapes and brackets, inside which nothing is an operator.
#[derive(Default)]
struct Scanner {
    quote: Option<char>,
    is_escaped: bool,
    brackets: usize,
}

impl Scanner {
    fn is_at_top(&self) -> bool {
        self.quote.is_none() && !self.is_escaped && self.brackets == 0
    }

    fn take(&mut self, c: char) {
        match (c, self.quote) {
            _ if self.is_escaped => self.is_escaped = false,
            ('\\', None | Some('"')) => self.is_escaped = true,
            (_, Some(quote)) if c == quote => self.quote = None,
            ('\'' | '"' | '`', None) => self.quote = Some(c),
            ('(', None) => self.brackets += 1,
            (')', None) => self.brackets = self.brackets.saturating_sub(1),
            _ => {}
        }
    }
}

/// Splits at blanks alone if a quote is left open, or a `#` could start a comment.
fn words(text: &str) -> Vec<String> {
    let may_hold_comment = text.starts_with('#') || text.contains(" #");
    let as_shell = if may_hold_comment { None } else { shlex::split(text) };
    let words = as_shell.unwrap_or_else(|| {
        let unquoted = |word: &str| word.trim_start_matches(['"', '\'']).to_owned();
        text.split_whitespace().map(unquoted).collect()
    });
    words.into_iter().map(with_tilde).collect()
}

fn with_tilde(word: String) -> String {
    let in_home = word.strip_prefix("$HOME").or(word.strip_prefix("${HOME}"));
    match in_home {
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '*']) => format!("~{rest}"),
        _ => word,
    }
}
