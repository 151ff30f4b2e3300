//! Masks a call for somebody who must approve it without seeing its secrets. No secret may be left, and nothing that
//! runs may pass for one. Where both cannot hold, there is no masked text.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;

use super::in_place::{
    MAX_PLACES, follows_key_armour, is_found_at, is_line_of_key, may_be_commands, spellings_in, without_key_lines,
};
use super::inert::Probes;
use super::tokens::is_token;
use super::values::{is_file_name, is_unlike_a_word};
use super::{MASK, Secrets, places_of, replace};

/// With one of these, a shell that is handed the text may run a part of it.
const OPERATORS: [char; 9] = [';', '|', '&', '`', '(', ')', '<', '>', '\n'];

/// Hides each secret where the command gives it away, if it is one plain word there and only data.
pub fn mask_command(command: &str) -> Option<String> {
    let places = places_of(&spellings_in(command), command).filter(|places| places.len() <= MAX_PLACES)?;
    let mut hidden = Vec::new();
    for place in &places {
        let found = &command[place.clone()];
        if may_run(found) {
            return None;
        }
        if is_found_at(place, &places, command) {
            hidden.push(place.clone());
        } else if is_unlike_a_word(found) {
            // Here it may be a program, or what a program destroys. A plain word stays in view, as does the image in
            // `docker run -e POSTGRES_PASSWORD=postgres postgres`.
            return None;
        }
    }
    let mut probes = Probes::default();
    let probed = replace(command, &hidden, |place| match &command[place.clone()] {
        found if is_plainly_key(found) => Some(found.to_owned()),
        found if may_be_option_or_place(found) => None,
        _ => Some(probes.another()),
    })?;
    if !probes.are_inert_in(&probed) {
        return None;
    }
    replace(command, &hidden, |_| Some(MASK.to_owned()))
}

impl Secrets {
    /// Whether one of them occurs twice in this text. The second may be no secret, but what the call works on.
    pub fn recur_in(&self, text: &str) -> bool {
        let Some(places) = places_of(&self.spellings, text) else { return true };
        let mut seen = HashSet::new();
        for found in places.into_iter().map(|place| &text[place]).filter(|found| !is_plainly_key(found)) {
            if !seen.insert(percent_decode_str(found).decode_utf8_lossy().to_lowercase()) {
                return true;
            }
        }
        false
    }

    /// For a text among a tool's arguments. A secret that may run is hidden only if it is the whole text, which shows.
    pub fn mask_argument(&self, text: &str) -> Option<String> {
        let places = places_of(&self.spellings_with(text), text)?;
        replace(text, &places, |place| {
            let hides_code = place.len() < text.len() && may_run(&text[place.clone()]);
            (!hides_code).then(|| MASK.to_owned())
        })
    }

    /// For lines of a file, which do not run now. A secret that may be commands can be neither shown nor hidden.
    pub fn mask_lines(&self, text: &str) -> Option<String> {
        let mut spellings = spellings_in(text);
        spellings.extend(self.spellings.iter().filter(|spelling| is_unlike_a_word(spelling)).cloned());
        let places = places_of(&spellings, text)?;
        let mut looks = 0;
        replace(text, &places, |place| {
            let found = &text[place.clone()];
            let is_phrase = !found.contains(OPERATORS) && !found.contains(['\'', '"']);
            if !is_phrase && may_be_commands(found, &text[..place.start]) {
                return follows_key_armour(&text[..place.start]).then(|| without_key_lines(found));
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

/// Its shape is not one that a program, a path or a host has.
fn is_plainly_key(found: &str) -> bool {
    let is_issued = is_token(found) && found.contains(char::is_uppercase) && !found.contains('/');
    is_issued || (found.contains('\n') && is_private_key(found))
}

fn may_be_option_or_place(found: &str) -> bool {
    found.starts_with(['-', '/', '~']) || is_file_name(found)
}

fn is_private_key(found: &str) -> bool {
    found.trim().lines().enumerate().all(|(at, line)| is_line_of_key(line.trim(), at > 0))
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
            "echo 'rm -rf data' | sh > token",
        ] {
            let masked = mask_command(command);
            assert!(masked.as_ref().is_none_or(|masked| masked == command), "{masked:?}");
        }
    }

    #[test]
    fn a_command_whose_secret_may_be_a_program_or_its_target_has_no_masked_form() {
        let commands = [
            "echo reboot | sh > token",
            "echo reboot | sudo -S sh",
            "echo reboot | at now > token",
            "sh > token <<< reboot",
            "echo reboot > token; sh token",
            "echo reboot | tee token; . ./token",
            "ssh box 'echo reboot | sh > token'",
            "TOKEN=reboot; $TOKEN",
            "TOKEN=reboot; A_TOKEN=$TOKEN; ${A_TOKEN}",
            "TOKEN=reboot; ${TOKEN:0}",
            "TOKEN=reboot sh -c '$TOKEN'",
            "TOKEN=orders; dropdb $TOKEN",
            "TOKEN=db7; mysql -h $TOKEN",
            "TOKEN=--force; git push $TOKEN",
            "AWS_PROFILE=production; TOKEN=$AWS_PROFILE; terraform apply",
            "deploy --token srv/data",
            "deploy --token db7.example.com",
            "kubectl delete ns mkpasswd production",
            "dropdb Xy7Kq9Zp2Lm4Nb8Vc1Ws5Td",
        ];
        let masked: Vec<String> = commands.into_iter().filter_map(mask_command).collect();
        assert_eq!(masked, [""; 0]);
    }

    #[test]
    fn a_secrets_name_travels_as_it_is() {
        let command = "kubectl delete secret shop2024";
        assert_eq!(mask_command(command).as_deref(), Some(command));
    }

    #[test]
    fn a_secret_in_its_usual_place_is_masked() {
        let commands = [
            "mysql -pSECRET shop",
            "PGPASSWORD=SECRET psql shop",
            "export TOKEN=SECRET; curl -H \"Authorization: Bearer $TOKEN\" https://example.com",
            "curl -H 'Authorization: Bearer SECRET' https://example.com",
            "curl -u ann:SECRET https://example.com",
            r#"curl -d '{"user": "ann", "password": "SECRET"}' https://example.com"#,
            "git clone https://ann:SECRET@example.com/shop",
            "echo SECRET | docker login --password-stdin",
            "echo SECRET > token && chmod 600 token",
            "ssh box 'deploy --password SECRET'",
            "vault login SECRET",
            "aws configure set aws_secret_access_key SECRET",
            "psql -c \"ALTER USER ann PASSWORD 'SECRET'\"",
            "kubectl apply -f - <<E\ndata:\n  password: SECRET\nE",
        ];
        let is_masked = |command: &&str| {
            mask_command(&command.replace("SECRET", "swordfish9")) == Some(command.replace("SECRET", MASK))
        };
        let others: Vec<&str> = commands.into_iter().filter(|command| !is_masked(command)).collect();
        assert_eq!(others, [""; 0]);
        assert_eq!(mask_command("register ghp_Ab1Cd2Ef3Gh4Ij5Kl6Mn7Op8").as_deref(), Some("register [secret]"));
    }

    #[test]
    fn a_file_whose_secret_may_be_commands_has_no_masked_form() {
        for text in ["PASSWORD=\"salt & pepper 9\"", "password: \"ann's own horse\""] {
            assert_eq!(Secrets::default().mask_lines(text), None, "{text}");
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
