//! Each test is named for the promise that it holds the gate to.
#![cfg(test)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use sayso_gate::*;
use tokio::task::JoinHandle;

struct Rig {
    folder: tempfile::TempDir,
    home: Home,
    runtime: ApprovalRuntime,
    gate: Arc<dyn Gate>,
    updates: BoxStream<'static, Update>,
}

fn rig() -> Rig {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("work")).unwrap();
    let home = Home::in_folder(&folder.path().join("sayso"), folder.path().join("home"));
    let runtime = ApprovalRuntime::open(home.clone()).unwrap();
    Rig { updates: runtime.watch(Watch::Everything), gate: runtime.shared(), runtime, home, folder }
}

fn shell(command: &str) -> Ask {
    Ask::about("Shell", Call::shell(command))
}

impl Rig {
    fn session(&self, id: &str) -> Session {
        Session::new("test", id, self.folder.path().join("work"))
    }

    fn question(&self, command: &str) -> Question {
        Question::new(self.session("s"), Origin::turn("c", 1, "t"), shell(command))
    }

    fn start(&self, question: Question) -> JoinHandle<Outcome> {
        let gate = self.gate.clone();
        tokio::spawn(async move { gate.ask(question).await })
    }

    /// Asks, and waits until the request is on show.
    async fn hold(&mut self, question: Question) -> (String, JoinHandle<Outcome>) {
        let (id, asking) = (question.id.clone(), self.start(question));
        while !matches!(self.updates.next().await, Some(Update::Requested(request)) if request.id == id) {}
        (id, asking)
    }

    /// Read through another connection, as another process would.
    fn records(&self) -> Vec<Record> {
        let mut records = Store::open(&self.home.store_file()).unwrap().latest(&Filter::default(), 100_000).unwrap();
        records.reverse();
        records
    }

    fn sql(&self, statement: &str) {
        rusqlite::Connection::open(self.home.store_file()).unwrap().execute_batch(statement).unwrap();
    }
}

#[tokio::test]
async fn no_error_approves() {
    let mut rig = rig();
    let (id, held) = rig.hold(rig.question("make test")).await;
    rig.sql("CREATE TRIGGER full BEFORE INSERT ON log BEGIN SELECT RAISE(FAIL, 'disk full'); END");
    assert_eq!(rig.gate.answer(Answer::grant(&id, Scope::Always)).await.unwrap().outcome.result, Ending::Error);
    assert_eq!(held.await.unwrap().result, Ending::Error);
    assert_eq!(rig.gate.ask(rig.question("ls")).await.result, Ending::Error);
    rig.sql("DROP TRIGGER full");
    assert_eq!(rig.gate.grants().await.unwrap(), []);

    std::fs::write(rig.home.policy_file(), "allow = [").unwrap();
    assert_eq!(
        rig.gate.ask(Question { wait_if_guarded: Wait::Refuse, ..rig.question("ls") }).await.result,
        Ending::Denied
    );
}

#[tokio::test]
async fn a_request_settles_once_and_a_late_answer_is_told_how() {
    let mut rig = rig();
    let (id, held) = rig.hold(rig.question("make test")).await;
    let rejection = Answer::reject(&id, Some("not now".into())).by("phone");
    let (first, second) =
        tokio::join!(biased; rig.gate.answer(rejection), rig.gate.answer(Answer::grant(&id, Scope::Always)));
    let second = second.unwrap();
    assert!(first.unwrap().first && !second.first);
    assert_eq!((second.outcome.result, second.outcome.answered_by.as_deref()), (Ending::Rejected, Some("phone")));
    assert_eq!(held.await.unwrap().feedback, "not now");
    assert_eq!(rig.records().len(), 1);
    assert_eq!(rig.gate.grants().await.unwrap(), []);
}

#[tokio::test]
async fn an_id_asked_again_gets_its_outcome_but_no_other_call_does() {
    let rig = rig();
    let question = rig.question("ls");
    for _ in 0..2 {
        assert_eq!(rig.gate.ask(question.clone()).await.result, Ending::Approved);
    }
    assert_eq!(rig.gate.ask(Question { ask: shell("rm x"), ..question }).await.result, Ending::Error);
    assert_eq!(rig.records().len(), 1);
}

#[tokio::test]
async fn the_record_is_stored_before_the_tool_runs() {
    let rig = rig();
    let approval = Approval::new(rig.gate.clone(), rig.session("s"));
    let seen = approval.dispatch(Origin::turn("c7", 3, "t"), shell("ls"), async { rig.records() }).await.unwrap();
    let Record { tool_call_id, step_no, result, approval_mode, permission_mode, approval_surface, .. } = &seen[0];
    assert_eq!(
        (tool_call_id.as_str(), *step_no, *result, *approval_mode),
        ("c7", Some(3), Some(Ending::Approved), Some(ApprovalMode::ReadOnly))
    );
    assert_eq!((permission_mode.as_str(), approval_surface.as_str()), ("auto", "command"));
}

