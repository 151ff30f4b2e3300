//! The daemon's own log.

use std::os::unix::fs::PermissionsExt;

use super::LOG;
use crate::support::{Sandbox, assert_contains};

#[test]
fn it_is_private_and_has_starts_and_stops_but_no_calls() {
    let sandbox = Sandbox::new();
    sandbox.call("ls tulip", &[]);
    sandbox.ok(&["daemon", "stop"]);
    let log = sandbox.read(LOG);
    assert_contains(&log, "started, version");
    assert_contains(&log, "stopped");
    assert_eq!(log.lines().count(), 2, "{log}");
    assert_eq!(sandbox.path(LOG).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_full_one_is_rotated() {
    let sandbox = Sandbox::new();
    sandbox.write(LOG, &"old\n".repeat(100_000));
    sandbox.call("ls", &[]);
    assert!(sandbox.read(&format!("{LOG}.1")).starts_with("old"));
    assert!(!sandbox.read(LOG).contains("old\n"));
}
