//! Reading, checking and learning from the audit log.

use serde_json::{Value, json};

use crate::support::peer::Peer;
use crate::support::{Sandbox, assert_contains, column, string};

const POLICY: &str = "# mine\ndeny = [\n  'Bash(npm *)' # no npm\n]\n";

/// Five records: a read, a denial, an approval and its grant, and a rejection.
fn with_history() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.policy(POLICY);
    sandbox.call("ls", &[]);
    sandbox.call("npm i", &[]);
    sandbox.call("make test", &["approve", "--for", "session"]);
    sandbox.call("make clean", &["reject", "-m", "=HYPERLINK(\"x\")\u{1b}[2J"]);
    sandbox
}

/// The hash of the newest record.
fn head(sandbox: &Sandbox) -> String {
    string(&sandbox.rows(&["verify"])[0]["head"]).to_owned()
}

#[test]
fn log_filters() {
    let sandbox = with_history();
    for (command_line, wanted) in [
        ("log --since 2h --project . --session s1 --tool Bash", "approved denied approved_for_session rejected"),
        ("log --text MAKE -n 1", "rejected"),
        ("log --until 2001-01-01", ""),
        ("log --agent codex", ""),
        ("log --result denied", "denied"),
    ] {
        let args: Vec<&str> = command_line.split(' ').collect();
        assert_eq!(column(&sandbox.rows(&args), "result").join(" "), wanted, "{command_line}");
    }
    sandbox.ok(&["mode", "s1", "plan"]);
    assert_eq!(column(&sandbox.rows(&["log", "--all"]), "kind")[3..], ["grant", "decision", "mode"]);
}

#[test]
fn the_start_of_several_sessions_is_not_taken_for_none() {
    let sandbox = Sandbox::new();
    for session in ["day-one", "day-two"] {
        sandbox.ok(&["exec", "--session", session, "--", "ls"]);
    }

    assert_contains(&sandbox.fails(&["log", "--session", "day"]), "Give more of the id");
    assert_eq!(column(&sandbox.rows(&["log", "--session", "day-t"]), "session"), ["day-two"]);
}

#[test]
fn log_shows_why_and_defuses_what_it_quotes() {
    let sandbox = with_history();
    assert_contains(&sandbox.ok(&["log"]), "Bash(npm *)");
    assert_contains(&sandbox.ok(&["log", "2"]), "policy.toml:3)");
    assert_contains(&sandbox.ok(&["log", "5"]), "<ESC>[2J");

    let csv = sandbox.ok(&["log", "--csv"]);
    let rejection = csv::Reader::from_reader(csv.as_bytes()).into_records().last().unwrap().unwrap();
    let feedback = rejection.iter().next_back();
    assert_eq!(feedback, Some("'=HYPERLINK(\"x\")<ESC>[2J"));
}

#[test]
fn one_record_can_be_had_as_csv() {
    let csv = with_history().ok(&["log", "2", "--csv"]);
    let records = csv::Reader::from_reader(csv.as_bytes()).into_records();
    let numbers: Vec<String> = records.map(|record| record.unwrap()[0].to_owned()).collect();
    assert_eq!(numbers, ["2"]);
}

#[test]
fn log_follows() {
    let sandbox = Sandbox::new();
    let mut follower = Peer::start(&mut sandbox.command(&["log", "--json", "--follow"]));
    for command in ["ls", "pwd"] {
        sandbox.call(command, &[]);
        assert_eq!(follower.next_message()["call"]["command"], command);
    }
}

#[test]
fn verify_names_what_was_changed() {
    for (sql, wanted) in [
        ("UPDATE log SET record = 'approved' WHERE seq = 2", "record 2 was edited"),
        ("UPDATE log SET hash = zeroblob(32) WHERE seq = 2", "record 2 was edited"),
        ("DELETE FROM log WHERE seq = 3", "record 3 was removed"),
        ("DELETE FROM log WHERE seq = 1", "records up to 1 were removed"),
        (
            "UPDATE log SET seq = -seq WHERE seq IN (2, 3); UPDATE log SET seq = 5 + seq WHERE seq < 0",
            "record 3 was moved",
        ),
        ("DELETE FROM log WHERE seq = 5", "removed from its end"),
    ] {
        let sandbox = with_history();
        let head = head(&sandbox);
        sandbox.sql(sql);
        assert_contains(&sandbox.fails(&["verify", "--head", &head]), wanted);
    }
}

