//! Turns the globs of picomatch, which Kimi Code uses, into ones whose only wildcard is `*`.

use sayso_policy::Verdict;

/// A pattern that spells out more rules than this is left as it is.
const MAX_ALTERNATIVES: usize = 32;
/// These need an escape there, and none here.
const PLAIN_HERE: [char; 8] = ['[', ']', '{', '}', '(', ')', '?', '.'];

/// A pattern, cut round its first choice.
struct Choice<'a> {
    before: &'a str,
    options: Vec<String>,
    after: &'a str,
}

/// Spells out a pattern's `{a,b}` and `[ab]`.
pub fn alternatives(pattern: &str, verdict: Verdict) -> Vec<String> {
    let mut starts = vec![String::new()];
    let mut rest = pattern;
    while let Some(Choice { before, options, after }) = first_choice(rest, verdict) {
        if starts.len() * options.len() > MAX_ALTERNATIVES {
            return vec![pattern.to_owned()];
        }
        let mut longer = Vec::new();
        for start in &starts {
            longer.extend(options.iter().map(|option| format!("{start}{before}{option}")));
        }
        starts = longer;
        rest = after;
    }
    starts.into_iter().map(|start| start + rest).collect()
}

/// `None` too if the first one is more than a plain list.
fn first_choice(pattern: &str, verdict: Verdict) -> Option<Choice<'_>> {
    let (before, from_bracket) = pattern.split_at(pattern.find(['{', '['])?);
    if before.ends_with('\\') {
        return None;
    }
    if let Some(braced) = from_bracket.strip_prefix('{') {
        let (list, after) = braced.split_once('}')?;
        let is_plain = list.contains(',') && !list.contains(['{', '[', '\\']);
        return is_plain.then(|| Choice { before, options: list.split(',').map(str::to_owned).collect(), after });
    }
    let (letters, after) = from_bracket.strip_prefix('[')?.split_once(']')?;
    if letters.is_empty() || !letters.chars().all(char::is_alphanumeric) {
        return None;
    }
    let mut options: Vec<String> = letters.chars().map(String::from).collect();
    if verdict != Verdict::Allow {
        // There `x[dev]` matches that very text too.
        options.push(format!("\\[{letters}\\]"));
    }
    Some(Choice { before, options, after })
}

/// A glob whose only wildcard is `*`.
pub struct Starred {
    pub glob: String,
    /// It matches more than the one that it was made from.
    pub is_wider: bool,
}

/// Puts `*` in place of each `?`, class, group and choice in braces. The result matches no less.
pub fn with_only_stars(glob: &str) -> Starred {
    let mut is_wider = false;
    let mut plain = String::new();
    let mut rest = glob;
    while let Some(first) = rest.chars().next() {
        if let Some(escaped) = rest.strip_prefix('\\')
            && let Some(after) = escaped.strip_prefix(PLAIN_HERE)
        {
            plain += &escaped[..escaped.len() - after.len()];
            rest = after;
            continue;
        }
        let special = special_length(rest);
        is_wider |= special.is_some();
        match special {
            Some(_) if plain.ends_with('*') => {}
            Some(_) => plain.push('*'),
            None => plain.push(first),
        }
        rest = &rest[special.unwrap_or(first.len_utf8())..];
    }
    Starred { glob: plain, is_wider }
}

/// The length in bytes of the special part that `glob` starts with.
fn special_length(glob: &str) -> Option<usize> {
    let mut characters = glob.chars();
    match (characters.next()?, characters.next()) {
        ('@' | '+' | '!' | '?', Some('(')) | ('(', _) => bracketed_length(glob, '(', ')'),
        ('[', _) => bracketed_length(glob, '[', ']'),
        // Braces with no choice in them, as in `find -exec rm {} +`, are plain text.
        ('{', _) => bracketed_length(glob, '{', '}').filter(|end| holds_choice(&glob[..*end])),
        ('\\', Some(escaped)) => Some(1 + escaped.len_utf8()),
        ('?', _) => Some(1),
        _ => None,
    }
}

fn holds_choice(braces: &str) -> bool {
    braces.contains(',') || braces.contains("..")
}

/// Up to the bracket that closes the first one.
fn bracketed_length(glob: &str, open: char, close: char) -> Option<usize> {
    let mut depth = 0;
    for (at, character) in glob.char_indices() {
        if character == open {
            depth += 1;
        } else if character == close {
            depth -= 1;
            if depth == 0 {
                return Some(at + close.len_utf8());
            }
        }
    }
    None
}
