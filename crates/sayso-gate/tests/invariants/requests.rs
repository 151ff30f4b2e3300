//! A request, from its asking to its ending.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use sayso_gate::*;

use crate::rig::{Rig, shell};

#[tokio::test]
async fn no_error_approves() {
    let mut rig = Rig::new();
    let held = rig.hold_command("make test").await;
    rig.sql("CREATE TRIGGER full BEFORE INSERT ON log BEGIN SELECT RAISE(FAIL, 'disk full'); END");
    let answered = rig.answer(Answer::grant(&held.id, Scope::Always)).await;
    assert_eq!(answered.outcome.result, Ending::Error);
    assert_eq!(held.outcome().await.result, Ending::Error);
    assert_eq!(rig.gate.ask(rig.question("ls")).await.result, Ending::Error);
    rig.sql("DROP TRIGGER full");
    assert_eq!(rig.gate.grants().await.unwrap(), []);

    rig.policy("allow = [");
    let question = Question { wait_if_guarded: Wait::Refuse, ..rig.question("ls") };
    assert_eq!(rig.gate.ask(question).await.result, Ending::Denied);
}

#[tokio::test]
async fn a_request_settles_once_and_a_late_answer_is_told_how() {
    let mut rig = Rig::new();
    let held = rig.hold_command("make test").await;
    let rejection = Answer::reject(&held.id, Some("not now".into())).by("phone");
    let grant = Answer::grant(&held.id, Scope::Always);
    let (early, late) = tokio::join!(biased; rig.answer(rejection), rig.answer(grant));
    assert!(early.first);
    assert!(!late.first);
    assert_eq!(late.outcome.result, Ending::Rejected);
    assert_eq!(late.outcome.answered_by.as_deref(), Some("phone"));
    assert_eq!(held.outcome().await.feedback, "not now");
    assert_eq!(rig.records().len(), 1);
    assert_eq!(rig.gate.grants().await.unwrap(), []);
}

#[tokio::test]
async fn an_id_asked_again_gets_its_outcome_but_no_other_call_does() {
    let rig = Rig::new();
    let question = rig.question("ls");
    assert_eq!(rig.gate.ask(question.clone()).await.result, Ending::Approved);
    assert_eq!(rig.gate.ask(question.clone()).await.result, Ending::Approved);
    let other_call = Question { ask: shell("rm x"), ..question };
    assert_eq!(rig.gate.ask(other_call).await.result, Ending::Error);
    assert_eq!(rig.records().len(), 1);
}

#[tokio::test]
async fn the_record_is_stored_before_the_tool_runs() {
    let rig = Rig::new();
    let tool = async { rig.records() };
    let seen_by_tool = rig.approval().dispatch(Origin::turn("c7", 3, "t"), shell("ls"), tool).await.unwrap();
    let record = &seen_by_tool[0];
    assert_eq!(record.tool_call_id, "c7");
    assert_eq!(record.step_no, Some(3));
    assert_eq!(record.result, Some(Ending::Approved));
    assert_eq!(record.approval_mode, Some(ApprovalMode::ReadOnly));
    assert_eq!(record.permission_mode.as_str(), "auto");
    assert_eq!(record.approval_surface.as_str(), "command");
}

#[tokio::test]
async fn waiting_blocks_only_the_tool_that_asked() {
    let mut rig = Rig::new();
    let first = rig.hold_command("make one").await;
    let second = rig.hold_command("make two").await;
    assert!(rig.gate.ask(rig.question("ls")).await.result.may_run());
    rig.answer(Answer::approve(&second.id)).await;
    assert!(second.outcome().await.result.may_run());
    assert!(!first.asker.is_finished());
}

