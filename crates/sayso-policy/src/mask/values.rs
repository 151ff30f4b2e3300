//! Tells a secret from what else is written in a secret's place: a variable, a path or a stand-in.

use super::MASK;

pub(super) const MIN_BYTES: usize = 3;
const MIN_UNLIKE_A_WORD: usize = 6;
const MAX_EXTENSION_BYTES: usize = 4;

/// These keep nothing secret, and hiding them all over a call would make it unreadable.
#[rustfmt::skip]
const STAND_INS: &[&str] = &[
    "true", "false", "yes", "off", "none", "null", "nil", "undefined", "string", "str", "number", "boolean", "required",
    "optional", "test", "dummy", "fake", "password", "pass", "secret", "token", "key", "bearer", "basic", "read",
    "write", "include", "inherit", "stdin", "await", "new", "value",
];

const PATH_STARTS: &[&str] =
    &["./", "../", "~/", "/dev/", "/etc/", "/home/", "/opt/", "/run/", "/tmp/", "/usr/", "/var/", "/Users/", "file:"];

pub(super) enum Written<'a> {
    Literal(&'a str),
    Variable(&'a str),
}

/// A command in the value is left out, with all after it: the log must show what ran.
pub(super) fn parts(value: &str) -> Vec<Written<'_>> {
    let before_command = value.split("$(").next().unwrap_or_default();
    let mut rest = match before_command.split_once('`') {
        Some((before, command)) if command.contains('`') => before,
        _ => before_command,
    };
    if let Some(name) = rest.strip_prefix('$').filter(|name| is_usual_variable(name)) {
        return vec![Written::Variable(name)];
    }
    let mut parts = Vec::new();
    while let Some((before, after)) = rest.split_once("${") {
        let (inside, after) = after.split_once('}').unwrap_or((after, ""));
        let (name, default) = inside.split_once(":-").or_else(|| inside.split_once(":=")).unwrap_or((inside, ""));
        parts.push(Written::Variable(name));
        parts.push(Written::Literal(default));
        parts.extend([before].into_iter().filter(|text| is_unlike_a_word(text)).map(Written::Literal));
        rest = after;
    }
    if parts.is_empty() || is_unlike_a_word(rest) {
        parts.push(Written::Literal(rest));
    }
    parts
}

/// `$ecr3tWord` is more likely a password.
fn is_usual_variable(name: &str) -> bool {
    let is_mixed = name.contains(char::is_lowercase) && name.contains(char::is_uppercase) && has_digit(name);
    is_identifier(name) && !is_mixed
}

pub(super) fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(super) fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

pub(super) fn may_be_secret(value: &str) -> bool {
    let is_template = value.starts_with("{{") || (value.starts_with('<') && value.ends_with('>'));
    let is_pattern = value.starts_with(".*") || value.starts_with("[^");
    let is_address = value.starts_with("http://") || value.starts_with("https://");
    let is_path = PATH_STARTS.iter().any(|start| value.starts_with(start));
    let is_stand_in = STAND_INS.iter().any(|word| word.eq_ignore_ascii_case(value)) || value.starts_with(MASK);
    let is_something_else = is_template || is_pattern || is_address || is_path || is_stand_in;
    value.len() >= MIN_BYTES && value.contains(char::is_alphanumeric) && !is_something_else
}

/// Whether a value is odd enough to count where the place alone leaves a doubt.
pub(super) fn is_unlike_a_word(value: &str) -> bool {
    let is_odd = has_digit(value) || value.trim_end_matches('!').contains(['!', '#', '%', '^']);
    let is_one_word = value.contains(char::is_alphabetic) && !value.contains(char::is_whitespace);
    value.len() >= MIN_UNLIKE_A_WORD && is_odd && is_one_word && !is_file_name(value)
}

pub(super) fn is_file_name(value: &str) -> bool {
    let is_extension =
        |end: &str| (1..=MAX_EXTENSION_BYTES).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_lower_case_path = value.contains('/') && !value.contains(char::is_uppercase);
    is_lower_case_path || value.rsplit_once('.').is_some_and(|(_, end)| is_extension(end))
}

/// With a backslash before each of these characters.
pub(super) fn escaped(text: &str, is_special: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_special(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
