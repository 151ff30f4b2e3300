//! Each record reaches the stream once, and in order.

use std::time::{Duration, Instant};

use async_nats::jetstream::stream::Config;

use super::{LOG, cursor, log_settings, make_records, member, numbers_in_team_log, on_broker, wait_for_export};
use crate::support::nats::{Nats, urls};
use crate::support::{Sandbox, assert_contains, eventually, is_running, kill, string, text, wait_until};

const KEY_FILE: &str = "~/.local/share/sayso/team.key";

fn kill_daemon(sandbox: &Sandbox) {
    let pid = sandbox.daemon_pid().unwrap().to_string();
    kill("KILL", &pid);
    wait_until(|| !is_running(&pid));
}

fn up_to(last: u64) -> Vec<u64> {
    (1..=last).collect()
}

#[test]
fn records_from_before_joining_go_only_if_that_is_asked_for() {
    for (setting, expected) in [("", &[2][..]), ("send_earlier = true", &[1, 2])] {
        let Some(nats) = Nats::start() else { return };
        let gate = Sandbox::new();
        gate.call("ls", &[]);
        gate.ok(&["daemon", "stop"]);
        gate.join_team(&nats.url(), setting);
        gate.call("pwd", &[]);
        gate.ok(&["daemon", "stop"]);
        assert_eq!(numbers_in_team_log(&gate), expected, "with `{setting}`");
    }
}

#[test]
fn records_from_between_leaving_and_joining_again_stay_local() {
    let Some(nats) = Nats::start() else { return };
    let gate = member(&nats.url(), "");
    make_records(&gate, 0..1);
    wait_for_export(&gate);
    gate.write("~/.config/sayso/config.toml", "");
    wait_until(|| cursor(&gate, "team.joined") == 0);
    make_records(&gate, 1..2);
    gate.ok(&["daemon", "stop"]);

    gate.join_team(&nats.url(), "");
    make_records(&gate, 2..3);
    wait_for_export(&gate);
    assert_eq!(numbers_in_team_log(&gate), [1, 3]);
}

#[test]
fn a_stop_sends_what_is_left() {
    let Some(nats) = Nats::start() else { return };
    let job = member(&nats.url(), "");
    job.call("ls", &[]);
    assert_eq!(job.ok(&["daemon", "stop"]), "The daemon has stopped.\n");
    assert_eq!(numbers_in_team_log(&job), [1]);
}

#[test]
fn a_daemon_that_idles_out_sends_what_is_left() {
    // One that may read requests stays for them.
    let only_asks = "publish: { deny: \"$JS.API.CONSUMER.CREATE.SAYSO_REQUESTS.>\" }";
    let users = format!("authorization {{ users: [{{ user: ci, permissions: {{ {only_asks} }} }}] }}");
    let Some(nats) = Nats::with(&format!("{users}\nno_auth_user: ci")) else { return };
    let job = member(&nats.url(), "");
    nats.signal("STOP");
    let mut command = job.command(&["exec", "--", "ls"]);
    assert!(command.env("SAYSO_IDLE_EXIT_SECS", "0").output().unwrap().status.success());
    nats.signal("CONT");
    wait_until(|| job.read("~/.local/share/sayso/daemon.log").contains("stopped"));
    assert_eq!(numbers_in_team_log(&job), [1]);
}

#[test]
fn records_wait_for_a_broker_that_is_down_and_are_not_pruned() {
    let Some(mut nats) = Nats::start() else { return };
    let gate = member(&nats.url(), "");
    make_records(&gate, 0..2);
    wait_for_export(&gate);
    nats.kill();
    make_records(&gate, 2..5);
    assert_contains(&gate.fails(&["doctor"]), "its log still lacks 3 records");
    assert_contains(&gate.ok(&["daemon", "stop"]), "still lacks 3 records");
    assert_contains(&gate.ok(&["prune", "--before", "0s"]), "Deleted 2 records");
    gate.ok(&["pending"]);
    nats.start_again();
    wait_for_export(&gate);
    assert_eq!(numbers_in_team_log(&gate), up_to(6));
}

#[test]
fn a_broker_that_never_answers_delays_no_decision() {
    let Some(nats) = Nats::start() else { return };
    nats.signal("STOP");
    let gate = member(&nats.url(), "");
    let started = Instant::now();
    assert!(gate.run(&["exec", "--", "ls"]).status.success());
    assert!(started.elapsed() < Duration::from_secs(3), "it waited as long as a connection may take");
    nats.signal("CONT");
    wait_for_export(&gate);
}

#[test]
fn a_batch_that_was_stored_but_never_confirmed_is_not_stored_again() {
    let Some(nats) = Nats::start() else { return };
    let gate = member(&nats.url(), "");
    make_records(&gate, 0..1);
    wait_for_export(&gate);
    // As if the daemon had died before the broker's answer came.
    gate.ok(&["daemon", "stop"]);
    let store = sayso_gate::Store::open(&gate.store()).unwrap();
    store.set_cursor("team", 0).unwrap();
    store.set_cursor("team.message", 0).unwrap();
    make_records(&gate, 1..3);
    wait_for_export(&gate);
    assert_eq!(numbers_in_team_log(&gate), up_to(3));
}

