//! The one-line cases of `cases.txt`, and policy files as people save them.
#![cfg(test)]

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use sayso_policy::{
    Basis, Call, Conduct, Confinement, Decision, Glossary, Judge, MAX_COMMAND_BYTES, Mode, Place, Policy, Quorum, Rule,
    Verdict,
};

static GLOSSARY: LazyLock<Glossary> =
    LazyLock::new(|| Glossary { hook_settings: vec!["/.some-agent/hooks.json/"], ..Glossary::default() });

/// Calls that only read, with programs that can do more.
const HARMLESS: [&str; 6] = [
    "cd src && ls",
    "git status; git log; git diff",
    "git branch; git tag",
    "git stash list",
    "git remote -v",
    "sed -n 1p .gitignore",
];

/// A workspace, and a home beside it.
struct World {
    _folder: tempfile::TempDir,
    work: PathBuf,
    home: PathBuf,
    place: Place,
}

fn furnish() -> World {
    let folder = tempfile::tempdir().unwrap();
    let work = folder.path().join("work");
    let home = folder.path().join("home");
    for name in ["src/main.rs", "docs/guide.md", "notes.md", "api/.env", "api/app.py", ".git/config", "planted/HEAD"] {
        create_file(&work.join(name));
    }
    for name in ["private/diary.md", ".config/sayso/policy.toml"] {
        create_file(&home.join(name));
    }
    create_file(&work.join("clone/.git/config"));
    std::fs::write(work.join("clone/.git/HEAD"), "ref: refs/heads/main\n").unwrap();
    std::fs::write(work.join(".gitignore"), "/target\nnode_modules/\n").unwrap();
    symlink(home.join("private"), work.join("exit")).unwrap();
    symlink(home.join("absent"), work.join("dangling")).unwrap();
    symlink("api/.env", work.join("alias.txt")).unwrap();
    std::fs::create_dir(work.join("links")).unwrap();
    symlink("/proc/self/cwd", work.join("links/here")).unwrap();
    let mut place = Place::new(&work, &home).with_glossary(&GLOSSARY);
    // The gate's own process is in the workspace, as that of `sayso check` is.
    place.add_folder(&std::env::current_dir().unwrap());
    place.protect(&home.join(".config/sayso"));
    World { _folder: folder, work, home, place }
}

fn create_file(path: &Path) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, "x\n").unwrap();
}

impl World {
    fn decide(&self, call: &Call, policy: &Policy, mode: Mode) -> Decision {
        Judge { place: &self.place, policies: &[policy], mode }.decide(call, &self.work)
    }

    /// The rules and the call are written as in `cases.txt`.
    fn check(&self, rules: &[&str], call: &str) -> Decision {
        let mut mode = Mode::default();
        let confinement = rules.iter().find_map(|rule| confinement_named(rule));
        let mut policy = if confinement.is_some() { parse_policy("default = 'sandbox'") } else { Policy::default() };
        let mut has_groups = false;
        for rule in rules {
            has_groups |= rule.starts_with("by ");
            match *rule {
                "yolo" => mode.yolo = true,
                "afk" => mode.afk = true,
                "plan" => mode.plan = true,
                "strict" => mode.strict = true,
                rule if confinement_named(rule).is_some() => {}
                rule => policy.add(parse_rule(rule)),
            }
        }
        let conduct =
            Conduct { confinement: confinement.unwrap_or_default(), wants_denials: true, ..Conduct::default() };
        let groups = if has_groups { groups() } else { Policy::default() };
        Judge { place: &self.place, policies: &[&policy, &groups], mode }.decide_for(
            &conduct,
            &parse_call(call),
            &self.work,
        )
    }
}

fn confinement_named(word: &str) -> Option<Confinement> {
    match word {
        "sandbox" => Some(Confinement::Sayso),
        "agent's sandbox" => Some(Confinement::Agent),
        "leaving" => Some(Confinement::Leaving),
        "no sandbox" => Some(Confinement::None),
        _ => None,
    }
}

/// Two people each in `ops` and `sec`.
fn groups() -> Policy {
    let keys = [(); 2].map(|()| nkeys::KeyPair::new_user().public_key());
    parse_policy(&format!("[approvers]\nops = {keys:?}\nsec = {keys:?}"))
}

/// From `APPROVALS GROUP RULE`.
fn parse_rule_with_by(text: &str) -> Rule {
    let [approvals, group, rule] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
    parse_policy(&format!("ask = [{{ rule = '{rule}', by = '{group}', approvals = {approvals} }}]")).rules()[0].clone()
}

fn parse_rule(text: &str) -> Rule {
    let rule = match text.split_once(' ') {
        Some(("by", rest)) => return parse_rule_with_by(rest),
        Some(("ask", rule)) => Rule::parse(rule, Verdict::Ask, Glossary::empty()),
        Some(("deny", rule)) => Rule::parse(rule, Verdict::Deny, Glossary::empty()),
        _ => Rule::parse(text, Verdict::Allow, Glossary::empty()),
    };
    rule.unwrap()
}

