//! Finds secrets in a text of any kind, in one pass over its words: a command, a body, SQL, code or prose.

use super::finder::Finder;
use super::names::{Secrecy, secrecy};
use super::values::{has_digit, is_file_name, is_identifier, is_unlike_a_word, may_be_secret};
use super::{programs, random, references, tokens};

/// A value is looked for so far after its name. That bounds the work for each word.
const MAX_VALUE_BYTES: usize = 4096;
/// How many words after `DB_PASSWORD` a `value`, or expect's `send`, still gives its value. So for `IDENTIFIED … BY`.
const REACH: usize = 3;

/// They stand between `Authorization:` and the secret.
const SCHEMES: &[&str] = &["bearer", "basic", "token", "bot", "apikey", "api-key", "key", "ssws", "oauth", "splunk"];

/// Whether a text is worth reading as commands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hint {
    /// It speaks of a secret, or of a program that takes one.
    Seen,
    None,
}

/// What joins a name to its value.
#[derive(Clone, Copy, PartialEq)]
enum Joint {
    /// `NAME=VALUE`, `--name VALUE` or `<name>VALUE`.
    Tight,
    /// `name: value` or `name = value`, which code and prose have too.
    Spaced,
    /// A space, a comma or a bracket.
    Adjacent,
}

impl Finder {
    pub fn text(&mut self, text: &str) -> Hint {
        self.random_words(text);
        let mut hint = Hint::None;
        let mut since_name = usize::MAX;
        let mut named_until = 0;
        for (start, word) in runs(text, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')) {
            let after = &text[start + word.len()..];
            self.by_shape(word, &text[start..]);
            if let Some(url) = after.strip_prefix("://") {
                self.url(url);
                if url.bytes().take_while(|byte| !b" /".contains(byte)).any(|byte| byte == b'$') {
                    hint = Hint::Seen;
                }
            }
            since_name = since_name.saturating_add(1);
            let is_its_value = since_name <= REACH && introduces_value(word, after);
            let secrecy = if is_its_value { Secrecy::Certain } else { secrecy(word) };
            if secrecy == Secrecy::Certain || word.eq_ignore_ascii_case("identified") {
                since_name = 0;
            }
            if secrecy != Secrecy::Plain || programs::hints_at_secret(word) {
                hint = Hint::Seen;
            }
            let is_name = secrecy != Secrecy::Plain && start >= named_until && !text[..start].ends_with('$');
            if is_name && !references::precedes_name_in_text(&text[..start], word, after) {
                let after = &after[..after.floor_char_boundary(MAX_VALUE_BYTES)];
                named_until = start + word.len() + self.named(word, secrecy, after).map_or(0, str::len);
            }
        }
        hint
    }

    fn by_shape(&mut self, word: &str, from_word: &str) {
        if word.len() >= tokens::MIN_BYTES && tokens::is_token(word) {
            self.keep(word.trim_end_matches('.'));
        }
        if let Some(at) = word.strip_suffix("-----BEGIN").map(str::len)
            && let Some(key) = tokens::private_key(&from_word[at..])
        {
            self.keep(key);
        }
    }

    fn random_words(&mut self, text: &str) {
        for (start, word) in runs(text, |byte| byte.is_ascii_alphanumeric() || b"+/_-".contains(&byte)) {
            if word.len() < random::MIN_BYTES {
                continue;
            }
            let is_in_path = word.contains('/') && text[..start].ends_with(['.', '~', '}', '$']);
            let is_digest = text[..start].ends_with("SHA256:") || text[..start].ends_with("h1:");
            if !is_in_path && !is_digest && random::looks_random(word) {
                self.keep(word);
            }
        }
    }

    /// Takes the value that follows a name, and gives it if it is a secret.
    fn named<'a>(&mut self, name: &str, secrecy: Secrecy, after: &'a str) -> Option<&'a str> {
        if let Some(password) = second_of_login(name, after) {
            self.add(password);
        }
        // As in `SET PASSWORD FOR name = '…'`.
        let after = after.strip_prefix(" FOR ").and_then(|user| user.find(" =").map(|at| &user[at..])).unwrap_or(after);
        let (joint, rest) = joint(name, after)?;
        if name.to_ascii_lowercase().ends_with("cookie") && joint != Joint::Adjacent {
            self.cookies(rest.trim_start_matches(['"', '\'', '\\']).split(['"', '\'', '\n']).next()?);
        }
        let value = Value::at_start_of(rest)?.past_scheme();
        let is_secret = match (secrecy, joint) {
            (_, Joint::Tight | Joint::Spaced) if value.text.starts_with('$') => secrecy == Secrecy::Certain,
            (Secrecy::Certain, Joint::Tight) => !value.is_code(),
            (Secrecy::Certain, Joint::Spaced) => value.is_quoted || !(value.is_code() || value.is_prose()),
            (Secrecy::Certain, Joint::Adjacent) if value.is_quoted && is_sql_word(name) => !is_file_name(value.text),
            (Secrecy::Possible, Joint::Adjacent) => false,
            _ => is_unlike_a_word(value.text) && !value.is_code(),
        };
        if !is_secret {
            return None;
        }
        self.add(value.text);
        may_be_secret(value.text).then_some(value.text)
    }

    /// Takes `NAME=VALUE; NAME=VALUE`.
    pub fn cookies(&mut self, cookies: &str) {
        for (_, value) in cookies.split([';', ' ']).filter_map(|cookie| cookie.split_once('=')) {
            if is_unlike_a_word(value) || value.starts_with('$') {
                self.add(value.trim_end_matches('\\'));
            }
        }
    }
}

