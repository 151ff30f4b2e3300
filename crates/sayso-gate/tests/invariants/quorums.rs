//! A call under a rule with `by` runs only on the votes of that group.

use sayso_gate::*;

use crate::rig::{Held, Rig};

const APPLY: &str = "terraform apply";
const TEAM: &str = "[team]\nurl = 'nats://127.0.0.1'\n";
const EVERY_WAIT: [Wait; 6] =
    [Wait::Hold, Wait::Defer, Wait::Refuse, Wait::HoldOrDefer, Wait::HoldOrRefuse, Wait::HoldAWhile];
/// Each entry is a key's letter, and whose it is. `ME` is the gate's own.
const OPS: [(char, &str); 6] = [('A', "alice"), ('L', "Alice"), ('B', "bob"), ('C', ""), (ME, "me"), ('N', "me")];
const ME: char = 'M';

fn key(letter: char) -> String {
    nkeys::KeyPair::new_from_raw(nkeys::KeyPairType::User, [letter as u8; 32]).unwrap().public_key()
}

fn policy(approvals: usize, ops: &[(char, &str)]) -> String {
    let entries: Vec<String> = ops.iter().map(|(letter, name)| format!("{} {name}", key(*letter))).collect();
    format!(
        "ask = [{{ rule = 'Bash({APPLY} *)', by = 'ops', approvals = {approvals} }}]\n[approvers]\nops = {entries:?}\n"
    )
}

fn team_rig(approvals: usize) -> Rig {
    let rig = Rig::new();
    rig.policy(&policy(approvals, &OPS));
    configure(&rig, TEAM);
    rig.runtime.serve_team();
    rig
}

fn configure(rig: &Rig, text: &str) {
    std::fs::write(rig.home.config_file(), text).unwrap();
}

fn yes(held: &Held, letter: char) -> Vote {
    Vote { request_id: held.id.clone(), asker: key(ME), approver: key(letter), approves: true, feedback: None }
}

impl Rig {
    /// How many approvals count afterwards. It must go on waiting.
    async fn short_after(&self, vote: Vote) -> usize {
        match self.runtime.count_vote(vote).await.unwrap() {
            Counted::Waiting { approved_by } => approved_by.len(),
            Counted::Ended(outcome) => panic!("it ended: {outcome:?}"),
        }
    }

    async fn ending_after(&self, vote: Vote) -> Ending {
        match self.runtime.count_vote(vote).await.unwrap() {
            Counted::Waiting { approved_by } => panic!("it waits, approved by {approved_by:?}"),
            Counted::Ended(outcome) => outcome.result,
        }
    }

    async fn assert_uncounted(&self, vote: Vote) {
        let counted = self.runtime.count_vote(vote).await;
        assert!(matches!(counted, Err(GateError::Invalid(_))), "{counted:?}");
    }

    async fn assert_refused(&self, answer: Answer, words: &str) {
        let error = self.gate.answer(answer).await.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }

    async fn assert_denied(&self, question: Question, words: &str) {
        let outcome = self.gate.ask(question).await;
        assert_eq!(outcome.result, Ending::Denied);
        assert!(outcome.reason.contains(words), "{}", outcome.reason);
    }
}

#[tokio::test]
async fn it_takes_distinct_people_who_are_not_the_asker_and_the_record_names_them() {
    let mut rig = team_rig(2);
    let held = rig.hold_command(APPLY).await;
    for stranger_or_self in ['Z', ME, 'N'] {
        rig.assert_uncounted(yes(&held, stranger_or_self)).await;
    }
    assert_eq!(rig.short_after(yes(&held, 'A')).await, 1);
    assert_eq!(rig.short_after(yes(&held, 'A')).await, 1);
    assert_eq!(rig.ending_after(yes(&held, 'C')).await, Ending::Approved);

    assert!(held.outcome().await.granted.is_empty());
    let [record] = &rig.records()[..] else { panic!("not one record") };
    assert_eq!(record.answered_by, Some(format!("alice ({}), {}", key('A'), key('C'))));
    assert_eq!(record.approval_mode, Some(ApprovalMode::Manual));
}

#[tokio::test]
async fn two_keys_of_one_name_are_one_approval_and_one_rejection_ends_it() {
    let mut rig = team_rig(2);
    let held = rig.hold_command(APPLY).await;
    rig.short_after(yes(&held, 'A')).await;
    rig.short_after(yes(&held, 'L')).await;
    rig.assert_uncounted(Vote { approves: false, ..yes(&held, 'Z') }).await;
    let no = Vote { approves: false, feedback: Some("not today".to_owned()), ..yes(&held, 'B') };
    assert_eq!(rig.ending_after(no).await, Ending::Rejected);
    assert_eq!(rig.ending_after(yes(&held, 'C')).await, Ending::Rejected);
    assert_eq!(held.outcome().await.feedback, "not today");
}