fn parse_call(text: &str) -> Call {
    let Some(tool_call) = text.strip_prefix('@') else { return Call::shell(text.replace('⏎', "\n")) };
    let (tool, subject) = tool_call.split_once(' ').unwrap();
    match tool {
        "Read" => Call::Read { path: subject.into() },
        "Edit" => Call::edit(subject),
        "WebFetch" => Call::Fetch { url: subject.into() },
        _ => Call::mcp(tool, serde_json::from_str(subject).unwrap()),
    }
}

fn parse_policy(text: &str) -> Policy {
    Policy::parse("p", text, Glossary::empty())
}

/// One line of `cases.txt`.
struct Case {
    wanted: &'static str,
    rules: Vec<&'static str>,
    call: &'static str,
}

impl Case {
    fn all() -> impl Iterator<Item = Self> {
        let lines = include_str!("cases.txt").lines();
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(Self::parse)
    }

    fn parse(line: &'static str) -> Self {
        let (wanted, rest) = line.split_once('|').unwrap();
        // A rule may hold a `|` of its own, between its brackets.
        let mut bars = rest.match_indices('|').map(|(at, _)| at);
        let bar = bars.find(|at| has_no_open_bracket(&rest[..*at])).unwrap();
        Self { wanted: wanted.trim(), rules: listed(&rest[..bar]), call: rest[bar + 1..].trim() }
    }

    fn is_met_by(&self, decision: &Decision) -> bool {
        if let Some(suggested) = self.wanted.strip_prefix("=>") {
            return decision.verdict == Verdict::Ask && decision.suggested == listed(suggested);
        }
        if let Some(denials) = self.wanted.strip_prefix("!>") {
            return decision.verdict == Verdict::Ask && decision.denials == listed(denials);
        }
        if let Some(who) = self.wanted.strip_prefix("by ") {
            if who == "nobody else" {
                return decision.verdict == Verdict::Ask && decision.quorums.is_empty();
            }
            return decision.is_guarded()
                && decision.suggested.is_empty()
                && Quorum::in_words(&decision.quorums) == who;
        }
        let (verdict, reason) = self.wanted.split_once(": ").unwrap_or((self.wanted, ""));
        let (verdict, is_confined) = match verdict {
            "confined" => ("allow", true),
            "allow" => ("allow", false),
            other => (other, decision.sandboxed),
        };
        let has_its_basis = verdict != "allow" || !is_confined || decision.basis == Basis::Sandbox;
        decision.verdict.to_string() == verdict
            && decision.sandboxed == is_confined
            && has_its_basis
            && decision.reason.contains(reason)
    }
}

fn has_no_open_bracket(text: &str) -> bool {
    text.matches('(').count() == text.matches(')').count()
}

fn listed(text: &str) -> Vec<&str> {
    text.split(";;").map(str::trim).filter(|rule| !rule.is_empty()).collect()
}

#[test]
fn every_case_gets_its_verdict() {
    let world = furnish();
    let mut wrong = Vec::new();
    for case in Case::all() {
        let decision = world.check(&case.rules, case.call);
        if !case.is_met_by(&decision) {
            let Decision { verdict, suggested, denials, reason, .. } = decision;
            wrong.push(format!("{}: {verdict} {suggested:?} {denials:?}, {reason}", case.call));
        }
    }
    assert!(wrong.is_empty(), "these got another verdict:\n{}", wrong.join("\n"));
}

#[test]
fn suggestions_cover_the_call_that_they_came_from() {
    let world = furnish();
    let mut uncovered = Vec::new();
    for Case { mut rules, call, .. } in Case::all() {
        let suggested = world.check(&rules, call).suggested;
        if suggested.is_empty() {
            continue;
        }
        rules.extend(suggested.iter().map(String::as_str));
        if world.check(&rules, call).verdict != Verdict::Allow {
            uncovered.push(format!("{call}: {suggested:?}"));
        }
    }
    assert!(uncovered.is_empty(), "these are not covered:\n{}", uncovered.join("\n"));
}

