//! No rule, grant or mode gets past the asking agent's own checks.
#![cfg(test)]

use sayso_policy::{Basis, Call, Conduct, Decision, Glossary, Judge, Mode, Place, Policy, Rule, Verdict};
use serde_json::json;

#[derive(Default)]
struct Given<'a> {
    policy: &'a str,
    session_grants: &'a [&'a str],
    mode: Mode,
    conduct: Conduct,
}

const YOLO: Mode = Mode { yolo: true, afk: false, plan: false, strict: false };

impl Given<'_> {
    fn decide(&self, call: &Call) -> Decision {
        let top = tempfile::tempdir().unwrap();
        let folder = &top.path().join(".hidden/work");
        std::fs::create_dir_all(folder).unwrap();
        let policy = Policy::parse("p", self.policy, Glossary::empty());
        let mut grants = Policy::default();
        for text in self.session_grants {
            grants.add(Rule::grant(text, Glossary::empty()).unwrap().for_session());
        }
        let place = Place::new(folder, "/home/dev".as_ref());
        Judge { place: &place, policies: &[&policy, &grants], mode: self.mode }.decide_for(&self.conduct, call, folder)
    }

    fn verdict(&self, call: &Call) -> Verdict {
        self.decide(call).verdict
    }
}

fn insisting() -> Conduct {
    Conduct { agent_insists: true, ..Conduct::default() }
}

fn protecting() -> Conduct {
    let parts = |parts: &[&str]| parts.iter().map(|part| part.to_string()).collect();
    Conduct { protected: parts(&["/."]), unprotected: parts(&["/.tool/copies/"]), ..Conduct::default() }
}

#[test]
fn an_agent_that_insists_is_answered_by_a_session_grant_alone() {
    let make = Call::shell("make a | tail");
    let by_rule = Given { policy: "allow = ['Bash(make *)']", mode: YOLO, conduct: insisting(), ..Given::default() };
    assert_eq!(by_rule.decide(&make).suggested, ["Bash(make a *)"]);
    assert_eq!(by_rule.decide(&Call::shell("ls")).suggested, ["Bash(ls)"]);
    let by_both = Given { session_grants: &["Bash(make a *)"], ..by_rule };
    assert_eq!(by_both.verdict(&make), Verdict::Allow);
    assert_eq!(by_both.verdict(&Call::shell("make a && make b")), Verdict::Ask);
}

#[test]
fn the_default_denies_before_the_agents_checks_and_not_after() {
    let policy = "default = 'deny'\nallow = ['Bash(make *)']";
    let given = Given { policy, conduct: insisting(), ..Given::default() };
    assert_eq!(given.verdict(&Call::shell("make")), Verdict::Ask);
    assert_eq!(given.verdict(&Call::shell("npm i")), Verdict::Deny);
}

#[test]
fn a_protected_file_needs_a_grant_that_names_it() {
    let grants = ["Edit(**)", "Bash(touch *)", "Edit(/.tool/named.md)"];
    let given = Given { session_grants: &grants, mode: YOLO, conduct: protecting(), ..Given::default() };
    assert_eq!(given.verdict(&Call::edit("src/a.rs")), Verdict::Allow);
    assert_eq!(given.verdict(&Call::edit(".tool/copies/one/a.rs")), Verdict::Allow);
    assert_eq!(given.verdict(&Call::edit(".tool/named.md")), Verdict::Allow);
    assert_eq!(given.verdict(&Call::edit(".tool/copies/one/.TOOL/a")), Verdict::Ask);
    assert_eq!(given.decide(&Call::edit(".tool/a.md")).suggested, ["Edit(/.tool/a.md)"]);
    assert_eq!(given.decide(&Call::shell("touch .tool/a.md")).suggested, ["Bash(touch .tool/a.md)"]);
}

#[test]
fn only_a_person_lets_an_agent_do_more_than_read_while_it_plans() {
    let conduct = Conduct { needs_person: Some("it is planning".into()), ..Conduct::default() };
    let given = Given { session_grants: &["Edit(**)"], mode: YOLO, conduct, ..Given::default() };
    assert_eq!(given.verdict(&Call::shell("ls")), Verdict::Allow);
    let edit = given.decide(&Call::edit("a"));
    assert!(edit.once_only());
    assert!(!edit.is_guarded());
    assert!(edit.reason.contains("it is planning"));
}

#[test]
fn an_agent_keeps_its_own_notes_unasked_unless_a_rule_refuses() {
    let conduct = Conduct { notes_folders: vec!["/home/dev/.tool/notes".into()], ..protecting() };
    let given = Given { policy: "deny = ['Read(~/.tool/notes/no.md)']", conduct, ..Given::default() };
    for (name, wanted) in
        [("a.md", Verdict::Allow), ("a.sh", Verdict::Ask), ("../a.md", Verdict::Ask), ("no.md", Verdict::Deny)]
    {
        assert_eq!(given.verdict(&Call::edit(format!("~/.tool/notes/{name}"))), wanted, "{name}");
    }
}

#[test]
fn a_command_that_can_be_typed_into_unseen_gets_no_grant() {
    let conduct = Conduct { types_unseen: true, ..Conduct::default() };
    let given = Given { session_grants: &["Bash"], conduct, ..Given::default() };
    #[rustfmt::skip]
    let waiting = [
        "sh", "bash -i", "bash --norc", "env zsh", "cd src && python3", "python3.12 -i a.py", "python3 -", "node", "psql shop",
        "sqlite3 a.db", "ssh box", "ssh -t box bash", "sudo -i", "sudo bash", "docker exec -it box sh", "bin/rails console",
        "uv run python", "bash -c python3",
    ];
    for command in waiting {
        assert_eq!(given.decide(&Call::shell(command)).basis, Basis::AgentsOwn, "{command}");
    }
    #[rustfmt::skip]
    let working = [
        "sh a.sh", "bash -lc make", "python3 a.py -i", "python3 -u a.py", "python3 -m pytest", "python3 --version", "node -v",
        "cat a.py | python3", "python3 - <<E\n1\nE", "psql shop < a.sql", "psql -c 'select 1'", "sqlite3 a.db .tables",
        "ssh box uptime", "docker exec box ls", "node --test", "perl -pi -e s/a/b/ a",
    ];
    for command in working {
        assert_eq!(given.verdict(&Call::shell(command)), Verdict::Allow, "{command}");
    }
}

#[test]
fn a_call_that_is_not_understood_gets_no_grant_to_leave_a_sandbox() {
    let opaque = Call::Opaque { name: "type".into(), why: "unknown".into(), arguments: json!({ "text": "ls" }) };
    let decision = Given::default().decide(&Call::Unsandboxed { call: opaque.into() });
    assert_eq!(decision.verdict, Verdict::Ask);
    assert_eq!(decision.suggested, [] as [&str; 0]);
}

#[test]
fn a_refusal_knows_a_tool_by_each_of_its_names() {
    let conduct = Conduct { tool_names: vec!["Watch".into()], ..Conduct::default() };
    let given = Given { policy: "deny = ['Watch', 'mcp__my-files__a.b']", conduct, ..Given::default() };
    assert_eq!(given.verdict(&Call::shell("ls")), Verdict::Deny);
    let other_tool = Given { conduct: Conduct::default(), ..given };
    assert_eq!(other_tool.verdict(&Call::shell("ls")), Verdict::Allow);
    assert_eq!(other_tool.verdict(&Call::mcp("mcp__my_files__a_b", json!({}))), Verdict::Deny);
    assert_eq!(other_tool.verdict(&Call::mcp("mcp__my__files_a_b", json!({}))), Verdict::Ask);
}
