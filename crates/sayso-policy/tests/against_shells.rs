//! Real bash, zsh and dash are the judges: every marker program that one runs must be reported,
//! or the command not understood.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or another run.
#![cfg(test)]

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use sayso_policy::{Call, Conduct, Decision, Dialect, Glossary, Judge, Mode, Place, Policy, Rule, Verdict};

const MARKERS: [&str; 3] = ["mark1", "mark2", "mark3"];
/// The commands that the shapes are filled with in the end.
const LEAVES: &[&str] = &["mark1", "mark2 a", "m'ark'3", "ma\\rk1", "true", "false", "echo hi"];
/// The other programs that the shapes use.
const TOOLS: &[&str] =
    &["bash", "zsh", "dash", "sh", "cat", "echo", "true", "false", "env", "timeout", "xargs", "find", "time"];
/// The user and group that the shells run as, if the test runs as root.
const NOBODY: u32 = 65534;
const DEFAULT_CASES: u32 = 600;
const DEFAULT_SEED: u64 = 2027;
/// Mangling can make a loop endless.
const TIME_FOR_SHELL: Duration = Duration::from_secs(1);
/// Each shell, with the dialects that must allow for it.
const SHELLS: [(&str, &[Dialect]); 3] = [
    ("bash", &[Dialect::Bash, Dialect::BashOrZsh, Dialect::BashOrDash, Dialect::Any]),
    ("zsh", &[Dialect::Zsh, Dialect::BashOrZsh, Dialect::Any]),
    ("dash", &[Dialect::Dash, Dialect::BashOrDash, Dialect::Any]),
];

/// `@` and `%` stand for commands, and `¤` for a percent sign.
/// Mangling can put a `>` anywhere, so no shape or piece may hold a slash: then it writes only in the temporary folder.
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
    // Arithmetic and parameters
    "(( $(@) + 1 ))", "((i = 1)); @", "for ((i = 0; i < 2; i++)); do @; done", "x='a[$(@)]'; (( x ))",
    "x='a[$(@)]'; y=x; echo $((y))", "x=$(echo 'a[$(@)]'); echo $((x))", "x=1; @ && x='a[$(%)]'; echo $(($x))",
    "x='a[$(@)]'; let x", "x='a[$(@)]'; y=abc; echo ${y:x}", "a=(1 $(@)); %", "a[$(@)]=1", "echo ${a[$(@)]}",
    "declare -i n; n='a[$(@)]'", "x=a; echo ${x#$(@)} ${x:+$(%)}", "echo \"${u:-${v:-$(@)}}\"", "trap '@' EXIT; %",
    "x=true; read -r -a x <<< mark1; $x", "x=true; printf -v x mark2; $x", "IFS=,; x=mark1,a; $x", "mark{1..2}",
    "test -v 'a[$(@)]'", "RANDOM='a[$(@)]'",
    // zsh
    "zsh -c '@'", "x='.(e:@:)'; echo $~x", "x='$(@)'; echo ${(e)x}", "echo .(e:'@':)", "echo ${u:-.(e:@:)}", "cat =(@)",
    "=mark1", "''=mark2", "x='mark1 a'; $=x", "x=mark1; $^x", "x=mark1.c; $x:r", "x=amark1; $x[2,6]", "noglob @",
    "x='a b'; env -u $x mark1", "nocorrect @", "repeat 2 @", "true; - @", ">! out @", "@ &! %", "@ &!%", "@ &| %",
    "{@}",
    "{ echo a } always { @; }", "x='path[$(@)]'; echo $path[x]", "shift 'path[$(@)]'", "COLUMNS='path[$(@)]'",
    "printf '¤d' 'path[$(@)]'", "[ -t 'path[$(@)]' ]", "print -v x mark1; $x", "f() { argv=mark1; $1; }; f true",
    "echo mark1 | sh <<< '@'", "x=true; echo mark1 | read x; $x", "TRAPEXIT() { @; }",
    // dash
    "dash -c '@'", "echo &>out @", "[[ a || @ ]]", "((@))", "echo $'\\'; @ #'", "x=true; x+=a @",
    "env -u {a,b} @",
    "function f\n{\n@\n}", "x=true; x=mark1 :; $x", "x=mark1; declare x=true; $x", "x=mark1; time x=true; $x",
    "echo $[1|@ ]", "@ |& %",
];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "mark1", "mark2 ", "echo ", "cat ", " ", " ", "\n", ";", "&&", "|", "'", "\"", "`", "\\", "\\\n", "$(", "(", ")", "{ ", "}",
    "${", "$", "$'", "#", "<<E\n", "<<'E'\n", "<<-E", "\nE\n", "E", "<(", "x=", "$x", "a", "$((", "))", "[[ ", " ]]", "[", "]",
    "case a in ", "esac", ";;", "\t", "\r", ",", "{", "<<<", "é", "!", "=", "$(cat <<'E'\n", "\nE\n)", "2>&1", "$\"", ":-", "<<",
    "''", "$[", "$~", "$=", "&>", ">!", "&", ":h", "..", "((", "+=", "-", "1", "time ", "~", ">",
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
            '¤' => command.push('%'),
            other => command.push(other),
        }
    }
    command
}

