//! `[team]` in `config.toml`.

use std::time::Duration;

use super::{log_settings, make_records, member, wait_for_export};
use crate::support::nats::Nats;
use crate::support::{Sandbox, assert_contains, text};

#[test]
fn a_bad_setting_is_named_and_no_password_is_repeated() {
    let cases = [
        ("url = 'nats://ann:hunter2@localhost'\nurls = 1", "unknown field `urls`"),
        ("ask = 'ops'", "missing field `url`"),
        ("url = 'http://ann:hunter2@localhost'", "write nats://HOST:PORT"),
        ("url = 'nats://ann:12/hunter2@localhost'", "percent-encoded"),
        ("url = [['nats://ann:hunter2@localhost']]", "write nats://HOST:PORT"),
        ("url = []", "write nats://HOST:PORT"),
        ("url = nats://ann:hunter2@localhost", "config.toml:2"),
        ("url = nats://localhost", "put it in quotes"),
        ("url = ['nats://a:hunter2@localhost', 'nats://b:c@localhost']", "the same login"),
        ("url = 'nats://localhost'\nreplicas = 0", "from 1 to 5"),
        ("url = 'nats://localhost'\nkeep_log = '3m'", "an hour or more"),
        ("url = 'nats://localhost'\ninbox = 'a.>'", "one word"),
        ("url = 'nats://localhost'\ncert_file = 'a'", "go together"),
        ("url = 'tls://localhost'\ntls = false", "asks for TLS"),
        ("url = 'nats://hunter2@localhost'\ncredentials = 'a'", "not both"),
        ("url = 'nats://localhost'\ncredentials = '~/none.creds'", "home/none.creds"),
        ("url = 'nats://localhost'\nca_file = 'none.pem'", ".config/sayso/none.pem"),
    ];
    let sandbox = Sandbox::new();
    for (settings, wanted) in cases {
        sandbox.write("~/.config/sayso/config.toml", &format!("[team]\n{settings}\n"));
        let said = sandbox.fails(&["log", "--team"]);
        assert_contains(&said, wanted);
        assert!(!said.contains("hunter2"), "{said}");
    }
}

#[test]
fn a_running_daemon_joins_a_team_and_makes_the_log_as_told() {
    let Some(nats) = Nats::start() else { return };
    let gate = Sandbox::new();
    make_records(&gate, 0..1);
    gate.join_team(&nats.url(), "keep_log = \"90d\"");
    // The earlier record is passed over before there is a stream, so only a later one shows that it is made.
    make_records(&gate, 1..2);
    wait_for_export(&gate);
    let stream = log_settings(&nats.url());
    assert_eq!(stream.max_age, Duration::from_hours(90 * 24));
    assert_eq!(stream.num_replicas, 1);
    let said = text(&gate.run(&["doctor"]).stdout);
    assert_contains(&said, &format!("ok     team: the broker at {} answers, without TLS", nats.url()));
    assert_contains(&said, "ok     team: its log has every record");
}

#[test]
fn a_broker_that_is_not_known_to_be_on_this_machine_must_speak_tls() {
    let Some(nats) = Nats::start() else { return };
    // It leads to loopback too, but does not say so.
    let url = format!("nats://127.1:{}", nats.port);
    let gate = member(&url, "");
    assert_contains(&gate.fails(&["log", "--team"]), "must speak TLS, unless [team] has `tls = false`");
    gate.join_team(&url, "tls = false");
    gate.ok(&["log", "--team"]);
}
