//! What every `Gate` must do. Each test runs against the gate in this process, and against one behind Wire.
#![cfg(test)]

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use sayso_gate::*;
use sayso_wire::{RemoteGate, WireServer};
use tokio::task::JoinHandle;

fn local() -> Arc<dyn Gate> {
    ApprovalRuntime::in_memory().unwrap().shared()
}

fn remote() -> Arc<dyn Gate> {
    let served = local();
    RemoteGate::new("far", None, move || {
        let (ours, theirs) = tokio::io::duplex(4096);
        let (input, output) = tokio::io::split(theirs);
        tokio::spawn(WireServer::for_gate(served.clone()).serve(input, output));
        async { Ok(ours) }
    })
}

macro_rules! for_both_gates {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn local() {
                super::$test(super::Rig::new(super::local())).await;
            }

            #[tokio::test]
            async fn remote() {
                super::$test(super::Rig::new(super::remote())).await;
            }
        }
    )*};
}

for_both_gates![
    a_read_runs_unasked_and_is_on_record,
    the_first_answer_wins,
    a_grant_holds_until_it_is_revoked,
    a_mode_releases_what_waits,
    a_request_dies_with_its_asker,
    the_agents_own_prompt_can_answer,
    only_a_session_grant_answers_an_agent_that_insists,
    an_approval_answers_the_same_calls_last_check_once,
    an_approval_does_not_answer_for_an_exit_that_was_not_shown,
    an_edit_is_refused_if_its_file_has_changed,
    an_unknown_id_is_invalid,
];

struct Rig {
    gate: Arc<dyn Gate>,
    updates: BoxStream<'static, Update>,
    folder: tempfile::TempDir,
}

struct Held {
    id: String,
    asking: JoinHandle<Outcome>,
}

impl Rig {
    fn new(gate: Arc<dyn Gate>) -> Self {
        Self { updates: gate.watch(Watch::Everything), gate, folder: tempfile::tempdir().unwrap() }
    }

    fn session(&self) -> Session {
        Session::new("test", "s", self.folder.path())
    }

    fn question(&self, command: &str) -> Question {
        Question::new(self.session(), Origin::default(), Ask::about("Shell", Call::shell(command)))
    }

    /// How a call ends when nobody can be asked.
    async fn unattended(&self, question: Question) -> Ending {
        self.gate.ask(Question { wait: Wait::Refuse, ..question }).await.result
    }

    /// Asks, and waits until the request is on show.
    async fn hold(&mut self, question: Question) -> Held {
        let id = question.id.clone();
        let gate = self.gate.clone();
        let asking = tokio::spawn(async move { gate.ask(question).await });
        while !matches!(self.updates.next().await, Some(Update::Requested(request)) if request.id == id) {}
        Held { id, asking }
    }
}

async fn a_read_runs_unasked_and_is_on_record(rig: Rig) {
    assert_eq!(rig.gate.ask(rig.question("ls")).await.result, Ending::Approved);
    let records = rig.gate.log(Filter::default(), 10).await.unwrap();
    assert_eq!(records.len(), 1);
    assert_eq!(records[0].call, Some(Call::shell("ls")));
    assert_eq!(rig.gate.stats(Filter::default()).await.unwrap().prompts_avoided, 1);
}

async fn the_first_answer_wins(mut rig: Rig) {
    let held = rig.hold(rig.question("make")).await;
    assert_eq!(rig.gate.pending().await.unwrap()[0].id, held.id);
    let first = rig.gate.answer(Answer::reject(&held.id, Some("not now".into())).by("phone")).await.unwrap();
    let second = rig.gate.answer(Answer::approve(&held.id)).await.unwrap();
    assert!(first.first);
    assert!(!second.first);
    assert_eq!(second.outcome.result, Ending::Rejected);
    assert_eq!(second.outcome.answered_by.as_deref(), Some("phone"));
    assert_eq!(held.asking.await.unwrap().feedback, "not now");
    assert_eq!(rig.gate.pending().await.unwrap(), []);
}

async fn a_grant_holds_until_it_is_revoked(mut rig: Rig) {
    let held = rig.hold(rig.question("cargo test a")).await;
    rig.gate.answer(Answer::grant(&held.id, Scope::Session)).await.unwrap();
    assert_eq!(rig.unattended(rig.question("cargo test b")).await, Ending::Approved);
    let grant = rig.gate.grants().await.unwrap().remove(0);
    let project = rig.folder.path().canonicalize().unwrap();
    assert_eq!(grant.holder, Holder::Session { key: rig.session().key, project });
    assert_eq!(rig.gate.revoke(Revocation::of(&grant.id)).await.unwrap(), grant);
    assert_eq!(rig.unattended(rig.question("cargo test b")).await, Ending::Denied);
}

async fn a_mode_releases_what_waits(mut rig: Rig) {
    let held = rig.hold(rig.question("make")).await;
    let session = rig.gate.sessions().await.unwrap().remove(0);
    let yolo = Mode { yolo: true, ..Mode::default() };
    assert_eq!(rig.gate.set_mode(session.pick(yolo)).await.unwrap(), yolo);
    assert_eq!(held.asking.await.unwrap().approval_mode, ApprovalMode::Yolo);
}

async fn a_request_dies_with_its_asker(mut rig: Rig) {
    let held = rig.hold(rig.question("make")).await;
    held.asking.abort();
    let Some(Update::Settled(outcome)) = rig.updates.next().await else { panic!("it did not settle") };
    assert_eq!(outcome.result, Ending::Cancelled);
    assert_eq!(rig.gate.answer(Answer::approve(&held.id)).await.unwrap().outcome.result, Ending::Cancelled);
}

