//! `sayso exec` as a way into the sandbox.

use super::*;

#[test]
fn a_script_runs_confined_and_unasked() {
    let Some(sandbox) = furnished() else { return };
    assert_eq!(sandbox.ok(&["exec", "--", "sh", "where.sh"]), "inside\n");
    let record = last_record(&sandbox);
    assert_eq!(record["approval_mode"], "sandbox");
    assert_eq!(record["sandboxed"], true);
    assert_eq!(record["call"]["command"], "sh where.sh");
    assert_eq!(sandbox.rows(&["stats"])[0]["avoided_by"]["sandbox"], 1);
    assert_eq!(sandbox.rows(&["check", "--", "sh where.sh"])[0]["sandboxed"], true);
}

#[test]
fn input_and_the_exit_status_pass_through() {
    let Some(sandbox) = furnished() else { return };
    sandbox.write("echo.sh", "cat; exit 7");
    let running = start_with_input(&mut sandbox.command(&["exec", "--", "sh", "echo.sh"]), "hello");
    let output = running.wait_with_output().unwrap();
    assert_eq!(text(&output.stdout), "hello");
    assert_eq!(output.status.code(), Some(7));
}

#[test]
fn a_yes_opens_the_path_for_that_command_alone() {
    let Some(sandbox) = furnished() else { return };
    let note = sandbox.path("~/note");
    let running = start(&sandbox, &["cat", note.to_str().unwrap()]);
    assert_eq!(sandbox.answer(&["approve"])["sandboxed"], true);
    assert_contains(&said(running), "private");
    assert_eq!(said(start(&sandbox, &["sh", "where.sh"])), "inside\n");
}

#[test]
fn only_the_asker_is_told_the_bounds_also_after_a_restart() {
    let Some(sandbox) = furnished() else { return };
    let call = json!({ "kind": "shell", "command": "cat ~/note" });
    let question = json!({
        "id": "one",
        "session": { "agent": "test", "session": "s", "cwd": sandbox.work },
        "ask": { "sender": "Shell", "action": "run", "description": "", "call": call },
        "confinement": "sayso",
    });
    let mut asker = open_inbox(&sandbox);
    let mut person = open_inbox(&sandbox);
    asker.begin("sayso/ask", question.clone());
    sandbox.pending(1);
    let answered = person.call("sayso/answer", json!({ "request_id": "one", "response": "approve" }));
    assert_eq!(answered["result"]["outcome"]["sandboxed"], true, "{answered}");
    assert!(!answered.to_string().contains("\"bounds\""));
    let bounds = asker.response("sayso/ask")["result"]["bounds"].clone();
    assert!(bounds.is_object());
    assert!(!sandbox.ok(&["log", "--json"]).contains("\"bounds\""));

    sandbox.ok(&["daemon", "stop"]);
    assert_eq!(open_inbox(&sandbox).call("sayso/ask", question.clone())["result"]["bounds"], bounds);
    sandbox.policy("allow = [\"Read\"]");
    assert_eq!(open_inbox(&sandbox).call("sayso/ask", question)["result"]["result"], "error");
}

#[test]
fn a_request_for_the_sandbox_is_not_settled_by_a_rule_without_it() {
    let Some(sandbox) = furnished() else { return };
    sandbox.write("~/other", "");
    let running = start(&sandbox, &["sh", "-c", "cat ~/other; sh where.sh"]);
    sandbox.pending(1);
    sandbox.policy("default = \"ask\" # and no sandbox\n");
    sandbox.ok(&["mode", "s", "yolo"]);
    sandbox.answer(&["approve"]);
    assert_contains(&said(running), "inside");
}

#[test]
fn without_the_wrapper_commands_ask_and_the_doctor_says_why() {
    let sandbox = Sandbox::new();
    sandbox.policy(POLICY);
    furnish(&sandbox);
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let alone = folder.path().join("sayso");
    std::fs::hard_link(crate::support::SAYSO, &alone).unwrap();
    let run = |args: &[&str]| start_with_input(&mut sandbox.program(alone.to_str().unwrap(), args), "");

    assert_contains(&said(run(&["doctor"])), "WRONG  sandbox: it cannot start");
    assert_contains(&said(run(&["check", "--", "sh where.sh"])), "ask: ");
    let running = run(&["exec", "--", "sh", "where.sh"]);
    assert_eq!(sandbox.answer(&["approve"])["sandboxed"], false);
    assert_contains(&said(running), "outside");
}