#[tokio::test]
async fn a_removed_approver_stops_counting() {
    let mut rig = team_rig(2);
    let held = rig.hold_command(APPLY).await;
    rig.short_after(yes(&held, 'A')).await;
    rig.policy(&policy(2, &OPS[2..]));
    rig.assert_uncounted(yes(&held, 'A')).await;
    assert_eq!(rig.short_after(yes(&held, 'B')).await, 1);
    assert_eq!(rig.ending_after(yes(&held, 'C')).await, Ending::Approved);
}

#[tokio::test]
async fn a_new_deny_rule_beats_the_last_vote() {
    let mut rig = team_rig(1);
    let held = rig.hold_command(APPLY).await;
    rig.policy(&format!("deny = ['Bash(terraform *)']\n{}", policy(1, &OPS)));
    assert_eq!(rig.ending_after(yes(&held, 'A')).await, Ending::Denied);
}

#[tokio::test]
async fn it_can_only_be_rejected_here() {
    let mut rig = team_rig(2);
    let amendable = Some(Amendable::default());
    let held = rig.hold(Question { amendable: amendable.clone(), ..rig.question(APPLY) }).await;
    let amended = |id: &str, command: &str| Answer { command: Some(command.to_owned()), ..Answer::approve(id) };
    for answer in [Answer::approve(&held.id), Answer::grant(&held.id, Scope::Session), amended(&held.id, "ls")] {
        let preview = rig.gate.preview(answer.clone()).await.unwrap();
        assert_eq!(preview.fit, Fit::Refused);
        rig.assert_refused(answer, "2 of ops").await;
    }
    let other = rig.hold(Question { amendable, ..rig.question("make") }).await;
    rig.assert_refused(amended(&other.id, APPLY), "2 of ops").await;

    rig.answer(Answer::reject(&held.id, None)).await;
    assert_eq!(held.outcome().await.result, Ending::Rejected);
}

#[tokio::test]
async fn it_waits_for_the_team_whatever_the_door_says_and_wherever_the_person_is() {
    let mut rig = team_rig(1);
    let before_leaving = rig.hold_command(APPLY).await;
    rig.gate.go_away(Departure { lasts_ms: None, by: String::new() }).await.unwrap();
    rig.updates = rig.runtime.watch(Watch::Quietly);
    assert_eq!(rig.ending_after(yes(&before_leaving, 'A')).await, Ending::Approved);
    for wait in EVERY_WAIT {
        let held = rig.hold(Question { wait, wait_if_guarded: wait, ..rig.question(APPLY) }).await;
        assert!(!rig.gate.answered_elsewhere(rig.session("s").key, Call::shell(APPLY)).await.unwrap());
        assert_eq!(rig.ending_after(yes(&held, 'A')).await, Ending::Approved, "{wait:?}");
    }
}

#[tokio::test]
async fn it_never_goes_to_the_agents_own_prompt() {
    let rig = team_rig(1);
    rig.assert_denied(Question { wait_if_guarded: Wait::Race, ..rig.question(APPLY) }, "own prompt").await;
    let hurried = Question { wait_if_guarded: Wait::HoldOrDefer, timeout_ms: Some(1), ..rig.question(APPLY) };
    assert_eq!(rig.gate.ask(hurried).await.result, Ending::TimedOut);
}

#[tokio::test]
async fn with_no_way_to_a_team_it_is_refused_at_once() {
    let rig = Rig::new();
    rig.policy(&policy(1, &OPS));
    rig.assert_denied(rig.question(APPLY), "no `url` under [team]").await;
    configure(&rig, TEAM);
    rig.assert_denied(rig.question(APPLY), "only Sayso's daemon").await;
}

#[tokio::test]
async fn only_the_teams_approval_is_carried_to_a_later_check() {
    let mut rig = team_rig(1);
    let at_prompt =
        |rig: &Rig, command| Question { stage: Stage::Closing, wait_if_guarded: Wait::Race, ..rig.question(command) };
    let held = rig.hold(Question { stage: Stage::Opening, ..rig.question(APPLY) }).await;
    rig.ending_after(yes(&held, 'A')).await;
    assert_eq!(rig.gate.ask(at_prompt(&rig, APPLY)).await.result, Ending::Approved);

    let local = Question { stage: Stage::Opening, ..rig.question("make") };
    let held = rig.hold(local.clone()).await;
    rig.answer(Answer::approve(&held.id)).await;
    rig.policy(&policy(1, &OPS).replace(APPLY, "make"));
    rig.assert_denied(at_prompt(&rig, "make"), "1 of ops").await;
    assert_eq!(rig.gate.ask(local).await.result, Ending::Error, "asked again under its id");
}

