//! The key, and a member's daemon.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use super::{Job, gate, gate_at, key_of, ops, require};
use crate::support::nats::Nats;
use crate::support::{Sandbox, assert_contains, text, wait_until};

const KEY_FILE: &str = "~/.local/share/sayso/team.key";

#[test]
fn the_key_is_made_once_and_kept_private() {
    let sandbox = Sandbox::new();
    let racers = [(); 6].map(|()| sandbox.command(&["team", "key"]).stdout(Stdio::piped()).spawn().unwrap());
    let printed = racers.map(|racer| text(&racer.wait_with_output().unwrap().stdout));
    assert!(printed.iter().all(|line| *line == printed[0]), "{printed:?}");
    let (key, name) = printed[0].split_once(' ').unwrap();
    assert_eq!(nkeys::KeyPair::from_seed(sandbox.read(KEY_FILE).trim()).unwrap().public_key(), key);
    assert_eq!(sandbox.path(KEY_FILE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(name.trim().ends_with(&key[52..].to_lowercase()), "{name}");
}

#[test]
fn a_damaged_key_is_neither_replaced_nor_shown() {
    let sandbox = Sandbox::new();
    sandbox.write(KEY_FILE, "SUAHALFOFASEED");
    let said = sandbox.fails(&["team", "key"]);
    assert_contains(&said, "holds no key");
    assert!(!said.contains("HALF"), "{said}");
    assert_eq!(sandbox.read(KEY_FILE), "SUAHALFOFASEED");
}

#[test]
fn status_says_what_is_missing() {
    assert_contains(&Sandbox::new().fails(&["team", "status"]), "no team is set up");
    let Some(mut nats) = Nats::start() else { return };
    let member = gate(&nats);
    nats.kill();
    member.ok(&["exec", "--", "ls"]);
    let said = member.fails(&["team", "status"]);
    assert_contains(&said, "cannot be reached");
    assert_contains(&said, "still lacks 1 record");
}

#[test]
fn a_members_daemon_stays_to_tell_of_requests() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    ann.join_team(&nats.url(), "[notify]\ncommand = [\"sh\", \"-c\", \"echo \\\"$1\\\" >> ~/told\"]");
    let alone = Sandbox::new();
    for sandbox in [&ann, &alone] {
        assert!(sandbox.command(&["pending"]).env("SAYSO_IDLE_EXIT_SECS", "0").output().unwrap().status.success());
    }
    wait_until(|| alone.read("~/.local/share/sayso/daemon.log").contains("stopped"));
    require(&asker, 1, &[key_of(&ann)]);
    let _job = Job::deploy(&asker);
    wait_until(|| ann.read("~/told").contains("touch deployed"));
}

#[test]
fn a_key_is_named_as_git_names_its_person() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.gitconfig", "[user]\nemail = ann@example.com");
    assert!(sandbox.ok(&["team", "key"]).ends_with(" ann@example.com\n"));
}

#[test]
fn a_job_with_unusable_settings_is_refused_at_once() {
    let ci = gate_at("", "ask = 'ops'");
    ci.policy(&ops(&[key_of(&Sandbox::new())]));
    assert_contains(&Job::deploy(&ci).refusal(), "write nats://HOST:PORT");
}

#[test]
fn a_job_is_not_told_a_password_from_unusable_settings() {
    let Some(nats) = Nats::start() else { return };
    let ci = gate_at(&nats.url(), "ask = 'ops'\ntls = 'tls://ci:sw0rdfish4471@localhost'");
    ci.policy(&ops(&[key_of(&Sandbox::new())]));
    let said = Job::deploy(&ci).refusal();
    assert_contains(&said, "`team.tls`");
    assert!(!said.contains("sw0rdfish4471"), "{said}");
}
