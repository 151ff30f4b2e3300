//! Every rule that loads matches a command made from its own text, or a warning says that it does not.
#![cfg(test)]

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use sayso_policy::{Basis, Call, Decision, Glossary, Judge, Mode, Place, Policy, Rule, Verdict};

#[rustfmt::skip]
const PROGRAMS: &[&str] = &[
    "rm", "git push", "git -C docs commit", "pip3 install", "docker-compose", "npx prisma", "python3 -m pip", "make",
    "./build.sh", "~/bin/tool", "/usr/bin/touch", "bash scripts/a.sh", "sudo", "timeout 5 make", "CI=1 npm test", "xargs",
    "ssh box", "curl", "tar czf", "shopctl", "npm i", "env", "for", "bash -c", "cd docs && make",
];
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "-rf", "--force", "--name=a", "a", "a*", "*.log", "*", "~", "~/*", "$HOME/a", "/", "/tmp/a*", "./docs/", "../a",
    "'a b'", "\"a\"", "db:drop", "| sh", "|bash", "&& ls", "; make", "> out", ">>out", "2>&1", "< in", "$(date)", "$X",
    "\\;", "{}", "\u{a0}a", "#",
];
const ENDINGS: &[&str] = &["", " *", ":*", "*"];

fn rule_text() -> impl Strategy<Value = String> {
    let parts = (select(PROGRAMS), prop::collection::vec(select(WORDS), 0..4), select(ENDINGS));
    parts.prop_map(|(program, words, ending)| format!("{}{ending}", [&[program][..], &words].concat().join(" ")))
}

/// Other text than the product's own check puts for a `*`, so that the two do not merely agree with each other.
fn commands_from(text: &str) -> [String; 2] {
    let text = text.replace('\u{a0}', " ");
    let head = text.strip_suffix(":*").or(text.strip_suffix(" *")).unwrap_or(&text);
    [head.replace('*', "other"), format!("{} other", head.replace('*', "other"))]
}

fn is_decided_by_rule(decision: &Decision, verdict: Verdict) -> bool {
    if verdict != Verdict::Allow {
        return decision.verdict == verdict && decision.rule.is_some();
    }
    // Redirects and files outside need rules of their own.
    let mut runs = decision.parts.iter().filter(|part| part.effect.starts_with("runs"));
    runs.all(|part| part.basis != Basis::Default)
}

fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
        config.cases = 1500;
    }
    config
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_rule_matches_its_own_text_or_is_warned_of(
        text in rule_text(),
        verdict in select(&[Verdict::Allow, Verdict::Ask, Verdict::Deny][..]),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let work = folder.path().join("work");
        std::fs::create_dir_all(work.join("docs")).unwrap();
        let place = Place::new(&work, &folder.path().join("home"));
        let mut policy = Policy::default();
        policy.add(Rule::parse(&format!("Bash({text})"), verdict, Glossary::empty()).unwrap());
        let judge = Judge { place: &place, policies: &[&policy], mode: Mode::default() };

        let decisions = commands_from(&text).map(|command| judge.decide(&Call::shell(command), &work));
        let is_matched = decisions.iter().any(|decision| is_decided_by_rule(decision, verdict));
        let is_warned_of = !policy.warnings(&[&policy], &place).is_empty();
        prop_assert!(is_matched || is_warned_of, "{decisions:#?}");
    }
}
