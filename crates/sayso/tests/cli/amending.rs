//! `sayso approve --command`, through each door. Real agents are tested under `e2e/`.

use std::process::Child;

use serde_json::{Value, json};

use crate::hooks::open_inbox;
use crate::sandbox::confining;
use crate::support::peer::{done, shell};
use crate::support::{Sandbox, assert_contains, start_with_input, string, text, verdict};

fn exec(sandbox: &Sandbox, words: &[&str]) -> Child {
    start_with_input(sandbox.command(&["exec", "--"]).args(words), "")
}

fn reply_of(hook: Child) -> Value {
    serde_json::from_slice(&hook.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn exec_runs_the_new_command_once_one_is_given_that_is_not_denied() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Bash(touch denied)']");
    let running = exec(&sandbox, &["touch", "old"]);
    let request = sandbox.pending(1).remove(0);
    let id = string(&request["id"]);
    let denied = sandbox.run(&["approve", id, "--command", "touch denied"]);
    assert_eq!(denied.status.code(), Some(1));
    assert_contains(&text(&denied.stderr), "the new command is denied");

    sandbox.answer(&["approve", "--command", "touch new && exit 7"]);
    let output = running.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(7));
    assert_contains(&text(&output.stderr), "This ran in its place: `touch new && exit 7`");
    assert!(sandbox.path("new").exists());
    assert!(!sandbox.path("old").exists());
    assert_contains(&sandbox.fails(&["approve", id]), "amended to `touch new && exit 7`");

    let record = sandbox.rows(&["log"]).remove(0);
    assert_eq!(record["amended_from"], "touch old");
    assert_eq!(record["description"], "Run command `touch new && exit 7`");
}

#[test]
fn the_bounds_are_those_of_the_new_command() {
    let Some(sandbox) = confining() else { return };
    let old = sandbox.write("~/old/note", "before");
    let new = sandbox.write("~/new/note", "before");
    sandbox.write("both.sh", &format!("echo after > {old}; echo after > {new}"));
    let running = exec(&sandbox, &["touch", &old]);
    sandbox.answer(&["approve", "--command", &format!("touch {new}; sh both.sh")]);
    running.wait_with_output().unwrap();
    assert_eq!(sandbox.read("~/new/note"), "after\n");
    assert_eq!(sandbox.read("~/old/note"), "before");
}

#[test]
fn the_checkpoint_is_that_of_the_new_command() {
    let sandbox = Sandbox::new();
    sandbox.configure("checkpoints = true\n");
    sandbox.policy("ask = ['Bash(ls *)']");
    sandbox.write("kept", "text");
    let running = exec(&sandbox, &["ls", "kept"]);
    sandbox.answer(&["approve", "--command", "rm kept"]);
    assert!(running.wait_with_output().unwrap().status.success());
    assert!(!sandbox.path("kept").exists());
    assert_contains(&sandbox.ok(&["changes"]), "rm kept");
    sandbox.ok(&["undo"]);
    assert_eq!(sandbox.read("kept"), "text");
}

#[test]
fn a_plain_wire_client_and_the_model_are_told_what_ran() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[shell("c1", "touch old"), done()], &[]);
    wire.prompt("go");
    sandbox.answer(&["approve", "--command", "touch new"]);
    wire.response("prompt");
    assert!(sandbox.path("new").exists());
    assert!(!sandbox.path("old").exists());
    assert_contains(string(&wire.result_of("c1")["message"]), "`touch new`");
    assert_contains(&wire.events("ApprovalResponse")[0].to_string(), "This ran in its place: `touch new`");
}

#[test]
fn a_wire_clients_own_hook_sees_the_new_command() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[shell("c1", "touch old"), done()], &[]);
    wire.call("initialize", json!({ "protocol_version": "1.10", "hooks": [{ "id": "h", "event": "PreToolUse" }] }));
    wire.prompt("go");
    let of_old = wire.request();
    wire.reply(&of_old["id"], json!({ "request_id": of_old["id"], "action": "allow" }));
    wire.request();
    sandbox.answer(&["approve", "--command", "touch new"]);
    let of_new = wire.request();
    assert_contains(&of_new.to_string(), "touch new");
    wire.reply(&of_new["id"], json!({ "request_id": of_new["id"], "action": "block" }));
    wire.response("prompt");
    assert!(!sandbox.path("new").exists());
    assert!(!sandbox.path("old").exists());
}

#[test]
fn a_tools_own_folder_is_judged_with_the_new_command() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Edit(sub/denied)']");
    sandbox.write("sub/file", "");
    let event = sandbox.event("BeforeTool", "run_shell_command", json!({ "command": "make", "dir_path": "sub" }));
    let hook = sandbox.hook(&["gemini", "--wait"], &event);
    let request = sandbox.pending(1).remove(0);
    assert_contains(&sandbox.fails(&["approve", string(&request["id"]), "--command", "touch denied"]), "is denied");
    sandbox.answer(&["approve", "--command", "touch new"]);
    let input = &reply_of(hook)["hookSpecificOutput"]["tool_input"];
    assert_eq!(*input, json!({ "command": "touch new", "dir_path": "sub" }));
}

#[test]
fn an_event_that_cannot_take_another_command_says_to_reject() {
    let sandbox = Sandbox::new();
    let event = sandbox.event("PermissionRequest", "Bash", json!({ "command": "make" }));
    let hook = sandbox.hook(&["codex", "--wait"], &event);
    let request = sandbox.pending(1).remove(0);
    assert_contains(&sandbox.fails(&["approve", string(&request["id"]), "--command", "ls"]), "Reject it with feedback");
    sandbox.answer(&["reject"]);
    assert_eq!(verdict(hook), "deny");
}

#[test]
fn the_log_says_so_if_the_agents_own_dialog_ran_the_old_command_first() {
    let sandbox = Sandbox::new();
    let _inbox = open_inbox(&sandbox);
    let input = json!({ "command": "make old" });
    let hook = sandbox.hook(&["claude"], &sandbox.event("PermissionRequest", "Bash", input.clone()));
    sandbox.answer(&["approve", "--command", "make new"]);
    assert_eq!(reply_of(hook)["hookSpecificOutput"]["decision"]["updatedInput"]["command"], "make new");

    assert_eq!(verdict(sandbox.hook(&["claude"], &sandbox.event("PostToolUse", "Bash", input))), "silence");
    let records = sandbox.rows(&["log"]);
    let of_old = records.iter().find(|record| record["description"] == "Run command `make old`").unwrap();
    assert_contains(string(&of_old["reason"]), "it ran all the same");
}
