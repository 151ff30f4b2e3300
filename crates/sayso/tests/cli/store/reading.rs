//! A long log is read a page at a time, on several threads.

use rusqlite::Connection;

use super::fill;
use crate::support::{Sandbox, assert_contains, column, text};

const RECORDS: usize = 3000;

fn with_long_log() -> Sandbox {
    let sandbox = Sandbox::new();
    fill(&sandbox, RECORDS, |number| format!("make task{number}"));
    sandbox
}

#[test]
fn each_record_comes_once_and_in_order() {
    let sandbox = with_long_log();
    let numbers =
        |args: &[&str]| -> Vec<u64> { sandbox.rows(args).iter().map(|row| row["seq"].as_u64().unwrap()).collect() };
    let all: Vec<u64> = (1..=RECORDS as u64).collect();
    assert_eq!(numbers(&["log"]), all);
    assert_eq!(numbers(&["log", "--text", "make"]), all);
    assert_eq!(numbers(&["log", "-n", "2000"]), all[1000..]);
}

#[test]
fn changed_verdicts_come_in_the_order_of_the_log() {
    let sandbox = with_long_log();
    sandbox.policy("deny = ['Bash(make *)']");
    let changes = sandbox.rows(&["check", "--history"]);
    assert_eq!(column(&changes, "request_id"), column(&sandbox.rows(&["log"]), "request_id"));
}

#[test]
fn the_first_damaged_record_is_named_and_all_before_it_are_printed() {
    let sandbox = with_long_log();
    let damage = "UPDATE log SET record = x'00' WHERE seq IN (2001, 2040)";
    Connection::open(sandbox.store()).unwrap().execute(damage, []).unwrap();

    let listed = sandbox.command(&["log", "--json"]).output().unwrap();
    assert_eq!(text(&listed.stdout).lines().count(), 2000);
    assert_contains(&text(&listed.stderr), "record 2001 is damaged");
    assert_contains(&sandbox.fails(&["prune", "--before", "0s"]), "record 2001 was edited");
}

#[test]
fn a_suggestion_counts_answers_whether_they_are_indexed_or_not() {
    let sandbox = Sandbox::new();
    sandbox.call("make build", &["approve"]);
    sandbox.call("make build", &["approve"]);
    sandbox.ok(&["daemon", "stop"]);
    fill(&sandbox, 100, |_| "make build".to_owned());
    sandbox.call("make build", &["approve"]);
    assert_eq!(sandbox.rows(&["suggest"])[0]["prompts_saved"], 3);
}
