//! Tells whether a `sed`, `awk` or `jq` program plainly only filters. Any doubt is a no.

use super::role::Role;

const MAX_PROGRAM_BYTES: usize = 4096;

pub(crate) fn only_filters(language: Role, program: &str) -> bool {
    if program.len() > MAX_PROGRAM_BYTES {
        return false;
    }
    match language {
        Role::Sed => sed(program),
        Role::Awk => awk(program),
        _ => jq(program),
    }
}

/// What stands between two delimiters in sed.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    /// A `[` opens a set.
    Regex,
    Text,
}

fn sed(program: &str) -> bool {
    let is_address_or_gap = |c: char| c.is_ascii_whitespace() || c.is_ascii_digit() || ";{}$,!~+".contains(c);
    let mut rest = program;
    loop {
        let mut chars = rest.trim_start_matches(is_address_or_gap).chars();
        let Some(command) = chars.next() else { return true };
        let Some(after) = past_command(command, chars.as_str()) else { return false };
        rest = after;
    }
}

/// What follows a sed command's arguments. `None` if the command may do more than filter.
fn past_command(command: char, arguments: &str) -> Option<&str> {
    match command {
        '/' => Some(past_delimiter(arguments, '/', Section::Regex)?.trim_start_matches(['I', 'M'])),
        's' => past_replacement(arguments, Section::Regex),
        'y' => past_replacement(arguments, Section::Text),
        ':' | 'b' | 't' | 'T' => past_label(arguments),
        'p' | 'P' | 'd' | 'D' | 'q' | 'Q' | 'n' | 'N' | 'g' | 'G' | 'h' | 'H' | 'x' | 'l' | 'z' | '=' => {
            Some(arguments)
        }
        _ => None,
    }
}

/// What follows `/from/to/flags`.
fn past_replacement(text: &str, from: Section) -> Option<&str> {
    let mut chars = text.chars();
    let delimiter = chars.next()?;
    if !delimiter.is_ascii_punctuation() || "\\[]".contains(delimiter) {
        return None;
    }
    let replacement = past_delimiter(chars.as_str(), delimiter, from)?;
    let flags = past_delimiter(replacement, delimiter, Section::Text)?;
    Some(flags.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM".contains(c)))
}

fn past_label(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(' ').trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    // Past a label, versions of sed disagree on where a command ends.
    let ends_plainly = rest.is_empty() || rest.starts_with([';', '\n']);
    ends_plainly.then_some(rest)
}

/// What follows the next unescaped delimiter.
fn past_delimiter(text: &str, delimiter: char, section: Section) -> Option<&str> {
    let mut chars = text.chars();
    let mut rest_is_plain = false;
    loop {
        match chars.next()? {
            '\\' => {
                chars.next()?;
            }
            '\n' => return None,
            '[' if section == Section::Regex => {
                let set = chars.as_str().strip_prefix('^').unwrap_or(chars.as_str());
                let end = end_of_set(set)?;
                // Versions of sed also disagree on whether a delimiter counts inside brackets.
                if set[..end].contains(delimiter) && !rest_is_plain {
                    if !is_plain_after(set) {
                        return None;
                    }
                    rest_is_plain = true;
                }
                chars = set[end + 1..].chars();
            }
            c if c == delimiter => return Some(chars.as_str()),
            _ => {}
        }
    }
}

/// Where the `]` is that closes a set, given what follows its `[` or `[^`.
fn end_of_set(set: &str) -> Option<usize> {
    // A `]` that comes first is a member.
    let mut rest = set.strip_prefix(']').unwrap_or(set);
    while !rest.starts_with(']') {
        if let Some(class) = ["[:", "[.", "[="].iter().find_map(|open| rest.strip_prefix(open)) {
            let (_name, after) = class.split_once(":]")?;
            rest = after;
        } else {
            let member = rest.chars().next()?;
            rest = &rest[member.len_utf8()..];
        }
    }
    Some(set.len() - rest.len())
}

/// However it is split into commands, text without these letters cannot read, write or run anything.
fn is_plain_after(rest: &str) -> bool {
    !rest.contains(['w', 'W', 'e', 'r', 'R'])
}

fn awk(program: &str) -> bool {
    const REACHES_OUT: &[&str] = &["system", "getline", "ENVIRON", "ARGV", "ARGC", "SYMTAB", "PROCINFO", "@", "\\\n"];
    let reaches_out = REACHES_OUT.iter().any(|word| program.contains(word));
    !reaches_out && !may_redirect(program)
}

/// In awk, `>` and `|` redirect only after a print, and outside strings.
fn may_redirect(program: &str) -> bool {
    let Some((before_print, after_print)) = program.split_once("print") else { return false };
    let strings_are_clear = !program.contains('#') && !program.contains("\\\"") && quotes_stay_out_of_patterns(program);
    let mut in_string = before_print.matches('"').count() % 2 == 1;
    for stretch in after_print.split('"') {
        let may_be_code = !in_string || !strings_are_clear;
        if may_be_code && stretch.contains(['>', '|']) {
            return true;
        }
        in_string = !in_string;
    }
    false
}

/// A quote inside `/…/` is not a string's start, so none may stand between two slashes.
fn quotes_stay_out_of_patterns(program: &str) -> bool {
    let between = program.split_once('/').and_then(|(_, rest)| rest.rsplit_once('/'));
    between.is_none_or(|(between, _)| !between.contains('"'))
}

fn jq(program: &str) -> bool {
    const REACHES_OUT: &[&str] =
        &["env", "ENV", "import", "include", "strenv", "envsubst", "eval", "system", "modulemeta"];
    let mut start = 0;
    for word in program.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        let at = start + program[start..].find(word).unwrap_or(0);
        start = at + word.len();
        let reaches_out = REACHES_OUT.contains(&word) || word.starts_with("load");
        // A word after a dot is a field's name. `..env` is not one in every dialect.
        let before = &program[..at];
        let is_field = before.ends_with('.') && !before.ends_with("..");
        if reaches_out && !is_field {
            return false;
        }
    }
    true
}