#[test]
fn a_pruned_log_still_verifies() {
    let sandbox = with_history();
    let head = head(&sandbox);
    let third = sandbox.rows(&["log"]).remove(2);
    assert_contains(&sandbox.ok(&["prune", "--before", string(&third["time"])]), "Deleted 2 ");
    sandbox.call("ls", &[]);
    assert_eq!(sandbox.rows(&["verify", "--head", &head])[0]["pruned"], 2);

    sandbox.ok(&["prune", "--before", "0s"]);
    assert_eq!(sandbox.rows(&["verify"])[0]["records"], 1);

    sandbox.call("ls", &[]);
    sandbox.sql("DELETE FROM log WHERE seq = (SELECT min(seq) FROM log)");
    assert_contains(&sandbox.fails(&["prune", "--before", "0s"]), "nothing was pruned");
}

#[test]
fn stats_count_prompts_and_what_avoided_them() {
    let sandbox = with_history();
    sandbox.call("make test", &[]);
    let stats = sandbox.rows(&["stats"]).remove(0);
    assert_eq!(stats["decisions"], 5);
    assert_eq!(stats["prompts"], 2);
    assert_eq!(stats["prompts_avoided"], 2);
    assert_eq!(stats["avoided_by"], json!({ "auto_session": 1, "read_only": 1 }));
    assert_contains(&sandbox.ok(&["stats"]), "Bash(make clean *)");
}

#[test]
fn suggest_proposes_what_was_never_rejected_and_writes_only_on_request() {
    let sandbox = with_history();
    for command in ["cargo test a", "cargo test b", "make clean", "make clean"] {
        sandbox.call(command, &["approve"]);
    }
    assert_eq!(sandbox.rows(&["suggest", "--min", "2"]), [json!({ "rule": "Bash(cargo test *)", "prompts_saved": 2 })]);
    assert_eq!(sandbox.call("cargo test", &[]), "silence");
    sandbox.ok(&["suggest", "--min", "2", "--write"]);
    assert_eq!(sandbox.call("cargo test", &[]), "allow");
    let written = sandbox.read("~/.config/sayso/policy.toml");
    assert!(written.starts_with(POLICY), "{written}");
}

#[test]
fn suggest_proposes_nothing_that_was_meant_for_one_project() {
    let sandbox = Sandbox::new();
    for command in ["./release.sh now", "python3 tools/sync.py", "rm -r build", "cargo test"] {
        sandbox.call(command, &["approve"]);
    }
    let arguments = json!({ "command": "cargo build", "dangerouslyDisableSandbox": true });
    let mut hook = sandbox.hook(&["claude", "--wait"], &sandbox.event("PreToolUse", "Bash", arguments));
    sandbox.answer(&["approve"]);
    hook.wait().unwrap();
    assert_eq!(column(&sandbox.rows(&["suggest", "--min", "1"]), "rule"), ["Bash(cargo test *)"]);
}

#[test]
fn history_lists_the_calls_whose_verdict_would_change() {
    let sandbox = with_history();
    assert_eq!(sandbox.rows(&["check", "--history"]), Vec::<Value>::new());
    let policy = sandbox.write("~/new.toml", "allow = ['Bash(make test *)']\ndeny = ['Bash(ls *)']");
    let changes = sandbox.rows(&["check", "--history", "--policy", &policy]);
    assert_eq!(column(&changes, "was"), ["allow", "deny", "ask"]);
    assert_eq!(column(&changes, "verdict"), ["deny", "ask", "allow"]);
}
