//! A request that goes to a team.

use super::{CONFIG, Job, link};
use crate::support::http::{Server, reply};
use crate::support::nats::Nats;
use crate::support::pty::Terminal;
use crate::support::{Sandbox, assert_contains, text, wait_until};

const TWO_OF_OPS: &str = "ask = [{ rule = 'Bash(touch *)', by = 'ops', approvals = 2 }]";

/// An asker, and the two people of its group `ops`.
struct Team {
    asker: Sandbox,
    ann: Sandbox,
    bob: Sandbox,
    broker: Nats,
}

impl Team {
    fn start(rules: &str, settings: &str) -> Option<Self> {
        let team = Self { asker: Sandbox::new(), ann: Sandbox::new(), bob: Sandbox::new(), broker: Nats::start()? };
        let url = team.broker.url();
        team.asker.join_team(&url, settings);
        team.ann.join_team(&url, "");
        team.bob.join_team(&url, "");
        let ann = team.ann.team_key();
        let bob = team.bob.team_key();
        let asker = team.asker.team_key();
        team.asker.policy(&format!("{rules}\n[approvers]\nops = ['{ann} ann', '{bob} bob', '{asker} asker']"));
        Some(team)
    }
}

#[test]
fn an_approval_is_counted_and_the_log_names_each_approver() {
    let Some(team) = Team::start(TWO_OF_OPS, "") else { return };
    let mut job = Job::start(&team.asker, &[]);
    let id = job.short_id();
    assert_contains(&job.said(), "waiting for approval by 2 of ops in the team");

    let request = team.ann.pending(1).remove(0);
    assert_eq!(request["machine"]["reach"], "team");
    assert_eq!(request["quorums"][0]["approvals"], 2);
    assert_eq!(request["once_only"], true);
    assert_contains(&team.ann.ok(&["pending"]), "(needs 2 of ops) touch ran");
    assert_contains(&team.ann.ok(&["approve", &id]), "has your approval, and waits for others (1 more approval).");

    team.bob.pending(1);
    assert_contains(&team.bob.ok(&["approve", &id]), "The request from the team: ");
    assert_eq!(job.exit_code(), Some(0));
    assert_contains(&team.asker.ok(&["log"]), "  ann, bob  ");
    let number = team.asker.rows(&["log"]).pop().unwrap()["seq"].to_string();
    let record = team.asker.ok(&["log", &number]);
    assert_contains(&record, &format!(" ann ({})\n", team.ann.team_key()));
    assert_contains(&record, &format!(" bob ({})\n", team.bob.team_key()));
}

#[test]
fn the_askers_own_prompt_only_rejects() {
    let Some(team) = Team::start(TWO_OF_OPS, "") else { return };
    let mut exec = Terminal::of_size(&team.asker, &["exec", "--", "touch", "ran"], 120, 24);
    exec.wait_for("It needs 2 of ops (ann, bob). It is your own, so you can only reject it.");
    exec.wait_for("n reject");
    assert!(!exec.shows("approve once"));
    exec.press_for("y", "Others must approve that");
    exec.press_for("n", "not run: rejected");
    assert_eq!(exec.exit_code(), 126);
}

#[test]
fn a_job_says_when_the_broker_is_out_of_reach() {
    let Some(mut team) = Team::start("", "ask = 'ops'") else { return };
    team.broker.kill();
    let job = Job::start(&team.asker, &[]);
    job.wait_for("waiting for an answer from 1 of ops in the team, or in this machine's inbox");
    job.wait_for("the request cannot reach the team yet");
    team.broker.start_again();
    job.wait_for("the team's broker is back");
}

#[test]
fn a_webhook_gets_no_word_of_a_members_choosing_for_their_machine() {
    let Some(team) = Team::start(TWO_OF_OPS, "") else { return };
    let webhook = Server::start(vec![reply(200, "text/plain", "")]);
    let config = team.ann.read(CONFIG);
    team.ann.configure(&format!("{config}[notify]\ndesktop = false\nwebhook = '{}'", webhook.url));
    team.ann.pending(0);
    let _job = Job::start(&team.asker, &[]);
    let body = webhook.next().body;
    assert!(body.starts_with("[from the team] exec wants to run touch in work\n"), "{body}");
}

#[test]
fn counted_is_no_filter_of_the_log() {
    let said = Sandbox::new().fails(&["log", "--result", "counted"]);
    assert_contains(&said, "timed_out, error, deferred\n");
}

#[test]
fn a_request_waits_for_the_team_while_a_linked_person_is_away() {
    let Some(team) = Team::start("", "ask = 'ops'") else { return };
    let near = Sandbox::new();
    link(&near, &team.asker);
    let mut job = Job::start(&team.asker, &[]);
    let id = job.short_id();
    near.pending(1);
    near.ok(&["away"]);
    // Its reply comes after the far gate has heard of the absence.
    near.fails(&["approve", &id, "--for", "session", "--rule", "Bash(unrelated)"]);
    team.ann.pending(1);
    team.ann.ok(&["approve", &id]);
    assert_eq!(job.exit_code(), Some(0));
}

#[test]
fn a_prompt_says_when_the_broker_is_out_of_reach() {
    let Some(mut team) = Team::start(TWO_OF_OPS, "") else { return };
    team.broker.kill();
    let mut exec = Terminal::of_size(&team.asker, &["exec", "--", "touch", "ran"], 120, 24);
    exec.wait_for("the request cannot reach the team yet");
    exec.press_for("n", "not run: rejected");
    assert_eq!(exec.exit_code(), 126);
}

#[test]
fn pending_and_approve_say_that_the_broker_is_lost() {
    let Some(mut team) = Team::start(TWO_OF_OPS, "") else { return };
    team.ann.pending(0);
    team.broker.kill();
    wait_until(|| text(&team.ann.run(&["pending"]).stderr).contains("the team's requests may be missing"));
    assert_contains(&team.ann.fails(&["approve", "0123abcd"]), "the team's requests may be missing");
}

#[test]
fn a_request_that_comes_both_ways_is_answered_by_an_id_that_is_offered() {
    let Some(team) = Team::start("", "ask = 'ops'") else { return };
    link(&team.ann, &team.asker);
    let mut job = Job::start(&team.asker, &[]);
    team.ann.pending(2);
    let said = team.ann.fails(&["approve", &job.short_id()]);
    assert_contains(&said, " for the one from the team: ");
    let (before, _) = said.split_once(" for the one on box").unwrap();
    team.ann.ok(&["approve", before.rsplit(' ').next().unwrap()]);
    assert_eq!(job.exit_code(), Some(0));
}
