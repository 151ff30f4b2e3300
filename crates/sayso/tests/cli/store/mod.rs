//! The store's file under ordinary accidents.

mod migration;
mod prune;
mod reading;

use std::path::Path;

use sayso_gate::{Ask, Call, Gate, Origin, Question, Session, Wait};

use crate::support::{Sandbox, assert_contains, kill, wait_until};

/// Adds this many records at once, and leaves no daemon running.
fn fill(sandbox: &Sandbox, count: usize, command: impl Fn(usize) -> String) {
    let data = sandbox.store().parent().unwrap().to_owned();
    let gate = sayso_gate::ApprovalRuntime::open(sayso_gate::Home::in_folder(&data, sandbox.home.clone())).unwrap();
    let askers = (0..count).map(|number| {
        let session = Session::new("test", "s1", &sandbox.work);
        let question = Question::new(session, Origin::default(), Ask::about("Bash", Call::shell(command(number))));
        gate.ask(Question { wait: Wait::Defer, ..question })
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(futures_util::future::join_all(askers));
}

fn size_of(file: &Path) -> u64 {
    file.metadata().map_or(0, |found| found.len())
}

fn log_size(sandbox: &Sandbox) -> u64 {
    size_of(&sandbox.store().with_extension("db-wal"))
}

#[test]
fn after_a_stop_its_one_file_is_whole() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    sandbox.call("make", &["approve", "--for", "always"]);
    sandbox.ok(&["daemon", "stop"]);

    let other = Sandbox::new();
    std::fs::create_dir_all(other.store().parent().unwrap()).unwrap();
    std::fs::copy(sandbox.store(), other.store()).unwrap();
    assert_eq!(other.rows(&["verify"])[0]["records"], 3);
    assert_eq!(other.rows(&["grants"]).len(), 1);
}

#[test]
fn a_new_store_takes_nothing_from_the_log_that_a_moved_one_left() {
    let sandbox = Sandbox::new();
    sandbox.call("make", &["approve", "--for", "always"]);
    kill("KILL", sandbox.daemon_pid().unwrap());
    wait_until(|| sandbox.daemon_pid().is_none());
    let left = log_size(&sandbox);
    std::fs::rename(sandbox.store(), sandbox.path("moved.db")).unwrap();

    assert_eq!(sandbox.call("make", &[]), "silence");
    assert_eq!(sandbox.rows(&["verify"])[0]["records"], 1);
    let mut files = sandbox.store().parent().unwrap().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let kept = files.find(|file| file.to_string_lossy().contains("-wal.left-")).unwrap();
    assert_eq!(size_of(&kept), left);
}

#[test]
fn nothing_is_approved_into_a_store_that_was_cut_short() {
    for length in [0, 8192] {
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.call("ls", &[]), "allow");
        std::fs::File::options().write(true).open(sandbox.store()).unwrap().set_len(length).unwrap();
        assert_eq!(sandbox.call("ls", &[]), "exit 2", "{length}");
    }
}

#[test]
fn an_empty_store_is_not_taken_for_a_new_one() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.local/share/sayso/sayso.db", "");
    assert_contains(&sandbox.fails(&["log"]), "it is empty. Move it away");
}

#[test]
fn a_record_takes_under_500_bytes_with_its_indexes() {
    let sandbox = Sandbox::new();
    let count = 2000;
    fill(&sandbox, count, |number| format!("make task{} CASE={number}", number % 40));
    let bytes = size_of(&sandbox.store()) + log_size(&sandbox);
    assert!(bytes / (count as u64) < 500, "{bytes}");
}

#[test]
fn a_stop_after_a_kill_makes_the_file_whole() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    kill("KILL", sandbox.daemon_pid().unwrap());
    wait_until(|| sandbox.daemon_pid().is_none());
    assert!(log_size(&sandbox) > 0);
    sandbox.run(&["daemon", "stop"]);
    assert_eq!(log_size(&sandbox), 0);
}

#[test]
fn no_record_is_lost_with_a_deleted_write_ahead_log() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    let pid = sandbox.daemon_pid();
    std::fs::remove_file(sandbox.store().with_extension("db-wal")).unwrap();
    wait_until(|| sandbox.daemon_pid() != pid);
    assert_eq!(sandbox.call("ls", &[]), "allow");
    assert_eq!(sandbox.rows(&["verify"])[0]["records"], 2);
}

#[test]
fn a_locked_store_refuses_calls_and_keeps_its_daemon() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    let pid = sandbox.daemon_pid();
    let other_program = rusqlite::Connection::open(sandbox.store()).unwrap();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    for _ in 0..3 {
        let refusal = sandbox.hook(&["claude"], &sandbox.bash("ls")).wait_with_output().unwrap();
        assert_contains(&crate::support::text(&refusal.stderr), "Another program is using it");
    }
    drop(other_program);
    assert_eq!(sandbox.call("ls", &[]), "allow");
    assert_eq!(sandbox.daemon_pid(), pid);
}
