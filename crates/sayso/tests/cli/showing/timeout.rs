//! `sayso exec --timeout`.

use super::Job;
use crate::support::{Sandbox, assert_contains, column, kill, wait_until};

#[test]
fn a_job_says_where_it_waits_and_until_when() {
    let sandbox = Sandbox::new();
    let mut job = Job::start(&sandbox, &["--timeout", "1h"]);
    job.wait_for(" UTC, in 1h\n");
    assert_contains(&job.said(), "waiting for an answer in this machine's inbox");
    sandbox.ok(&["approve", &job.short_id()]);
    assert_eq!(job.exit_code(), Some(0));
    assert!(sandbox.path("ran").exists());
}

#[test]
fn a_job_is_refused_when_its_time_is_up() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["pending"]);
    let mut job = Job::start(&sandbox, &["--timeout", "1s"]);
    assert_eq!(job.exit_code(), Some(126));
    assert_contains(&job.said(), "not run: timed out");
    assert!(!sandbox.path("ran").exists());
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["timed_out"]);
}

#[test]
fn a_restart_gives_a_job_no_more_time() {
    let sandbox = Sandbox::new();
    let mut job = Job::start(&sandbox, &["--timeout", "10s"]);
    let deadline = || sandbox.pending(1)[0]["deadline"].as_i64().unwrap();
    let first = deadline();
    wait_until(|| first - jiff::Timestamp::now().as_millisecond() < 8000);
    assert!(kill("KILL", sandbox.daemon_pid().unwrap()));

    assert!(deadline().abs_diff(first) < 1000);
    assert_eq!(job.exit_code(), Some(126));
    assert!(!sandbox.path("ran").exists());
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["timed_out"]);
}
