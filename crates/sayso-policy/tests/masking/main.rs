//! What masking hides, and what it leaves readable.
#![cfg(test)]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sayso_policy::{Call, Secrets, mask_secrets, pieces};

/// Each is put together from halves, so that no scanner takes it for real.
const VALUES: &[(&str, [&str; 2])] = &[
    ("‹P›", ["Maple7", "river"]),
    ("‹W›", ["walnut", "harbour"]),
    ("‹S›", ["plum!#4", "%Otter*"]),
    ("‹H›", ["9f3c1a7be2d04856", "c7a1f09d3b6e4a28"]),
    ("‹R›", ["q7XkP2mZr9Tb4Wc", "Ln8Vd3HsY6gJf1A"]),
    ("‹U›", ["3e1f7a52-9c4d-4b86", "-a0f3-5d27c81e96b4"]),
];

fn cases(table: &str) -> impl Iterator<Item = String> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| {
        let mut command = line.replace('⏎', "\n");
        for (mark, halves) in VALUES {
            command = command.replace(mark, &halves.concat());
        }
        command
    })
}

fn masked(command: &str) -> String {
    Secrets::of(&Call::shell(command)).mask(command).into_owned()
}

#[test]
fn no_half_of_a_secret_is_left() {
    let leaks = |kept: &String| VALUES.iter().flat_map(|(_, halves)| halves).any(|half| kept.contains(half));
    let leaked: Vec<String> = cases(include_str!("secrets.txt")).map(|case| masked(&case)).filter(leaks).collect();
    assert!(leaked.is_empty(), "{leaked:#?}");
}

#[test]
fn a_masked_command_has_the_same_words_and_operators() {
    let shape = |command: &str| pieces(command).iter().map(|piece| piece.is_operator).collect::<Vec<_>>();
    for command in cases(include_str!("secrets.txt")) {
        assert_eq!(shape(&masked(&command)), shape(&command), "{command}");
    }
}

#[test]
fn what_is_no_secret_stays_readable() {
    for command in cases(include_str!("readable.txt")) {
        assert_eq!(masked(&command), command);
    }
}

#[test]
fn what_surrounds_a_secret_stays() {
    for (command, wanted) in [
        ("curl -H 'Authorization: Bearer abc123def' x", "curl -H 'Authorization: Bearer [secret]' x"),
        ("psql postgres://app:a@b12@db/x", "psql postgres://app:[secret]@db/x"),
        ("DB_PASSWORD='two words' make", "DB_PASSWORD='[secret]' make"),
        ("mysql -u root -pabc db", "mysql -u root -p[secret] db"),
        ("sshpass -p hunter ssh -p 2222 host", "sshpass -p [secret] ssh -p 2222 host"),
        ("TOKEN=\"abc123$(rm -r src)\" make", "TOKEN=\"[secret]$(rm -r src)\" make"),
        (r"mysql -p'it'\''s mine' db", "mysql -p'[secret]' db"),
    ] {
        assert_eq!(masked(command), wanted);
    }
}

#[test]
fn the_secrets_of_nats_are_masked_and_its_public_keys_are_not() {
    let rest = "ABCDEFG".repeat(8);
    for kind in ["SU", "SA", "SO"] {
        assert_eq!(masked(&format!("echo {kind}{rest} > seed")), "echo [secret] > seed");
    }
    let public = format!("echo U{}", &rest[1..]);
    assert_eq!(masked(&public), public);
    for line_end in ["\n", r"\n"] {
        for (label, secret) in
            [("NATS USER JWT", "eyJ0.walnut_a.b-c".to_owned()), ("USER NKEY SEED", format!("SU{rest}"))]
        {
            let block =
                ["-----BEGIN LABEL-----", &secret, "------END LABEL------"].join(line_end).replace("LABEL", label);
            let kept = masked(&format!("printf '%b' '{block}' > ci"));
            assert!(!kept.contains("walnut") && !kept.contains("ABCDEFG"), "{kept}");
        }
    }
}

#[test]
fn a_command_that_is_quoted_in_prose_is_masked() {
    assert_eq!(mask_secrets("Bash(mariadb -phunter *)"), "Bash(mariadb -p[secret] *)");
    assert_eq!(mask_secrets("try `echo hunter | sudo -S ls`"), "try `echo [secret] | sudo -S ls`");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_text_makes_it_panic(
        text in r#"(token|PASS|curl|mysql|login|echo| -u| -p|://|-----BEGIN |PRIVATE KEY|-----|\$\{|[ -~é\n]){0,40}"#,
    ) {
        masked(&text);
    }
}
