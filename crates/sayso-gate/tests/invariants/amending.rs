//! A command that a person approves in place of another.

use sayso_gate::*;

use crate::rig::Rig;

fn amendable(rig: &Rig, command: &str) -> Question {
    Question { amendable: Some(Amendable::default()), ..rig.question(command) }
}

fn amend(id: &str, command: &str) -> Answer {
    Answer { command: Some(command.to_owned()), ..Answer::approve(id) }
}

#[tokio::test]
async fn an_asker_that_made_no_promise_is_never_given_one() {
    let mut rig = Rig::new();
    let held = rig.hold_command("make old").await;
    assert!(!rig.gate.pending().await.unwrap()[0].context.may_be_amended);
    let error = rig.gate.answer(amend(&held.id, "make new")).await.unwrap_err();
    assert!(error.to_string().contains("Reject it with feedback"), "{error}");
    assert_eq!(rig.runtime.pending_count(), 1);
}

#[tokio::test]
async fn one_that_is_denied_or_malformed_leaves_the_request_waiting() {
    let mut rig = Rig::new();
    rig.policy("deny = ['Bash(make denied)']");
    let held = rig.hold(amendable(&rig, "make old")).await;
    let with_grant = Answer { response: Reply::ApproveForSession, ..amend(&held.id, "make new") };
    let commands = ["ls && make denied", " \n", "a\0b", &"a".repeat(8 << 20)];
    for answer in commands.map(|command| amend(&held.id, command)).into_iter().chain([with_grant]) {
        assert_eq!(rig.gate.preview(answer.clone()).await.unwrap().fit, Fit::Refused);
        assert!(matches!(rig.gate.answer(answer).await, Err(GateError::Invalid(_))));
        assert_eq!(rig.runtime.pending_count(), 1);
    }
}

#[tokio::test]
async fn a_preview_says_whether_the_new_command_would_ask() {
    let mut rig = Rig::new();
    let held = rig.hold(amendable(&rig, "make old")).await;
    assert_eq!(rig.gate.preview(amend(&held.id, "ls")).await.unwrap().fit, Fit::Whole);
    assert_eq!(rig.gate.preview(amend(&held.id, "make new")).await.unwrap().fit, Fit::Whole);
    let grave = rig.gate.preview(amend(&held.id, "make new && git reset --hard")).await.unwrap();
    assert_eq!(grave.fit, Fit::Partial);
    assert!(grave.words.contains("because it runs git reset"), "{}", grave.words);
    assert_eq!(rig.runtime.pending_count(), 1);
}

#[tokio::test]
async fn the_record_has_both_commands_and_the_secrets_of_neither() {
    let mut rig = Rig::new();
    let held = rig.hold(amendable(&rig, "deploy --token hunter2222 walrus9999")).await;
    let new = "deploy hunter2222 --password walrus9999";
    rig.answer(amend(&held.id, new)).await;
    assert_eq!(held.outcome().await.amended.as_deref(), Some(new));

    let record = rig.records().remove(0);
    assert_eq!(record.description, "Run command `deploy [secret] --password [secret]`");
    assert_eq!(record.amended_from.as_deref(), Some("deploy --token [secret] [secret]"));
    let whole = serde_json::to_string(&record).unwrap();
    assert!(!whole.contains("hunter") && !whole.contains("walrus"), "{whole}");
}

#[tokio::test]
async fn the_approval_is_carried_to_the_new_command_and_not_to_the_old() {
    let mut rig = Rig::new();
    let held = rig.hold(Question { stage: Stage::Opening, ..amendable(&rig, "make old") }).await;
    rig.answer(amend(&held.id, "make new")).await;
    let again = |command| Question { stage: Stage::Closing, wait: Wait::Refuse, ..rig.question(command) };

    assert_eq!(rig.gate.ask(again("make old")).await.result, Ending::Denied);
    let carried = rig.gate.ask(again("make new")).await;
    assert_eq!(carried.result, Ending::Approved);
    assert_eq!(carried.amended, None);
}

#[tokio::test]
async fn a_question_that_is_repeated_gets_no_approval_of_the_old_command() {
    let mut rig = Rig::new();
    let question = amendable(&rig, "make old");
    let held = rig.hold(question.clone()).await;
    let without_promise = Question { amendable: None, ..question.clone() };
    assert_eq!(rig.gate.ask(without_promise).await.result, Ending::Error);

    rig.answer(amend(&held.id, "make new")).await;
    assert_eq!(rig.gate.ask(question).await.result, Ending::Error);
}

#[tokio::test]
async fn the_same_command_is_a_plain_approval() {
    let mut rig = Rig::new();
    let held = rig.hold(amendable(&rig, "make old")).await;
    rig.answer(amend(&held.id, "make old")).await;
    let outcome = held.outcome().await;
    assert_eq!(outcome.result, Ending::Approved);
    assert_eq!(outcome.amended, None);
}