#[test]
fn a_batch_that_died_with_the_broker_and_the_gate_is_sent_again() {
    let Some(mut nats) = Nats::start() else { return };
    let gate = member(&nats.url(), "");
    make_records(&gate, 0..1);
    wait_for_export(&gate);
    nats.signal("STOP");
    make_records(&gate, 1..2);
    wait_until(|| cursor(&gate, "team.sent") == 2);
    kill_daemon(&gate);
    nats.start_again();
    make_records(&gate, 2..3);
    wait_for_export(&gate);
    assert_eq!(numbers_in_team_log(&gate), up_to(3));
}

#[test]
fn a_new_store_and_jobs_that_share_a_key_lose_nothing() {
    let Some(nats) = Nats::start() else { return };
    let first = member(&nats.url(), "");
    make_records(&first, 0..2);
    first.ok(&["daemon", "stop"]);
    let second = member(&nats.url(), "");
    second.write(KEY_FILE, &first.read(KEY_FILE));
    make_records(&second, 0..2);
    wait_for_export(&second);
    std::fs::remove_file(first.store()).unwrap();
    make_records(&first, 0..2);
    wait_for_export(&first);
    let rows = first.rows(&["log", "--team"]);
    assert_eq!(super::numbers(&rows), [1, 2, 1, 2, 1, 2]);
    assert!(rows.iter().all(|row| row["gate"] == rows[0]["gate"]));
}

#[test]
fn a_stranger_in_a_gates_lane_suppresses_nothing() {
    let Some(nats) = Nats::start() else { return };
    let gate = member(&nats.url(), "");
    make_records(&gate, 0..1);
    wait_for_export(&gate);
    on_broker(&nats.url(), async |broker| {
        let message = broker.get_stream(LOG).await.unwrap().get_raw_message(1).await.unwrap();
        broker.publish(message.subject, "junk".into()).await.unwrap().await.unwrap();
    });
    make_records(&gate, 1..3);
    wait_for_export(&gate);
    assert_eq!(numbers_in_team_log(&gate), up_to(3));
}

#[test]
fn a_broker_that_has_lost_its_streams_gets_new_ones() {
    let Some(mut nats) = Nats::start() else { return };
    let gate = member(&nats.url(), "");
    make_records(&gate, 0..1);
    wait_for_export(&gate);
    nats.wipe();
    nats.start_again();
    make_records(&gate, 1..2);
    wait_for_export(&gate);
    assert_eq!(numbers_in_team_log(&gate), [2]);
}

#[test]
fn an_administrators_stream_is_left_alone_and_a_record_too_large_for_it_is_shortened() {
    let Some(nats) = Nats::start() else { return };
    let theirs = Config {
        name: LOG.to_owned(),
        subjects: vec!["sayso.log.>".to_owned()],
        max_message_size: 5000,
        ..Config::default()
    };
    on_broker(&nats.url(), async |broker| broker.create_stream(theirs).await.map(drop).unwrap());
    let gate = member(&nats.url(), "keep_log = \"30d\"");
    gate.call(&format!("echo {}", "long ".repeat(1500)), &[]);
    make_records(&gate, 1..30);
    wait_for_export(&gate);
    assert_eq!(numbers_in_team_log(&gate), up_to(30));
    assert_contains(string(&gate.rows(&["log", "--team"])[0]["description"]), "shortened for the team's log");
    assert_eq!(log_settings(&nats.url()).max_age, Duration::ZERO);
}

#[test]
fn a_cluster_has_each_record_once_whatever_is_killed() {
    const ROUNDS: usize = 4;
    const EACH_ROUND: usize = 200;
    let Some(mut servers) = Nats::cluster() else { return };
    let gate = member(&urls(&servers), "");
    make_records(&gate, 0..1);
    wait_for_export(&gate);
    assert_eq!(log_settings(&servers[0].url()).num_replicas, 3);
    for round in 0..ROUNDS {
        make_records(&gate, 0..EACH_ROUND);
        let server = &mut servers[round % 3];
        server.kill();
        make_records(&gate, 0..EACH_ROUND);
        kill_daemon(&gate);
        gate.ok(&["pending"]);
        server.start_again();
    }
    wait_for_export(&gate);
    // The cluster may still be choosing its leaders.
    let listed = eventually(|| Some(gate.run(&["log", "--team", "--json"])).filter(|output| output.status.success()));
    let rows: Vec<_> = text(&listed.stdout).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(super::numbers(&rows), up_to((1 + 2 * ROUNDS * EACH_ROUND) as u64));
}