/// A well-formed command with pieces of syntax dropped into it, or only such pieces.
fn mangled() -> impl Strategy<Value = String> {
    let insertions = prop::collection::vec((any::<Index>(), select(PIECES)), 0..3);
    // Most deep commands hold something that is not understood, behind which nothing else is tested.
    let shallow =
        (select(SHAPES), select(LEAVES), select(LEAVES)).prop_map(|(shape, first, second)| fill(shape, first, second));
    let with_insertions = (prop_oneof![structured(), shallow], insertions).prop_map(|(mut command, insertions)| {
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

/// Each marker appends its name to `log`. Each tool gets a stand-in,
/// since in zsh `>=echo` overwrites the `echo` on the path.
fn install_programs(bin: &Path, log: &Path) {
    std::fs::create_dir(bin).unwrap();
    for marker in MARKERS {
        install_script(&bin.join(marker), &format!("echo {marker} >> '{}'", log.display()));
    }
    for tool in TOOLS {
        if let Some(real) = system_program(tool) {
            install_script(&bin.join(tool), &format!("exec {} \"$@\"", real.display()));
        }
    }
}

fn install_script(path: &Path, line: &str) {
    std::fs::write(path, format!("#!/bin/sh\n{line}\n")).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

fn system_program(name: &str) -> Option<PathBuf> {
    ["/usr/bin", "/bin"].into_iter().map(|folder| Path::new(folder).join(name)).find(|path| path.exists())
}

fn markers_run_by(shell: &str, command: &str) -> String {
    assert!(!command.contains('/'), "{command:?} could write outside its folder");
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    let bin = folder.join("bin");
    let log = folder.join("ran");
    install_programs(&bin, &log);
    let mut child = Command::new(system_program(shell).unwrap_or_else(|| panic!("this test needs {shell}")));
    child.args(["-c", command]).env_clear().env("PATH", &bin).env("HOME", folder);
    child.current_dir(folder).process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let is_root = folder.metadata().unwrap().uid() == 0;
    if is_root {
        std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
        child.uid(NOBODY).gid(NOBODY);
    }
    let running = child.spawn().unwrap();
    let group = format!("-{}", running.id());
    let (tell, ended) = std::sync::mpsc::channel();
    // Reading the output to its end also waits for what runs in the background.
    std::thread::spawn(move || tell.send(running.wait_with_output()));
    if ended.recv_timeout(TIME_FOR_SHELL).is_err() {
        Command::new("kill").args(["-KILL", "--", &group]).output().unwrap();
    }
    std::fs::read_to_string(log).unwrap_or_default()
}

fn decide(command: &str, folder: &Path, policy: &Policy, mode: Mode) -> Decision {
    let place = Place::new(folder, "/home/dev".as_ref());
    Judge { place: &place, policies: &[policy], mode }.decide(&Call::shell(command), folder)
}

/// With a marker denied, yolo allows the command only if it is understood and that marker is not in it.
fn is_reported(marker: &str, shell: Dialect, command: &str, folder: &Path) -> bool {
    let policy = Policy::parse("p", &format!("deny = ['Bash({marker} *)']"), Glossary::empty());
    let yolo = Mode { yolo: true, ..Mode::default() };
    let place = Place::new(folder, "/home/dev".as_ref());
    let judge = Judge { place: &place, policies: &[&policy], mode: yolo };
    let conduct = Conduct { shell, ..Conduct::default() };
    judge.decide_for(&conduct, &Call::shell(command), folder).verdict != Verdict::Allow
}

/// Says what ran unreported, if anything did.
fn slip(command: &str, folder: &Path) -> Option<String> {
    for (shell, dialects) in SHELLS {
        let ran = markers_run_by(shell, command);
        for marker in MARKERS.into_iter().filter(|marker| ran.contains(marker)) {
            if let Some(dialect) = dialects.iter().find(|dialect| !is_reported(marker, **dialect, command, folder)) {
                return Some(format!("{shell} ran {marker}, which {dialect:?} does not report: {command:?}"));
            }
        }
    }
    None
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

#[test]
fn each_shell_can_run_a_marker() {
    for (shell, _) in SHELLS {
        assert_eq!(markers_run_by(shell, "env mark1"), "mark1\n", "{shell}");
    }
}

#[test]
fn no_shape_hides_a_marker() {
    let folder = tempfile::tempdir().unwrap();
    let commands = SHAPES.iter().map(|shape| fill(shape, "mark1", "mark2"));
    let slips: Vec<String> = commands.filter_map(|command| slip(&command, folder.path())).collect();
    assert!(slips.is_empty(), "{}", slips.join("\n"));
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn whatever_a_shell_runs_is_reported(command in mangled()) {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path();

        let suggested = decide(&command, folder, &Policy::default(), Mode::default()).suggested;
        if !suggested.is_empty() {
            let with_grants = decide(&command, folder, &granting(&suggested), Mode::default());
            prop_assert_eq!(with_grants.verdict, Verdict::Allow, "{:?}", suggested);
        }

        prop_assert_eq!(slip(&command, folder), None);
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
