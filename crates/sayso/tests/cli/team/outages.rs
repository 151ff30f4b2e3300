//! Members, askers and the broker go away, and some come back.

use std::io::BufRead;

use super::{Job, gate, gate_at, key_of, put, question, require, shown_to, status, wait_until_sent};
use crate::support::nats::{Nats, urls};
use crate::support::{Sandbox, assert_contains, column, kill, string, verdict, wait_until};

/// Ends a gate as the loss of its machine would.
fn destroy(gate: &Sandbox, job: Job) {
    let daemon = gate.daemon_pid().unwrap();
    kill("STOP", daemon);
    drop(job);
    kill("KILL", daemon);
}

#[test]
fn a_member_who_was_offline_sees_what_waits_and_never_what_has_ended() {
    let Some(nats) = Nats::start() else { return };
    let [asker, lost, ann] = [(); 3].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    require(&lost, 1, &[key_of(&ann)]);
    let rejected = Job::start(&asker, &["touch", "rejected"]);
    wait_until_sent(&asker, 1);
    asker.answer(&["reject"]);
    rejected.refusal();
    let _waiting = Job::start(&asker, &["touch", "waiting"]);
    wait_until_sent(&asker, 1);
    let orphan = Job::start(&lost, &["touch", "orphan"]);
    wait_until_sent(&lost, 1);
    destroy(&lost, orphan);

    // The notifier is told of each request that is shown, however briefly.
    let notifier = "[notify]\ncommand = [\"sh\", \"-c\", \"echo \\\"$0 $1\\\" >> ~/told\"]";
    ann.join_team(&nats.url(), notifier);
    assert_eq!(column(&ann.rows(&["pending"]), "description"), ["Run command `touch waiting`"]);
    wait_until(|| ann.read("~/told").contains("touch waiting"));
    assert_eq!(ann.read("~/told").matches("touch").count(), 1, "{}", ann.read("~/told"));
}

#[test]
fn a_request_dies_with_its_asker_and_with_its_whole_gate() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    let job = Job::deploy(&asker);
    let id = shown_to(&ann);
    drop(job);
    ann.pending(0);
    assert_contains(&ann.fails(&["approve", &id]), "cancelled");

    let job = Job::deploy(&asker);
    ann.pending(1);
    destroy(&asker, job);
    ann.pending(0);
}

#[test]
fn approvals_outlast_the_askers_daemon_and_those_given_meanwhile_count() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann, bob] = [(); 3].map(|()| gate(&nats));
    require(&asker, 2, &[key_of(&ann), key_of(&bob)]);
    let job = Job::start(&asker, &["--timeout", "1m", "--", "touch", "deployed"]);
    ann.answer(&["approve"]);
    let id = shown_to(&bob);
    let daemon = asker.daemon_pid().unwrap();
    kill("STOP", daemon);
    assert_contains(&bob.fails(&["approve", &id]), "was sent, but the asking gate has not confirmed it");
    kill("KILL", daemon);
    job.runs();
    bob.pending(0);
}

#[test]
fn a_broker_that_is_down_approves_nothing_and_loses_nothing() {
    let Some(mut nats) = Nats::start() else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    let answered = Job::start(&asker, &["touch", "answered"]);
    let id = shown_to(&ann);
    let withdrawn = Job::start(&asker, &["touch", "withdrawn"]);
    ann.pending(2);

    nats.kill();
    assert_contains(&ann.fails(&["approve", &id]), "it is not sent again");
    drop(withdrawn);
    let _later = Job::start(&asker, &["touch", "later"]);
    assert_eq!(verdict(asker.hook(&["claude"], &asker.bash("ls"))), "allow");
    assert_contains(&asker.fails(&["team", "status"]), "Not connected");
    assert!(!asker.path("answered").exists());

    nats.start_again();
    wait_until_sent(&asker, 2);
    wait_until(|| ann.run(&["reject", &id]).status.success());
    answered.refusal();
    wait_until(|| column(&ann.rows(&["pending"]), "description") == ["Run command `touch later`"]);
}

#[test]
fn a_broker_that_has_lost_its_store_is_given_the_requests_again() {
    let Some(mut nats) = Nats::start() else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    let job = Job::deploy(&asker);
    wait_until_sent(&asker, 1);
    nats.wipe();
    nats.start_again();
    ann.answer(&["approve"]);
    job.runs();
}

#[test]
fn a_black_hole_holds_up_no_decision_and_no_list() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    nats.signal("STOP");
    let job = Job::deploy(&asker);
    asker.pending(1);
    assert_eq!(verdict(asker.hook(&["claude"], &asker.bash("ls"))), "allow");
    assert_eq!(status(&asker)["connected"], false);
    nats.signal("CONT");
    ann.answer(&["approve"]);
    job.runs();
}

#[test]
fn a_request_is_answered_after_any_one_server_of_three_is_lost() {
    let Some(mut servers) = Nats::cluster() else { return };
    let [asker, ann] = [(); 2].map(|()| gate_at(&urls(&servers), ""));
    require(&asker, 1, &[key_of(&ann)]);
    let job = Job::deploy(&asker);
    ann.pending(1);
    servers[0].kill();
    // It may take longer than a person is kept waiting.
    wait_until(|| {
        for request in ann.rows(&["pending"]) {
            ann.run(&["approve", string(&request["id"])]);
        }
        asker.path("deployed").exists()
    });
    job.runs();
}

#[test]
fn a_burst_reaches_a_member_whole() {
    const COUNT: usize = 100;
    let Some(nats) = Nats::start() else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    // Together they are more than the broker sends without being asked for more.
    let padding = "long ".repeat(2000);
    let questions: Vec<_> = (0..COUNT).map(|number| question(&asker, &format!("touch {number} # {padding}"))).collect();
    let mut stream = put(&asker, &questions);
    wait_until_sent(&asker, COUNT);
    let last = ann.pending(COUNT).remove(COUNT - 1);
    ann.ok(&["approve", string(&last["id"])]);
    let mut reply = String::new();
    stream.read_line(&mut reply).unwrap();
    assert_contains(&reply, "\"approved\"");
    drop(stream);
    ann.pending(0);
}

#[test]
fn a_no_replaces_a_yes_that_the_asker_has_not_read() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    let job = Job::start(&asker, &["--timeout", "1m", "--", "touch", "deployed"]);
    wait_until_sent(&asker, 1);
    let id = shown_to(&ann);
    let daemon = asker.daemon_pid().unwrap();
    kill("STOP", daemon);
    for answer in ["approve", "reject"] {
        assert_contains(&ann.fails(&[answer, &id]), "was sent");
    }
    kill("KILL", daemon);
    assert_contains(&job.refusal(), "rejected");
}
