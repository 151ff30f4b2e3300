//! Reading, checking and learning from the audit log.

use serde_json::{Value, json};

use crate::support::peer::Peer;
use crate::support::{Sandbox, column};

fn with_history() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.policy("# mine\ndeny = [\n  'Bash(npm *)' # no npm\n]\n");
    sandbox.call("ls", &[]);
    sandbox.call("npm i", &[]);
    sandbox.call("make test", &["approve", "--for", "session"]);
    sandbox.call("make clean", &["reject", "-m", "=HYPERLINK(\"x\")\u{1b}[2J"]);
    sandbox
}

fn tamper(sandbox: &Sandbox, sql: &str) {
    rusqlite::Connection::open(sandbox.store()).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn log_filters_and_shows_why() {
    let sandbox = with_history();
    let results = |filter: &[&str]| column(&sandbox.rows(&[&["log"], filter].concat()), "result").join(" ");
    assert_eq!(
        results(&["--since", "2h", "--project", ".", "--session", "s1", "--tool", "Bash"]),
        "approved denied approved_for_session rejected"
    );
    assert_eq!(results(&["--text", "MAKE", "-n", "1"]), "rejected");
    assert_eq!(
        results(&["--until", "2001-01-01"]) + &results(&["--agent", "codex"]) + &results(&["--result", "denied"]),
        "denied"
    );
    sandbox.ok(&["mode", "s1", "plan"]);
    assert_eq!(column(&sandbox.rows(&["log", "--all"]), "kind")[3..], ["grant", "decision", "mode"]);
    assert!(sandbox.ok(&["log"]).contains("Bash(npm *)") && sandbox.ok(&["log", "2"]).contains("policy.toml:3)"));
    assert!(sandbox.ok(&["log", "5"]).contains("<ESC>[2J"));
    let csv = sandbox.ok(&["log", "--csv"]);
    let last = csv::Reader::from_reader(csv.as_bytes()).into_records().last().unwrap().unwrap();
    assert_eq!(last.iter().next_back(), Some("'=HYPERLINK(\"x\")<ESC>[2J"));
}

#[test]
fn log_follows() {
    let sandbox = Sandbox::new();
    let mut follower = Peer::start(&mut sandbox.command(&["log", "--json", "--follow"]));
    for command in ["ls", "pwd"] {
        sandbox.call(command, &[]);
        assert_eq!(follower.until(|_| true)["call"]["command"], command);
    }
}

#[test]
fn verify_names_what_was_changed() {
    for (sql, wanted) in [
        ("UPDATE log SET record = replace(record, 'denied', 'approved') WHERE seq = 2", "record 2 was edited"),
        ("DELETE FROM log WHERE seq = 3", "record 3 was removed"),
        ("DELETE FROM log WHERE seq = 1", "records up to 1 were removed"),
        (
            "UPDATE log SET seq = -seq WHERE seq IN (2, 3); UPDATE log SET seq = 5 + seq WHERE seq < 0",
            "record 3 was moved",
        ),
        ("DELETE FROM log WHERE seq = 5", "removed from its end"),
    ] {
        let sandbox = with_history();
        let head = sandbox.rows(&["verify"])[0]["head"].take();
        tamper(&sandbox, sql);
        let said = sandbox.fails(&["verify", "--head", head.as_str().unwrap()]);
        assert!(said.contains(wanted), "{said}");
    }
}

#[test]
fn a_pruned_log_still_verifies() {
    let sandbox = with_history();
    let (head, third) = (sandbox.rows(&["verify"])[0]["head"].take(), sandbox.rows(&["log"])[2]["time"].take());
    assert!(sandbox.ok(&["prune", "--before", third.as_str().unwrap()]).contains("Deleted 2 "));
    sandbox.call("ls", &[]);
    assert_eq!(sandbox.rows(&["verify", "--head", head.as_str().unwrap()])[0]["pruned"], 2);
    sandbox.ok(&["prune", "--before", "0s"]);
    assert_eq!(sandbox.rows(&["verify"])[0]["records"], 1);
    sandbox.call("ls", &[]);
    tamper(&sandbox, "DELETE FROM log WHERE seq = (SELECT min(seq) FROM log)");
    assert!(sandbox.fails(&["prune", "--before", "0s"]).contains("nothing was pruned"));
}

#[test]
fn stats_count_prompts_and_what_avoided_them() {
    let sandbox = with_history();
    sandbox.call("make test", &[]);
    let stats = sandbox.rows(&["stats"]).remove(0);
    assert_eq!([&stats["decisions"], &stats["prompts"], &stats["prompts_avoided"]], [5, 2, 2]);
    assert_eq!(stats["avoided_by"], json!({ "auto_session": 1, "read_only": 1 }));
    assert!(sandbox.ok(&["stats"]).contains("Bash(make clean *)"));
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
    assert!(sandbox.read("~/.config/sayso/policy.toml").starts_with("# mine\ndeny = [\n  'Bash(npm *)' # no npm\n]\n"));
}

#[test]
fn history_lists_the_calls_whose_verdict_would_change() {
    let sandbox = with_history();
    assert_eq!(sandbox.rows(&["check", "--history"]), [] as [Value; 0]);
    let policy = sandbox.write("~/new.toml", "allow = ['Bash(make test *)']\ndeny = ['Bash(ls *)']");
    let changes = sandbox.rows(&["check", "--history", "--policy", &policy]);
    assert_eq!(
        [column(&changes, "was"), column(&changes, "verdict")],
        [["allow", "deny", "ask"], ["deny", "ask", "allow"]]
    );
}
