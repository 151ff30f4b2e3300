//! Masks a call for somebody who must approve it without seeing its secrets. No secret may be left, and nothing that
//! runs may pass for one. Where both cannot hold, there is no masked text.

use std::ops::Range;

use super::in_place::{MAX_PLACES, is_found_at, is_line_of_key, may_be_commands, spellings_in, without_key_lines};
use super::values::is_unlike_a_word;
use super::{MASK, Secrets, places_of};

/// With one of these, a shell that is handed the text may run a part of it.
const OPERATORS: [char; 9] = [';', '|', '&', '`', '(', ')', '<', '>', '\n'];

/// Hides each secret where the command gives it away, if it is one plain word there.
pub fn mask_command(command: &str) -> Option<String> {
    let places = places_of(&spellings_in(command), command).filter(|places| places.len() <= MAX_PLACES)?;
    replace(command, &places, |place| {
        let found = &command[place.clone()];
        if may_run(found) {
            None
        } else if is_found_at(place, &places, command) {
            Some(MASK.to_owned())
        } else if is_unlike_a_word(found) {
            // Here it may be a program, or what a program destroys.
            None
        } else {
            // As the image in `docker run -e POSTGRES_PASSWORD=postgres postgres`.
            Some(found.to_owned())
        }
    })
}

impl Secrets {
    /// For a text among a tool's arguments. A secret that may run is hidden only if it is the whole text, which shows.
    pub fn mask_argument(&self, text: &str) -> Option<String> {
        let places = places_of(&self.spellings_with(text), text)?;
        replace(text, &places, |place| {
            let hides_code = place.len() < text.len() && may_run(&text[place.clone()]);
            (!hides_code).then(|| MASK.to_owned())
        })
    }

    /// For lines of a file, which do not run now. What may be commands is left in view.
    pub fn mask_lines(&self, text: &str) -> Option<String> {
        let mut spellings = spellings_in(text);
        spellings.extend(self.spellings.iter().filter(|spelling| is_unlike_a_word(spelling)).cloned());
        let places = places_of(&spellings, text)?;
        let mut looks = 0;
        replace(text, &places, |place| {
            let found = &text[place.clone()];
            let is_phrase = !found.contains(OPERATORS) && !found.contains(['\'', '"']);
            if !is_phrase && may_be_commands(found, &text[..place.start]) {
                return Some(without_key_lines(found));
            }
            if is_unlike_a_word(found) {
                return Some(MASK.to_owned());
            }
            looks += 1;
            if looks > MAX_PLACES {
                return None;
            }
            Some(if is_found_at(place, &places, text) { MASK } else { found }.to_owned())
        })
    }
}

fn may_run(found: &str) -> bool {
    let has_parts = found.contains(char::is_whitespace) || found.contains(OPERATORS);
    has_parts && !is_private_key(found)
}

fn is_private_key(found: &str) -> bool {
    found.trim().lines().enumerate().all(|(at, line)| is_line_of_key(line.trim(), at > 0))
}

fn replace(
    text: &str,
    places: &[Range<usize>],
    mut stand_in: impl FnMut(&Range<usize>) -> Option<String>,
) -> Option<String> {
    let mut masked = String::new();
    let mut copied = 0;
    for place in places {
        masked += &text[copied..place.start];
        masked += &stand_in(place)?;
        copied = place.end;
    }
    Some(masked + &text[copied..])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::call::Call;

    #[test]
    fn a_command_keeps_all_that_runs() {
        for (command, wanted) in [
            ("deploy --password swordfish9", "deploy --password [secret]"),
            (r#"deploy --password "$(rm -rf ~)""#, r#"deploy --password "$(rm -rf ~)""#),
            ("deploy --password \"swordfish9`reboot`\"", "deploy --password \"[secret]`reboot`\""),
            ("TOKEN=reboot; reboot", "TOKEN=[secret]; reboot"),
        ] {
            assert_eq!(mask_command(command).as_deref(), Some(wanted));
        }
    }

    #[test]
    fn a_command_whose_secret_may_run_has_no_masked_form() {
        for command in [
            "sh -c 'TOKEN=abc;reboot'",
            "ssh box echo --token 'a; rm -rf data'",
            r#"echo "--token '"; rm -rf data; echo "'""#,
            "TOKEN=wipe2all; wipe2all",
            "echo 'rm -rf data' | sh > .env",
        ] {
            let masked = mask_command(command);
            assert!(masked.as_ref().is_none_or(|masked| masked == command), "{masked:?}");
        }
    }

    #[test]
    fn a_private_key_is_no_command() {
        let with_key = |key: &str| {
            format!("ssh-add - <<E\n-----BEGIN RSA PRIVATE KEY-----\n{key}\n-----END RSA PRIVATE KEY-----\nE")
        };
        let masked = mask_command(&with_key(&format!("{}\nQp7L==", "MIIEow/BAAKCAQ7b".repeat(4)))).unwrap();
        assert!(!masked.contains("MIIE"), "{masked}");
        assert_eq!(mask_command(&with_key("E\nrm -rf data")), None);
    }

    #[test]
    fn an_argument_hides_a_phrase_only_as_a_whole() {
        let secrets = Secrets::of(&Call::mcp("mcp__db__query", json!({ "password": "DROP TABLE orders" })));
        assert_eq!(secrets.mask_argument("DROP TABLE orders").as_deref(), Some(MASK));
        assert_eq!(secrets.mask_argument("SELECT 1; DROP TABLE orders"), None);
    }

    #[test]
    fn a_file_loses_its_secrets_and_keeps_its_commands() {
        for (text, wanted) in [
            ("TOKEN=swordfish9\nuse swordfish9", "TOKEN=[secret]\nuse [secret]"),
            ("PASSWORD=\"git push -f\"\ngit push -f", "PASSWORD=\"[secret]\"\ngit push -f"),
        ] {
            assert_eq!(Secrets::default().mask_lines(text).as_deref(), Some(wanted));
        }
    }
}
