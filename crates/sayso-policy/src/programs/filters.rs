//! Tells whether a `sed`, `awk` or `jq` program plainly only filters. Any doubt is a no.

use std::str::CharIndices;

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

/// In awk, `>` and `|` redirect only in a print statement. A `print` that is really in a string can only add doubt.
fn may_redirect(program: &str) -> bool {
    program.match_indices("print").any(|(at, word)| {
        let rest = &program[at + word.len()..];
        statement_may_redirect(rest.strip_prefix('f').unwrap_or(rest))
    })
}

/// `arguments` is all that follows a `print`. A statement may go on after a newline, so that does not end it.
fn statement_may_redirect(arguments: &str) -> bool {
    let mut open_brackets = 0_usize;
    let mut chars = arguments.char_indices();
    while let Some((at, c)) = chars.next() {
        let (before, rest) = arguments.split_at(at);
        match c {
            ';' | '}' => return false,
            '"' => skip_string(&mut chars),
            '(' => open_brackets += 1,
            ')' => open_brackets = open_brackets.saturating_sub(1),
            '/' if ends_in_value(before) => {}
            // A regular expression or a comment may hide where the statement ends.
            '/' | '#' | '\\' => return rest.contains(['>', '|']),
            '|' if rest.starts_with("||") => {
                chars.next();
            }
            '|' => return true,
            '>' if open_brackets == 0 => return true,
            _ => {}
        }
    }
    false
}

/// Moves past the quote that ends a string.
fn skip_string(chars: &mut CharIndices<'_>) {
    while let Some((_, c)) = chars.next() {
        match c {
            '"' => return,
            '\\' => {
                chars.next();
            }
            _ => {}
        }
    }
}

/// Whether a `/` after this code surely divides.
fn ends_in_value(code: &str) -> bool {
    // On a later line another statement may have started, and versions of awk disagree on a bare `length`.
    let is_doubtful = code.contains('\n') || code.trim_end().ends_with("length");
    !is_doubtful && code.trim_end().ends_with(|c: char| c.is_ascii_alphanumeric() || ")]".contains(c))
}

fn jq(program: &str) -> bool {
    // yq takes its program from a file with such a name.
    if program.ends_with(".yq") {
        return false;
    }
    let mut start = 0;
    for word in program.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        let at = start + program[start..].find(word).unwrap_or(0);
        start = at + word.len();
        // A word after a dot is a field's name. `..env` is not one in every dialect.
        let before = &program[..at];
        let is_field = before.ends_with('.') && !before.ends_with("..");
        if !is_field && reaches_out(word, &program[start..]) {
            return false;
        }
    }
    true
}

/// Whether a word of jq or yq reads a file or the environment, or runs code.
fn reaches_out(word: &str, after: &str) -> bool {
    const WORDS: &[&str] = &["env", "ENV", "import", "include", "strenv", "eval", "system", "modulemeta"];
    // yq needs no gap between two words, and has names such as `strload` and `load_xml`.
    const IN_CALLS: &[&str] = &["load", "env", "eval", "system"];
    let is_called = after.trim_start().starts_with('(');
    let is_such_a_call = is_called && IN_CALLS.iter().any(|part| word.contains(part));
    WORDS.contains(&word) || word.starts_with("load") || word.contains("envsubst") || is_such_a_call
}
