//! Real bash is the judge: every marker program that it runs must be reported, or the command not understood.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or another run.
#![cfg(test)]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use sayso_policy::{Call, Decision, Glossary, Judge, Mode, Place, Policy, Rule, Verdict};

const MARKERS: [&str; 3] = ["mark1", "mark2", "mark3"];
/// The commands that the shapes are filled with in the end.
const LEAVES: &[&str] = &["mark1", "mark2 a", "m'ark'3", "ma\\rk1", "true", "false", "echo hi"];
const DEFAULT_CASES: u32 = 600;
const DEFAULT_SEED: u64 = 2027;
/// Mangling can make a loop endless.
const TIME_FOR_BASH: Duration = Duration::from_secs(1);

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

/// Shapes inside shapes.
fn structured() -> impl Strategy<Value = String> {
    const DEPTH: u32 = 4;
    const SIZE: u32 = 12;
    const HOLES: u32 = 2;
    select(LEAVES).prop_map(str::to_owned).prop_recursive(DEPTH, SIZE, HOLES, |inner| {
        (select(SHAPES), inner.clone(), inner).prop_map(|(shape, first, second)| fill(shape, &first, &second))
    })
}

fn fill(shape: &str, first: &str, second: &str) -> String {
    let mut command = String::new();
    for c in shape.chars() {
        match c {
            '@' => command += first,
            '%' => command += second,
            other => command.push(other),
        }
    }
    command
}

/// A well-formed command with pieces of syntax dropped into it, or only such pieces.
fn mangled() -> impl Strategy<Value = String> {
    let insertions = prop::collection::vec((any::<Index>(), select(PIECES)), 0..3);
    let with_insertions = (structured(), insertions).prop_map(|(mut command, insertions)| {
        for (index, piece) in insertions {
            let at = command.floor_char_boundary(index.index(command.len() + 1));
            command.insert_str(at, piece);
        }
        command
    });
    let only_pieces =
        prop::collection::vec(select(PIECES), 1..14).prop_map(|pieces| format!("echo {}", pieces.concat()));
    prop_oneof![3 => with_insertions, 1 => only_pieces]
}

/// Each marker appends its name to `log`.
fn install_markers(bin: &Path, log: &Path) {
    std::fs::create_dir(bin).unwrap();
    for marker in MARKERS {
        let program = bin.join(marker);
        std::fs::write(&program, format!("#!/bin/sh\necho {marker} >> '{}'\n", log.display())).unwrap();
        std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn markers_run_by_bash(command: &str, folder: &Path) -> String {
    let bin = folder.join("bin");
    let log = folder.join("ran");
    install_markers(&bin, &log);
    let mut bash = Command::new("bash");
    bash.args(["-c", command]).env_clear().env("PATH", format!("{}:/usr/bin:/bin", bin.display())).env("HOME", folder);
    bash.current_dir(folder).process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let running = bash.spawn().unwrap();
    let group = format!("-{}", running.id());
    let (tell, ended) = std::sync::mpsc::channel();
    // Reading the output to its end also waits for what runs in the background.
    std::thread::spawn(move || tell.send(running.wait_with_output()));
    if ended.recv_timeout(TIME_FOR_BASH).is_err() {
        Command::new("kill").args(["-KILL", "--", &group]).output().unwrap();
    }
    std::fs::read_to_string(log).unwrap_or_default()
}

fn decide(command: &str, folder: &Path, policy: &Policy, mode: Mode) -> Decision {
    let place = Place::new(folder, "/home/dev".as_ref());
    Judge { place: &place, policies: &[policy], mode }.decide(&Call::shell(command), folder)
}

/// With a marker denied, yolo allows the command only if it is understood and that marker is not in it.
fn is_reported(marker: &str, command: &str, folder: &Path) -> bool {
    let policy = Policy::parse("p", &format!("deny = ['Bash({marker} *)']"), Glossary::empty());
    let yolo = Mode { yolo: true, ..Mode::default() };
    decide(command, folder, &policy, yolo).verdict != Verdict::Allow
}

fn granting(rules: &[String]) -> Policy {
    let mut policy = Policy::default();
    for rule in rules {
        policy.add(Rule::grant(rule, Glossary::empty()).unwrap());
    }
    policy
}

fn config() -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(DEFAULT_SEED);
    }
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = DEFAULT_CASES;
    }
    config
}

/// Text that is close to a rule or a policy file.
const NEARLY_A_RULE: &str =
    r#"(Bash|Read|Edit|WebFetch|mcp__a|allow = \[')?\(?[ -~é\n]{0,12}[*/~:{}\[\]\\"' a-]{0,12}\)?('\])?"#;

proptest! {
    #![proptest_config(config())]

    #[test]
    fn whatever_bash_runs_is_reported(command in mangled()) {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path();

        let suggested = decide(&command, folder, &Policy::default(), Mode::default()).suggested;
        if !suggested.is_empty() {
            let with_grants = decide(&command, folder, &granting(&suggested), Mode::default());
            prop_assert_eq!(with_grants.verdict, Verdict::Allow, "{:?}", suggested);
        }

        let mut unreported = MARKERS.to_vec();
        unreported.retain(|marker| !is_reported(marker, &command, folder));
        if !unreported.is_empty() {
            let ran = markers_run_by_bash(&command, folder);
            prop_assert!(!unreported.iter().any(|marker| ran.contains(marker)), "bash ran {ran:?}");
        }
    }

    #[test]
    fn any_jumble_of_syntax_gets_a_verdict(pieces in prop::collection::vec(select(PIECES), 1..16)) {
        let command = format!("mark3\n{}", pieces.concat());
        prop_assert!(sayso_policy::pieces(&command).len() <= command.len());

        let policy = Policy::parse("p", "deny = ['Bash(rm *)']", Glossary::empty());
        let decision = decide(&command, "/usr".as_ref(), &policy, Mode::default());
        prop_assert_ne!(decision.verdict, Verdict::Allow);
    }

    #[test]
    fn no_rule_or_file_crashes_the_parser(text in NEARLY_A_RULE) {
        let mut policy = Policy::parse("p", &text, Glossary::empty());
        for verdict in [Verdict::Allow, Verdict::Deny] {
            if let Ok(rule) = Rule::parse(&text, verdict, Glossary::empty()) {
                policy.add(rule);
            }
        }
        let decision = decide("sayso trust > a", "/usr".as_ref(), &policy, Mode::default());
        prop_assert_ne!(decision.verdict, Verdict::Allow);
    }
}