async fn the_agents_own_prompt_can_answer(mut rig: Rig) {
    let held = rig.hold(Question { wait: Wait::Race, ..rig.question("make") }).await;
    assert!(!rig.gate.answered_elsewhere(rig.session().key, Call::shell("make other")).await.unwrap());
    assert!(rig.gate.answered_elsewhere(rig.session().key, Call::shell("make")).await.unwrap());
    assert_eq!(held.asking.await.unwrap().result, Ending::Deferred);
}

async fn only_a_session_grant_answers_an_agent_that_insists(mut rig: Rig) {
    for (command, scope, wanted) in
        [("make a", Scope::Project, Ending::Denied), ("make b", Scope::Session, Ending::Approved)]
    {
        let held = rig.hold(rig.question(command)).await;
        rig.gate.answer(Answer::grant(&held.id, scope)).await.unwrap();
        let mut question = rig.question(command);
        question.conduct.agent_insists = true;
        assert_eq!(rig.unattended(question).await, wanted, "{scope:?}");
    }
}

async fn an_unknown_id_is_invalid(rig: Rig) {
    assert!(matches!(rig.gate.answer(Answer::approve("none")).await, Err(GateError::Invalid(_))));
    assert!(matches!(rig.gate.revoke(Revocation::of("7")).await, Err(GateError::Invalid(_))));
}

async fn an_approval_answers_the_same_calls_last_check_once(mut rig: Rig) {
    let held = rig.hold(Question { stage: Stage::Opening, ..rig.question("make") }).await;
    rig.gate.answer(Answer::approve(&held.id)).await.unwrap();
    let at = |stage, command| Question { stage, ..rig.question(command) };
    assert_eq!(rig.unattended(at(Stage::Closing, "make other")).await, Ending::Denied);
    assert_eq!(rig.unattended(at(Stage::Repeat, "make")).await, Ending::Approved);
    assert_eq!(rig.unattended(at(Stage::Closing, "make")).await, Ending::Approved);
    assert_eq!(rig.unattended(at(Stage::Closing, "make")).await, Ending::Denied);
}

async fn an_approval_does_not_answer_for_an_exit_that_was_not_shown(mut rig: Rig) {
    let held = rig.hold(Question { stage: Stage::Opening, ..rig.question("make") }).await;
    rig.gate.answer(Answer::approve(&held.id)).await.unwrap();
    let mut leaving = Question { stage: Stage::Closing, ..rig.question("make") };
    leaving.ask = leaving.ask.unsandboxed();
    assert_eq!(rig.unattended(leaving).await, Ending::Denied);
    // Nor does it outlast the next time that the call is made.
    for stage in [Stage::Opening, Stage::Closing] {
        assert_eq!(rig.unattended(Question { stage, ..rig.question("make") }).await, Ending::Denied, "{stage:?}");
    }
}

async fn an_edit_is_refused_if_its_file_has_changed(mut rig: Rig) {
    let file = rig.folder.path().join("a");
    std::fs::write(&file, b"caf\xe9").unwrap();
    let ask = Ask { bound_to: vec![BoundFile::of(&file)], ..Ask::about("Write", Call::edit(&file)) };
    let held = rig.hold(Question { ask, ..rig.question("") }).await;
    std::fs::write(&file, b"caf\xe8").unwrap();
    assert!(!rig.gate.answer(Answer::approve(&held.id)).await.unwrap().first);
    assert_eq!(held.asking.await.unwrap().result, Ending::Denied);
    assert_eq!(rig.gate.log(Filter::default(), 1).await.unwrap()[0].result, Some(Ending::Denied));
}

#[tokio::test]
async fn a_gate_of_an_earlier_version_is_sent_nothing_that_it_would_misread() {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

    let (ours, theirs) = tokio::io::duplex(4096);
    let (hear, mut heard) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(async move {
        let (input, mut output) = tokio::io::split(theirs);
        let mut lines = BufReader::new(input).lines();
        while let Some(line) = lines.next_line().await.unwrap() {
            let message: serde_json::Value = serde_json::from_str(&line).unwrap();
            hear.send(message["method"].as_str().unwrap().to_owned()).unwrap();
            let reply = serde_json::json!({ "id": message["id"], "error": { "code": -32601, "message": "unknown" } });
            output.write_all(format!("{reply}\n").as_bytes()).await.unwrap();
        }
    });
    let stream = std::sync::Mutex::new(Some(ours));
    let gate = RemoteGate::new("far", None, move || std::future::ready(Ok(stream.lock().unwrap().take().unwrap())));

    let amended = Answer { command: Some("true".to_owned()), ..Answer::approve("id") };
    assert!(gate.answer(amended).await.is_err());
    let lapsing = Answer { lasts_ms: Some(1000), ..Answer::grant("id", Scope::Project) };
    assert!(gate.answer(lapsing).await.is_err());
    let methods: Vec<String> = std::iter::from_fn(|| heard.try_recv().ok()).collect();
    assert_eq!(methods, ["initialize", "sayso/revision", "sayso/revision"]);
}

#[tokio::test]
async fn a_question_that_was_asked_twice_can_still_be_withdrawn() {
    let mut rig = Rig::new(remote());
    let question = rig.question("make");
    let first = rig.hold(question.clone()).await;
    let gate = rig.gate.clone();
    let second = tokio::spawn(async move { gate.ask(question).await });
    assert_eq!(first.asking.await.unwrap().result, Ending::Error);
    assert_eq!(rig.gate.ask(rig.question("ls")).await.result, Ending::Approved);

    second.abort();
    second.await.unwrap_err();
    let withdrawn = async { while !rig.gate.pending().await.unwrap().is_empty() {} };
    tokio::time::timeout(std::time::Duration::from_secs(30), withdrawn).await.unwrap();
}
