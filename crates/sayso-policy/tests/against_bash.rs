//! Real bash is the judge: every marker program that it runs must be reported, or the command not understood.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or another run.
#![cfg(test)]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use sayso_policy::{Call, Glossary, Judge, Mode, Place, Policy, Rule, Verdict};

const MARKERS: [&str; 3] = ["mark1", "mark2", "mark3"];

/// `@` and `%` stand for commands. Nothing here can do more than run a marker or write in the temporary folder.
#[rustfmt::skip]
const SHAPES: &[&str] = &[
    "@; %", "@ && %", "@ || %", "@ | %", "@\n%", "@ & %", "! @", "(@)", "( (@) )", "((@) )", "{ @; }", "time @",
    "if @; then %; fi", "if false; then :; else @; fi", "for i in 1 2; do @; done", "until @; do break; done",
    "case a in a) @;; esac", "case a in (a) @;& b) %;; esac", "f() { @; }; f", "function g { @; }; %; g",
    "echo $(@)", "echo \"$(@)\"", "echo `@`", "echo \"`@`\"", "echo '@'", "echo \"@\"", "echo $'@'", "cat <(@)",
    "echo ${u:-$(@)}", "echo \"${u:-'$(@)'}\"", "echo $(( $(@) + 1 ))", "x=$(@)", "x='@'; $x", "x='@'; eval \"$x\"",
    "x='a[$(@)]'; echo $((x))", "x='a[$(@)]'; [[ $x -eq 1 ]]", "[[ -n $(@) ]]", "echo > out$(@)", "cat <<< $(@)",
    "cat <<E\n$(@)\nE\n%", "cat <<'E'\n$(@)\nE\n%", "cat <<-E\n\t`@`\n\tE\n%", "cat <<E; %\n'$(@)'\nE\n:",
    "echo \"$(cat <<'E'\n1) @\nE\n)\"; %", "echo # @\n%", "echo a#$(@)", "echo \\\n$(@)", "echo \\$(@)", "echo \\\\$(@)",
    "cat <<E; echo $(@)\na\nE\n%", "cat <<E | cat - <(@)\na\nE\n%", "bash -c '@'", "sh -c \"@\"", "eval '@'", "env A=1 @", "timeout 5 @", "command @", "echo a | xargs @",
    "find . -maxdepth 0 -exec @ \\;", "bash <<'E'\n@\nE\n:", "echo {a,$(@)}", "x=mark1; @ && x=mark2; $x",
    "x=mark1; for i in 1 2; do $x; x=mark3; @; done", "x=mark1; (x=echo); $x", "x=mark1; x=echo true; $x",
];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "mark1", "mark2 ", "echo ", "cat ", " ", " ", "\n", ";", "&&", "|", "'", "\"", "`", "\\", "\\\n", "$(", "(", ")", "{ ", "}",
    "${", "$", "$'", "#", "<<E\n", "<<'E'\n", "<<-E", "\nE\n", "E", "<(", "x=", "$x", "a", "$((", "))", "[[ ", " ]]", "[", "]",
    "case a in ", "esac", ";;", "\t", "\r", ",", "{", "<<<", "é", "!", "=", "$(cat <<'E'\n", "\nE\n)", "2>&1", "$\"", ":-", "<<",
    "''", "$[",
];

fn structured() -> impl Strategy<Value = String> {
    select(&["mark1", "mark2 a", "m'ark'3", "ma\\rk1", "true", "false", "echo hi"][..])
        .prop_map(str::to_owned)
        .prop_recursive(4, 12, 2, |inner| {
            (select(SHAPES), inner.clone(), inner).prop_map(|(shape, first, second)| {
                shape
                    .chars()
                    .map(|c| {
                        if c == '@' {
                            first.clone()
                        } else if c == '%' {
                            second.clone()
                        } else {
                            c.into()
                        }
                    })
                    .collect()
            })
        })
}

/// A well-formed command with pieces of syntax dropped into it, or only such pieces.
fn mangled() -> impl Strategy<Value = String> {
    let insertions = prop::collection::vec((any::<prop::sample::Index>(), select(PIECES)), 0..3);
    let with_insertions = (structured(), insertions).prop_map(|(mut command, insertions)| {
        for (index, piece) in insertions {
            command.insert_str(command.floor_char_boundary(index.index(command.len() + 1)), piece);
        }
        command
    });
    prop_oneof![3 => with_insertions, 1 => prop::collection::vec(select(PIECES), 1..14).prop_map(|pieces| format!("echo {}", pieces.concat()))]
}

