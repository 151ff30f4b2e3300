//! From one gate's question to the answers of others.

use serde_json::json;

use super::stranger::Stranger;
use super::{DEPLOY, Job, gate, gate_at, key_of, ops, require, shown_to, status, wait_until_sent};
use crate::support::nats::Nats;
use crate::support::{Sandbox, assert_contains, string, wait_until};

#[test]
fn two_people_approve_under_a_two_person_rule() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann, bob, cat] = [(); 4].map(|()| gate(&nats));
    require(&asker, 2, &[key_of(&ann), key_of(&bob), key_of(&cat), key_of(&asker)]);
    let job = Job::deploy(&asker);
    let id = shown_to(&ann);
    assert!(id.ends_with(&shown_to(&asker)), "{id}");
    cat.pending(1);

    assert_contains(&ann.ok(&["approve", &id]), "1 more approval");
    assert!(ann.rows(&["pending"]).is_empty());
    assert_eq!(status(&asker)["waiting"][0]["approved_by"][0]["name"], "p1");
    assert!(!asker.path("deployed").exists());
    ann.ok(&["daemon", "stop"]);
    assert!(ann.rows(&["pending"]).is_empty());

    // Bob's daemon starts only now.
    assert_contains(&bob.ok(&["approve", &id]), " is approved by p1");
    job.runs();
    assert!(asker.path("deployed").exists());
    cat.pending(0);
    let record = asker.rows(&["log"]).remove(0);
    assert_contains(string(&record["answered_by"]), &key_of(&ann));
    assert_contains(string(&record["answered_by"]), &key_of(&bob));
}

#[test]
fn one_rejection_ends_it_and_the_others_are_told_how() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann, bob] = [(); 3].map(|()| gate(&nats));
    require(&asker, 2, &[key_of(&ann), key_of(&bob)]);
    let job = Job::deploy(&asker);
    let id = shown_to(&bob);
    ann.answer(&["reject", "--message", "not on a Friday"]);
    assert_contains(&job.refusal(), "not on a Friday");
    bob.pending(0);
    assert_contains(&bob.fails(&["approve", &id]), "rejected by p1");
}

#[test]
fn a_ci_job_gets_its_yes_with_leave_only_to_ask() {
    let manual = include_str!("../../../../../docs/remote.md");
    let settings = manual.split("```").find_map(|block| block.strip_prefix("text\nMEMBER")).unwrap();
    let Some(nats) = Nats::with(&format!("ANN_PASSWORD = ann\nCI_PASSWORD = cip\nMEMBER{settings}")) else { return };
    let ann = gate_at(&nats.url().replace("//", "//ann:ann@"), "");
    let ci = gate_at(&nats.url().replace("//", "//ci:cip@"), "ask = \"ops\"");
    ci.policy(&ops(&[key_of(&ann)]));
    let job = Job::start(&ci, &[&["--timeout", "1m", "--"], &DEPLOY[..]].concat());
    let own_id = shown_to(&ci);
    // Nobody has made the streams yet.
    assert_eq!(status(&ci)["waiting"][0]["is_sent"], false);
    ann.pending(1);
    ann.ok(&["approve", &own_id[own_id.len() - 8..]]);
    job.runs();
    assert_eq!(status(&ci)["may_read_requests"], false);
    wait_until(|| ci.run(&["team", "status"]).status.success());
}

#[test]
fn a_request_that_times_out_leaves_the_inbox() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    assert_eq!(status(&ann)["connected"], true);
    let job = Job::start(&asker, &[&["--timeout", "5s", "--"], &DEPLOY[..]].concat());
    let id = shown_to(&ann);
    job.refusal();
    ann.pending(0);
    assert_contains(&ann.fails(&["approve", &id]), "timed out");
}

#[test]
fn a_teams_request_takes_only_a_plain_answer() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    let job = Job::deploy(&asker);
    let id = shown_to(&ann);
    for more in [["--for", "always"], ["--rule", "Bash(touch *)"], ["--command", "touch other"]] {
        assert_contains(&ann.fails(&[&["approve", &id], &more[..]].concat()), "plain yes or no");
    }
    ann.ok(&["approve", &id]);
    job.runs();
    assert!(asker.rows(&["grants"]).is_empty());
    assert!(ann.rows(&["grants"]).is_empty());
}

#[test]
fn only_a_request_for_the_team_leaves_and_only_for_its_approvers() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann, outsider] = [(); 3].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    let _own = Job::start(&asker, &["mkdir", "private"]);
    asker.pending(1);
    let _job = Job::deploy(&asker);
    wait_until_sent(&asker, 1);
    let stored = Stranger::on(&nats).all_in("SAYSO_REQUESTS");
    let subjects: Vec<&String> = stored.iter().map(|(subject, _)| subject).collect();
    assert_eq!(json!(subjects), json!([format!("sayso.request.{}.{}", key_of(&ann), key_of(&asker))]));
    assert!(outsider.rows(&["pending"]).is_empty());
}

#[test]
fn a_team_that_is_set_up_while_the_daemon_runs_gets_the_next_request() {
    let Some(nats) = Nats::start() else { return };
    let ann = gate(&nats);
    let asker = Sandbox::new();
    asker.ok(&["pending"]);
    asker.join_team(&nats.url(), "");
    require(&asker, 1, &[key_of(&ann)]);
    let job = Job::deploy(&asker);
    ann.answer(&["approve"]);
    job.runs();
}

#[test]
fn a_call_that_too_few_others_could_approve_is_refused_at_once() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    require(&asker, 2, &[key_of(&ann), key_of(&asker)]);
    assert_contains(&Job::deploy(&asker).refusal(), "2 of ops, and that group has too few besides you");
}

#[test]
fn an_asker_who_tries_to_approve_is_sent_only_to_the_others() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann, bob] = [(); 3].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann), key_of(&asker), key_of(&bob)]);
    let _job = Job::deploy(&asker);
    wait_until_sent(&asker, 1);
    assert_contains(&asker.fails(&["approve", &shown_to(&asker)]), "1 of ops (p1, p3)");
}

#[test]
fn an_asker_goes_by_the_name_in_the_members_own_policy() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann, bob] = [(); 3].map(|()| gate(&nats));
    let key = key_of(&asker);
    ann.policy(&format!("[approvers]\ndevs = ['{key} dave']"));
    require(&asker, 1, &[key_of(&ann), key_of(&bob)]);
    let _job = Job::deploy(&asker);
    assert_eq!(ann.pending(1)[0]["machine"]["name"], format!("dave ({key:.14})"));
    assert!(string(&bob.pending(1)[0]["machine"]["name"]).starts_with("unverified "));
}

#[test]
fn a_member_who_has_approved_can_still_reject() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann, bob] = [(); 3].map(|()| gate(&nats));
    require(&asker, 2, &[key_of(&ann), key_of(&bob)]);
    let job = Job::deploy(&asker);
    let id = shown_to(&ann);
    ann.ok(&["approve", &id]);
    ann.ok(&["reject", &id[id.len() - 8..], "--message", "on second thoughts"]);
    assert_contains(&job.refusal(), "on second thoughts");
}