#[tokio::test]
async fn the_work_of_an_approved_call_passes_only_on_the_teams_approval() {
    let mut rig = team_rig(1);
    let work = |rig: &Rig, earlier: &Held| Question {
        stage: Stage::Within,
        wait_if_guarded: Wait::Defer,
        approved_as: Some(earlier.id.clone()),
        timeout_ms: Some(1),
        ..rig.question(APPLY)
    };
    let by_team = rig.hold_command(APPLY).await;
    rig.ending_after(yes(&by_team, 'A')).await;
    assert_eq!(rig.gate.ask(work(&rig, &by_team)).await.result, Ending::Deferred);
    let local = rig.hold_command("make").await;
    rig.answer(Answer::approve(&local.id)).await;
    assert_eq!(rig.gate.ask(work(&rig, &local)).await.result, Ending::TimedOut);
}

#[tokio::test]
async fn a_rule_that_comes_while_a_call_waits_here_ends_it() {
    let mut rig = team_rig(1);
    let held = rig.hold_command("make").await;
    let deferrable = rig.hold(Question { wait: Wait::HoldOrDefer, ..rig.question("make all") }).await;
    rig.policy(&policy(1, &OPS).replace(APPLY, "make"));
    assert_eq!(rig.answer(Answer::approve(&held.id)).await.outcome.result, Ending::Denied);
    rig.updates = rig.runtime.watch(Watch::Quietly);
    assert_eq!(deferrable.outcome().await.result, Ending::Denied);
}

#[tokio::test]
async fn a_file_that_breaks_keeps_its_rules_and_leaves_other_calls_to_the_person() {
    let mut rig = team_rig(1);
    let waiting = rig.hold_command(APPLY).await;
    rig.policy(&format!("{}oops", policy(1, &OPS)));
    rig.assert_uncounted(yes(&waiting, 'A')).await;
    rig.assert_denied(rig.question(APPLY), "1 of ops").await;
    let other = rig.hold_command("make").await;
    assert_eq!(rig.answer(Answer::approve(&other.id)).await.outcome.result, Ending::Approved);

    rig.policy(&format!("{}# fixed", policy(1, &OPS)));
    assert_eq!(rig.ending_after(yes(&waiting, 'A')).await, Ending::Approved);
}

#[tokio::test]
async fn a_broken_file_that_may_hold_a_new_rule_lets_nobody_approve() {
    let mut rig = team_rig(1);
    let waiting = rig.hold_command("make").await;
    rig.policy(&format!("{}oops", policy(1, &OPS).replace(APPLY, "make")));
    rig.assert_refused(Answer::approve(&waiting.id), "until it is fixed").await;
    rig.assert_denied(rig.question("make"), "until it is fixed").await;
}

#[tokio::test]
async fn on_a_teams_machine_an_include_that_was_never_read_may_hold_such_a_rule() {
    for text in ["include = ['missing.toml']", "include = ['team.toml']\noops"] {
        let rig = team_rig(1);
        rig.policy(text);
        rig.assert_denied(rig.question(APPLY), "until it is fixed").await;
    }
}

#[tokio::test]
async fn a_gate_that_asks_a_group_takes_one_vote_or_a_local_answer() {
    let mut rig = team_rig(2);
    configure(&rig, &format!("{TEAM}ask = 'ops'"));
    rig.updates = rig.runtime.watch(Watch::Quietly);
    for wait in EVERY_WAIT {
        let held = rig.hold(Question { wait, ..rig.question("make") }).await;
        rig.assert_uncounted(yes(&held, 'Z')).await;
        assert_eq!(rig.ending_after(yes(&held, 'B')).await, Ending::Approved, "{wait:?}");
    }
    let held = rig.hold_command("make").await;
    assert_eq!(rig.gate.pending().await.unwrap()[0].also_asks.as_ref().unwrap().group, "ops");
    assert_eq!(rig.answer(Answer::approve(&held.id)).await.outcome.result, Ending::Approved);
    let under_rule = rig.hold_command(APPLY).await;
    assert_eq!(rig.short_after(yes(&under_rule, 'B')).await, 1);

    configure(&rig, &format!("{TEAM}ask = 'opps'"));
    rig.assert_denied(rig.question("make"), "the group opps").await;
    assert_eq!(rig.gate.ask(rig.question("ls")).await.result, Ending::Approved);
}
