//! The policy alone. `SAYSO_BENCH_COMMANDS` names a file of JSON lines, each with a `command`, to judge in place of
//! ours.

use std::hint::black_box;
use std::time::Duration;

use sayso_policy::{Call, Glossary, Judge, Mode, Place, Policy, Rule, Secrets, Verdict};
use serde::Deserialize;

use crate::support::Sandbox;
use crate::{median, report, time};

const ROUNDS: usize = 3;
/// Each of our commands comes with so many numbers in the place of its `N`.
const VARIANTS: usize = 200;
const COMMANDS: &[&str] = &[
    "git status --short",
    "sed -n '1,120p' src/fileN.rs",
    "cargo test -q caseN 2>&1 | tail -20",
    "grep -n 'fn nameN' src/lib.rs",
    "cd src && ls -la",
    "npm run lintN -- --fix",
    "git add src/fileN.rs && git commit -m \"Fix case N\"",
    "rg -n 'wordN' src",
    "for f in src/*.rs; do wc -l \"$f\"; done",
    "gh api repos/a/b/pulls/N --jq '.title'",
    "cat README.md | head -N",
];

/// A line of the file of commands.
#[derive(Deserialize)]
struct Recorded {
    command: String,
    /// Where it was run. In the command, our project takes that folder's place.
    cwd: Option<String>,
}

fn our_commands() -> Vec<Call> {
    let mut calls = Vec::new();
    for n in 0..VARIANTS {
        for command in COMMANDS {
            calls.push(Call::shell(command.replace('N', &n.to_string())));
        }
    }
    calls
}

fn recorded_commands(file: &str, sandbox: &Sandbox) -> Vec<Call> {
    let mut calls = Vec::new();
    for line in std::fs::read_to_string(file).unwrap().lines() {
        let Recorded { mut command, cwd } = serde_json::from_str(line).unwrap();
        if let Some(cwd) = cwd {
            command = command.replace(&cwd, sandbox.work.to_str().unwrap());
        }
        calls.push(Call::shell(command));
    }
    calls
}

/// A mix as a long-used policy would have: mostly commands, some paths, and one in ten a refusal.
fn thousand_rules() -> Policy {
    let mut policy = Policy::default();
    for n in 0..1000 {
        let text = match n % 7 {
            0 => format!("Bash(git task{n} *)"),
            1 => format!("Bash(npm run task{n} *)"),
            2 => format!("Read(~/folder{n}/**)"),
            3 => format!("Edit(src/folder{n}/**)"),
            4 => format!("mcp__server__tool{n}"),
            _ => format!("Bash(tool{n} run *)"),
        };
        let verdict = if n % 10 == 0 { Verdict::Deny } else { Verdict::Allow };
        policy.add(Rule::parse(&text, verdict, Glossary::empty()).unwrap());
    }
    policy
}

struct Project {
    sandbox: Sandbox,
    place: Place,
}

impl Project {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        for file in ["src/lib.rs", "src/main.rs", "README.md", ".git/config"] {
            sandbox.write(file, "x");
        }
        let place = Place::new(&sandbox.work, &sandbox.home);
        Self { sandbox, place }
    }

    /// How long each decision took, in each round.
    fn times(&self, policy: &Policy, calls: &[Call]) -> Vec<Duration> {
        let judge = Judge { place: &self.place, policies: &[policy], mode: Mode::default() };
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            for call in calls {
                times.push(time(|| drop(black_box(judge.decide(call, &self.sandbox.work)))));
            }
        }
        times
    }
}

fn time_to_mask(call: &Call) -> Duration {
    time(|| drop(black_box(Secrets::of(call).mask(call.command().unwrap()))))
}

pub fn run() {
    let project = Project::new();
    let calls = match std::env::var("SAYSO_BENCH_COMMANDS") {
        Ok(file) => recorded_commands(&file, &project.sandbox),
        Err(_) => our_commands(),
    };
    for (name, policy) in [("no rules", Policy::default()), ("1,000 rules", thousand_rules())] {
        let mut times = project.times(&policy, &calls);
        times.sort();
        report(&format!("a decision, {name}: median"), times[times.len() / 2]);
        report(&format!("a decision, {name}: 99th percentile"), times[times.len() * 99 / 100]);
    }
    report("masking a command: median", median(calls.iter().map(time_to_mask)));
    for (name, command) in [
        ("a 120 KB heredoc", format!("cat > a <<'E'\n{}E", "some words, and more\n".repeat(5700))),
        ("2,000 commands in a chain", "ls -l && ".repeat(2000) + "ls"),
        ("a 10 MB command, refused", "a".repeat(10 << 20)),
        ("5,000 open brackets, refused", "$(".repeat(5000)),
    ] {
        let times = project.times(&Policy::default(), &[Call::shell(command)]);
        report(name, median(times));
    }
}