#[tokio::test]
async fn waiting_blocks_only_the_tool_that_asked() {
    let mut rig = rig();
    let (_, first) = rig.hold(rig.question("make one")).await;
    let (id, second) = rig.hold(rig.question("make two")).await;
    assert!(rig.gate.ask(rig.question("ls")).await.result.may_run());
    rig.gate.answer(Answer::approve(&id)).await.unwrap();
    assert!(second.await.unwrap().result.may_run() && !first.is_finished());
}

#[tokio::test]
async fn a_front_end_that_falls_behind_is_resynchronised_without_gap_or_repeat() {
    let mut rig = rig();
    let (early, _early) = rig.hold(rig.question("make early")).await;
    let mut slow = rig.gate.watch(Watch::Everything);
    assert!(matches!(slow.next().await, Some(Update::Requested(request)) if request.id == early));
    rig.gate.answer(Answer::reject(&early, None)).await.unwrap();
    let (kept, _kept) = rig.hold(rig.question("make kept")).await;
    for _ in 0..600 {
        let (id, _) = rig.hold(rig.question("make brief")).await;
        rig.gate.answer(Answer::approve(&id)).await.unwrap();
    }
    let caught_up: Vec<Update> = std::iter::from_fn(|| slow.next().now_or_never().flatten()).collect();
    let [Update::Settled(ended), Update::Requested(waiting)] = &caught_up[..] else { panic!("{caught_up:?}") };
    assert_eq!((&ended.request_id, ended.result, &waiting.id), (&early, Ending::Rejected, &kept));
    assert_eq!(rig.runtime.pending_count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_request_dies_with_its_asker_and_the_endings_stay_distinct() {
    let mut rig = rig();
    let (id, held) = rig.hold(rig.question("make one")).await;
    held.abort();
    assert!(matches!(rig.updates.next().await, Some(Update::Settled(outcome)) if outcome.request_id == id));
    let impatient = Approval::new(rig.gate.clone(), rig.session("s")).with_timeout(Duration::from_secs(60));
    let late = impatient.dispatch(Origin::default(), shell("make two"), async {}).await.unwrap_err();
    assert!(late.to_string().contains("timed out"));
    let results: Vec<_> = rig.records().iter().map(|record| record.result.unwrap()).collect();
    assert_eq!((results, rig.runtime.pending_count()), (vec![Ending::Cancelled, Ending::TimedOut], 0));
}

#[tokio::test]
async fn the_dispatcher_does_not_start_a_tool_that_is_refused() {
    let (rig, ran) = (rig(), AtomicBool::new(false));
    let approval = Approval::new(rig.gate.clone(), rig.session("s")).unattended();
    let refused =
        approval.dispatch(Origin::default(), shell("make"), async { ran.store(true, Ordering::Relaxed) }).await;
    assert_eq!((refused.unwrap_err().0.result, ran.into_inner()), (Ending::Denied, false));
}

#[tokio::test]
async fn a_session_grant_releases_what_it_covers_and_comes_back_after_a_restart() {
    let mut rig = rig();
    let (id, first) = rig.hold(rig.question("cargo test a")).await;
    let (_, sibling) = rig.hold(rig.question("cargo test b")).await;
    let (_, _uncovered) = rig.hold(rig.question("cargo test; rm x")).await;
    let (_, _other_session) =
        rig.hold(Question { session: rig.session("other"), ..rig.question("cargo test c") }).await;
    rig.gate.answer(Answer::grant(&id, Scope::Session)).await.unwrap();
    assert_eq!(first.await.unwrap().granted, ["Bash(cargo test *)"]);
    assert_eq!((sibling.await.unwrap().approval_mode, rig.runtime.pending_count()), (ApprovalMode::AutoSession, 2));
    assert_eq!(rig.records()[1].policy_name.as_deref(), Some("Bash(cargo test *) (session grant 1)"));

    let resumed =
        Approval::new(ApprovalRuntime::open(rig.home.clone()).unwrap().shared(), rig.session("s")).unattended();
    assert!(
        resumed
            .in_tool_call(Origin::default(), async |call| resumed.request(call, shell("cargo test d")).await)
            .await
            .may_run()
    );
    rig.gate.revoke(Revocation::of("1")).await.unwrap();
    assert!(resumed.dispatch(Origin::default(), shell("cargo test e"), async {}).await.is_err());
}

#[tokio::test]
async fn an_embedders_action_is_granted_whole_but_never_as_all_commands() {
    let mut rig = rig();
    let command = |text| Ask::new("Sh", "run command", "Run it").showing([DisplayBlock::shell(text)]);
    for (ask, wanted) in
        [(Ask::new("Mail", "send email", "To Bob"), "Action(send email)"), (command("make test"), "Bash(make test *)")]
    {
        let (id, _held) = rig.hold(Question { ask, ..rig.question("") }).await;
        assert_eq!(rig.gate.answer(Answer::grant(&id, Scope::Session)).await.unwrap().outcome.granted, [wanted]);
    }
    let unattended = Approval::new(rig.gate.clone(), rig.session("s")).unattended();
    assert!(unattended.dispatch(Origin::default(), Ask::new("Mail", "send email", "To all"), async {}).await.is_ok());
    assert!(unattended.dispatch(Origin::default(), command("rm x"), async {}).await.is_err());
}

#[tokio::test]
async fn a_deny_rule_that_came_while_it_waited_beats_the_answer() {
    let mut rig = rig();
    let (id, held) = rig.hold(rig.question("make test")).await;
    std::fs::write(rig.home.policy_file(), "deny = ['Bash(make *)']").unwrap();
    assert!(!rig.gate.answer(Answer::approve(&id)).await.unwrap().first);
    assert_eq!(held.await.unwrap().result, Ending::Denied);
}

#[tokio::test]
async fn nothing_waits_for_an_inbox_that_has_closed() {
    let mut rig = rig();
    let (_, held) = rig.hold(Question { wait: Wait::HoldOrDefer, ..rig.question("make test") }).await;
    rig.updates = futures_util::stream::empty().boxed();
    assert_eq!(held.await.unwrap().result, Ending::Deferred);
}

#[tokio::test]
async fn every_decision_yields_its_telemetry_events() {
    use tracing::span::{Attributes, Id, Record};
    struct Events(Arc<parking_lot::Mutex<Vec<String>>>);
    impl tracing::Subscriber for Events {
        fn event(&self, event: &tracing::Event<'_>) {
            event.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
                if ["event", "result"].contains(&field.name()) {
                    self.0.lock().push(format!("{value:?}").replace('"', ""));
                }
            });
        }
        fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
            true
        }
        fn new_span(&self, _: &Attributes<'_>) -> Id {
            Id::from_u64(1)
        }
        fn record(&self, _: &Id, _: &Record<'_>) {}
        fn record_follows_from(&self, _: &Id, _: &Id) {}
        fn enter(&self, _: &Id) {}
        fn exit(&self, _: &Id) {}
    }
    // With two subscribers alive, tracing asks each thread's own, and caches nothing that another test could spoil.
    let (rig, seen, _other) = (rig(), Arc::default(), tracing::Dispatch::new(Events(Arc::default())));
    let _listening = tracing::subscriber::set_default(Events(Arc::clone(&seen)));
    for command in ["ls", "make"] {
        let _ = rig.gate.ask(Question { wait: Wait::Refuse, ..rig.question(command) }).await;
    }
    assert_eq!(
        *seen.lock(),
        [
            "tool_approved",
            "permission_approval_result",
            "approved",
            "tool_rejected",
            "permission_approval_result",
            "denied"
        ]
    );
}