#[tokio::test]
async fn a_front_end_that_falls_behind_is_resynchronised_without_gap_or_repeat() {
    let mut rig = Rig::new();
    let early = rig.hold_command("make early").await;
    let mut slow = rig.gate.watch(Watch::Everything);
    let update = slow.next().await;
    let Some(Update::Requested(shown)) = update else { panic!("{update:?}") };
    assert_eq!(shown.id, early.id);

    rig.answer(Answer::reject(&early.id, None)).await;
    let kept = rig.hold_command("make kept").await;
    for _ in 0..600 {
        let brief = rig.hold_command("make brief").await;
        rig.answer(Answer::approve(&brief.id)).await;
    }

    let mut caught_up = Vec::new();
    while let Some(Some(update)) = slow.next().now_or_never() {
        caught_up.push(update);
    }
    let [Update::Settled(ended), Update::Requested(waiting)] = &caught_up[..] else { panic!("{caught_up:?}") };
    assert_eq!(ended.request_id, early.id);
    assert_eq!(ended.result, Ending::Rejected);
    assert_eq!(waiting.id, kept.id);
    assert_eq!(rig.runtime.pending_count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_request_dies_with_its_asker_and_the_endings_stay_distinct() {
    let mut rig = Rig::new();
    let held = rig.hold_command("make one").await;
    held.asker.abort();
    let update = rig.updates.next().await;
    let Some(Update::Settled(outcome)) = update else { panic!("{update:?}") };
    assert_eq!(outcome.request_id, held.id);

    let impatient = rig.approval().with_timeout(Duration::from_secs(60));
    let late = impatient.dispatch(Origin::default(), shell("make two"), async {}).await.unwrap_err();
    assert!(late.to_string().contains("timed out"), "{late}");

    let results: Vec<Ending> = rig.records().iter().map(|record| record.result.unwrap()).collect();
    assert_eq!(results, [Ending::Cancelled, Ending::TimedOut]);
    assert_eq!(rig.runtime.pending_count(), 0);
}

#[tokio::test]
async fn the_dispatcher_does_not_start_a_tool_that_is_refused() {
    let rig = Rig::new();
    let has_run = AtomicBool::new(false);
    let tool = async { has_run.store(true, Ordering::Relaxed) };
    let refused = rig.approval().unattended().dispatch(Origin::default(), shell("make"), tool).await.unwrap_err();
    assert_eq!(refused.0.result, Ending::Denied);
    assert!(!has_run.into_inner());
}

#[tokio::test]
async fn a_deny_rule_that_came_while_it_waited_beats_the_answer() {
    let mut rig = Rig::new();
    let held = rig.hold_command("make test").await;
    rig.policy("deny = ['Bash(make *)']");
    let answered = rig.answer(Answer::approve(&held.id)).await;
    assert!(!answered.first);
    assert_eq!(held.outcome().await.result, Ending::Denied);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_could_go_to_the_agents_prompt_outlasts_a_reload() {
    let mut rig = Rig::new();
    let held = rig.hold(Question { wait: Wait::HoldOrDefer, ..rig.question("make test") }).await;
    drop(rig.updates);
    tokio::time::sleep(Duration::from_millis(900)).await;
    rig.updates = rig.gate.watch(Watch::Everything);
    tokio::time::sleep(Duration::from_secs(10)).await;
    rig.answer(Answer::approve(&held.id)).await;
    assert_eq!(held.outcome().await.result, Ending::Approved);
}

#[tokio::test(start_paused = true)]
async fn nothing_waits_for_an_inbox_that_has_closed() {
    let mut rig = Rig::new();
    let held = rig.hold(Question { wait: Wait::HoldOrDefer, ..rig.question("make test") }).await;
    drop(rig.updates);
    assert_eq!(held.outcome().await.result, Ending::Deferred);
}

#[tokio::test]
async fn an_approval_is_not_repeated_for_a_call_that_differs_only_where_it_is_masked() {
    let mut rig = Rig::new();
    let held = rig.hold_command("deploy --password first-one").await;
    rig.answer(Answer::approve(&held.id)).await;
    let again = Question { id: held.id.clone(), ..rig.question("deploy --password other-one") };
    assert_eq!(rig.gate.ask(again).await.result, Ending::Error);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_nobody_can_see_is_refused_after_a_while() {
    let mut rig = Rig::new();
    let question = Question { wait: Wait::HoldAWhile, ..rig.question("make") };
    let held = rig.hold(question).await;
    let in_session = rig.gate.watch(Watch::Session(rig.session("s").key));
    drop(rig.updates);
    tokio::time::sleep(std::time::Duration::from_secs(600)).await;
    assert!(!held.asker.is_finished());

    drop(in_session);
    let deserted_at = tokio::time::Instant::now();
    let outcome = held.outcome().await;
    assert_eq!(outcome.result, Ending::Denied);
    assert!(outcome.reason.contains("sayso inbox"), "{}", outcome.reason);
    assert!((25..35).contains(&deserted_at.elapsed().as_secs()));
}