#[test]
fn denials_refuse_the_call_that_they_came_from_and_nothing_harmless() {
    let world = furnish();
    let mut wrong = Vec::new();
    for Case { rules, call, .. } in Case::all() {
        let decision = world.check(&rules, call);
        let is_command = !call.starts_with('@');
        if decision.verdict != Verdict::Ask || (decision.denials.is_empty() && !is_command) {
            continue;
        }
        let denials: Vec<String> = decision.denials.iter().map(|rule| format!("deny {rule}")).collect();
        let denials: Vec<&str> = denials.iter().map(String::as_str).collect();
        let is_valid = decision.denials.iter().all(|rule| Rule::denial(rule, Glossary::empty()).is_ok());
        if !is_valid || world.check(&[rules.clone(), denials.clone()].concat(), call).basis != Basis::DenyRule {
            wrong.push(format!("{call} is not denied by {denials:?}"));
        }
        for harmless in HARMLESS {
            let has_asked = world.check(&rules, harmless).verdict != Verdict::Allow;
            if !has_asked && world.check(&denials, harmless).verdict == Verdict::Deny {
                wrong.push(format!("{harmless} is denied by {denials:?}, which came from {call}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_exact_suggestion_holds_no_prose_or_secret() {
    let world = furnish();
    for call in ["python3 - <<E⏎print('dear diary')⏎E", "sudo deploy --password hunter22"] {
        let suggested = world.check(&[], call).suggested;
        let [rule] = &suggested[..] else { panic!("{call}: {suggested:?}") };
        assert!(rule.starts_with("Bash(sha256:"), "{call}: {rule}");
        assert_eq!(world.check(&[rule], call).verdict, Verdict::Allow, "{call}");
        let another = call.replace('e', "o");
        assert_eq!(world.check(&[rule], &another).verdict, Verdict::Ask, "{another}");
    }
}

#[test]
fn the_folder_of_a_process_may_have_changed_by_the_time_it_is_used() {
    let command = format!("cd ../home/private && cat /proc/{}/cwd/diary.md", std::process::id());
    assert_eq!(furnish().check(&[], &command).verdict, Verdict::Ask);
}

#[test]
#[cfg(target_os = "linux")]
fn a_deny_rule_holds_through_the_root_of_a_process() {
    let world = furnish();
    let call = format!("@Read /proc/self/root{}/private/diary.md", world.home.display());
    assert_eq!(world.check(&["yolo", "deny Read(~/private/**)"], &call).verdict, Verdict::Deny);
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}ls{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn commands_past_a_limit_ask() {
    let world = furnish();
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
        assert_eq!(world.check(&[], &command).verdict, Verdict::Ask, "{command:.40}");
    }
}

#[test]
fn the_workspace_is_never_home() {
    let world = furnish();
    let private = world.home.join("private");
    std::fs::create_dir(world.home.join(".git")).unwrap();

    let at_home = Place::new(&world.home, &world.home);
    assert!(!at_home.contains(&private));
    let below_home = Place::new(&private, &world.home);
    assert_eq!(below_home.root().file_name().unwrap(), "private");
}

fn rules_with_origins(text: &str) -> Vec<String> {
    parse_policy(text).rules().iter().map(|rule| rule.reference().to_string()).collect()
}

#[test]
fn a_file_with_a_bom_and_crlf_reads_as_a_clean_one() {
    let clean = "# mine\nallow = [\n  'Bash(make *)',\n]\ndeny = [{ rule = 'Bash(npm *)', reason = 'Use pnpm' }]\n";
    assert_eq!(rules_with_origins(clean), ["Bash(npm *) (p:5)", "Bash(make *) (p:3)"]);
    let from_windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(rules_with_origins(&from_windows), rules_with_origins(clean));

    let denied = furnish().decide(&Call::shell("npm i"), &parse_policy(clean), Mode::default());
    assert_eq!(denied.reason, "it runs npm install: Use pnpm");
}

#[test]
fn a_broken_file_names_its_line_and_allows_nothing() {
    let world = furnish();
    let yolo = Mode { yolo: true, ..Mode::default() };
    for (text, wanted) in [
        ("allow = [\n'Bash(ls *)'\n'Bash(pwd)']", "p:3: missing comma"),
        ("\nalow = []", "p:2: unknown field `alow`, expected one of `default`, `allow`"),
        ("deny = [\n'Bash(rm *']", "p:2: `Bash(rm *` is not a rule: end it with `)`"),
        ("default = 'allow'", "p:1: unknown variant `allow`"),
    ] {
        let decision = world.decide(&Call::shell("ls"), &parse_policy(text), yolo);
        assert_eq!(decision.verdict, Verdict::Ask, "{text}");
        assert_eq!(decision.basis, Basis::BrokenPolicy, "{text}");
        assert!(decision.reason.contains(wanted), "{}", decision.reason);
    }
}

#[test]
fn rules_that_can_never_match_are_named() {
    let policy = parse_policy(
        "allow = ['Bash(a * && b *)', 'Read($HOME/x)', 'Bash(npm test *)', 'Bash(ls *)']\ndeny = ['Bash(npm *)']",
    );
    let warnings = policy.warnings(&[&policy], &furnish().place);
    let named: Vec<&str> = warnings.iter().map(|warning| warning.message.split(" can never").next().unwrap()).collect();
    assert_eq!(named, ["Bash(a * && b *)", "Read($HOME/x)", "Bash(npm test *)"]);
}
