//! Masks a script for a person who is to judge it. Its author must not be able to hide a command as a secret.

use std::ops::Range;

use super::finder::Finder;
use super::values::has_digit;
use super::{MASK, places_of};
use crate::call::Call;

/// Each costs a search of the whole script.
pub(super) const MAX_PLACES: usize = 64;
/// PEM has so many, and OpenSSH a few more.
const KEY_LINE_BYTES: usize = 64;

pub struct MaskedScript {
    pub text: String,
    /// It has too many secrets to check, and ends before the rest of them.
    pub is_cut: bool,
}

/// Hides a secret only where the script gives it away, and never words that may be a command.
pub fn mask_script(script: &str) -> MaskedScript {
    let Some(places) = places_of(&spellings_in(script), script) else {
        return MaskedScript { text: String::new(), is_cut: true };
    };
    let mut text = String::new();
    let mut copied = 0;
    for (count, place) in places.iter().enumerate() {
        text += &script[copied..place.start];
        if count == MAX_PLACES {
            return MaskedScript { text, is_cut: true };
        }
        let found = &script[place.clone()];
        if !is_found_at(place, &places, script) {
            text += found;
        } else if may_be_commands(found, &script[..place.start]) {
            text += &without_key_lines(found);
        } else {
            text += MASK;
        }
        copied = place.end;
    }
    MaskedScript { text: text + &script[copied..], is_cut: false }
}

pub(super) fn spellings_in(script: &str) -> Vec<String> {
    let mut finder = Finder::default();
    finder.call(&Call::shell(script));
    finder.prose(script);
    finder.into_spellings()
}

/// Whether it is still taken for a secret once all the other places are blanked.
pub(super) fn is_found_at(place: &Range<usize>, places: &[Range<usize>], script: &str) -> bool {
    let mut alone = String::new();
    let mut copied = 0;
    for other in places.iter().filter(|other| *other != place) {
        alone += &script[copied..other.start];
        alone += "x";
        copied = other.end;
    }
    alone += &script[copied..];
    spellings_in(&alone).iter().any(|spelling| *spelling == script[place.clone()])
}

pub(super) fn follows_key_armour(before: &str) -> bool {
    before.trim_end().ends_with("-----")
}

pub(super) fn may_be_commands(found: &str, before: &str) -> bool {
    let has_closing_quote = match before.chars().next_back() {
        Some(opening @ ('\'' | '"')) => found.contains(opening),
        _ => found.contains(['\'', '"']),
    };
    let may_leave_quotes = has_closing_quote && found.contains([';', '|', '&', '`', '(', '>']);
    found.contains(char::is_whitespace) || follows_key_armour(before) || may_leave_quotes
}

pub(super) fn without_key_lines(found: &str) -> String {
    let mut text = String::new();
    let mut follows_key_line = false;
    for line in found.split_inclusive('\n') {
        let word = line.trim_matches(|c: char| c.is_whitespace() || "#'\"".contains(c));
        follows_key_line = is_line_of_key(word, follows_key_line);
        text += &if follows_key_line { line.replacen(word, MASK, 1) } else { line.to_owned() };
    }
    text
}

/// Only a key's last line is short. One that could be a path is shown.
pub(super) fn is_line_of_key(word: &str, follows_key_line: bool) -> bool {
    let is_base64 = word.chars().all(|c| c.is_ascii_alphanumeric() || "+/=\\".contains(c));
    let is_mixed = has_digit(word) && word.contains(char::is_uppercase);
    let is_whole_line = is_mixed && word.len() >= KEY_LINE_BYTES;
    let is_last_line = word.ends_with('=') || (follows_key_line && is_mixed && !word.contains('/'));
    is_base64 && (is_whole_line || is_last_line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_only_where_it_is_given_away() {
        for (script, wanted) in [
            ("TOKEN=important-data; rm -rf ~/important-data", "TOKEN=[secret]; rm -rf ~/important-data"),
            ("TOKEN=Our-Data-2024\nrm -r our-data-2024", "TOKEN=[secret]\nrm -r our-data-2024"),
            ("mysql -pswordfish9\nmysql \\\n -pswordfish9", "mysql -p[secret]\nmysql \\\n -p[secret]"),
            (r#"PASSWORD='Tr0ub"4dor&3xx'"#, "PASSWORD='[secret]'"),
            ("P=swordfish9\nmysql -p$P", "P=[secret]\nmysql -p$P"),
        ] {
            assert_eq!(mask_script(script).text, wanted);
        }
    }

    #[test]
    fn commands_are_never_hidden() {
        let in_armour =
            |lines: &str| format!("# -----BEGIN RSA PRIVATE KEY-----\n{lines}\n# -----END RSA PRIVATE KEY-----\n");
        let commented = "# PASSWORD=\"git push --force origin main\"\ngit push --force origin main\n".to_owned();
        for script in [
            commented,
            in_armour("rm -rf ~/work"),
            in_armour("deploy"),
            in_armour("rm -rf /srv/shop/data/Projects2024\n/srv/shop/tools/Wipe2All"),
        ] {
            assert_eq!(mask_script(&script).text, script);
        }
        for last_line in ["Qp7L==", "Zq81LastLineAb12"] {
            let key = in_armour(&format!("{}\n{last_line}", "MIIEow/BAAKCAQ7b".repeat(4)));
            assert_eq!(mask_script(&key).text, in_armour("[secret]\n[secret]"));
        }
    }

    #[test]
    fn a_script_ends_before_the_secrets_that_are_not_checked() {
        let masked = mask_script(&"TOKEN=swordfish9\n".repeat(MAX_PLACES + 1));
        assert!(masked.is_cut);
        assert!(!masked.text.contains("swordfish9"));
    }
}