fn markers_run_by_bash(command: &str, folder: &std::path::Path) -> String {
    let bin = folder.join("bin");
    std::fs::create_dir(&bin).unwrap();
    for marker in MARKERS {
        std::fs::write(bin.join(marker), format!("#!/bin/sh\necho {marker} >> '{}/ran'\n", folder.display())).unwrap();
        std::fs::set_permissions(bin.join(marker), std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut bash = Command::new("bash");
    bash.args(["-c", command]).env_clear().env("PATH", format!("{}:/usr/bin:/bin", bin.display())).env("HOME", folder);
    bash.current_dir(folder).process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (running, (tell, ended)) = (bash.spawn().unwrap(), std::sync::mpsc::channel());
    let group = format!("-{}", running.id());
    // Reading the output to its end also waits for what runs in the background.
    std::thread::spawn(move || tell.send(running.wait_with_output()));
    // Mangling can make a loop endless.
    if ended.recv_timeout(std::time::Duration::from_secs(1)).is_err() {
        Command::new("kill").args(["-KILL", "--", &group]).output().unwrap();
    }
    std::fs::read_to_string(folder.join("ran")).unwrap_or_default()
}

fn config(cases: u32) -> Config {
    let given = Config::default();
    let rng_seed = if given.rng_seed == RngSeed::Random { RngSeed::Fixed(2027) } else { given.rng_seed };
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { given.cases } else { cases };
    Config { cases, rng_seed, failure_persistence: None, ..given }
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn whatever_bash_runs_is_reported(command in mangled()) {
        let folder = tempfile::tempdir().unwrap();
        let place = Place::new(folder.path(), "/home/dev".as_ref());
        let decide = |policy: &Policy, mode| Judge { place: &place, policies: &[policy], mode }.decide(&Call::shell(&command), folder.path());
        // With a marker denied, yolo allows the command only if it is understood and that marker is not in it.
        let unreported: Vec<&str> = MARKERS.into_iter().filter(|marker| {
            let policy = Policy::parse("p", &format!("deny = ['Bash({marker} *)']"), Glossary::empty());
            decide(&policy, Mode { yolo: true, ..Mode::default() }).verdict == Verdict::Allow
        }).collect();
        let suggested = decide(&Policy::default(), Mode::default()).suggested;
        let mut granted = Policy::default();
        suggested.iter().for_each(|rule| granted.add(Rule::grant(rule, Glossary::empty()).unwrap()));
        prop_assert!(suggested.is_empty() || decide(&granted, Mode::default()).verdict == Verdict::Allow, "{suggested:?}");
        if !unreported.is_empty() {
            let ran = markers_run_by_bash(&command, folder.path());
            prop_assert!(!unreported.iter().any(|marker| ran.contains(marker)), "bash ran {ran:?}");
        }
    }

    #[test]
    fn any_jumble_of_syntax_gets_a_verdict(pieces in prop::collection::vec(select(PIECES), 1..16)) {
        let (place, policy) = (Place::new("/usr".as_ref(), "/home/dev".as_ref()), Policy::parse("p", "deny = ['Bash(rm *)']", Glossary::empty()));
        let judge = Judge { place: &place, policies: &[&policy], mode: Mode::default() };
        let command = format!("mark3\n{}", pieces.concat());
assert!(sayso_policy::pieces(&command).len() <= command.len());
prop_assert_ne!(judge.decide(&Call::shell(command), "/usr".as_ref()).verdict, Verdict::Allow);
    }

    #[test]
    fn no_rule_or_file_crashes_the_parser(text in r#"(Bash|Read|Edit|WebFetch|mcp__a|allow = \[')?\(?[ -~é\n]{0,12}[*/~:{}\[\]\\"' a-]{0,12}\)?('\])?"#) {
        let place = Place::new("/usr".as_ref(), "/home/dev".as_ref());
        let mut policy = Policy::parse("p", &text, Glossary::empty());
        let rules = [Verdict::Allow, Verdict::Deny].map(|verdict| Rule::parse(&text, verdict, Glossary::empty()));
        rules.into_iter().flatten().for_each(|rule| policy.add(rule));
        let decision = Judge { place: &place, policies: &[&policy], mode: Mode::default() }.decide(&Call::shell("sayso trust > a"), "/usr".as_ref());
        prop_assert_ne!(decision.verdict, Verdict::Allow);
    }
}
