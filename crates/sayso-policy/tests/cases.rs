//! The one-line cases of `cases.txt`, and policy files as people save them.
#![cfg(test)]

use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::LazyLock;

use sayso_policy::{Basis, Call, Decision, Glossary, Judge, MAX_COMMAND_BYTES, Mode, Place, Policy, Rule, Verdict};

static GLOSSARY: LazyLock<Glossary> =
    LazyLock::new(|| Glossary { hook_settings: vec!["/.some-agent/hooks.json/"], ..Glossary::default() });

struct World {
    folder: tempfile::TempDir,
    place: Place,
}

fn furnish() -> World {
    let folder = tempfile::tempdir().unwrap();
    let (work, home) = (folder.path().join("work"), folder.path().join("home"));
    let files = ["src/main.rs", "docs/guide.md", "notes.md", "api/.env", "api/app.py", ".git/config", "planted/HEAD"];
    for file in files
        .map(|name| work.join(name))
        .into_iter()
        .chain([home.join("private/diary.md"), home.join(".config/sayso/policy.toml")])
    {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "x\n").unwrap();
    }
    symlink(home.join("private"), work.join("exit")).unwrap();
    symlink(home.join("absent"), work.join("dangling")).unwrap();
    symlink("api/.env", work.join("alias.txt")).unwrap();
    let mut place = Place::new(&work, &home).with_glossary(&GLOSSARY);
    place.protect(&home.join(".config/sayso"));
    World { folder, place }
}

impl World {
    fn decide(&self, call: &Call, policy: &Policy, mode: Mode) -> Decision {
        Judge { place: &self.place, policies: &[policy], mode }.decide(call, &self.folder.path().join("work"))
    }

    fn check(&self, rules: &[&str], call: &str) -> Decision {
        let has = |name| rules.contains(&name);
        let mode = Mode { yolo: has("yolo"), afk: has("afk"), plan: has("plan"), strict: has("strict") };
        let mut policy = Policy::default();
        for rule in rules.iter().filter(|rule| !["yolo", "afk", "plan", "strict"].contains(rule)) {
            let (verdict, text) = match rule.split_once(' ') {
                Some(("ask", text)) => (Verdict::Ask, text),
                Some(("deny", text)) => (Verdict::Deny, text),
                _ => (Verdict::Allow, *rule),
            };
            policy.add(Rule::parse(text, verdict, Glossary::empty()).unwrap());
        }
        let call = match call.strip_prefix('@').and_then(|call| call.split_once(' ')) {
            Some(("Read", path)) => Call::Read { path: path.into() },
            Some(("Edit", path)) => Call::edit(path),
            Some(("WebFetch", url)) => Call::Fetch { url: url.into() },
            Some((tool, arguments)) => Call::mcp(tool, serde_json::from_str(arguments).unwrap()),
            None => Call::shell(call.replace('⏎', "\n")),
        };
        self.decide(&call, &policy, mode)
    }
}

fn parse(text: &str) -> Policy {
    Policy::parse("p", text, Glossary::empty())
}

fn listed(text: &str) -> Vec<&str> {
    text.split(";;").map(str::trim).filter(|rule| !rule.is_empty()).collect()
}

/// What is wanted, the rules and the call.
fn cases() -> impl Iterator<Item = (&'static str, Vec<&'static str>, &'static str)> {
    include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let (wanted, rest) = line.split_once('|').unwrap();
        let outside_brackets =
            |(at, _): &(usize, &str)| rest[..*at].matches('(').count() == rest[..*at].matches(')').count();
        let (at, _) = rest.match_indices('|').find(outside_brackets).unwrap();
        (wanted.trim(), listed(&rest[..at]), rest[at + 1..].trim())
    })
}

#[test]
fn every_case_gets_its_verdict() {
    let world = furnish();
    let wrong = cases().filter_map(|(wanted, rules, call)| {
        let decision = world.check(&rules, call);
        let is_right = match wanted.strip_prefix("=>") {
            Some(suggested) => decision.verdict == Verdict::Ask && decision.suggested == listed(suggested),
            None => decision.verdict.to_string() == wanted,
        };
        (!is_right).then(|| format!("{call}: {} {:?}, {}\n", decision.verdict, decision.suggested, decision.reason))
    });
    assert_eq!(wrong.collect::<String>(), "");
}

#[test]
fn suggestions_cover_the_call_that_they_came_from() {
    let world = furnish();
    let uncovered = cases().filter_map(|(_, rules, call)| {
        let suggested = world.check(&rules, call).suggested;
        let with_them: Vec<&str> = rules.iter().copied().chain(suggested.iter().map(String::as_str)).collect();
        (!suggested.is_empty() && world.check(&with_them, call).verdict != Verdict::Allow)
            .then(|| format!("{call}: {suggested:?}\n"))
    });
    assert_eq!(uncovered.collect::<String>(), "");
}

