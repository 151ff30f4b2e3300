//! What `doctor` finds in the config, the project and the daemon.

use super::{CONFIG, LOG, Waiting, doctor, fault_of, wait_until_well};
use crate::support::{Sandbox, assert_contains};

#[test]
fn a_config_that_cannot_work_is_wrong() {
    let sandbox = Sandbox::new();
    for (config, wanted) in [
        ("[otpl]\nendpoint = 'http://localhost:1'", "Did you mean `otlp`?"),
        ("webhook = 'http://localhost:1'", "`webhook` is no section or key"),
        ("[notify]\nwebhok = 'x'", "webhok"),
        ("[otlp]\nendpoint = 'localhost:4318'", "`otlp.endpoint`: it is no URL"),
        ("[notify]\nwebhook = 'my-topic'", "`notify.webhook`: it is no URL"),
        ("[network]\nca_file = '/no/such.pem'", "no certificate can be read"),
    ] {
        sandbox.write(CONFIG, config);
        assert_contains(&fault_of(&sandbox, "config"), wanted);
    }
}

#[test]
fn the_rest_of_kimis_config_is_no_fault() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, "default_yolo = false\n[models]\n[services]");
    assert_contains(&sandbox.ok(&["doctor"]), "note   config: `services`");
}

#[test]
fn a_projects_trust_and_faults_are_reported() {
    let sandbox = Sandbox::new();
    sandbox.write(".sayso/policy.toml", "allow = ['Bash(make)']");
    assert_contains(&doctor(&sandbox), "note   project: the allow rules");
    sandbox.ok(&["trust"]);
    assert_contains(&doctor(&sandbox), "ok     project:");
    sandbox.write(".sayso/policy.toml", "allow = ['Bash(just)']");
    assert_contains(&fault_of(&sandbox, "project"), "lapsed");
    sandbox.write(".sayso/policy.toml", "allow = [");
    assert_contains(&fault_of(&sandbox, "project"), "nothing is allowed unasked");
}

#[test]
fn a_notifier_that_fails_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, "notify.command = ['false']");
    let _waiting = Waiting::to_run(&sandbox, "make");
    assert_contains(&fault_of(&sandbox, "notifier"), "`false` failed");
}

#[test]
fn a_store_that_fails_is_reported_until_it_works() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    let store = rusqlite::Connection::open(sandbox.store()).unwrap();
    store.execute_batch("CREATE TRIGGER fail BEFORE INSERT ON log BEGIN SELECT raise(FAIL, 'no room'); END").unwrap();
    sandbox.call("ls tulip", &[]);
    assert_contains(&fault_of(&sandbox, "store"), "no room");
    assert_contains(&sandbox.read(LOG), "no room");
    assert!(!sandbox.read(LOG).contains("tulip"));

    store.execute_batch("DROP TRIGGER fail").unwrap();
    sandbox.call("ls", &[]);
    wait_until_well(&sandbox, "store");
}