#[tokio::test]
async fn block_summaries_change_no_answer_and_are_verified() {
    let rig = rig();
    let ask = |n: usize| {
        rig.start(Question {
            session: rig.session(&format!("s{}", n / 400)),
            wait: Wait::Defer,
            ..rig.question(&format!("{} Item{n}.", ["ls", "make"][n % 2]))
        })
    };
    futures_util::future::join_all((0..1300).map(ask)).await;
    let (store, all) = (Store::open(&rig.home.store_file()).unwrap(), rig.records());
    for filter in [
        Filter { text: Some("item777.".into()), ..Filter::default() },
        Filter { session: Some("s1".into()), result: Some(Ending::Deferred), ..Filter::default() },
        Filter { since: Some(all[300].time), agent: Some("test".into()), ..Filter::default() },
        Filter::default(),
    ] {
        let wanted: Vec<Record> = all.iter().rev().filter(|record| filter.matches(record)).cloned().collect();
        assert!(!wanted.is_empty() && store.latest(&filter, 5000).unwrap() == wanted);
        assert_eq!(store.stats(&filter).unwrap().decisions, wanted.len() as u64);
    }
    assert_eq!(store.verify(None).unwrap().fault, None);
    rig.sql("UPDATE summaries SET terms = zeroblob(8192) WHERE block = 1");
    assert_eq!(store.verify(None).unwrap().fault.unwrap(), "the index of records 513 to 1024 was edited");
}

#[test]
fn a_store_from_a_later_version_is_refused_and_left_alone() {
    let rig = rig();
    rig.sql("PRAGMA user_version = 99");
    assert!(
        Store::open(&rig.home.store_file())
            .err()
            .unwrap()
            .to_string()
            .contains("format version 99 is from a later Sayso")
    );
}

#[test]
fn migrations_keep_what_was_stored() {
    let (folder, first) = (tempfile::tempdir().unwrap(), "CREATE TABLE t (a); INSERT INTO t VALUES (7)");
    open_database(&folder.path().join("db"), &[first]).unwrap();
    let migrated = open_database(&folder.path().join("db"), &[first, "ALTER TABLE t ADD b DEFAULT 1"]).unwrap();
    assert_eq!(migrated.query_one("SELECT a + b FROM t", [], |row| row.get::<_, i64>(0)), Ok(8));
}
