//! Tells whether a `sed`, `awk` or `jq` program plainly only filters. Any doubt is a no.

use super::table::Role;

const MAX_PROGRAM_BYTES: usize = 4096;

pub(crate) fn only_filters(language: Role, program: &str) -> bool {
    match language {
        _ if program.len() > MAX_PROGRAM_BYTES => false,
        Role::Sed => sed(program).is_some(),
        Role::Awk => awk(program),
        _ => jq(program),
    }
}

fn sed(mut rest: &str) -> Option<()> {
    loop {
        rest =
            rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c.is_ascii_digit() || ";{}$,!~+".contains(c));
        let mut chars = rest.chars();
        let Some(command) = chars.next() else { return Some(()) };
        rest = chars.as_str();
        match command {
            '/' => rest = past(rest, '/', true)?.trim_start_matches(['I', 'M']),
            's' | 'y' => {
                let delimiter = chars.next().filter(|c| c.is_ascii_punctuation() && !"\\[]".contains(*c))?;
                rest = past(past(chars.as_str(), delimiter, command == 's')?, delimiter, false)?;
                rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM".contains(c));
            }
            ':' | 'b' | 't' | 'T' => {
                rest = rest.trim_start_matches(' ').trim_start_matches(|c: char| c.is_ascii_alphanumeric());
                // Past a label, versions of sed disagree on where a command ends.
                rest.chars().next().is_none_or(|c| ";\n".contains(c)).then_some(())?;
            }
            'p' | 'P' | 'd' | 'D' | 'q' | 'Q' | 'n' | 'N' | 'g' | 'G' | 'h' | 'H' | 'x' | 'l' | 'z' | '=' => {}
            _ => return None,
        }
    }
}

/// What follows the next unescaped delimiter.
fn past(text: &str, delimiter: char, is_regex: bool) -> Option<&str> {
    let (mut chars, mut is_plain) = (text.chars(), false);
    loop {
        match chars.next()? {
            '\\' => _ = chars.next()?,
            '\n' => return None,
            '[' if is_regex => {
                // Versions of sed also disagree on whether a delimiter counts inside brackets.
                let set = chars.as_str().strip_prefix('^').unwrap_or(chars.as_str());
                let mut end = set.chars().next()?.len_utf8() * usize::from(set.starts_with(']'));
                while !set[end..].starts_with(']') {
                    let class = ["[:", "[.", "[="].iter().any(|open| set[end..].starts_with(open));
                    end += if class { set[end + 2..].find(":]")? + 4 } else { set[end..].chars().next()?.len_utf8() };
                }
                if set[..end].contains(delimiter) && !std::mem::replace(&mut is_plain, true) && !is_plain_after(set) {
                    return None;
                }
                chars = set[end + 1..].chars();
            }
            c if c == delimiter => return Some(chars.as_str()),
            _ => {}
        }
    }
}

/// However it is split into commands, text without these letters cannot read, write or run anything.
fn is_plain_after(rest: &str) -> bool {
    !rest.contains(['w', 'W', 'e', 'r', 'R'])
}

fn awk(program: &str) -> bool {
    const REACHES_OUT: &[&str] = &["system", "getline", "ENVIRON", "ARGV", "ARGC", "SYMTAB", "PROCINFO", "@", "\\\n"];
    // `>` and `|` redirect only after a print. Strings can be told from patterns only if there is no slash.
    let after_print = program.split_once("print").map_or("", |(_, rest)| rest);
    let strings_are_clear = !program.contains('#') && !program.contains("\\\"") && quotes_stay_out_of_patterns(program);
    let in_string = program[..program.len() - after_print.len()].matches('"').count() % 2;
    let mut code = after_print.split('"').enumerate().filter(|(n, _)| !strings_are_clear || n % 2 == in_string);
    !REACHES_OUT.iter().any(|word| program.contains(word)) && !code.any(|(_, code)| code.contains(['>', '|']))
}

/// A quote inside `/…/` is not a string's start, so none may stand between two slashes.
fn quotes_stay_out_of_patterns(program: &str) -> bool {
    let between = program.split_once('/').and_then(|(_, rest)| rest.rsplit_once('/'));
    between.is_none_or(|(between, _)| !between.contains('"'))
}

fn jq(program: &str) -> bool {
    const REACHES_OUT: &[&str] =
        &["env", "ENV", "import", "include", "strenv", "envsubst", "eval", "system", "modulemeta"];
    // A word after a dot is a field's name. `..env` is not one in every dialect.
    let is_field = |before: &str| before.ends_with('.') && !before.ends_with("..");
    let mut start = 0;
    program.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').all(|word| {
        let at = program[start..].find(word).map_or(start, |offset| start + offset);
        start = at + word.len();
        !(REACHES_OUT.contains(&word) || word.starts_with("load")) || is_field(&program[..at])
    })
}