#[test]
fn an_exact_suggestion_holds_no_prose_or_secret() {
    let world = furnish();
    for call in ["python3 - <<E⏎print('dear diary')⏎E", "sudo deploy --password hunter22"] {
        let suggested = world.check(&[], call).suggested;
        assert!(matches!(&suggested[..], [only] if only.starts_with("Bash(sha256:")), "{suggested:?}");
        assert_eq!(world.check(&[&suggested[0]], call).verdict, Verdict::Allow);
        assert_eq!(world.check(&[&suggested[0]], &call.replace("e", "o")).verdict, Verdict::Ask);
    }
}

#[test]
fn commands_past_a_limit_ask() {
    let world = furnish();
    let nested = |open: &str, close: &str, depth| format!("{}ls{}", open.repeat(depth), close.repeat(depth));
    for command in [
        format!("echo {}", "a".repeat(MAX_COMMAND_BYTES)),
        "(".repeat(30),
        "$(".repeat(5000),
        nested("( ", " )", 5000),
        nested("{ ", "; }", 5000),
        nested("echo \"$(", ")\"", 60),
        nested("echo ${a:-", "}", 60),
        nested("if true; then ", "; fi", 900),
        nested("( echo ')'; ", "", 40),
        nested("env ", "", 5000),
        nested("eval ", "", 5000),
        format!("[[ {}a ]]", "! ".repeat(5000)),
        format!("echo {}", "{a,b}".repeat(40)),
        format!("a=aaaa; {}cat $a", "a=$a$a; ".repeat(60)),
        "f() { f; f; }; f".to_owned(),
        nested("for a in 1 2 3 4 5 6 7 8 9; do ", "; done", 7),
    ] {
        assert_eq!(world.check(&[], &command).verdict, Verdict::Ask, "{}", &command[..command.len().min(40)]);
    }
}

#[test]
fn the_workspace_is_never_home() {
    let world = furnish();
    let home = world.folder.path().join("home");
    std::fs::create_dir(home.join(".git")).unwrap();
    assert!(!Place::new(&home, &home).contains(&home.join("private")));
    let below = Place::new(&home.join("private"), &home);
    assert_eq!(below.root().file_name(), Path::new("private").file_name());
}

#[test]
fn a_file_with_a_bom_and_crlf_reads_as_a_clean_one() {
    let clean = "# mine\nallow = [\n  'Bash(make *)',\n]\ndeny = [{ rule = 'Bash(npm *)', reason = 'Use pnpm' }]\n";
    let rules = |text: &str| parse(text).rules().iter().map(|rule| rule.reference().to_string()).collect::<Vec<_>>();
    assert_eq!(rules(clean), ["Bash(npm *) (p:5)", "Bash(make *) (p:3)"]);
    assert_eq!(rules(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))), rules(clean));
    let denied = furnish().decide(&Call::shell("npm i"), &parse(clean), Mode::default());
    assert_eq!(denied.reason, "it runs npm install: Use pnpm");
}

#[test]
fn a_broken_file_names_its_line_and_allows_nothing() {
    let world = furnish();
    for (text, wanted) in [
        ("allow = [\n'Bash(ls *)'\n'Bash(pwd)']", "p:3: missing comma"),
        ("\nalow = []", "p:2: unknown field `alow`, expected one of `default`, `allow`"),
        ("deny = [\n'Bash(rm *']", "p:2: `Bash(rm *` is not a rule: end it with `)`"),
        ("default = 'allow'", "p:1: unknown variant `allow`"),
    ] {
        let decision = world.decide(&Call::shell("ls"), &parse(text), Mode { yolo: true, ..Mode::default() });
        assert_eq!((decision.verdict, decision.basis), (Verdict::Ask, Basis::BrokenPolicy));
        assert!(decision.reason.contains(wanted), "{}", decision.reason);
    }
}

#[test]
fn rules_that_can_never_match_are_named() {
    let policy = parse(
        "allow = ['Bash(a * && b *)', 'Read($HOME/x)', 'Bash(npm test *)', 'Bash(ls *)']\ndeny = ['Bash(npm *)']",
    );
    let named: Vec<String> = policy
        .warnings(&[&policy])
        .iter()
        .map(|warning| warning.message.split(" can never").next().unwrap().to_owned())
        .collect();
    assert_eq!(named, ["Bash(a * && b *)", "Read($HOME/x)", "Bash(npm test *)"]);
}