/// Each longest run of such bytes, with where it starts. They must be ASCII.
fn runs(text: &str, belongs: impl Fn(u8) -> bool) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let start = at + bytes[at..].iter().position(|byte| belongs(*byte))?;
        at = start + bytes[start..].iter().take_while(|byte| belongs(**byte)).count();
        Some((start, &text[start..at]))
    })
}

fn introduces_value(word: &str, after: &str) -> bool {
    let is_by = word.eq_ignore_ascii_case("by") && after.starts_with(" '");
    is_by || matches!(word, "value" | "Value" | "--value" | "ParameterValue" | "BY" | "send")
}

/// The password of `auth=('NAME', 'PASSWORD')` or `login(name, 'PASSWORD')`.
fn second_of_login<'a>(name: &str, after: &'a str) -> Option<&'a str> {
    if !["auth", "Auth", "login"].iter().any(|ending| name.ends_with(ending)) {
        return None;
    }
    let (arguments, _) = after.trim_start_matches([' ', '=']).strip_prefix('(')?.split_once(')')?;
    let (_, second) = arguments.split_once(',')?;
    let value = Value::at_start_of(second.trim_start())?;
    value.is_quoted.then_some(value.text)
}

fn is_sql_word(name: &str) -> bool {
    name.eq_ignore_ascii_case("password") || name.eq_ignore_ascii_case("by")
}

/// What follows a name, and the text after that.
fn joint<'a>(name: &str, after: &'a str) -> Option<(Joint, &'a str)> {
    if let Some(rest) = [":-", ":=", "="].iter().find_map(|sign| after.strip_prefix(sign))
        && !rest.starts_with(['=', '>'])
    {
        return Some((Joint::Tight, rest));
    }
    if let Some(rest) = after.strip_prefix('>') {
        return rest.split_once('<').filter(|(_, end)| end.starts_with('/')).map(|(value, _)| (Joint::Tight, value));
    }
    let closed = after.trim_start_matches(['\\', '"', '\'', ']']);
    let next = closed.trim_start_matches([' ', '\t']);
    if next.starts_with("::") {
        return None;
    }
    if let Some(rest) = ["=>", ":=", "===", "==", "=", ":"].iter().find_map(|sign| next.strip_prefix(sign)) {
        return Some((Joint::Spaced, rest.trim_start_matches([' ', '\t'])));
    }
    if let Some(rest) = next.strip_prefix([',', '(']) {
        let rest = rest.trim_start_matches(' ');
        return rest.starts_with(['"', '\'', '\\']).then_some((Joint::Adjacent, rest));
    }
    if !after.starts_with([' ', '\t']) || next.starts_with('-') {
        return None;
    }
    let joint = if name.starts_with("--") { Joint::Tight } else { Joint::Adjacent };
    Some((joint, next.strip_prefix("is ").unwrap_or(next)))
}

#[derive(Clone, Copy)]
struct Value<'a> {
    text: &'a str,
    is_quoted: bool,
    /// What follows it.
    after: &'a str,
}

impl<'a> Value<'a> {
    fn at_start_of(rest: &'a str) -> Option<Self> {
        let rest = rest.strip_prefix('$').filter(|quoted| quoted.starts_with('\'')).unwrap_or(rest);
        let Some(quote) = ["\\\"", "\\'", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote)) else {
            return Self::bare(rest);
        };
        let inside = &rest[quote.len()..];
        // Such a quote closes the text that the name is in, as in `grep "token=" file`.
        if inside.starts_with([' ', ';', '|', ')', ',', '\n']) {
            return None;
        }
        let mut ends = inside.match_indices(quote).map(|(at, _)| at);
        match ends.find(|at| !inside[..*at].ends_with('\\')) {
            Some(end) if !inside[..end].contains('\n') => {
                Some(Self { text: &inside[..end], is_quoted: true, after: &inside[end..] })
            }
            _ => Self::bare(inside),
        }
    }

    fn bare(rest: &'a str) -> Option<Self> {
        if rest.starts_with(['{', '[', '=']) {
            return None;
        }
        let end = rest.find(|c: char| c.is_whitespace() || "\"'`;&|<>()\\".contains(c)).unwrap_or(rest.len());
        let mut text = &rest[..end];
        if rest[end..].starts_with('(') {
            text = text.trim_end_matches('$');
        }
        // In `a=1,b=2` the comma ends the value.
        if let Some((first, others)) = text.split_once(',')
            && others.contains(['=', ':'])
        {
            text = first;
        }
        if !text.contains("${") {
            text = text.trim_end_matches([',', '}', ']', '.', '/']);
        }
        Some(Self { text, is_quoted: false, after: &rest[text.len()..] })
    }

    /// The secret of `Bearer SECRET`.
    fn past_scheme(self) -> Self {
        let is_scheme = |word: &str| SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(word));
        if let Some((_, text)) = self.text.split_once(' ').filter(|(first, _)| is_scheme(first)) {
            return Self { text, ..self };
        }
        match self.after.strip_prefix(' ').and_then(Self::bare) {
            Some(next) if is_scheme(self.text) => next,
            _ => self,
        }
    }

    /// As in `token = fetch()` and `token=process.env.TOKEN`.
    fn is_code(self) -> bool {
        let is_field = self.text.contains('.') && self.text.split(['.', '?', '[']).all(is_identifier);
        let is_call = self.after.starts_with('(');
        !self.is_quoted && !has_digit(self.text) && (is_field || is_call)
    }

    /// As in `auth: add a test` and `{ token: other, … }`.
    fn is_prose(self) -> bool {
        let goes_on = match self.after.strip_prefix(' ') {
            Some(next) => !next.starts_with(['#', '-', ' ']),
            None => self.after.starts_with([',', ';', ')', '<', '|', '\\', '.']),
        };
        goes_on && !is_unlike_a_word(self.text)
    }
}
