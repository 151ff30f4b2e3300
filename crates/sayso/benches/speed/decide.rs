//! The policy alone. `SAYSO_BENCH_COMMANDS` names a file of JSON lines, each with a `command`, to judge in place of ours.

use std::hint::black_box;

use sayso_policy::{Call, Glossary, Judge, Mode, Place, Policy, Rule, Verdict};

use crate::support::Sandbox;
use crate::{median, report, time};

#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "git status --short", "sed -n '1,120p' src/fileN.rs", "cargo test -q caseN 2>&1 | tail -20", "grep -n 'fn nameN' src/lib.rs",
    "cd src && ls -la", "npm run lintN -- --fix", "git add src/fileN.rs && git commit -m \"Fix case N\"", "rg -n 'wordN' src",
    "for f in src/*.rs; do wc -l \"$f\"; done", "gh api repos/a/b/pulls/N --jq '.title'", "cat README.md | head -N",
];

fn commands(sandbox: &Sandbox) -> Vec<Call> {
    let Ok(file) = std::env::var("SAYSO_BENCH_COMMANDS") else {
        return (0..200)
            .flat_map(|n| COMMANDS.iter().map(move |command| Call::shell(command.replace('N', &n.to_string()))))
            .collect();
    };
    let call = |line: &str| {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        Call::shell(
            row["command"]
                .as_str()
                .unwrap()
                .replace(row["cwd"].as_str().unwrap_or("\0"), sandbox.work.to_str().unwrap()),
        )
    };
    std::fs::read_to_string(file).unwrap().lines().map(call).collect()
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
        policy.add(
            Rule::parse(&text, if n % 10 == 0 { Verdict::Deny } else { Verdict::Allow }, Glossary::empty()).unwrap(),
        );
    }
    policy
}

pub fn run() {
    let sandbox = Sandbox::new();
    ["src/lib.rs", "src/main.rs", "README.md", ".git/config"].iter().for_each(|file| _ = sandbox.write(file, "x"));
    let (place, calls) = (Place::new(&sandbox.work, &sandbox.home), commands(&sandbox));
    let decide = |policy: &Policy, call: &Call| {
        time(|| {
            _ = black_box(
                Judge { place: &place, policies: &[policy], mode: Mode::default() }.decide(call, &sandbox.work),
            )
        })
    };
    for (name, policy) in [("no rules", Policy::default()), ("1,000 rules", thousand_rules())] {
        let mut times: Vec<_> = (0..3).flat_map(|_| calls.iter().map(|call| decide(&policy, call))).collect();
        times.sort();
        report(&format!("a decision, {name}: median"), times[times.len() / 2]);
        report(&format!("a decision, {name}: 99th percentile"), times[times.len() * 99 / 100]);
    }
    for (name, command) in [
        ("a 120 KB heredoc", format!("cat > a <<'E'\n{}E", "some words, and more\n".repeat(5700))),
        ("2,000 commands in a chain", "ls -l && ".repeat(2000) + "ls"),
        ("a 10 MB command, refused", "a".repeat(10 << 20)),
        ("5,000 open brackets, refused", "$(".repeat(5000)),
    ] {
        report(name, median((0..3).map(|_| decide(&Policy::default(), &Call::shell(&command)))));
    }
}
