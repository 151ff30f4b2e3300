//! What a grant covers, and for how long.

use sayso_gate::*;

use crate::rig::{Rig, shell};

async fn runs(approval: &Approval, ask: Ask) -> bool {
    approval.dispatch(Origin::default(), ask, async {}).await.is_ok()
}

#[tokio::test]
async fn a_session_grant_releases_what_it_covers_and_comes_back_after_a_restart() {
    let mut rig = Rig::new();
    let first = rig.hold_command("cargo test a").await;
    let sibling = rig.hold_command("cargo test b").await;
    let _uncovered = rig.hold_command("cargo test; rm x").await;
    let _other_session = rig.hold(Question { session: rig.session("other"), ..rig.question("cargo test c") }).await;
    rig.answer(Answer::grant(&first.id, Scope::Session)).await;
    assert_eq!(first.outcome().await.granted, ["Bash(cargo test *)"]);
    assert_eq!(sibling.outcome().await.approval_mode, ApprovalMode::AutoSession);
    assert_eq!(rig.runtime.pending_count(), 2);
    assert_eq!(rig.records()[1].policy_name.as_deref(), Some("Bash(cargo test *) (session grant 1)"));

    let restarted = ApprovalRuntime::open(rig.home.clone()).unwrap().shared();
    let resumed = Approval::new(restarted, rig.session("s")).unattended();
    let covered =
        resumed.in_tool_call(Origin::default(), async |call| resumed.request(call, shell("cargo test d")).await).await;
    assert!(covered.may_run());

    rig.gate.revoke(Revocation::of("1")).await.unwrap();
    assert!(!runs(&resumed, shell("cargo test e")).await);
}

fn email(description: &str) -> Ask {
    Ask::new("Mail", "send email", description)
}

/// Only its display says which command it is.
fn shown_command(command: &str) -> Ask {
    Ask::new("Sh", "run command", "Run it").showing([DisplayBlock::shell(command)])
}

#[tokio::test]
async fn an_embedders_action_is_granted_whole_but_never_as_all_commands() {
    let mut rig = Rig::new();
    for (ask, wanted) in [(email("To Bob"), "Action(send email)"), (shown_command("make test"), "Bash(make test *)")] {
        let held = rig.hold(Question { ask, ..rig.question("") }).await;
        let answered = rig.answer(Answer::grant(&held.id, Scope::Session)).await;
        assert_eq!(answered.outcome.granted, [wanted]);
    }
    let unattended = rig.approval().unattended();
    assert!(runs(&unattended, email("To all")).await);
    assert!(!runs(&unattended, shown_command("rm x")).await);
}
