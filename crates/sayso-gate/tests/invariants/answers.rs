//! What an answer would do, and what an inbox is told of changes.

use sayso_gate::*;

use crate::rig::{Held, Rig};

fn with_rules(answer: Answer, rules: &[&str]) -> Answer {
    Answer { rules: Some(rules.iter().map(ToString::to_string).collect()), ..answer }
}

async fn revision(rig: &Rig) -> i64 {
    rig.gate.status().await.unwrap().revision
}

#[tokio::test]
async fn a_preview_says_how_rules_fit_and_changes_nothing() {
    let mut rig = Rig::new();
    let held = rig.hold_command("cargo test && git push --force").await;
    let before = revision(&rig).await;
    let cases: [(&[&str], Fit); 5] = [
        (&["Bash(cargo test *)", "Bash(git push --force)"], Fit::Whole),
        (&["Bash(cargo test *)", "Bash(git push *)"], Fit::Partial),
        (&["Bash(cargo tset *)"], Fit::Refused),
        (&["Bash(cargo"], Fit::Refused),
        (&[], Fit::Refused),
    ];
    for (rules, wanted) in cases {
        let preview = rig.gate.preview(with_rules(Answer::grant(&held.id, Scope::Project), rules)).await.unwrap();
        assert_eq!(preview.fit, wanted, "{rules:?}: {}", preview.words);
    }
    let denial = rig.gate.preview(Answer::deny(&held.id, Scope::Always)).await.unwrap();
    assert_eq!(denial.fit, Fit::Whole);
    assert_eq!(denial.rules, ["Bash(git push --force)"]);
    assert_eq!(revision(&rig).await, before);
}

#[tokio::test]
async fn a_project_grant_is_taken_at_the_agents_own_prompt() {
    let mut rig = Rig::new();
    let conduct = Conduct { agent_insists: true, ..Conduct::default() };
    let held = rig.hold(Question { conduct, ..rig.question("cargo test") }).await;
    let answered = rig.answer(with_rules(Answer::grant(&held.id, Scope::Project), &["Bash(cargo test *)"])).await;
    assert_eq!(answered.outcome.granted, ["Bash(cargo test *)"]);
}

#[tokio::test]
async fn an_answer_whose_fields_disagree_decides_nothing() {
    let mut rig = Rig::new();
    let Held { id, asker: _asker } = rig.hold_command("cargo test").await;
    let answers = [
        Answer { denies: true, ..Answer::approve(&id) },
        Answer { denies: true, ..Answer::grant(&id, Scope::Always) },
        Answer { lasts_ms: Some(1000), ..Answer::approve(&id) },
        Answer { lasts_ms: Some(0), ..Answer::grant(&id, Scope::Project) },
        Answer { lasts_ms: Some(u64::MAX), ..Answer::grant(&id, Scope::Project) },
        with_rules(Answer::approve(&id), &["Bash(cargo test *)"]),
        with_rules(Answer::reject(&id, None), &["Bash(cargo test *)"]),
        with_rules(Answer::grant(&id, Scope::Always), &[]),
        with_rules(Answer::deny(&id, Scope::Always), &[]),
    ];
    for answer in answers {
        let taken = rig.gate.answer(answer.clone()).await;
        assert!(matches!(taken, Err(GateError::Invalid(_))), "{answer:?}");
    }
    assert_eq!(rig.runtime.pending_count(), 1);
}

#[tokio::test]
async fn a_cached_grant_lapses_and_the_revision_tells() {
    let mut rig = Rig::new();
    let held = rig.hold_command("cargo test").await;
    let unanswered = revision(&rig).await;
    rig.answer(Answer { lasts_ms: Some(1500), ..Answer::grant(&held.id, Scope::Project) }).await;
    let unattended = || Question { wait: Wait::Refuse, ..rig.question("cargo test") };
    assert_eq!(rig.gate.ask(unattended()).await.result, Ending::Approved);
    let granted = revision(&rig).await;
    assert_ne!(granted, unanswered);
    // Nothing is written meanwhile, so only the lapse can end this.
    while revision(&rig).await == granted {
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    assert_eq!(rig.gate.ask(unattended()).await.result, Ending::Denied);
}

#[tokio::test]
async fn the_revision_tells_of_a_new_session_and_of_another_process() {
    let mut rig = Rig::new();
    let at_first = revision(&rig).await;
    let _held = rig.hold_command("cargo test").await;
    let with_session = revision(&rig).await;
    assert_ne!(with_session, at_first);
    assert_eq!(rig.gate.sessions().await.unwrap()[0].activity, Activity::Waiting);
    rig.sql("UPDATE sessions SET title = 'Billing'");
    assert_ne!(revision(&rig).await, with_session);
}
