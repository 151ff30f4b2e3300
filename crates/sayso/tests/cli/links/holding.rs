//! The far gate holds a request for this person as it would for one of its own.

use serde_json::{Value, json};

use super::{CONFIG, Pair, ask, client, next_ending, variables_of};
use crate::support::peer::Peer;
use crate::support::{Sandbox, assert_contains, kill, string, verdict, wait_until};

fn begin_asking(door: &mut Peer, far: &Sandbox, wait: &str) {
    let question = json!({
        "id": format!("question-{}", door.seen.len()),
        "session": { "agent": "a", "session": "s", "cwd": far.work },
        "ask": { "sender": "Mailer", "action": "send", "description": "Send it" },
        "wait": wait,
    });
    door.begin("sayso/ask", question);
}

fn outcome(door: &mut Peer) -> Value {
    door.response("sayso/ask")["result"].take()
}

/// An answer goes the same way as the news of an open inbox, so that has arrived by the end of this.
fn catch_up(inbox: &mut Peer, far: &Sandbox) {
    let hook = ask(far, "make first");
    let request = inbox.request();
    inbox.answer(&request, "approve");
    assert_eq!(verdict(hook), "allow");
    next_ending(inbox);
}

#[test]
fn a_far_call_is_held_only_while_an_inbox_is_open_here() {
    let Pair { near, far } = &Pair::linked();
    let Some(mut door) = client(far, None) else { return };
    begin_asking(&mut door, far, "hold_or_defer");
    assert_eq!(outcome(&mut door)["result"], "deferred");

    let mut inbox = client(near, Some("everything")).unwrap();
    catch_up(&mut inbox, far);
    for wait in ["hold_or_defer", "hold_or_refuse", "hold_a_while"] {
        begin_asking(&mut door, far, wait);
        let request = inbox.request();
        inbox.answer(&request, "approve");
        assert_eq!(outcome(&mut door)["result"], "approved", "{wait}");
    }

    begin_asking(&mut door, far, "hold_or_defer");
    inbox.request();
    drop(inbox);
    assert_eq!(outcome(&mut door)["result"], "deferred");
}

#[test]
fn a_near_machine_that_has_gone_silent_is_no_open_inbox() {
    let Pair { near, far } = &Pair::linked_with(&["--timeout", "3s"]);
    let Some(mut inbox) = client(near, Some("everything")) else { return };
    let mut door = client(far, None).unwrap();
    catch_up(&mut inbox, far);
    begin_asking(&mut door, far, "hold_or_refuse");
    inbox.request();

    let daemon = near.daemon_pid().unwrap();
    kill("STOP", daemon);
    let outcome = outcome(&mut door);
    kill("CONT", daemon);
    assert_contains(string(&outcome["reason"]), "no inbox is open");
}

#[test]
fn a_notification_here_is_told_to_the_far_gate() {
    let Pair { near, far } = &Pair { near: super::machine(), far: super::machine() };
    let Some(mut door) = client(far, None) else { return };
    near.write(CONFIG, "[notify]\ncommand = ['true']");
    let script = format!("tee sent | {} \"$@\"", variables_of(far));
    near.ok(&["link", "add", "box", "--", "sh", "-c", &script, "sh"]);
    begin_asking(&mut door, far, "hold_a_while");
    wait_until(|| near.read("~/sent").contains(r#""sayso/link_told","params":{"id":"question-1""#));
    near.answer(&["approve"]);
    assert_eq!(outcome(&mut door)["result"], "approved");
}

#[test]
fn far_calls_are_refused_while_the_person_is_away() {
    let Pair { near, far } = &Pair::linked();
    let waiting = ask(far, "make first");
    near.pending(1);
    near.ok(&["away"]);
    assert_eq!(verdict(waiting), "deny");
    assert_eq!(verdict(ask(far, "make second")), "deny");
    let record = far.rows(&["log"]).remove(0);
    assert_eq!(record["approval_mode"], "away");
    assert_contains(string(&record["answered_by"]), "through the link box");

    near.ok(&["back"]);
    near.pending(0);
    let later = ask(far, "make third");
    near.answer(&["approve"]);
    assert_eq!(verdict(later), "allow");
}

#[test]
fn a_request_that_comes_back_with_its_link_is_not_notified_again() {
    let Pair { near, far } = &Pair { near: super::machine(), far: super::machine() };
    let shown = near.path("shown");
    near.write(CONFIG, &format!(r#"notify.command = ['sh', '-c', 'echo "$1" >> {}']"#, shown.display()));
    let script = format!("tee -a sent | {} \"$@\"", variables_of(far));
    let add = ["link", "add", "box", "--", "sh", "-c", &script, "sh"];
    let times_told = || near.read("~/sent").matches("sayso/link_told").count();
    near.ok(&add);
    let hook = ask(far, "make deploy");
    wait_until(|| times_told() == 1);
    near.ok(&add);
    wait_until(|| times_told() == 2);
    assert_eq!(near.read("shown").matches("make deploy").count(), 1);
    near.answer(&["approve"]);
    assert_eq!(verdict(hook), "allow");
}
