//! Decisions that take a while.

use std::sync::mpsc;
use std::time::Duration;

use futures_util::StreamExt;
use sayso_gate::*;
use tokio::task::JoinHandle;

use crate::rig::Rig;

/// It walks the project, so it is judged on another thread.
const SEARCH: &str = "grep -r needle .";

/// Runs a test with one such thread, which stays busy until the sender is dropped.
fn with_a_stalled_disk(test: impl AsyncFnOnce(Rig, mpsc::Sender<()>)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(1).build().unwrap();
    runtime.block_on(async {
        let (stall, released) = mpsc::channel();
        tokio::task::spawn_blocking(move || released.recv());
        test(Rig::new(), stall).await;
    });
}

/// Returns once the search is being judged, and another call has passed it.
async fn start_search(rig: &Rig) -> JoinHandle<Outcome> {
    let search = rig.start(rig.question(SEARCH));
    assert_eq!(rig.start(rig.question("ls")).await.unwrap().result, Ending::Approved);
    assert!(!search.is_finished());
    search
}

#[test]
fn a_slow_decision_holds_up_no_other_call() {
    with_a_stalled_disk(async |rig, stall| {
        let search = start_search(&rig).await;
        drop(stall);
        assert_eq!(search.await.unwrap().result, Ending::Approved);
    });
}

#[test]
fn a_rule_that_comes_while_a_call_is_judged_holds_for_it() {
    with_a_stalled_disk(async |rig, stall| {
        let search = start_search(&rig).await;
        rig.policy("deny = ['Bash(grep *)']");
        drop(stall);
        assert_eq!(search.await.unwrap().result, Ending::Denied);
    });
}

#[test]
fn a_call_that_is_not_decided_in_time_asks() {
    with_a_stalled_disk(async |mut rig, _stall| {
        let _search = start_search(&rig).await;
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(12)).await;
        let Some(Update::Requested(request)) = rig.updates.next().await else { panic!("nobody was asked") };
        assert!(request.decision.once_only(), "{:?}", request.decision);
    });
}

#[tokio::test]
async fn a_grant_releases_a_waiting_call_that_is_slow_to_judge() {
    let mut rig = Rig::new();
    let slow = rig.hold_command(&format!("{SEARCH}; make test")).await;
    let quick = rig.hold_command("make test").await;
    rig.answer(Answer::grant(&quick.id, Scope::Session)).await;
    assert_eq!(slow.outcome().await.approval_mode, ApprovalMode::AutoSession);
}
